//! Rooms and their members. A field called `room` takes whatever `ROOM` may be on the command line.

use std::{fmt, path::PathBuf, time::Duration};

use parlor_sync::{Agreement, Role, RoomId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Who, call, nodes::Reach, text, time::Time, trust::Gap};

/// A room's id and title. It prints safely.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RoomName {
    pub room: RoomId,
    pub title: String,
}

impl RoomName {
    /// Several rooms in a sentence.
    pub fn list(rooms: &[Self]) -> String {
        text::listed(rooms.iter().map(ToString::to_string))
    }
}

impl fmt::Display for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A relay does not know the title.
        if self.title.is_empty() {
            return f.write_str(&self.room.short());
        }
        write!(
            f,
            "{} ({})",
            text::quote_within(&self.title, 66).0,
            self.room.short()
        )
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Create {
    pub title: String,
    pub description: Option<String>,
    pub agreement: Agreement,
}
call!(Create, "room/create", Operator => RoomName);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Set {
    pub room: String,
    pub title: Option<String>,
    pub description: Option<String>,
    /// For how long messages are kept. Zero is for ever.
    pub retention: Option<Duration>,
    /// Without this, a retention that messages are already past is refused, and nothing is changed.
    pub erase: bool,
}
call!(Set, "room/set", Operator => RoomName);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Invite {
    pub room: String,
    pub role: Role,
    pub ttl: Duration,
    pub uses: u32,
    /// Where to dial the joiner, when only the joiner can be reached.
    pub at: Option<String>,
}
call!(Invite, "room/invite", Operator => Invited);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Invited {
    pub ticket: String,
    /// Names the ticket without giving it away.
    pub id: String,
    #[serde(flatten)]
    pub name: RoomName,
    pub role: Role,
    pub uses: u32,
    pub expires: Time,
}

impl Invited {
    /// What whoever made the ticket should know before passing it on.
    pub fn what_it_opens(&self) -> String {
        let Self {
            name,
            role,
            expires,
            ..
        } = self;
        let joiners = text::count(self.uses, "node");
        let sees = match role {
            Role::Relay => {
                "A relay sees who is in the room, who wrote when and how much, and who trusts whom. \
                 It can read nothing."
            }
            _ => {
                "A member sees the title, who is in the room, who wrote when and how much, and who \
                 trusts whom. It reads an author, history included, only when the two trust each \
                 other; nodes that already do can read at once."
            }
        };
        format!(
            "This ticket lets {joiners} join {name} as {role}, until {expires}.\n{sees}\n\
             Send it privately. There, while this node is running: parlor room join TICKET"
        )
    }
}

/// The tickets of this node by which someone can still join.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListTickets {
    pub room: String,
}
call!(ListTickets, "room/tickets", Operator => Tickets);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tickets {
    #[serde(flatten)]
    pub name: RoomName,
    pub tickets: Vec<OpenTicket>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OpenTicket {
    pub id: String,
    pub role: Role,
    pub uses_left: u32,
    pub expires: Time,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Revoke {
    pub room: String,
    /// Its id, or the ticket itself.
    pub ticket: String,
}
call!(Revoke, "room/revoke", Operator => OpenTicket);

/// Reports how many entries have arrived while it catches up.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Join {
    pub ticket: String,
    pub timeout: Duration,
}
call!(Join, "room/join", Operator => Joined, progress u64, waits |join| join.timeout);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Joined {
    #[serde(flatten)]
    pub name: RoomName,
    pub role: Role,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Leave {
    pub room: String,
}
call!(Leave, "room/leave", Operator => RoleChanged);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetRole {
    pub room: String,
    pub who: String,
    pub role: Role,
}
call!(SetRole, "room/role", Operator => RoleChanged);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveMember {
    pub room: String,
    pub who: String,
    /// Whether the agents' nodes on its machine go too. By default they do if it is their operator's node.
    pub with_agents: Option<bool>,
}
call!(RemoveMember, "room/remove", Operator => RemovedMember);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemovedMember {
    #[serde(flatten)]
    pub removal: RoleChanged,
    /// The agents' nodes that went with it.
    pub agents: Vec<Who>,
    /// The members on its machine that stay, if that is another machine than this one.
    pub staying: Vec<Who>,
    /// How many of this node's tickets stood until now.
    pub voided_tickets: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RoleChanged {
    #[serde(flatten)]
    pub name: RoomName,
    pub member: Who,
    pub role: Option<Role>,
    /// What else the operator must know or do.
    pub advice: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Also the rooms that this node has left or was removed from.
    pub all: bool,
}
call!(List, "room/list", Anyone => Rooms);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rooms {
    pub rooms: Vec<RoomSummary>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct RoomSummary {
    #[serde(flatten)]
    pub name: RoomName,
    /// None while joining, and after leaving or being removed.
    pub role: Option<Role>,
    pub joining: bool,
    pub member_count: usize,
    /// This node is among them.
    pub online: usize,
    pub total: u64,
    pub unreadable: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub room: String,
}
call!(Roster, "room/roster", Anyone => Members);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Members {
    pub members: Vec<Member>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    #[serde(flatten)]
    pub who: Who,
    pub role: Role,
    pub online: bool,
    /// Each has all that the other has.
    pub in_step: bool,
    pub trusted: bool,
    pub trusts_me: bool,
    #[serde(flatten)]
    pub reach: Reach,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub room: String,
}
call!(Status, "room/status", Anyone => RoomStatus);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct RoomStatus {
    #[serde(flatten)]
    pub summary: RoomSummary,
    pub description: String,
    pub agreement: Agreement,
    /// In seconds.
    pub retention: Option<u64>,
    #[serde(flatten)]
    pub members: Members,
    /// What is wrong, each with its remedy.
    pub problems: Vec<String>,
}

/// Binds a room to the repository or folder `folder`, or unbinds it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Bind {
    pub room: String,
    pub folder: PathBuf,
    pub bound: bool,
}
call!(Bind, "room/bind", Operator => Bound);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Bound {
    #[serde(flatten)]
    pub name: RoomName,
    /// Where the room reaches agents. With none, it reaches them everywhere.
    pub folders: Vec<PathBuf>,
}

/// Asks whether the room can use this version's format.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Upgrade {
    pub room: String,
    /// Move it there even if that leaves members behind.
    pub force: bool,
}
call!(Upgrade, "room/upgrade", Operator => Upgraded);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Upgraded {
    #[serde(flatten)]
    pub name: RoomName,
    pub format: u32,
    /// The members that get nothing more until they upgrade.
    pub left_behind: Vec<Who>,
}
