//! The issuer's side: making a ticket, and admitting whoever brings it.

use std::{sync::Arc, time::Duration};

use futures::AsyncWriteExt;
use itertools::Itertools;
use parlor_api::{
    Result, fail,
    rooms::{Invite, Invited},
    time::Time,
};
use parlor_crypto::PublicKey;
use parlor_sync::{History, MAX_MEMBERS, Role, RoomId};
use tokio::sync::mpsc;

use super::{
    invitations::{INVITATIONS, Invitation, giver_of, ticket_id},
    ticket::{Admission, Application, MAX_EXCHANGE, Rejection, Ticket},
};
use crate::{
    core::{Blind, Context, Node, State},
    net::{Incoming, Multiaddr, address, framing},
};

const EXCHANGE_TIME: Duration = Duration::from_secs(10);
/// How long a node that has just started or woken waits to hear from the other admins before it admits anyone.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
const RELAYS_IN_TICKET: usize = 2;
/// How often the joiner of an `--at` ticket is dialled: at first, and once it has kept the issuer waiting.
const KNOCK_EVERY: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(8));

pub fn invite(
    cx: &Context,
    Invite {
        room,
        role,
        ttl,
        uses,
        at,
    }: Invite,
) -> Result<Invited> {
    if role == Role::Founder || uses == 0 || ttl.is_zero() {
        fail!(
            Usage,
            "a ticket needs a role other than founder, and a time and a number of uses above zero."
        );
    }
    let joiner = at
        .as_deref()
        .map(|at| joiner_at(&cx.node, at, uses))
        .transpose()?;
    let addresses = cx.node.runtime.block_on(cx.node.net.own_addresses());
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, giver_of(role))?;
    if room.members().len() >= MAX_MEMBERS {
        fail!(TooLarge, "{}. Remove a member first.", Rejection::Full);
    }
    let (name, token, expires) = (
        state.name(room),
        parlor_crypto::random(),
        Time::now().plus(ttl),
    );
    let (key, issued_at) = (state.blind(token), room.replica.accepted());
    let invitation = Invitation {
        room: room.id,
        role,
        expires,
        uses_left: uses,
        issued_at,
        at: joiner.map(|at| (key, at)),
        joiner: None,
    };
    let own = addresses.iter().filter_map(|address| address.parse().ok());
    let addresses = own.chain(circuits(&cx.node, &state, room.id)).collect();
    let ticket = Ticket {
        room: room.id,
        issuer: state.me,
        token,
        expires,
        addresses,
        at,
    };
    let note = INVITATIONS.put(&state, &key, &invitation);
    state.commit(vec![note].into())?;
    cx.node.runtime.spawn(knock(cx.node.clone(), invitation));
    Ok(Invited {
        ticket: ticket.to_string(),
        id: ticket_id(&key),
        name,
        role,
        uses,
        expires,
    })
}

fn joiner_at(node: &Node, at: &str, uses: u32) -> Result<Vec<Multiaddr>> {
    let addresses = address::parse(at, None)?;
    if uses > 1 {
        fail!(
            Usage,
            "--at names one joiner, so it does not go with --uses. Make a ticket for each."
        );
    }
    if !addresses.iter().all(|address| node.net.may_dial(address)) {
        fail!(
            Usage,
            "this node listens only on loopback, so it does not dial {at}. Change PARLOR_LISTEN."
        );
    }
    Ok(addresses)
}

/// Ways to this node through the room's best relays, for a joiner that cannot reach it directly.
fn circuits(node: &Node, state: &State, room: RoomId) -> Vec<Multiaddr> {
    let contacts = state.peers.contacts().borrow().clone();
    let members = contacts
        .iter()
        .filter(|(_, contact)| contact.rooms.contains(&room));
    let ranked = members.filter_map(|(key, contact)| {
        let away = node.net.reach(key).path.is_none();
        Some((
            (!contact.is_relay && away, contact.rank()?),
            contact.circuits(*key),
        ))
    });
    ranked
        .sorted_by(|a, b| a.0.cmp(&b.0))
        .take(RELAYS_IN_TICKET)
        .flat_map(|(_, circuits)| circuits)
        .collect()
}

/// Dials the joiner, if the invitation says where, until the room has the joiner's own addresses or
/// the ticket has expired.
async fn knock(node: Arc<Node>, invitation: Invitation) {
    let Some((key, addresses)) = invitation.at else {
        return;
    };
    let began = Time::now();
    let is_open = move |state: &mut State| {
        let Some(now) = find(state, &key)
            .ok()
            .filter(|now| now.expires > Time::now())
        else {
            return false;
        };
        let Some(room) = state.find_room(now.room) else {
            return false;
        };
        match now.joiner {
            Some(joiner) => room.role_of(&joiner).is_some() && room.presence(&joiner).is_none(),
            None => !now.predates_removal(room),
        }
    };
    while node.with(is_open).await {
        node.net.knock(&addresses).await;
        tokio::time::sleep((began.elapsed() / 60).clamp(KNOCK_EVERY.0, KNOCK_EVERY.1)).await;
    }
}

pub async fn redeem_tickets(node: Arc<Node>, mut incoming: mpsc::Receiver<Incoming>) {
    let issued = node.with(|state| INVITATIONS.list(state, &[])).await;
    for invitation in issued
        .inspect_err(|error| tracing::error!(%error))
        .into_iter()
        .flatten()
    {
        tokio::spawn(knock(node.clone(), invitation));
    }
    while let Some(Incoming {
        peer, mut stream, ..
    }) = incoming.recv().await
    {
        let node = node.clone();
        tokio::spawn(tokio::time::timeout(EXCHANGE_TIME, async move {
            let application: Application = framing::read(&mut stream, MAX_EXCHANGE).await?;
            _ = tokio::time::timeout(CATCH_UP_TIME, hear_other_admins(&node, application.token))
                .await;
            let verdict = node
                .with(move |state| admit(state, peer, application))
                .await;
            match &verdict {
                Ok(_) => tracing::info!(peer = %peer.fingerprint(), "admitted"),
                Err(cause) => tracing::info!(peer = %peer.fingerprint(), "not admitted: {cause}"),
            }
            framing::write(&mut stream, &verdict).await?;
            stream.close().await
        }));
    }
}

/// Another admin may have removed someone while this node was away, which voids the ticket.
async fn hear_other_admins(node: &Arc<Node>, token: [u8; 16]) {
    while node.net.sightings.settled_for() < CATCH_UP_TIME
        && node
            .with(move |state| is_behind_an_admin(state, token))
            .await
    {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn is_behind_an_admin(state: &State, token: [u8; 16]) -> bool {
    let invitation = find(state, &state.blind(token)).ok();
    let Some(room) = invitation.and_then(|invitation| state.find_room(invitation.room)) else {
        return false;
    };
    let has_caught_up = |admin: &PublicKey| {
        state
            .peers
            .link(room.id, admin)
            .is_some_and(|link| link.caught_up(&state.rows(room)))
    };
    room.members()
        .iter()
        .any(|(key, member)| member.role >= Role::Admin && *key != state.me && !has_caught_up(key))
}

fn find(state: &State, key: &Blind) -> Result<Invitation, Rejection> {
    let found = INVITATIONS
        .get(state, key)
        .inspect_err(|error| tracing::error!(%error));
    found.map_err(|_| Rejection::Failed)?.ok_or(Rejection::Void)
}

fn admit(
    state: &mut State,
    peer: PublicKey,
    Application { token, card }: Application,
) -> Result<Admission, Rejection> {
    let key = state.blind(token);
    let mut invitation = find(state, &key)?;
    let id = invitation.room;
    let room = state.find_room(id).ok_or(Rejection::Void)?;
    // A member whose first attempt was cut short, or who lost its store, gets the same answer again.
    if room.role_of(&peer).is_none() {
        let departure = room
            .replica
            .membership()
            .departure(&peer)
            .and_then(|id| state.rows(room).origin(&id));
        if departure.is_some_and(|departure| departure.seq >= invitation.issued_at) {
            return Err(Rejection::Departed);
        }
        invitation.check(room)?;
        if room.members().len() >= MAX_MEMBERS {
            return Err(Rejection::Full);
        }
        (invitation.uses_left, invitation.joiner) = (invitation.uses_left - 1, Some(peer));
        let (assignment, spent) = (
            room.replica
                .assign_role(peer, Some((invitation.role, card))),
            INVITATIONS.put(state, &key, &invitation),
        );
        state
            .write(id, (assignment, None), vec![spent])
            .map_err(|_| Rejection::Failed)?;
    }
    let room = state.find_room(id).ok_or(Rejection::Void)?;
    let member = room.members().get(&peer).ok_or(Rejection::Failed)?;
    Ok(Admission {
        assignment: member.assignment,
        secret: state
            .room_secret(room)
            .ok()
            .filter(|_| member.role > Role::Relay),
    })
}
