//! The issuer's record of each ticket: which still stand, and taking them back.

use data_encoding::HEXLOWER;
use itertools::Itertools;
use parlor_api::{
    Result, fail,
    rooms::{ListTickets, OpenTicket, Revoke, Tickets},
    text,
    time::Time,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use serde::{Deserialize, Serialize};

use super::ticket::{Rejection, Ticket};
use crate::{
    core::{Blind, Context, LocalRecord, Room, State, Table},
    net::Multiaddr,
};

/// By the blinded token.
pub const INVITATIONS: Table<Invitation> = Table::new("invitation");
const ID_BYTES: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub room: RoomId,
    pub role: Role,
    pub expires: Time,
    pub uses_left: u32,
    /// How many entries the room had, so that a removal which arrives later voids it.
    pub issued_at: u64,
    /// Its own key in the table, and where to dial the joiner.
    pub at: Option<(Blind, Vec<Multiaddr>)>,
    /// Who last came in by it.
    pub joiner: Option<PublicKey>,
}

/// The least role that may give `role`.
pub fn giver_of(role: Role) -> Role {
    if role >= Role::Admin {
        Role::Founder
    } else {
        Role::Admin
    }
}

/// What a ticket is called, by its key in the table. It gives nothing of the ticket away.
pub fn ticket_id(key: &[u8]) -> String {
    HEXLOWER.encode(&key[..ID_BYTES])
}

impl Invitation {
    /// Whether anyone can still come in by it.
    pub fn check(&self, room: &Room) -> Result<(), Rejection> {
        if self.expires < Time::now() {
            Err(Rejection::Expired)
        } else if self.uses_left == 0 {
            Err(Rejection::Spent)
        } else if self.predates_removal(room) {
            Err(Rejection::Void)
        } else if room.role() < Some(giver_of(self.role)) {
            Err(Rejection::Powerless)
        } else {
            Ok(())
        }
    }

    /// Whoever was removed may have a copy of the ticket, and can make any number of new nodes.
    pub fn predates_removal(&self, room: &Room) -> bool {
        room.replica.membership().last_removal() >= Some(self.issued_at)
    }
}

/// This node's tickets for `room` that stand, each with its key in the table.
pub fn standing(state: &State, room: &Room) -> Result<Vec<(Vec<u8>, Invitation)>> {
    let mut all = INVITATIONS.entries(state)?;
    all.retain(|(_, invitation)| invitation.room == room.id && invitation.check(room).is_ok());
    Ok(all)
}

/// For a node that may have forgotten which of its tickets were used or revoked.
pub fn void_all_tickets(state: &State) -> Vec<LocalRecord> {
    INVITATIONS.clear(state)
}

pub fn list(cx: &Context, ListTickets { room }: ListTickets) -> Result<Tickets> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let tickets = standing(&state, room)?
        .into_iter()
        .map(|(key, invitation)| describe(&key, &invitation));
    Ok(Tickets {
        name: state.name(room),
        tickets: tickets.sorted_by_key(|ticket| ticket.expires).collect(),
    })
}

pub fn revoke(cx: &Context, Revoke { room, ticket }: Revoke) -> Result<OpenTicket> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = id_meant(&state, ticket.trim())?;
    // Also one that does not stand now: a clock or a role can change again.
    let mut issued = INVITATIONS.entries(&state)?.into_iter();
    let Some((key, invitation)) =
        issued.find(|(key, found)| found.room == room.id && ticket_id(key) == id)
    else {
        fail!(
            NotFound,
            "this node has no ticket {} for room {}. Its tickets that stand: {}. Only the node that issued a ticket \
             can revoke it.",
            text::quote(&id),
            state.name(room),
            text::listed(
                standing(&state, room)?
                    .iter()
                    .map(|(key, _)| ticket_id(key))
            )
        )
    };
    state.commit(vec![INVITATIONS.remove(&key)].into())?;
    Ok(describe(&key, &invitation))
}

/// `named` is an id, or the ticket itself.
fn id_meant(state: &State, named: &str) -> Result<String> {
    if named.len() <= 4 * ID_BYTES {
        return Ok(named.to_lowercase());
    }
    Ok(ticket_id(&state.blind(named.parse::<Ticket>()?.token)))
}

fn describe(key: &[u8], invitation: &Invitation) -> OpenTicket {
    let Invitation {
        role,
        uses_left,
        expires,
        ..
    } = *invitation;
    OpenTicket {
        id: ticket_id(key),
        role,
        uses_left,
        expires,
    }
}
