use parlor_api::reasons::AgentReason;

pub fn remedy(reason: &AgentReason) -> Option<String> {
    match *reason {}
}
