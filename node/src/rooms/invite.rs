//! The issuer's side: making a ticket, and admitting whoever brings it.

use std::{sync::Arc, time::Duration};

use futures::AsyncWriteExt;
use parlor_crypto::PublicKey;
use parlor_sync::{History, MAX_MEMBERS, Role, RoomId};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::ticket::{Admission, Application, MAX_EXCHANGE, Rejection, Ticket};
use crate::{
    Result,
    api::rooms::{Invite, Invited},
    clock::Time,
    daemon::Context,
    fail,
    net::{Incoming, framing},
    node::Node,
    state::{State, Table},
};

/// By token.
const INVITATIONS: Table<Invitation> = Table::new("invitation");
const EXCHANGE_TIME: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Invitation {
    room: RoomId,
    role: Role,
    expires: Time,
    uses_left: u32,
    /// How many entries the room had, so that it is no way back in for someone removed since.
    issued_at: u64,
}

/// The least role that may give `role`.
pub fn giver_of(role: Role) -> Role {
    if role >= Role::Admin { Role::Founder } else { Role::Admin }
}

pub fn invite(cx: &Context, Invite { room, role, ttl, uses, at: _ }: Invite) -> Result<Invited> {
    if role == Role::Founder || uses == 0 || ttl.is_zero() {
        fail!(Usage, "a ticket needs a role other than founder, and a time and a number of uses above zero.");
    }
    let addresses = cx.node.runtime.block_on(cx.node.net.own_addresses());
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, giver_of(role))?;
    if room.members().len() >= MAX_MEMBERS {
        fail!(TooLarge, "{}. Remove a member first.", Rejection::Full);
    }
    let (name, token, expires) = (state.name(room), parlor_crypto::random(), Time::now().plus(ttl));
    let invitation =
        Invitation { room: room.id, role, expires, uses_left: uses, issued_at: room.replica.accepted() };
    let addresses = addresses.iter().filter_map(|address| address.parse().ok()).collect();
    let ticket = Ticket { room: room.id, issuer: state.me, token, expires, addresses };
    let note = INVITATIONS.put(&state, &state.blind(token), &invitation);
    state.commit(vec![note].into())?;
    Ok(Invited { ticket: ticket.to_string(), name, role, uses, expires })
}

pub async fn redeem_tickets(node: Arc<Node>, mut incoming: mpsc::Receiver<Incoming>) {
    while let Some(Incoming { peer, mut stream, .. }) = incoming.recv().await {
        let node = node.clone();
        tokio::spawn(tokio::time::timeout(EXCHANGE_TIME, async move {
            let application = framing::read(&mut stream, MAX_EXCHANGE).await?;
            let verdict = node.with(move |state| admit(state, peer, application)).await;
            match &verdict {
                Ok(_) => tracing::info!(peer = %peer.fingerprint(), "admitted"),
                Err(cause) => tracing::info!(peer = %peer.fingerprint(), "not admitted: {cause}"),
            }
            framing::write(&mut stream, &verdict).await?;
            stream.close().await
        }));
    }
}

fn admit(
    state: &mut State,
    peer: PublicKey,
    Application { token, card }: Application,
) -> Result<Admission, Rejection> {
    let key = state.blind(token);
    let mut invitation = INVITATIONS.get(state, &key).ok_or(Rejection::Unknown)?;
    let id = invitation.room;
    let room = state.find_room(id).ok_or(Rejection::Unknown)?;
    // A member whose first attempt was cut short, or who lost its store, gets the same answer again.
    if room.role_of(&peer).is_none() {
        let departure =
            room.replica.membership().departure(&peer).and_then(|id| state.rows(room).origin(&id));
        let reasons = [
            (invitation.expires < Time::now(), Rejection::Expired),
            (invitation.uses_left == 0, Rejection::Spent),
            (departure.is_some_and(|departure| departure.seq >= invitation.issued_at), Rejection::Departed),
            (room.role() < Some(giver_of(invitation.role)), Rejection::Powerless),
            (room.members().len() >= MAX_MEMBERS, Rejection::Full),
        ];
        if let Some((_, rejection)) = reasons.into_iter().find(|(applies, _)| *applies) {
            return Err(rejection);
        }
        invitation.uses_left -= 1;
        let (seat, spent) = (
            room.replica.seat(peer, Some((invitation.role, card))),
            INVITATIONS.put(state, &key, &invitation),
        );
        state.write(id, (seat, None), vec![spent]).map_err(|_| Rejection::Failed)?;
    }
    let room = state.find_room(id).ok_or(Rejection::Unknown)?;
    let member = room.members().get(&peer).ok_or(Rejection::Failed)?;
    Ok(Admission {
        seat: member.seat,
        secret: state.room_secret(room).ok().filter(|_| member.role > Role::Relay),
    })
}
