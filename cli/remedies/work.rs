use parlor_api::reasons::WorkReason;

pub fn remedy(reason: &WorkReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
