//! Failures that are about files.

use std::time::Duration;

use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Who,
    text::{listed, quote, quote_within},
    time::roughly,
};

/// How much of a name that a peer chose is shown, in bytes.
const SHOWN_NAME: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum FileReason {
    #[error("with no time to last, the offer would be over at once.")]
    ZeroTtl,
    #[error("there are no recipients to wait for.")]
    NobodyToWaitFor,
    #[error("another command with the same operation id has just made offer {id}. Use that one.")]
    OfferedMeanwhile { id: ShortId },
    #[error(
        "nothing is offered as {} in this room. On offer: {}.{}",
        quote(name),
        listed(on_offer.iter().map(|name| shown(name))),
        if *has_unreadable { " Some messages cannot be read here." } else { "" }
    )]
    NotOffered {
        room: RoomId,
        name: String,
        on_offer: Vec<String>,
        has_unreadable: bool,
    },
    #[error("{} comes from {}, which is not a member that this node trusts.", shown(name), sender.name())]
    UntrustedSender {
        room: RoomId,
        name: String,
        sender: Who,
    },
    #[error("{} exists, and fetching never overwrites.", quote(path))]
    Exists { path: String },
    #[error("{id} is offered, but {} will not fetch it unasked: {cause}.", recipient.name())]
    NotStored {
        id: ShortId,
        recipient: Who,
        cause: String,
    },
    #[error(
        "{id} is offered, but did not reach {} in {}. It goes while both are online: do not send it again.",
        listed(recipients.iter().map(Who::name)),
        roughly(*waited)
    )]
    NotDelivered {
        id: ShortId,
        recipients: Vec<Who>,
        waited: Duration,
        /// What would let each recipient read it that cannot.
        advice: Vec<String>,
    },
}

impl FileReason {
    pub fn code(&self) -> Code {
        match self {
            Self::ZeroTtl | Self::NobodyToWaitFor => Code::Usage,
            Self::OfferedMeanwhile { .. } => Code::OpConflict,
            Self::NotOffered { .. } => Code::NotFound,
            Self::UntrustedSender { .. } => Code::Forbidden,
            Self::Exists { .. } => Code::Exists,
            Self::NotStored { .. } => Code::Refused,
            Self::NotDelivered { .. } => Code::Timeout,
        }
    }
}

fn shown(name: &str) -> String {
    quote_within(name, SHOWN_NAME).0
}
