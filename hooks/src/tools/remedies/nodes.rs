use parlor_api::reasons::NodeReason;

pub fn remedy(reason: &NodeReason) -> Option<String> {
    match *reason {}
}
