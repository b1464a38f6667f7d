//! Failures that are about sessions, and who a caller is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Who};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum SessionReason {
    #[error("node `{node}` is the operator's own, and an agent never speaks as its operator.")]
    OperatorsNode { node: String },
    #[error("the session `terminal` is the operator's.")]
    OperatorsSession,
    #[error("no hook has bound this agent's session to a node.")]
    NotBoundToNode,
    /// It stands in for errors that would name a node's rooms to an agent that they do not reach.
    #[error("the guard's node is not in that room, or cannot tell which room is meant.")]
    GuardedRoomUnavailable,
    #[error("{who} is there, but answers only members that it trusts.")]
    PingRefused { who: Who, trust_advice: String },
    #[error("{who} is there, but its answer is not shown, since this node does not trust it.")]
    PingAnswerUntrusted { who: Who, trust_advice: String },
}

impl SessionReason {
    pub fn code(&self) -> Code {
        match self {
            Self::OperatorsNode { .. } => Code::Usage,
            Self::OperatorsSession | Self::NotBoundToNode => Code::Forbidden,
            Self::GuardedRoomUnavailable => Code::NotFound,
            Self::PingRefused { .. } => Code::Timeout,
            Self::PingAnswerUntrusted { .. } => Code::Forbidden,
        }
    }
}
