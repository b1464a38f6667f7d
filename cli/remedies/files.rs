use parlor_api::reasons::FileReason;

pub fn remedy(reason: &FileReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
