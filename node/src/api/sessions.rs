//! Sessions, and what is waiting for each.

use parlor_sync::{Role, RoomId, ShortId};
use serde::{Deserialize, Serialize};

use super::{Mark, Who, call, messages::MessageView, rooms::RoomName};

/// The most of one message's text that a [`Fetch`] returns, in bytes.
pub const FETCHED_TEXT: usize = 2000;

/// What is waiting for the calling session. It moves no cursor: [`Commit`] does, on the same connection.
/// Until that or the connection's end, another fetch for the session waits.
#[derive(Serialize, Deserialize)]
pub struct Fetch {
    pub harness: String,
}
call!(Fetch, "session/fetch", Anyone => Waiting);

impl Fetch {
    /// For the start of a turn.
    pub fn turn(harness: &str) -> Self {
        Self { harness: harness.to_owned() }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Waiting {
    /// What the session is called.
    pub session_name: String,
    /// Only rooms with something to say.
    pub rooms: Vec<RoomNews>,
    pub notices: Vec<Notice>,
}

#[derive(Serialize, Deserialize)]
pub struct RoomNews {
    pub name: RoomName,
    /// Set when the session has not heard of the room before.
    pub briefing: Option<Briefing>,
    /// The oldest messages that are addressed to the session, and how many more there are.
    pub addressed: Vec<(Mark, MessageView)>,
    pub more_addressed: u64,
    /// The newest of the other messages, oldest first, and how many more there are.
    pub others: Vec<MessageView>,
    pub more_others: u64,
    /// The first of all those others in the timeline.
    pub first_other: Option<ShortId>,
    /// The session's cursor now, and where it is once all of this is dealt with.
    pub cursor: Cursor,
    pub end: Mark,
}

#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub role: Role,
    pub members: Vec<Who>,
}

/// How far a session has read a room. Addressed messages are never passed over, so they have their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub addressed: Mark,
    pub others: Mark,
}

/// Something that Parlor itself tells a session, once for each `key`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub key: String,
    /// One line. Whatever a peer controls in it has been through [`quote`](crate::text::quote).
    pub text: String,
}

/// Records what the session has been shown.
#[derive(Default, Serialize, Deserialize)]
pub struct Commit {
    pub cursors: Vec<(RoomId, Cursor)>,
    /// The keys of notices.
    pub told: Vec<String>,
}
call!(Commit, "session/commit", Anyone => ());
