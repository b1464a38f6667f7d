use parlor_api::reasons::AgentReason;

pub fn remedy(reason: &AgentReason) -> Option<String> {
    let remedy = match reason {
        AgentReason::RoomNotJoined => "Your operator can add you to it.",
        AgentReason::TooDeep { worker_fits: true } => "Give the child another role.",
        AgentReason::TooDeep { worker_fits: false } => "Do the work yourself.",
        AgentReason::TooManyChildren { .. } => "Instruct or kill one.",
        AgentReason::UnknownAgent { .. } => return None,
        // All the others are about how an agent is set up.
        _ => "No tool changes that: ask your operator.",
    };
    Some(remedy.to_owned())
}
