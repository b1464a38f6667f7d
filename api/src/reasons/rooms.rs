//! Failures that are about rooms, their members and tickets.

use std::time::Duration;

use parlor_sync::RoomId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Who,
    rooms::RoomName,
    text::{count, listed, printable, quote},
    time::roughly,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum RoomReason {
    #[error("no room is bound to this folder.")]
    NoneBoundHere {
        rooms: Vec<RoomName>,
        /// Only its operator can bind one.
        caller_is_agent: bool,
    },
    #[error("node `{node}` has no room {}. Its rooms: {}.", quote(.name), RoomName::list(.rooms))]
    UnknownRoom {
        node: String,
        name: String,
        rooms: Vec<RoomName>,
        elsewhere: Elsewhere,
    },
    #[error("this machine has no room yet.")]
    NoRoomOnMachine,
    #[error("no node of this machine is an admin of {room}.")]
    NoAdminOnMachine { room: RoomName },
    #[error("node `{node}` is not in {room}, and node `{asked}` cannot invite it.")]
    NeedsTicket {
        node: String,
        asked: String,
        room: RoomName,
    },
    #[error("a title takes 1 to {limit} bytes, and cannot be `.`.")]
    BadTitle { limit: usize },
    #[error(
        "a retention of {} would erase {} of room {room} now, on every member and for good.",
        roughly(*.retention),
        count(*.erases, "message")
    )]
    RetentionWouldErase {
        room: RoomName,
        retention: Duration,
        erases: usize,
    },
    #[error("an address to dial names one joiner, so it does not go with several uses.")]
    SeveralJoinersAtOneAddress,
    #[error("this node listens only on loopback, so it does not dial {address}.")]
    JoinerBeyondLoopback { address: String },
    #[error("that is not a ticket, which starts with `{prefix}`.")]
    NotATicket { prefix: String },
    #[error("the ticket's issuer does not answer at {}.", printable(&listed(.addresses.iter().cloned())))]
    IssuerUnreachable { addresses: Vec<String> },
    #[error("admitted, but the room has stopped arriving.")]
    CatchUpStalled { room: RoomId },
    #[error("this node is still joining room {}.", .room.short())]
    StillJoining { room: RoomId },
    /// `what` names an act, and `members` lists those that run an older version.
    #[error("{what} needs a later version of Parlor on {members}.")]
    NeedsUpgrade {
        room: RoomId,
        what: String,
        members: String,
    },
    #[error("nobody could invite or remove anyone after you.")]
    LastAdmin { room: RoomId },
    #[error("that is this node.")]
    RemovingSelf { room: RoomId },
    #[error(
        "{member} shares a machine with {}, and {doubt}. Nobody was removed.",
        listed(.agents.iter().map(Who::name))
    )]
    UnclearWhoseAgents {
        member: Who,
        agents: Vec<Who>,
        doubt: Doubt,
    },
}

/// Where else a room that was not found may be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Elsewhere {
    Nowhere,
    /// The caller is an agent, which a room that is bound elsewhere does not reach.
    OtherRepository,
    /// These other nodes of the machine.
    OtherNodes(Vec<String>),
}

/// Why it is not clear that a member is the operator of the agents on its machine.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    #[error("it is too old a Parlor to say whether it is their operator's node")]
    OldVersion,
    #[error("another member also says that it is their operator's node")]
    TwoOperators,
}

impl Elsewhere {
    /// What [`OtherRepository`](Self::OtherRepository) means, to any reader.
    pub const OTHER_REPOSITORY: &str =
        "A room that is bound to another repository does not reach this session.";
}

impl RoomReason {
    pub fn code(&self) -> Code {
        match self {
            Self::NoneBoundHere { .. } | Self::UnknownRoom { .. } | Self::NoRoomOnMachine => {
                Code::NotFound
            }
            Self::NoAdminOnMachine { .. } | Self::NeedsTicket { .. } | Self::LastAdmin { .. } => {
                Code::Forbidden
            }
            Self::RetentionWouldErase { .. } | Self::UnclearWhoseAgents { .. } => Code::Refused,
            Self::BadTitle { .. }
            | Self::SeveralJoinersAtOneAddress
            | Self::JoinerBeyondLoopback { .. }
            | Self::NotATicket { .. }
            | Self::RemovingSelf { .. } => Code::Usage,
            Self::IssuerUnreachable { .. } | Self::CatchUpStalled { .. } => Code::Timeout,
            Self::StillJoining { .. } => Code::Failed,
            Self::NeedsUpgrade { .. } => Code::Version,
        }
    }
}
