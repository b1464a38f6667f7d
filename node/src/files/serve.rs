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
    blobs::{Blob, BlobState, BlobStore},
    offers::is_trusted_member,
    wire::{Declined, Holding, MAX_FRAME, OfferId, PROTOCOL, Part, Refusal, Request},
};
use crate::{
    core::{Node, State},
    net::{Incoming, Stream, framing},
};

/// How long a peer may take to ask, and to take one chunk.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(120);
/// Further transfers to one peer wait their turn.
const TRANSFERS_PER_PEER: usize = 16;

struct Server {
    node: Arc<Node>,
    store: Arc<BlobStore>,
    permits: Mutex<BTreeMap<PublicKey, Arc<Semaphore>>>,
}

pub fn start(node: &Arc<Node>, store: &Arc<BlobStore>) {
    let server = Server {
        node: node.clone(),
        store: store.clone(),
        permits: Mutex::default(),
    };
    let incoming = node.net.accept(PROTOCOL);
    node.background.spawn(accept(Arc::new(server), incoming));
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
        let last = match timeout(REQUEST_TIMEOUT, framing::read(&mut stream, MAX_FRAME)).await?? {
            Request::Bytes(offer, offset) => {
                let sent = self.send(&mut stream, peer, offer, offset).await?;
                framing::encode(&sent.map_or_else(Part::Refused, |()| Part::End))
            }
            Request::Holding(offer) => {
                let store = self.store.clone();
                framing::encode(
                    &self
                        .node
                        .with(move |state| holding(state, &store, offer, peer))
                        .await,
                )
            }
        };
        timeout(WRITE_TIMEOUT, async {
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
            let blob = allowed(&server.node.lock(), offer, peer)?;
            server.store.reader(&blob).map(Arc::new).map_err(damaged)
        });
        let reader = match opened.await? {
            Ok(reader) => reader,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let permits = self.permits_of(peer);
        let _permit = timeout(WRITE_TIMEOUT, permits.acquire()).await?;
        // Every chunk is allowed on its own, so a transfer ends when the trust or the offer does.
        let read = |offset, buffer| {
            let node = self.node.clone();
            let reader = reader.clone();
            spawn_blocking(move || {
                allowed(&node.lock(), offer, peer)?;
                reader.read(offset, buffer).map_err(damaged)
            })
        };
        let mut next = read(offset, Vec::new());
        let mut spare = Vec::new();
        loop {
            let chunk = match next.await? {
                Ok(chunk) if !chunk.is_empty() => chunk,
                last => return Ok(last.map(drop)),
            };
            offset += chunk.len() as u64;
            next = read(offset, spare);
            timeout(WRITE_TIMEOUT, write_chunk(stream, &chunk)).await??;
            spare = chunk;
        }
    }

    fn permits_of(&self, peer: PublicKey) -> Arc<Semaphore> {
        let mut permits = self.permits.lock();
        let fresh = || Semaphore::new(TRANSFERS_PER_PEER).into();
        permits.entry(peer).or_insert_with(fresh).clone()
    }
}

async fn write_chunk(stream: &mut Stream, chunk: &[u8]) -> io::Result<()> {
    let frame = framing::encode(&Part::Bytes(chunk.len() as u32));
    stream.write_all(&frame).await?;
    stream.write_all(chunk).await
}

fn allowed(state: &State, offer: OfferId, peer: PublicKey) -> Result<Blob, Refusal> {
    if !is_trusted_member(state, offer, peer) {
        return Err(Refusal::Untrusted);
    }
    // A message that was redacted has no author here, and offers nothing.
    let stands =
        |blob: &Blob| blob.until > state.certain_time() && author(state, offer) == Some(state.me);
    Blob::find(state, offer)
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
fn holding(state: &State, store: &BlobStore, offer: OfferId, peer: PublicKey) -> Holding {
    if author(state, offer) != Some(peer) {
        return Holding::Part(0);
    }
    let Ok(blob) = Blob::find(state, offer).map_err(damaged) else {
        return Holding::Declined(Declined::Disk);
    };
    match blob.map(|blob| blob.stage) {
        None => Holding::Part(0),
        Some(BlobState::Wanted) => {
            Holding::Part(store.arriving.lock().get(&offer).copied().unwrap_or(0))
        }
        Some(BlobState::Declined(why)) => Holding::Declined(why),
        Some(
            BlobState::Snapshot | BlobState::Whole | BlobState::CopiedOut | BlobState::Evicted,
        ) => Holding::Whole,
    }
}
