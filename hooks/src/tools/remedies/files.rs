use parlor_api::reasons::FileReason;

pub fn remedy(reason: &FileReason) -> Option<String> {
    match *reason {}
}
