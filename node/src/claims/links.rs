//! The claims streams: one each way between two connected nodes, for all the rooms that they share.
//!
//! They are apart from replication, so that a claim never waits behind a newcomer's history.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use futures::{AsyncReadExt, AsyncWriteExt, io::BufReader};
use parlor_api::claims::Idle;
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{RoomId, claims::MAX_MESSAGE};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, mpsc, oneshot},
    task::{AbortHandle, JoinSet},
};

use super::{ClaimsState, driver::Event};
use crate::{
    core::Node,
    net::{Incoming, OpenError, Stream, StreamProtocol, framing},
};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/claims/1");
const MAX_FRAME: usize = MAX_MESSAGE + 1024;
/// Enough for a greeting, which is all that a member sends before its admission has arrived here.
const STRANGER_FRAME: usize = 64 * 1024;
/// A peer that leaves this many frames unread is treated as away until it opens a stream again.
const UNSENT: usize = 512;
/// How many of one peer's frames may wait for the driver.
const UNREAD: usize = 16;
const RETRY: Duration = Duration::from_millis(300);

#[derive(Serialize, Deserialize)]
pub enum Frame {
    Register {
        room: RoomId,
        #[serde(with = "serde_bytes")]
        message: Vec<u8>,
    },
    /// The sender's sessions that hold claims and have ended or gone silent.
    Idle {
        room: RoomId,
        sessions: Vec<(Hash, Idle)>,
    },
}

/// The sending end of a stream, which ends when this is dropped.
pub struct Link {
    pub id: u64,
    frames: mpsc::Sender<Vec<u8>>,
    _alive: oneshot::Sender<()>,
}

impl Link {
    /// Returns whether the stream is open and the peer is keeping up.
    pub fn send(&self, frame: &Frame) -> bool {
        self.frames.try_send(framing::encode(frame)).is_ok()
    }
}

pub fn start(node: &Arc<Node>) {
    tokio::spawn(keep_links(node.clone(), node.net.accept(PROTOCOL)));
}

/// Keeps one task sending to each connected peer, and one reading its latest stream.
async fn keep_links(node: Arc<Node>, mut incoming: mpsc::Receiver<Incoming>) {
    let (mut routes, mut tasks) = (node.net.routes.clone(), JoinSet::new());
    let (mut senders, mut readers) = (BTreeMap::new(), BTreeMap::<_, AbortHandle>::new());
    loop {
        let opened = tokio::select! {
            Ok(()) = routes.changed() => None,
            Some(opened) = incoming.recv() => Some(opened),
            Some(_) = tasks.join_next() => None,
            else => return,
        };
        let connection =
            |(peer, route): (&PublicKey, &crate::net::Route)| Some((*peer, route.connection?));
        let connected: BTreeMap<_, _> = routes
            .borrow_and_update()
            .iter()
            .filter_map(connection)
            .collect();
        senders.retain(|peer, (connection, task): &mut (_, AbortHandle)| {
            let current = connected.get(peer) == Some(connection);
            if !current {
                task.abort();
                node.feature::<ClaimsState>().tell(Event::Link(*peer, None));
            }
            current
        });
        for (peer, connection) in connected {
            senders.entry(peer).or_insert_with(|| {
                // Made here, so that the driver has it before any frame that the peer sends.
                let outbox = link(&node, peer);
                (connection, tasks.spawn(send_to(node.clone(), peer, outbox)))
            });
        }
        readers.retain(|_, reader| !reader.is_finished());
        if let Some(Incoming { peer, stream, .. }) = opened {
            let node = node.clone();
            let reader = tasks.spawn(async move { _ = read(&node, peer, stream).await });
            readers.insert(peer, reader).inspect(AbortHandle::abort);
        }
    }
}

type Outbox = (mpsc::Receiver<Vec<u8>>, oneshot::Receiver<()>);

fn link(node: &Node, peer: PublicKey) -> Outbox {
    let ((frames, unsent), (alive, dropped)) = (mpsc::channel(UNSENT), oneshot::channel());
    node.feature::<ClaimsState>().tell(Event::Link(
        peer,
        Some(Link {
            id: parlor_crypto::random(),
            frames,
            _alive: alive,
        }),
    ));
    (unsent, dropped)
}

async fn send_to(node: Arc<Node>, peer: PublicKey, outbox: Outbox) {
    let mut outbox = Some(outbox);
    loop {
        match node.net.open(peer, PROTOCOL).await {
            Ok(stream) => {
                _ = write(stream, outbox.take().unwrap_or_else(|| link(&node, peer))).await
            }
            Err(other @ OpenError::Unsupported(_)) => {
                return node
                    .feature::<ClaimsState>()
                    .tell(Event::Foreign(peer, other.to_string()));
            }
            Err(_) => outbox = None,
        }
        node.feature::<ClaimsState>().tell(Event::Link(peer, None));
        tokio::time::sleep(RETRY).await;
    }
}

async fn write(stream: Stream, (mut unsent, dropped): Outbox) -> io::Result<()> {
    let (mut reader, mut writer) = stream.split();
    let send = async {
        while let Some(mut bytes) = unsent.recv().await {
            while let Some(more) = (bytes.len() < STRANGER_FRAME)
                .then(|| unsent.try_recv().ok())
                .flatten()
            {
                bytes.extend(more);
            }
            writer.write_all(&bytes).await?;
            writer.flush().await?;
        }
        Ok(())
    };
    let mut never_sent = [0];
    tokio::select! {
        sent = send => sent,
        ended = reader.read(&mut never_sent) => ended.map(drop),
        _ = dropped => Ok(()),
    }
}

async fn read(node: &Node, peer: PublicKey, stream: Stream) -> io::Result<()> {
    let (mut stream, unread) = (BufReader::new(stream), Arc::new(Semaphore::new(UNREAD)));
    loop {
        let len = framing::read_len(&mut stream).await?;
        let known = || {
            node.feature::<ClaimsState>()
                .registers
                .lock()
                .rooms
                .values()
                .any(|seat| seat.roster.knows(peer))
        };
        let limit = if len > STRANGER_FRAME && known() {
            MAX_FRAME
        } else {
            STRANGER_FRAME
        };
        let frame = framing::read_body(&mut stream, len, limit).await?;
        let permit = unread
            .clone()
            .acquire_owned()
            .await
            .map_err(io::Error::other)?;
        node.feature::<ClaimsState>()
            .tell(Event::Frame(peer, frame, permit));
    }
}
