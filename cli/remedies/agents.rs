use parlor_api::reasons::AgentReason;

pub fn remedy(reason: &AgentReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
