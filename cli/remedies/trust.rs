use parlor_api::reasons::TrustReason;

pub fn remedy(reason: &TrustReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
