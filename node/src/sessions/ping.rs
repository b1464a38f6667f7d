//! `room ping`: one daemon asks another which of its sessions a room reaches. No model is involved.

use std::{
    cmp::Reverse,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncRead, AsyncWrite, AsyncWriteExt};
use parlor_api::{
    Result, fail,
    sessions::{Activity, Ping, Pong, SessionView},
    time::roughly,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};

use super::{Session, listing};
use crate::{
    core::{Context, Node, Room, State},
    net::{Incoming, OpenError, StreamProtocol, framing},
};

/// The asker sends a room's id, and gets an [`Answer`]: see [`write_answer`].
pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/sessions/1");
const MAX_QUESTION: usize = 64;
const MAX_ANSWER: usize = 256 * 1024;
pub(super) const MAX_LISTED: usize = 256;
const EXCHANGE_TIME: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// `None` for a node that is not a trusted member of the room.
type Answer = Option<Vec<SessionView>>;

pub fn ping(
    cx: &Context,
    Ping {
        room,
        who,
        timeout: limit,
    }: Ping,
) -> Result<Pong> {
    let (node, mut state) = (&cx.node, cx.node.lock());
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Observer)?;
    let (peer, named) = state.resolve_member(room, &who)?;
    let (who, id) = (state.who(peer), room.id);
    let is_trusted = peer == node.me || state.keyring.get(&who.fingerprint).is_some();
    let advice = state
        .gap(room, peer)
        .map(|gap| gap.advice)
        .unwrap_or_default();
    let (answer, round_trip) = if peer == node.me {
        (answer(node, &mut state, peer, id)?, Duration::ZERO)
    } else {
        drop(state);
        match node
            .runtime
            .block_on(async { timeout(limit, ask(node, peer, id)).await })
        {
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
        fail!(
            Timeout,
            "{who} is there, but answers only members that it trusts. {advice}"
        )
    };
    if !is_trusted {
        fail!(
            Forbidden,
            "{who} is there, but its answer is not shown, since this node does not trust it. {advice}"
        );
    }
    sessions.retain(|session| named.as_ref().is_none_or(|named| is_called(session, named)));
    Ok(Pong {
        who,
        round_trip_ms: round_trip.as_secs_f64() * 1e3,
        sessions,
    })
}

pub(super) fn is_called(session: &SessionView, name: &str) -> bool {
    session.id == name || session.name == name
}

/// Keeps trying: a daemon that has just started is not connected yet.
pub(super) async fn ask(node: &Node, peer: PublicKey, room: RoomId) -> Result<(Answer, Duration)> {
    loop {
        let started = Instant::now();
        match node.net.open(peer, PROTOCOL).await {
            Err(error @ OpenError::Unsupported(_)) => {
                fail!(
                    Version,
                    "cannot ask that member: {error}. Upgrade the older of the two."
                )
            }
            Err(_) => {}
            Ok(mut stream) => {
                if framing::write(&mut stream, &room).await.is_ok()
                    && let Ok(answer) = read_answer(&mut stream).await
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
    while let Some(Incoming {
        peer, mut stream, ..
    }) = incoming.recv().await
    {
        while exchanges.try_join_next().is_some() {}
        let (node, asked) = (node.clone(), node.clone());
        exchanges.spawn(timeout(EXCHANGE_TIME, async move {
            let room = framing::read(&mut stream, MAX_QUESTION).await?;
            let answer = node
                .with(move |state| answer(&asked, state, peer, room))
                .await;
            write_answer(&mut stream, answer.map_err(io::Error::other)?).await?;
            stream.close().await
        }));
    }
}

/// The sessions that are known to be live, and then in a frame of their own the rest. Version 0.1.0 has no
/// word for those, and neither reads nor writes that frame.
async fn write_answer(
    stream: &mut (impl AsyncWrite + Unpin),
    mut answer: Answer,
) -> io::Result<()> {
    let is_unknown = |session: &mut SessionView| session.state == Activity::Unknown;
    let unknown: Vec<SessionView> = answer
        .iter_mut()
        .flat_map(|sessions| sessions.extract_if(.., is_unknown))
        .collect();
    let mut frames = framing::encode(&answer);
    framing::encode_onto(&mut frames, &unknown);
    stream.write_all(&frames).await
}

async fn read_answer(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Answer> {
    let Some(mut sessions): Answer = framing::read(stream, MAX_ANSWER).await? else {
        return Ok(None);
    };
    let unknown: Vec<SessionView> = framing::read(stream, MAX_ANSWER).await.unwrap_or_default();
    sessions.extend(unknown);
    Ok(Some(sessions))
}

fn answer(node: &Node, state: &mut State, asker: PublicKey, id: RoomId) -> Result<Answer> {
    if !state
        .find_room(id)
        .is_some_and(|room| may_ask(state, room, asker))
    {
        return Ok(None);
    }
    let sessions = hearing(state, id)?;
    let room = state.room(id)?;
    let view = |session: &Session| SessionView {
        name: session.name_in(state, room),
        folder: None,
        ..listing::view(node, session)
    };
    Ok(Some(sessions.iter().take(MAX_LISTED).map(view).collect()))
}

fn may_ask(state: &State, room: &Room, asker: PublicKey) -> bool {
    room.role_of(&asker) > Some(Role::Relay) && (asker == state.me || state.is_trusted(&asker))
}

/// The open sessions that a room reaches. The last active comes first.
pub(super) fn hearing(state: &mut State, id: RoomId) -> Result<Vec<Session>> {
    let mut sessions = Session::open(state)?;
    sessions.retain(|session| {
        state
            .find_room(id)
            .is_some_and(|room| session.hears(state, room))
    });
    sessions.sort_by_key(|session| Reverse(session.last_active));
    Ok(sessions)
}
