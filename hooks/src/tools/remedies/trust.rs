use parlor_api::reasons::TrustReason;

pub fn remedy(reason: &TrustReason) -> Option<String> {
    match *reason {}
}
