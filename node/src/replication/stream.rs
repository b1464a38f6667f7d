//! The two halves of one peer's stream. Each waits only for its own peer, so a slow one slows only itself.

use std::{io, sync::Arc, time::Duration};

use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, FutureExt, future::try_join, io::BufReader,
};
use parlor_api::events::Event;
use parlor_crypto::PublicKey;
use parlor_sync::{MAX_FRAME, RoomId};
use tokio::time::{Instant, sleep_until, timeout};

use super::{
    fault::Fault,
    inbound::{self, Arrival},
    outbound,
};
use crate::{
    core::{
        Node, State,
        peers::{Peer, StreamHandle, Version},
    },
    net::{Budget, Stream, framing},
};

/// A peer that shares no room gets this long to show that it does, and frames of this size to do it in.
const STRANGER_TIME: Duration = Duration::from_secs(5);
const STRANGER_FRAME: usize = 256 * 1024;
/// The seconds of work that a peer may cause beyond what its frames are worth: at once, and then per second.
const IDLE_WORK: (f64, f64) = (1.0, 0.1);
/// What a frame costs apart from its time with the state: for itself, and for each byte.
const FRAME_COST: (f64, f64) = (30e-6, 5e-9);
/// How often to ask again for bodies that no peer had.
const ASK_AGAIN: Duration = Duration::from_secs(30);

/// Runs until the stream ends or a newer one to the same peer takes its place. Returns what was wrong.
pub async fn run(
    node: &Arc<Node>,
    peer: PublicKey,
    stream: Stream,
    version: Version,
) -> Option<String> {
    let fresh = Peer {
        version,
        ..Peer::default()
    };
    let handle = fresh.handle.clone();
    node.with(move |state| {
        fresh
            .handle
            .set_welcome(state.rooms().any(|room| room.admits(&peer)));
        state
            .peers
            .streams
            .insert(peer, fresh)
            .inspect(|replaced| replaced.handle.replaced.notify_one());
    })
    .await;
    let (reader, writer) = stream.split();
    let fault = tokio::select! {
        Err(fault) = read(node, peer, &handle, BufReader::new(reader)) => fault,
        Err(fault) = write(node, peer, &handle, writer) => fault,
        () = handle.replaced.notified() => Fault::Replaced,
    };
    let was_current = node.with(move |state| {
        state.events.emit(Event::Connections);
        state.with_peers(|_, peers| {
            peers.ask_for_round();
            peers.on_stream(&peer, &handle).is_some() && peers.streams.remove(&peer).is_some()
        })
    });
    if was_current.await {
        node.net.last_in_step.lost(&peer);
    }
    fault
        .problem()
        .inspect(|problem| tracing::warn!(peer = %peer.fingerprint(), "dropped: {problem}"))
}

async fn read(
    node: &Arc<Node>,
    peer: PublicKey,
    handle: &Arc<StreamHandle>,
    mut stream: impl AsyncRead + Unpin,
) -> Result<(), Fault> {
    let mut budget = Budget::new(IDLE_WORK.0, IDLE_WORK.1);
    let mut next = receive(&mut stream, handle).await;
    loop {
        let (arrival, len) = next?;
        let shared = handle.clone();
        let take_in = async {
            let taken = node
                .with(move |state| take(state, peer, &shared, arrival))
                .await?;
            if taken.caught_up {
                node.net.last_in_step.caught_up(peer);
            }
            if let Some(wasted) = taken.wasted {
                // While this waits only one more frame is read, which slows the sender down.
                let pause =
                    budget.spend(wasted.as_secs_f64() + FRAME_COST.0 + FRAME_COST.1 * len as f64);
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
            }
            Ok::<_, Fault>(())
        };
        // The next frame is hashed while this one is stored. What is wrong with it waits its turn.
        ((), next) = try_join(take_in, receive(&mut stream, handle).map(Ok)).await?;
    }
}

/// The next frame, and its length.
async fn receive(
    stream: &mut (impl AsyncRead + Unpin),
    handle: &StreamHandle,
) -> Result<(Arrival, usize), Fault> {
    let len = framing::read_len(stream).await?;
    let limit = if handle.is_welcome() {
        MAX_FRAME
    } else {
        STRANGER_FRAME
    };
    Ok((
        Arrival::new(framing::read_body(stream, len, limit).await?)?,
        len,
    ))
}

struct Taken {
    caught_up: bool,
    /// The time that the frame took, if that counts against the peer.
    wasted: Option<Duration>,
}

fn take(
    state: &mut State,
    peer: PublicKey,
    handle: &Arc<StreamHandle>,
    arrival: Arrival,
) -> Result<Taken, Fault> {
    let id = arrival.frame.room();
    let began = Instant::now();
    let had_caught_up = has_caught_up(state, id, &peer);
    let worth = inbound::take(state, peer, handle, arrival)?;
    let caught_up = has_caught_up(state, id, &peer);
    if caught_up && !had_caught_up {
        state.events.emit(Event::Connections);
        state.has_changed = true;
    }
    Ok(Taken {
        caught_up,
        wasted: began.elapsed().checked_sub(worth),
    })
}

/// Whether this node has all of a room that the peer had when the stream began.
fn has_caught_up(state: &State, room: RoomId, peer: &PublicKey) -> bool {
    let link = state.find_room(room).zip(state.peers.link(room, peer));
    link.is_some_and(|(room, link)| link.caught_up(&state.rows(room)))
}

async fn write(
    node: &Arc<Node>,
    peer: PublicKey,
    handle: &Arc<StreamHandle>,
    mut stream: impl AsyncWrite + Unpin,
) -> Result<(), Fault> {
    let mut stranger_until = None;
    let mut ask_at = Instant::now() + ASK_AGAIN;
    loop {
        let ask_again = ask_at <= Instant::now();
        if ask_again {
            ask_at = Instant::now() + ASK_AGAIN;
        }
        let shared = handle.clone();
        let outgoing = node
            .with(move |state| outbound::next(state, peer, &shared, ask_again))
            .await?;
        stranger_until = if handle.is_welcome() {
            None
        } else {
            Some(stranger_deadline(node, peer, stranger_until)?)
        };
        let send = async {
            stream.write_all(&outgoing.bytes).await?;
            stream.flush().await
        };
        let limit = if handle.is_welcome() {
            Duration::MAX
        } else {
            STRANGER_TIME
        };
        timeout(limit, send).await.map_err(io::Error::from)??;
        let alarm = stranger_until.or(outgoing.lacks_bodies.then_some(ask_at));
        if !outgoing.more {
            tokio::select! {
                () = handle.wake.notified() => {}
                () = sleep_until(alarm.unwrap_or(ask_at)), if alarm.is_some() => {}
            }
        }
    }
}

/// Until when a peer that shares no room may stay. It is an error once that time is up.
fn stranger_deadline(
    node: &Node,
    peer: PublicKey,
    so_far: Option<Instant>,
) -> Result<Instant, Fault> {
    match so_far {
        Some(deadline) if deadline > Instant::now() => Ok(deadline),
        // A joiner needs the issuer and its relays before it has a room in common with them.
        Some(_) if !node.net.knows(peer) => Err(Fault::Stranger),
        _ => Ok(Instant::now() + STRANGER_TIME),
    }
}
