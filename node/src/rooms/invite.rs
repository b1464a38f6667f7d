//! Making a ticket, and dialling a joiner that cannot reach this node.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parlor_api::{
    Result, fail,
    reasons::RoomReason,
    rooms::{Invite, Invited},
};
use parlor_sync::{MAX_MEMBERS, Role, RoomId};

use super::{
    invitations::{self, INVITATIONS, Invitation, ticket_id},
    members::role_needed_to_give,
    protocol::Rejection,
    ticket::Ticket,
};
use crate::{
    core::{Blind, Context, Node, State},
    net::{Multiaddr, address},
};

const RELAYS_IN_TICKET: usize = 2;
/// The pause between two dials of a joiner grows to this share of the time spent trying.
const DIAL_PAUSE_DIVISOR: u32 = 60;
const SHORTEST_DIAL_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_DIAL_PAUSE: Duration = Duration::from_secs(8);

pub fn invite(cx: &Context, call: Invite) -> Result<Invited> {
    let joiner_addresses = check_options(&cx.node, &call)?;
    let own_addresses = cx.node.runtime.block_on(cx.node.net.own_addresses());
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    state.require(room, role_needed_to_give(call.role))?;
    if room.members().len() >= MAX_MEMBERS {
        fail!(TooLarge, "{}. Remove a member first.", Rejection::Full);
    }
    let name = state.name(room);
    let direct = own_addresses.iter().filter_map(|text| text.parse().ok());
    let ticket = Ticket {
        room: room.id,
        issuer: state.me,
        token: parlor_crypto::random(),
        expires: state.clock.date().plus(call.ttl),
        addresses: direct
            .chain(relayed_addresses(&cx.node, &state, room.id))
            .collect(),
        at: call.at,
    };
    let key = state.blind(ticket.token);
    let invitation = Invitation {
        room: room.id,
        role: call.role,
        expires: ticket.expires,
        uses_left: call.uses,
        entries_at_issue: room.replica.accepted(),
        dial: joiner_addresses.map(|addresses| (key, addresses)),
        joiner: None,
    };
    let record = INVITATIONS.put(&state, &key, &invitation);
    state.commit(vec![record].into())?;
    start_dialing(&cx.node, invitation);
    Ok(Invited {
        ticket: ticket.to_string(),
        id: ticket_id(&key),
        name,
        role: call.role,
        uses: call.uses,
        expires: ticket.expires,
    })
}

/// Returns where to dial the joiner, if the call says.
fn check_options(node: &Node, call: &Invite) -> Result<Option<Vec<Multiaddr>>> {
    if call.role == Role::Founder || call.uses == 0 || call.ttl.is_zero() {
        fail!(
            Usage,
            "a ticket needs a role other than founder, and a time and a number of uses above zero."
        );
    }
    let Some(at) = &call.at else {
        return Ok(None);
    };
    let addresses = address::parse(at, None)?;
    if call.uses > 1 {
        fail!(RoomReason::SeveralJoinersAtOneAddress);
    }
    if !addresses.iter().all(|address| node.net.may_dial(address)) {
        fail!(RoomReason::JoinerBeyondLoopback {
            address: at.clone()
        });
    }
    Ok(Some(addresses))
}

/// Ways to this node through the room's best relays, for a joiner that cannot reach it directly.
fn relayed_addresses(node: &Node, state: &State, room: RoomId) -> Vec<Multiaddr> {
    let contacts = state.peers.contacts().borrow().clone();
    let mut relays = Vec::new();
    for (member, contact) in &contacts {
        if let Some(rank) = contact.rank()
            && contact.rooms.contains(&room)
        {
            // A member that is away is a poor bet, unless relaying is its role.
            let is_doubtful = !contact.is_relay && node.net.reach(member).path.is_none();
            relays.push(((is_doubtful, rank), contact.circuits(*member)));
        }
    }
    relays.sort_by(|(one, _), (other, _)| one.cmp(other));
    let best = relays.into_iter().take(RELAYS_IN_TICKET);
    best.flat_map(|(_, addresses)| addresses).collect()
}

/// Goes on dialling the joiners of the tickets that were made before this node started.
pub fn resume_dialing(node: &Arc<Node>) {
    let issued = INVITATIONS.list(&node.lock(), &[]);
    match issued {
        Ok(issued) => issued
            .into_iter()
            .for_each(|invitation| start_dialing(node, invitation)),
        Err(error) => tracing::error!(%error),
    }
}

fn start_dialing(node: &Arc<Node>, invitation: Invitation) {
    if let Some((key, addresses)) = invitation.dial {
        node.background
            .spawn(dial_joiner(node.clone(), key, addresses));
    }
}

async fn dial_joiner(node: Arc<Node>, key: Blind, addresses: Vec<Multiaddr>) {
    let began = Instant::now();
    while node.with(move |state| is_joiner_awaited(state, &key)).await {
        node.net.dial_unknown_peer(&addresses).await;
        let pause = began.elapsed() / DIAL_PAUSE_DIVISOR;
        tokio::time::sleep(pause.clamp(SHORTEST_DIAL_PAUSE, LONGEST_DIAL_PAUSE)).await;
    }
}

/// A joiner is dialled until the room has its own addresses, or its ticket is no good any more.
fn is_joiner_awaited(state: &State, key: &Blind) -> bool {
    let Ok(invitation) = invitations::find(state, key) else {
        return false;
    };
    let Some(room) = state.find_room(invitation.room) else {
        return false;
    };
    if invitation.expires <= state.clock.date() {
        return false;
    }
    match invitation.joiner {
        Some(joiner) => room.role_of(&joiner).is_some() && room.presence(&joiner).is_none(),
        None => !invitation.predates_removal(room),
    }
}
