use parlor_api::reasons::ClaimReason;

pub fn remedy(reason: &ClaimReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
