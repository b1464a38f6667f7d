use parlor_api::reasons::TrustReason;

pub fn remedy(reason: &TrustReason, parlor: &str) -> Option<String> {
    Some(match reason {
        TrustReason::OwnFingerprint => {
            "Give the one that `parlor node id` prints on the other node.".to_owned()
        }
        TrustReason::RemovingSelf => format!("Name one that `{parlor} trust list` shows."),
        TrustReason::AlreadyTrusted { alias } => {
            format!("To change the name: `{parlor} trust rename {alias} NEW`.")
        }
        TrustReason::AliasTaken { .. } => {
            "Choose another alias, or remove that one first.".to_owned()
        }
        TrustReason::BackupOfAnotherNode { node } => format!("Restore it with `--node {node}`."),
        TrustReason::BackupOfAnotherIdentity { .. } => {
            "Restore it under a new name, with --node NAME.".to_owned()
        }
    })
}
