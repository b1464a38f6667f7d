//! Failures that are about spawned agents.

use std::path::PathBuf;

use parlor_crypto::Fingerprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code,
    agents::{Provider, Status},
    text::{listed, quote},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum AgentReason {
    /// `keys` has each provider whose key was found, with the variable that holds it.
    #[error("no model is chosen.")]
    NoModelChosen {
        keys: Vec<(Provider, String)>,
        harnesses: Vec<String>,
    },
    #[error("the saved default model in {} cannot be read: {cause}.", path.display())]
    DefaultUnreadable { path: PathBuf, cause: String },
    #[error("no model is named.")]
    NoModelName { provider: Provider },
    #[error("the server's address is missing.")]
    NoAddress,
    #[error("the server's address cannot be used: {cause}.")]
    BadAddress { cause: String },
    #[error("the server's address is stored, so it takes no password or query.")]
    SecretInAddress { variable: String },
    #[error("{provider} needs a key.")]
    NoKey {
        provider: Provider,
        variable: String,
    },
    #[error("the key holds a space or a character that no key has.")]
    MalformedKey { variable: String },
    #[error("`{harness}` is not installed where Parlor can find it.")]
    HarnessMissing { harness: String },
    #[error("{harness} has its own tools and permission settings.")]
    HarnessHasOwnTools { harness: String },
    #[error("the interval is too short.")]
    IntervalTooShort,
    #[error("only a proactive agent has an interval.")]
    IntervalNotProactive,
    #[error("a reactive agent has no tools, and these options need them.")]
    ReactiveHasNoTools,
    #[error("in {} the agent could read your nodes' keys.", workspace.display())]
    WorkspaceHoldsKeys { workspace: PathBuf },
    #[error("node `{node}` has removed its trust in {alias}, which an agent needs.")]
    TrustRemoved {
        node: String,
        alias: String,
        fingerprint: Fingerprint,
    },
    #[error("node `{node}` does not trust {alias}, so it cannot read its requests.")]
    SenderNotTrusted {
        node: String,
        alias: String,
        fingerprint: Fingerprint,
    },
    #[error("node `{node}` trusts nobody called {}. It trusts: {}.", quote(name), listed(trusted.clone()))]
    UnknownSender {
        node: String,
        name: String,
        trusted: Vec<String>,
    },
    #[error("there is no agent {}. The agents: {}.", quote(name), listed(agents.clone()))]
    UnknownAgent { name: String, agents: Vec<String> },
    #[error("{agent} is not in {room}.")]
    AgentNotInRoom { agent: String, room: String },
    /// Said to the agent itself.
    #[error("you are not in that room.")]
    RoomNotJoined,
    #[error("the agent is already running, as process {pid}.")]
    AlreadyRunning { pid: u32 },
    #[error("{agent} is {status}.")]
    NotRunning { agent: String, status: Status },
    #[error("the agent was killed.")]
    WasKilled,
    #[error("the tree of agents may grow no deeper.")]
    TooDeep { worker_fits: bool },
    #[error("you may have no more than {limit} children.")]
    TooManyChildren { limit: u32 },
}

impl AgentReason {
    pub fn code(&self) -> Code {
        match self {
            Self::NoModelChosen { .. }
            | Self::NoModelName { .. }
            | Self::NoAddress
            | Self::BadAddress { .. }
            | Self::SecretInAddress { .. }
            | Self::NoKey { .. }
            | Self::MalformedKey { .. }
            | Self::HarnessHasOwnTools { .. }
            | Self::IntervalTooShort
            | Self::IntervalNotProactive
            | Self::ReactiveHasNoTools
            | Self::WorkspaceHoldsKeys { .. } => Code::Usage,
            Self::HarnessMissing { .. }
            | Self::SenderNotTrusted { .. }
            | Self::UnknownSender { .. }
            | Self::UnknownAgent { .. }
            | Self::AgentNotInRoom { .. } => Code::NotFound,
            Self::TrustRemoved { .. }
            | Self::RoomNotJoined
            | Self::TooDeep { .. }
            | Self::TooManyChildren { .. } => Code::Forbidden,
            Self::DefaultUnreadable { .. } => Code::Storage,
            Self::AlreadyRunning { .. } => Code::Exists,
            Self::NotRunning { .. } => Code::Unreachable,
            Self::WasKilled => Code::Refused,
        }
    }
}
