//! Answers the streams that peers open for files.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use futures::AsyncWriteExt;
use parking_lot::Mutex;
use parlor_crypto::PublicKey;
use tokio::{
    sync::{Semaphore, mpsc},
    task::{JoinSet, spawn_blocking},
    time::timeout,
};

use super::{
    offers::is_trusted_member,
    shelf::{Kept, Shelf, Stage},
    wire::{Ask, Declined, Holding, MAX_FRAME, OfferId, PROTOCOL, Part, Refusal},
};
use crate::{
    core::{Node, State},
    net::{Incoming, Stream, framing},
};

/// How long a peer may take to ask, and to take one chunk.
const ASKING: Duration = Duration::from_secs(10);
const TAKING: Duration = Duration::from_secs(120);
/// Further transfers to one peer wait their turn.
const TRANSFERS_PER_PEER: usize = 16;

struct Server {
    node: Arc<Node>,
    shelf: Arc<Shelf>,
    turns: Mutex<BTreeMap<PublicKey, Arc<Semaphore>>>,
}

pub fn start(node: &Arc<Node>, shelf: &Arc<Shelf>) {
    let server = Server {
        node: node.clone(),
        shelf: shelf.clone(),
        turns: Mutex::default(),
    };
    tokio::spawn(accept(Arc::new(server), node.net.accept(PROTOCOL)));
}

async fn accept(server: Arc<Server>, mut incoming: mpsc::Receiver<Incoming>) {
    let mut answering = JoinSet::new();
    loop {
        tokio::select! {
            Some(opened) = incoming.recv() => drop(answering.spawn(server.clone().answer(opened))),
            Some(_) = answering.join_next() => {}
            else => return,
        }
    }
}

impl Server {
    async fn answer(
        self: Arc<Self>,
        Incoming {
            peer, mut stream, ..
        }: Incoming,
    ) -> io::Result<()> {
        let last = match timeout(ASKING, framing::read(&mut stream, MAX_FRAME)).await?? {
            Ask::Bytes(offer, offset) => {
                let sent = self.send(&mut stream, peer, offer, offset).await?;
                framing::encode(&sent.map_or_else(Part::Refused, |()| Part::End))
            }
            Ask::Holding(offer) => {
                let shelf = self.shelf.clone();
                framing::encode(
                    &self
                        .node
                        .with(move |state| holding(state, &shelf, offer, peer))
                        .await,
                )
            }
        };
        timeout(TAKING, async {
            stream.write_all(&last).await.and(stream.close().await)
        })
        .await?
    }

    async fn send(
        self: &Arc<Self>,
        stream: &mut Stream,
        peer: PublicKey,
        offer: OfferId,
        mut offset: u64,
    ) -> io::Result<Result<(), Refusal>> {
        let server = self.clone();
        let opened = spawn_blocking(move || {
            let kept = allowed(&server.node.lock(), offer, peer)?;
            server.shelf.reader(&kept).map(Arc::new).map_err(damaged)
        });
        let reader = match opened.await? {
            Ok(reader) => reader,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let turns = self
            .turns
            .lock()
            .entry(peer)
            .or_insert(Semaphore::new(TRANSFERS_PER_PEER).into())
            .clone();
        let _turn = timeout(TAKING, turns.acquire()).await?;
        // Every chunk is allowed on its own, so a transfer ends when the trust or the offer does.
        let read = |offset, buffer| {
            let (node, reader) = (self.node.clone(), reader.clone());
            spawn_blocking(move || {
                allowed(&node.lock(), offer, peer)?;
                reader.read(offset, buffer).map_err(damaged)
            })
        };
        let (mut next, mut spare) = (read(offset, Vec::new()), Vec::new());
        loop {
            let chunk = match next.await? {
                Ok(chunk) if !chunk.is_empty() => chunk,
                last => return Ok(last.map(drop)),
            };
            offset += chunk.len() as u64;
            next = read(offset, spare);
            let write = async {
                stream
                    .write_all(&framing::encode(&Part::Bytes(chunk.len() as u32)))
                    .await?;
                stream.write_all(&chunk).await
            };
            timeout(TAKING, write).await??;
            spare = chunk;
        }
    }
}

fn allowed(state: &State, offer: OfferId, peer: PublicKey) -> Result<Kept, Refusal> {
    if !is_trusted_member(state, offer, peer) {
        return Err(Refusal::Untrusted);
    }
    // A message that was redacted has no author here, and offers nothing.
    let stands =
        |kept: &Kept| kept.until > state.certain_time() && author(state, offer) == Some(state.me);
    Kept::find(state, offer)
        .map_err(damaged)?
        .filter(stands)
        .ok_or(Refusal::Gone)
}

fn author(state: &State, offer: OfferId) -> Option<PublicKey> {
    let room = state.find_room(offer.room)?;
    Some(
        room.replica
            .author(state.rows(room).message(offer.id)?.slot.origin),
    )
}

fn damaged(error: impl std::fmt::Display) -> Refusal {
    tracing::warn!(%error, "cannot read a snapshot");
    Refusal::Damaged
}

/// Only an offer's own sender learns how far this node is with it.
fn holding(state: &State, shelf: &Shelf, offer: OfferId, peer: PublicKey) -> Holding {
    if author(state, offer) != Some(peer) {
        return Holding::Part(0);
    }
    let Ok(kept) = Kept::find(state, offer).map_err(damaged) else {
        return Holding::Declined(Declined::Disk);
    };
    match kept.map(|kept| kept.stage) {
        None => Holding::Part(0),
        Some(Stage::Wanted) => {
            Holding::Part(shelf.arriving.lock().get(&offer).copied().unwrap_or(0))
        }
        Some(Stage::Declined(why)) => Holding::Declined(why),
        Some(Stage::Own | Stage::Whole | Stage::Taken | Stage::Evicted) => Holding::Whole,
    }
}
