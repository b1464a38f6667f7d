use parlor_api::reasons::SessionReason;

pub fn remedy(reason: &SessionReason) -> Option<String> {
    match *reason {}
}
