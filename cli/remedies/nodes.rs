use parlor_api::reasons::NodeReason;

pub fn remedy(reason: &NodeReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
