//! Taking a node into a room that another node of its machine is in.

use std::{
    thread,
    time::{Duration, Instant},
};

use parlor_crypto::Fingerprint;
use parlor_sync::{Role, RoomId};

use crate::{
    Client, Code, NodeDir, Result, fail,
    reasons::RoomReason,
    rooms::{Invite, Join, RoomName, Roster, Status},
    trust::Gap,
};

const JOIN_TIME: Duration = Duration::from_secs(30);
const TICKET_TIME: Duration = Duration::from_secs(60);
/// How long a neighbour's new trust gets to arrive, before what is still missing is reported.
const ARRIVAL_TIME: Duration = Duration::from_secs(3);
const ARRIVAL_CHECK: Duration = Duration::from_millis(20);

/// How a node gets into a room.
pub enum WayIn {
    Ticket(String),
    /// An admin on this machine invites it.
    Admin(Box<Client>, RoomName),
    AlreadyMember(RoomName),
}

impl WayIn {
    /// Looks for `room` on each node of the machine. It changes nothing, and the node that `joiner`
    /// is for need not exist yet.
    pub fn find(joiner: &Client, room: &str) -> Result<Self> {
        let mut nodes = joiner.dir.home.nodes();
        // The person's word for a room means the person's room.
        nodes.sort_by_key(|node| (node.name != NodeDir::DEFAULT, node.name != joiner.dir.name));
        let mut first_error = None;
        let mut meant: Option<RoomName> = None;
        for node in nodes {
            let is_joiner = node.name == joiner.dir.name;
            let mut client = joiner.clone();
            client.dir = node;
            let room = meant
                .as_ref()
                .map_or_else(|| room.to_owned(), |name| name.room.to_string());
            match client.call(&Status { room }).map(|status| status.summary) {
                Ok(found) if is_joiner && found.role.is_some() => {
                    return Ok(Self::AlreadyMember(found.name));
                }
                Ok(found) if found.role >= Some(Role::Admin) => {
                    return Ok(Self::Admin(client.into(), found.name));
                }
                Ok(found) => meant = Some(found.name),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match meant {
            Some(room) => fail!(RoomReason::NoAdminOnMachine { room }),
            None => Err(first_error.unwrap_or_else(|| RoomReason::NoRoomOnMachine.into())),
        }
    }

    pub fn join(self, joiner: &mut Client) -> Result<RoomName> {
        match self {
            Self::Ticket(ticket) => join_with(joiner, ticket),
            Self::Admin(mut admin, room) => join_through(&mut admin, joiner, &room).map(|()| room),
            Self::AlreadyMember(room) => Ok(room),
        }
    }
}

/// Has `admin` invite `joiner` as a member, unless that is in the room.
pub fn join_through(admin: &mut Client, joiner: &mut Client, room: &RoomName) -> Result<()> {
    let id = room.room.to_string();
    let known = joiner.call(&Status { room: id.clone() });
    if known.is_ok_and(|status| status.summary.role.is_some()) {
        return Ok(());
    }
    let invite = Invite {
        room: id,
        role: Role::Member,
        ttl: TICKET_TIME,
        uses: 1,
        at: None,
    };
    let invited = match admin.call(&invite) {
        Err(error) if matches!(error.code, Code::Forbidden | Code::NotFound) => {
            fail!(RoomReason::NeedsTicket {
                node: joiner.dir.name.clone(),
                asked: admin.dir.name.clone(),
                room: room.clone(),
            })
        }
        invited => invited?,
    };
    join_with(joiner, invited.ticket).map(drop)
}

fn join_with(joiner: &mut Client, ticket: String) -> Result<RoomName> {
    let join = Join {
        ticket,
        timeout: JOIN_TIME,
    };
    Ok(joiner.call(&join)?.name)
}

/// The gaps that are left once the trust that the `awaited` nodes have just given has arrived.
pub fn remaining_gaps(
    client: &mut Client,
    room: RoomId,
    awaited: &[Fingerprint],
) -> Result<Vec<Gap>> {
    let roster = Roster {
        room: room.to_string(),
    };
    let deadline = Instant::now() + ARRIVAL_TIME;
    loop {
        let gaps = client.call(&roster)?.gaps;
        let has_arrived = !gaps
            .iter()
            .any(|gap| awaited.contains(&gap.who.fingerprint));
        if has_arrived || Instant::now() > deadline {
            return Ok(gaps);
        }
        thread::sleep(ARRIVAL_CHECK);
    }
}
