use parlor_api::reasons::ClaimReason;

pub fn remedy(reason: &ClaimReason) -> Option<String> {
    match *reason {}
}
