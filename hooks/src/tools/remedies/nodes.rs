use parlor_api::reasons::NodeReason;

/// No tool looks after a node.
pub fn remedy(reason: &NodeReason) -> Option<String> {
    let request = match reason {
        NodeReason::NoSuchNode { .. } | NodeReason::BesideProtected { .. } => "create it",
        NodeReason::Locked { .. } => "unlock it",
        NodeReason::NotRunning { .. } | NodeReason::CannotStartHere { .. } => "start it",
        NodeReason::AlreadyRunning { .. } => "stop it",
        NodeReason::UnknownCall { .. } => "upgrade Parlor",
        NodeReason::Sandboxed => "exempt Parlor from the sandbox",
        NodeReason::TooManyOpenFiles => "raise the limit if that lasts",
        NodeReason::NoHomeFolder
        | NodeReason::CannotReach { .. }
        | NodeReason::ListenSettingsUnusable { .. }
        | NodeReason::CannotListen { .. } => "check the node's settings",
    };
    Some(format!(
        "No tool mends this: ask your operator to {request}."
    ))
}
