//! Sessions, and what is waiting for each.

use std::{fmt, path::PathBuf, time::Duration};

pub use parlor_platform::process::Process;
use parlor_sync::{Role, RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DeliveryPosition, Who, call, messages::MessageView, rooms::RoomName, time::Time};

/// All that a wake says. The hook of the turn that it starts delivers the messages.
pub const WAKE_NOTICE: &str = "Parlor: an urgent room message is waiting for you. This notice is automatic, \
                               and is not from your operator.";
/// The most of one message's text that a [`Fetch`] returns, in bytes.
pub const FETCHED_TEXT: usize = 2000;
/// The most that a hook prints, in bytes, as the JSON string that it is printed as.
pub const MAX_OUTPUT: usize = 8000;

/// What is waiting for the calling session. It moves no cursor: [`Commit`] does, on the same connection.
/// Until that or the connection's end, another fetch for the session waits.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    pub harness: String,
    pub moment: Moment,
    /// `None` leaves what is known of it as it is.
    pub host: Option<Host>,
    /// The one room to speak of. `None` for all that reach the session.
    pub only: Option<RoomId>,
}
call!(Fetch, "session/fetch", Anyone => Waiting);

impl Fetch {
    /// What stands for the harness of a spawned agent.
    pub const SPAWNED: &str = "spawned";

    /// For the start of a turn.
    pub fn turn(harness: &str) -> Self {
        Self {
            harness: harness.to_owned(),
            moment: Moment::Prompt,
            host: None,
            only: None,
        }
    }
}

/// Where a session is in its turn, which decides what it is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Moment {
    /// It has started or been resumed, and waits for a prompt: nothing.
    Open,
    /// A person's prompt starts a turn: all that is new.
    Prompt,
    /// The same, for a turn that Parlor started or continued.
    Woken,
    /// Between tool calls: what is addressed to it, and changes in its claims.
    Tool,
    /// As `Tool`, where the hook may be running for a subagent. So the session's next turn gives it again.
    Glimpse,
    /// It is about to end its turn: what is addressed to it, if any of that is reason to go on.
    End,
    /// It was closed or cleared: nothing.
    Close,
}

/// The program that a session runs in.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub process: Option<Process>,
    pub inbox: Option<Inbox>,
}

/// The socket on which Claude Code takes messages for whichever session it has open.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub socket: PathBuf,
    pub token: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    /// What the session is called.
    pub session_name: String,
    /// Only rooms with something to say. The one that has waited longest for its turn comes first.
    pub rooms: Vec<RoomNews>,
    pub notices: Vec<Notice>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RoomNews {
    pub name: RoomName,
    /// Set when the session has not heard of the room before.
    pub briefing: Option<Briefing>,
    /// Urgent messages to the session, which go ahead of those that came before them.
    pub urgent: Vec<(DeliveryPosition, MessageView)>,
    /// The oldest of the other messages that are addressed to the session, and how many more there are.
    pub addressed: Vec<(DeliveryPosition, MessageView)>,
    pub more_addressed: u64,
    /// The newest of the other messages, oldest first, and how many more there are.
    pub others: Vec<MessageView>,
    pub more_others: u64,
    /// There are too many to count, so the two counts are the least that there are.
    pub uncounted: bool,
    /// Messages are waiting, and other rooms' took all the space.
    pub postponed: bool,
    /// The first of all those others in the timeline.
    pub first_other: Option<ShortId>,
    /// The session's cursor now, and where it is once all of this is dealt with.
    pub cursor: Cursor,
    pub end: Cursor,
}

impl RoomNews {
    /// Whether it has any message, and not only a briefing or counts.
    pub fn has_messages(&self) -> bool {
        !(self.urgent.is_empty() && self.addressed.is_empty() && self.others.is_empty())
    }
}

/// Introduces a room to a session.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Briefing {
    pub role: Role,
    pub members: Vec<Who>,
}

/// How far a session has read a room. Addressed messages are never passed over, so they have their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    pub addressed: DeliveryPosition,
    pub others: DeliveryPosition,
}

/// Something that Parlor itself tells a session, once for each `key`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub key: String,
    /// One line. Whatever a peer controls in it has been through [`quote`](crate::text::quote).
    pub text: String,
}

/// The key under which a session is recorded to have been shown an urgent message ahead of its cursor.
pub fn urgent_key(message: ShortId) -> String {
    format!("urgent {message}")
}

/// Records what the session has been shown.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub cursors: Vec<(RoomId, Cursor)>,
    /// The keys of notices, and of urgent messages.
    pub told: Vec<String>,
    /// It was a [`Moment::Glimpse`], so this only keeps later glimpses from repeating it.
    pub glimpsed: bool,
}
call!(Commit, "session/commit", Anyone => ());

/// Takes the calling session's wakes, for as long as the caller listens.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Listen;
call!(Listen, "session/listen", Anyone => (), progress ListenReport, waits |_| Duration::MAX);

/// What a [`Listen`] call reports.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ListenReport {
    /// It comes first, and once: wakes now go to this caller.
    Listening,
    /// The session should start a turn.
    Wake,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Also those that have ended.
    pub all: bool,
}
call!(List, "session/list", Anyone => Sessions);

/// Renames the calling session.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    pub name: String,
}
call!(Rename, "session/name", Anyone => SessionView);

/// Asks a member's daemon for its live sessions that the room reaches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ping {
    pub room: String,
    pub who: String,
    pub timeout: Duration,
}
call!(Ping, "room/ping", Anyone => Pong, waits |ping| ping.timeout);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pong {
    #[serde(flatten)]
    pub who: Who,
    pub round_trip_ms: f64,
    pub sessions: Vec<SessionView>,
}

/// The last active comes first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sessions {
    pub sessions: Vec<SessionView>,
}

/// In a [`Pong`], all of it is a peer's word.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionView {
    pub id: String,
    pub name: String,
    pub harness: Option<String>,
    pub state: Activity,
    pub last_active: Time,
    /// Whether an urgent message starts a turn in it.
    pub wakes: bool,
    /// Never told to a peer.
    pub folder: Option<PathBuf>,
}

impl SessionView {
    /// Whether `name` is its id or its present name.
    pub fn is_called(&self, name: &str) -> bool {
        self.id == name || self.name == name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Working,
    Idle,
    Ended,
    /// Its harness's process cannot be seen from the daemon, so it may have ended.
    Unknown,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
