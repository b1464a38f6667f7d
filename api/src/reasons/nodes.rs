//! Failures that are about a node, its folder and its daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum NodeReason {
    #[error("there is no home folder to keep nodes in.")]
    NoHomeFolder,
    #[error("there is no node `{name}` (nodes here: {}).", crate::text::listed(.nodes.iter().cloned()))]
    NoSuchNode { name: String, nodes: Vec<String> },
    /// A node with no passphrase is not made unasked beside one that has one.
    #[error("there is no node `{name}`, and node `{protected}` has a passphrase.")]
    BesideProtected { name: String, protected: String },
    #[error("node `{name}` is locked: {cause}.")]
    Locked { name: String, cause: String },
    #[error("node `{name}` is not running.")]
    NotRunning { name: String },
    #[error("node `{name}` is already running.")]
    AlreadyRunning { name: String },
    #[error("cannot start the daemon from here: {cause}.")]
    CannotStartHere { name: String, cause: String },
    #[error("a sandbox forbids this command to reach the node's socket.")]
    Sandboxed,
    #[error("cannot reach the node in {folder}: {cause}.")]
    CannotReach { folder: String, cause: String },
    #[error("Parlor has too many open files, and could not finish. Try again.")]
    TooManyOpenFiles,
    #[error("cannot tell where to listen, since {file} is unusable: {cause}.")]
    ListenSettingsUnusable { file: String, cause: String },
    #[error("cannot listen on {address}: {cause}.")]
    CannotListen { address: String, cause: String },
    /// `service` is the program that the daemon's service manager starts, if it has one.
    #[error("the daemon does not know the call {call:?}.")]
    UnknownCall {
        call: String,
        service: Option<String>,
    },
}

impl NodeReason {
    pub fn code(&self) -> Code {
        match self {
            Self::NoHomeFolder | Self::TooManyOpenFiles | Self::CannotListen { .. } => Code::Failed,
            Self::NoSuchNode { .. } | Self::BesideProtected { .. } => Code::NotFound,
            Self::Locked { .. } => Code::Locked,
            Self::NotRunning { .. } | Self::CannotReach { .. } => Code::Unreachable,
            Self::AlreadyRunning { .. } => Code::Exists,
            Self::CannotStartHere { .. } | Self::ListenSettingsUnusable { .. } => Code::Storage,
            Self::UnknownCall { .. } => Code::Version,
            Self::Sandboxed => Code::Sandbox,
        }
    }
}
