//! What changes on a node, as it happens.

use parlor_sync::{DocumentId, RoomId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// It says what to look at again, and not what is there now. So equal events that follow each other closely
/// are one, and a follower that is slow misses nothing.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A message has arrived, has become readable, or is no longer readable.
    Messages { room: RoomId },
    /// An edit of a task, a note or the description has become readable, or is no longer readable.
    Document { room: RoomId, document: DocumentId },
    /// The members, their roles, addresses or grants, or the room's settings have changed.
    Room { room: RoomId },
    /// A task has been finished or canceled.
    TaskEnded { room: RoomId },
    /// A decision on the room's claims has been learned, or a member has connected to agree on them.
    Claims { room: RoomId },
    /// A session of this node has begun, has become active, or has ended.
    Sessions,
    /// This node's keyring has changed.
    Trust,
    /// A member has connected, has caught up, or has gone.
    Connections,
}

impl Event {
    /// The room that it is about, if it is about one.
    pub fn room(&self) -> Option<RoomId> {
        match *self {
            Self::Messages { room }
            | Self::Document { room, .. }
            | Self::Room { room }
            | Self::Claims { room }
            | Self::TaskEnded { room } => Some(room),
            Self::Sessions | Self::Trust | Self::Connections => None,
        }
    }
}
