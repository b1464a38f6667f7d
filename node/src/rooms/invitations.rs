//! An *invitation* is the issuer's record of a ticket: whether it can still be used, and for what.

use data_encoding::HEXLOWER;
use parlor_api::{
    Result, fail,
    rooms::{ListTickets, OpenTicket, Revoke, Tickets},
    text::{listed, quote},
    time::Time,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use serde::{Deserialize, Serialize};

use super::{members::role_needed_to_give, protocol::Rejection, ticket::Ticket};
use crate::{
    core::{Blind, Context, LocalRecord, Room, State, Table},
    net::Multiaddr,
};

/// By the keyed hash of the ticket's token.
pub const INVITATIONS: Table<Invitation> = Table::new("invitation");
const ID_BYTES: usize = 5;
/// Anything longer is a whole ticket, and not its id.
const LONGEST_ID: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub room: RoomId,
    pub role: Role,
    pub expires: Time,
    pub uses_left: u32,
    /// How many entries the room had, so that a removal which arrives later voids it.
    pub entries_at_issue: u64,
    /// Its own key in the table, and where to dial the joiner.
    pub dial: Option<(Blind, Vec<Multiaddr>)>,
    /// Who last came in by it.
    pub joiner: Option<PublicKey>,
}

impl Invitation {
    /// Whether anyone can still come in by it.
    pub fn check(&self, state: &State, room: &Room) -> Result<(), Rejection> {
        if self.expires < state.clock.date() {
            Err(Rejection::Expired)
        } else if self.uses_left == 0 {
            Err(Rejection::Spent)
        } else if self.predates_removal(room) {
            Err(Rejection::Void)
        } else if room.role() < Some(role_needed_to_give(self.role)) {
            Err(Rejection::IssuerLacksRole)
        } else {
            Ok(())
        }
    }

    /// Whoever was removed may have a copy of the ticket, and can make any number of new nodes.
    pub fn predates_removal(&self, room: &Room) -> bool {
        room.replica.membership().last_removal() >= Some(self.entries_at_issue)
    }

    fn describe(&self, key: &[u8]) -> OpenTicket {
        OpenTicket {
            id: ticket_id(key),
            role: self.role,
            uses_left: self.uses_left,
            expires: self.expires,
        }
    }
}

/// What a ticket is called, by its key in the table. It gives nothing of the ticket away.
pub fn ticket_id(key: &[u8]) -> String {
    HEXLOWER.encode(&key[..ID_BYTES])
}

/// The invitation under `key`, or what to tell the node that brought its ticket.
pub fn find(state: &State, key: &Blind) -> Result<Invitation, Rejection> {
    match INVITATIONS.get(state, key) {
        Ok(found) => found.ok_or(Rejection::Void),
        Err(error) => {
            tracing::error!(%error);
            Err(Rejection::Failed)
        }
    }
}

/// This node's tickets for `room` by which someone can still join. The first to expire comes first.
pub fn open_tickets(state: &State, room: &Room) -> Result<Vec<OpenTicket>> {
    let mut tickets = Vec::new();
    for (key, invitation) in INVITATIONS.entries(state)? {
        if invitation.room == room.id && invitation.check(state, room).is_ok() {
            tickets.push(invitation.describe(&key));
        }
    }
    tickets.sort_by_key(|ticket| ticket.expires);
    Ok(tickets)
}

/// For a node that may have forgotten which of its tickets were used or revoked.
pub fn void_all_tickets(state: &State) -> Vec<LocalRecord> {
    INVITATIONS.clear(state)
}

pub fn list(cx: &Context, ListTickets { room }: ListTickets) -> Result<Tickets> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    Ok(Tickets {
        name: state.name(room),
        tickets: open_tickets(&state, room)?,
    })
}

pub fn revoke(cx: &Context, Revoke { room, ticket }: Revoke) -> Result<OpenTicket> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = id_of(&state, ticket.trim())?;
    // Also one that cannot be used now: a clock or a role can change again.
    let mut issued = INVITATIONS.entries(&state)?.into_iter();
    let found = issued.find(|(key, found)| found.room == room.id && ticket_id(key) == id);
    let Some((key, invitation)) = found else {
        let open = open_tickets(&state, room)?.into_iter();
        fail!(
            NotFound,
            "this node has no ticket {} for room {}. Its tickets that stand: {}. Only the node \
             that issued a ticket can revoke it.",
            quote(&id),
            state.name(room),
            listed(open.map(|ticket| ticket.id))
        )
    };
    state.commit(vec![INVITATIONS.remove(&key)].into())?;
    Ok(invitation.describe(&key))
}

fn id_of(state: &State, id_or_ticket: &str) -> Result<String> {
    if id_or_ticket.len() <= LONGEST_ID {
        return Ok(id_or_ticket.to_lowercase());
    }
    let ticket: Ticket = id_or_ticket.parse()?;
    Ok(ticket_id(&state.blind(ticket.token)))
}
