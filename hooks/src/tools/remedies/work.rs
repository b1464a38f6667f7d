use parlor_api::reasons::WorkReason;

pub fn remedy(reason: &WorkReason) -> Option<String> {
    match *reason {}
}
