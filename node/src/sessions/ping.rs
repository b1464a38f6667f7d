//! `room ping`: one daemon asks another which of its sessions a room reaches. No model is involved.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::AsyncWriteExt;
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{timeout, timeout_at},
};

use super::{Session, listing};
use crate::{
    Result,
    api::{
        Caller, Who,
        sessions::{Ping, Pong, SessionView},
    },
    clock::roughly,
    daemon::Context,
    fail,
    net::{Incoming, OpenError, StreamProtocol, framing},
    node::Node,
    state::State,
};

/// The asker sends a room's id, and gets one [`Answer`].
pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/sessions/1");
const MAX_QUESTION: usize = 64;
const MAX_ANSWER: usize = 256 * 1024;
const MAX_LISTED: usize = 256;
const EXCHANGE_TIME: Duration = Duration::from_secs(10);
/// How long a post waits to hear whether the sessions that it names are there.
const BRIEFLY: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// `None` for a node that is not a trusted member of the room.
type Answer = Option<Vec<SessionView>>;

pub fn ping(cx: &Context, Ping { room, who, timeout: limit }: Ping) -> Result<Pong> {
    let (node, mut state) = (&cx.node, cx.node.lock());
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Observer)?;
    let (peer, named) = state.resolve_member(room, &who)?;
    let (who, id) = (state.who(peer), room.id);
    let advice = state.gap(room, peer).map(|gap| gap.advice).unwrap_or_default();
    let (answer, round_trip) = if peer == node.me {
        (answer(node, &mut state, peer, id), Duration::ZERO)
    } else {
        drop(state);
        match node.runtime.block_on(async { timeout(limit, ask(node, peer, id)).await }) {
            Ok(answered) => answered?,
            Err(_) => fail!(
                Timeout,
                "{who} did not answer in {} ({}). What you post reaches it when it is back.",
                roughly(limit),
                node.net.reach(&peer)
            ),
        }
    };
    let Some(mut sessions) = answer else {
        fail!(Timeout, "{who} is there, but answers only members that it trusts. {advice}")
    };
    if who.alias.is_none() {
        fail!(
            Forbidden,
            "{who} is there, but its answer is not shown, since this node does not trust it. {advice}"
        );
    }
    sessions.retain(|session| named.as_ref().is_none_or(|named| is_called(session, named)));
    Ok(Pong { who, round_trip_ms: round_trip.as_secs_f64() * 1e3, sessions })
}

fn is_called(session: &SessionView, name: &str) -> bool {
    session.id == name || session.name == name
}

/// Those of the `named` sessions that their nodes do not list. A node that is slow to say has the benefit of
/// the doubt.
pub fn absent(node: &Node, room: RoomId, named: BTreeSet<(String, PublicKey)>) -> Vec<Who> {
    let deadline = tokio::time::Instant::now() + BRIEFLY;
    let list = |peer| {
        if peer == node.me {
            return answer(node, &mut node.lock(), peer, room);
        }
        node.runtime.block_on(async { timeout_at(deadline, ask(node, peer, room)).await }).ok()?.ok()?.0
    };
    let mut lists = BTreeMap::new();
    let is_absent = |(name, peer): &(String, PublicKey)| {
        name != Caller::TERMINAL
            && lists.entry(*peer).or_insert_with(|| list(*peer)).as_ref().is_some_and(|sessions| {
                sessions.len() < MAX_LISTED && !sessions.iter().any(|session| is_called(session, name))
            })
    };
    let who = |(name, peer): (String, PublicKey)| node.lock().who_is(peer.fingerprint(), Some(name));
    named.into_iter().filter(is_absent).map(who).collect()
}

/// Keeps trying: a daemon that has just started is not connected yet.
async fn ask(node: &Node, peer: PublicKey, room: RoomId) -> Result<(Answer, Duration)> {
    loop {
        let started = Instant::now();
        match node.net.open(peer, PROTOCOL).await {
            Err(error @ OpenError::Unsupported(_)) => {
                fail!(Version, "cannot ask that member: {error}. Upgrade the older of the two.")
            }
            Err(_) => {}
            Ok(mut stream) => {
                if framing::write(&mut stream, &room).await.is_ok()
                    && let Ok(answer) = framing::read(&mut stream, MAX_ANSWER).await
                {
                    return Ok((answer, started.elapsed()));
                }
            }
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

pub async fn answer_pings(node: Arc<Node>, mut incoming: mpsc::Receiver<Incoming>) {
    let mut exchanges = JoinSet::new();
    while let Some(Incoming { peer, mut stream, .. }) = incoming.recv().await {
        while exchanges.try_join_next().is_some() {}
        let (node, asked) = (node.clone(), node.clone());
        exchanges.spawn(timeout(EXCHANGE_TIME, async move {
            let room = framing::read(&mut stream, MAX_QUESTION).await?;
            framing::write(&mut stream, &node.with(move |state| answer(&asked, state, peer, room)).await)
                .await?;
            stream.close().await
        }));
    }
}

fn answer(node: &Node, state: &mut State, asker: PublicKey, id: RoomId) -> Answer {
    state.find_room(id)?.role_of(&asker).filter(|role| *role > Role::Relay).and(state.who(asker).alias)?;
    let mut sessions = Session::live(state);
    let room = state.find_room(id)?;
    sessions.retain(|session| session.hears(state, room));
    let views = listing::views(node, sessions).into_iter().take(MAX_LISTED);
    Some(views.map(|view| SessionView { folder: None, ..view }).collect())
}
