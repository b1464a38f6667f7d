//! Failures that are about trust and identities.

use parlor_crypto::Fingerprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum TrustReason {
    #[error("that is this node's own fingerprint.")]
    OwnFingerprint,
    #[error("that is this node itself.")]
    RemovingSelf,
    #[error("that node is already trusted as `{alias}`.")]
    AlreadyTrusted { alias: String },
    #[error("the alias `{alias}` already names {holder}.")]
    AliasTaken { alias: String, holder: Fingerprint },
    #[error("that backup is of node `{node}`, and one identity must not run twice.")]
    BackupOfAnotherNode { node: String },
    #[error("node `{node}` is another identity than the one in the backup.")]
    BackupOfAnotherIdentity { node: String },
}

impl TrustReason {
    pub fn code(&self) -> Code {
        match self {
            Self::OwnFingerprint | Self::RemovingSelf => Code::Usage,
            Self::AlreadyTrusted { .. }
            | Self::AliasTaken { .. }
            | Self::BackupOfAnotherNode { .. }
            | Self::BackupOfAnotherIdentity { .. } => Code::Exists,
        }
    }
}
