//! The issuer's side of a join: admitting whoever brings a ticket.

use std::{io, sync::Arc, time::Duration};

use futures::AsyncWriteExt;
use parlor_crypto::PublicKey;
use parlor_sync::{History, MAX_MEMBERS, Role};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{
    invitations::{self, INVITATIONS, Invitation},
    protocol::{Admission, JoinRequest, MAX_FRAME, Rejection},
    ticket::Token,
};
use crate::{
    core::{Node, Room, State},
    net::{Incoming, framing},
};

const EXCHANGE_TIME: Duration = Duration::from_secs(10);
/// How long a node that has just started or woken waits for the other admins before it admits anyone.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
const CATCH_UP_CHECK: Duration = Duration::from_millis(20);

pub async fn answer_requests(node: Arc<Node>, mut streams: mpsc::Receiver<Incoming>) {
    while let Some(incoming) = streams.recv().await {
        let exchange = answer_request(node.clone(), incoming);
        node.background.spawn(timeout(EXCHANGE_TIME, exchange));
    }
}

async fn answer_request(node: Arc<Node>, mut incoming: Incoming) -> io::Result<()> {
    let peer = incoming.peer;
    let request: JoinRequest = framing::read(&mut incoming.stream, MAX_FRAME).await?;
    _ = timeout(CATCH_UP_TIME, wait_for_other_admins(&node, request.token)).await;
    let answer = node.with(move |state| admit(state, peer, request)).await;
    match &answer {
        Ok(_) => tracing::info!(peer = %peer.fingerprint(), "admitted"),
        Err(cause) => tracing::info!(peer = %peer.fingerprint(), "not admitted: {cause}"),
    }
    framing::write(&mut incoming.stream, &answer).await?;
    incoming.stream.close().await
}

/// Another admin may have removed someone while this node was away, which voids the ticket.
async fn wait_for_other_admins(node: &Arc<Node>, token: Token) {
    while node.net.last_in_step.settled_for() < CATCH_UP_TIME {
        if !node
            .with(move |state| is_behind_an_admin(state, token))
            .await
        {
            return;
        }
        sleep(CATCH_UP_CHECK).await;
    }
}

fn is_behind_an_admin(state: &State, token: Token) -> bool {
    let invitation = invitations::find(state, &state.blind(token)).ok();
    let Some(room) = invitation.and_then(|invitation| state.find_room(invitation.room)) else {
        return false;
    };
    let has_caught_up_with = |admin: &PublicKey| {
        let link = state.peers.link(room.id, admin);
        link.is_some_and(|link| link.caught_up(&state.rows(room)))
    };
    room.members()
        .iter()
        .filter(|(key, member)| member.role >= Role::Admin && **key != state.me)
        .any(|(admin, _)| !has_caught_up_with(admin))
}

fn admit(state: &mut State, peer: PublicKey, request: JoinRequest) -> Result<Admission, Rejection> {
    let key = state.blind(request.token);
    let mut invitation = invitations::find(state, &key)?;
    let id = invitation.room;
    let room = state.find_room(id).ok_or(Rejection::Void)?;
    // A member whose first attempt was cut short, or who lost its store, gets the same answer again.
    if room.role_of(&peer).is_none() {
        check_newcomer(state, room, peer, &invitation)?;
        invitation.uses_left -= 1;
        invitation.joiner = Some(peer);
        let used = INVITATIONS.put(state, &key, &invitation);
        let assignment = room
            .replica
            .assign_role(peer, Some((invitation.role, request.card)));
        state
            .write(id, (assignment, None), vec![used])
            .map_err(|_| Rejection::Failed)?;
    }
    let room = state.find_room(id).ok_or(Rejection::Void)?;
    let member = room.members().get(&peer).ok_or(Rejection::Failed)?;
    let secret = match member.role {
        Role::Relay => None,
        _ => state.room_secret(room).ok(),
    };
    Ok(Admission {
        assignment: member.assignment,
        secret,
    })
}

fn check_newcomer(
    state: &State,
    room: &Room,
    peer: PublicKey,
    invitation: &Invitation,
) -> Result<(), Rejection> {
    let departure = room.replica.membership().departure(&peer);
    let departure = departure.and_then(|entry| state.rows(room).origin(&entry));
    if departure.is_some_and(|departure| departure.seq >= invitation.entries_at_issue) {
        return Err(Rejection::Departed);
    }
    invitation.check(state, room)?;
    if room.members().len() >= MAX_MEMBERS {
        return Err(Rejection::Full);
    }
    Ok(())
}
