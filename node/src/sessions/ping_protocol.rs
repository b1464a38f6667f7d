//! How one daemon asks another for its sessions: it sends a room's id, and gets an [`Answer`].

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncRead, AsyncWrite, AsyncWriteExt};
use parlor_api::{
    Result, fail,
    sessions::{Activity, SessionView},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};

use super::{Session, listing};
use crate::{
    core::{Node, State},
    net::{Incoming, OpenError, StreamProtocol, framing},
};

pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/sessions/1");
/// The most sessions in an answer.
pub const MAX_LISTED: usize = 256;
const MAX_QUESTION_BYTES: usize = 64;
const MAX_ANSWER_BYTES: usize = 256 * 1024;
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// `None` for an asker that is not a trusted member of the room.
pub type Answer = Option<Vec<SessionView>>;

/// The answer, and how long its round trip took. It keeps trying, since a daemon that has just started is
/// not connected yet.
pub async fn ask(node: &Node, peer: PublicKey, room: RoomId) -> Result<(Answer, Duration)> {
    loop {
        let started = Instant::now();
        match node.net.open(peer, PROTOCOL).await {
            Ok(mut stream) => {
                if framing::write(&mut stream, &room).await.is_ok()
                    && let Ok(answer) = read_answer(&mut stream).await
                {
                    return Ok((answer, started.elapsed()));
                }
            }
            Err(error @ OpenError::Unsupported(_)) => {
                fail!(
                    Version,
                    "cannot ask that member: {error}. Upgrade the older of the two."
                )
            }
            Err(_) => {}
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

pub async fn answer_pings(node: Arc<Node>, mut pings: mpsc::Receiver<Incoming>) {
    let mut exchanges = JoinSet::new();
    while let Some(ping) = pings.recv().await {
        // Forget the exchanges that are over.
        while exchanges.try_join_next().is_some() {}
        exchanges.spawn(timeout(EXCHANGE_TIMEOUT, answer_ping(node.clone(), ping)));
    }
}

async fn answer_ping(node: Arc<Node>, ping: Incoming) -> io::Result<()> {
    let Incoming {
        peer, mut stream, ..
    } = ping;
    let room = framing::read(&mut stream, MAX_QUESTION_BYTES).await?;
    let asked = node.clone();
    let answer = node
        .with(move |state| answer(&asked, state, peer, room))
        .await;
    write_answer(&mut stream, answer.map_err(io::Error::other)?).await?;
    stream.close().await
}

pub fn answer(node: &Node, state: &mut State, asker: PublicKey, room: RoomId) -> Result<Answer> {
    if !may_ask(state, room, asker) {
        return Ok(None);
    }
    let sessions = Session::open_in_room(state, room)?;
    let room = state.room(room)?;
    let view = |session: &Session| SessionView {
        name: session.name_in(state, room),
        folder: None,
        ..listing::view(node, session)
    };
    Ok(Some(sessions.iter().take(MAX_LISTED).map(view).collect()))
}

fn may_ask(state: &State, room: RoomId, asker: PublicKey) -> bool {
    let role = state.find_room(room).and_then(|room| room.role_of(&asker));
    role > Some(Role::Relay) && (asker == state.me || state.is_trusted(&asker))
}

/// Writes the sessions that are known to be live, and then in a frame of their own the rest. Version 0.1.0
/// has no word for those, and neither reads nor writes that frame.
async fn write_answer(
    stream: &mut (impl AsyncWrite + Unpin),
    mut answer: Answer,
) -> io::Result<()> {
    let mut unknown: Vec<SessionView> = Vec::new();
    if let Some(sessions) = &mut answer {
        unknown.extend(sessions.extract_if(.., |session| session.state == Activity::Unknown));
    }
    let mut frames = framing::encode(&answer);
    framing::encode_onto(&mut frames, &unknown);
    stream.write_all(&frames).await
}

async fn read_answer(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Answer> {
    let Some(mut sessions): Answer = framing::read(stream, MAX_ANSWER_BYTES).await? else {
        return Ok(None);
    };
    let unknown: Vec<SessionView> = framing::read(stream, MAX_ANSWER_BYTES)
        .await
        .unwrap_or_default();
    sessions.extend(unknown);
    Ok(Some(sessions))
}
