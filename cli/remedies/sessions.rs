use parlor_api::reasons::SessionReason;

pub fn remedy(reason: &SessionReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
