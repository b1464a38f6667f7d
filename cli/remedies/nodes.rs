use parlor_api::{NodeDir, reasons::NodeReason};

pub fn remedy(reason: &NodeReason, _parlor: &str) -> Option<String> {
    let parlor = NodeDir::command_for;
    Some(match reason {
        NodeReason::NoHomeFolder => "Set PARLOR_HOME.".to_owned(),
        NodeReason::NoSuchNode { name, .. } => format!("Run `parlor node create {name}`."),
        NodeReason::BesideProtected { name, protected } => format!(
            "Add `--node {protected}`, or choose how the new node is protected: run \
             `parlor node create {name}`, with or without --passphrase."
        ),
        NodeReason::Locked { name, .. } => format!(
            "Run `{} node attach` at a terminal, or set PARLOR_PASSPHRASE_FILE.",
            parlor(name)
        ),
        NodeReason::NotRunning { name } => format!("Start it with `{} node attach`.", parlor(name)),
        NodeReason::AlreadyRunning { name } => {
            format!("Stop it with `{} node detach`.", parlor(name))
        }
        NodeReason::CannotStartHere { name, .. } => {
            format!("Run `{} node attach` outside any sandbox.", parlor(name))
        }
        NodeReason::Sandboxed => {
            "Use Parlor's MCP tools, which run outside it, or have the operator \
                                  exempt `parlor` from the sandbox."
                .to_owned()
        }
        NodeReason::CannotReach { .. } => "Check PARLOR_HOME.".to_owned(),
        NodeReason::TooManyOpenFiles => {
            "If that lasts, raise the limit (`ulimit -n`, or a service's \
                                         LimitNOFILE) and restart the node."
                .to_owned()
        }
        NodeReason::ListenSettingsUnusable { .. } => {
            "Mend it, or remove it to listen as PARLOR_LISTEN says or else everywhere.".to_owned()
        }
        NodeReason::CannotListen { .. } => "Change PARLOR_LISTEN.".to_owned(),
        NodeReason::UnknownCall { service: None, .. } => {
            "Use the same version of Parlor throughout.".to_owned()
        }
        NodeReason::UnknownCall {
            service: Some(program),
            ..
        } => format!(
            "Its service runs {program}. Upgrade that, or print a new unit with `parlor node service` \
             and restart the service."
        ),
    })
}
