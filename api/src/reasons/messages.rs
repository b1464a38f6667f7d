//! Failures that are about messages.

use std::time::Duration;

use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Who,
    messages::Unwoken,
    text::{listed, quote},
    time::roughly,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum MessageReason {
    #[error("there is no readable message {id} in this room.")]
    NotReadable { room: RoomId, id: ShortId },
    #[error("the message is empty.")]
    Empty,
    #[error("the message has {bytes} bytes, and the limit is 4 MiB.")]
    TooLong { bytes: usize },
    #[error("a message can name {limit} recipients.")]
    TooManyRecipients { limit: usize },
    #[error("cannot tell which message this answers: {}.", cause.trim_end_matches('.'))]
    BadReplyId { cause: String },
    #[error("the operation id {} was already used for something else.", quote(id))]
    OperationReused { id: String },
    /// With none `lacking`, it had no recipient, and no other member has it.
    #[error(
        "{id} is stored here, but did not reach {} in {}. It goes when they connect: do not post it again.",
        names_or_any(lacking),
        roughly(*waited)
    )]
    NotReceived {
        id: ShortId,
        lacking: Vec<Who>,
        waited: Duration,
    },
    /// Only a warning.
    #[error(
        "It is posted, but {} has no live session {} in this room.",
        who.name(),
        quote(who.session.as_deref().unwrap_or_default())
    )]
    SessionAbsent { who: Who },
    /// Only a warning.
    #[error("It is posted, but {why}")]
    WakesNobody { why: Unwoken },
}

impl MessageReason {
    pub fn code(&self) -> Code {
        match *self {
            Self::NotReadable { .. } | Self::SessionAbsent { .. } => Code::NotFound,
            Self::Empty | Self::BadReplyId { .. } => Code::Usage,
            Self::TooLong { .. } | Self::TooManyRecipients { .. } => Code::TooLarge,
            Self::OperationReused { .. } => Code::OpConflict,
            Self::NotReceived { .. } => Code::Timeout,
            Self::WakesNobody { .. } => Code::Unreachable,
        }
    }
}

fn names_or_any(nodes: &[Who]) -> String {
    if nodes.is_empty() {
        return "any other node".to_owned();
    }
    listed(nodes.iter().map(Who::name))
}
