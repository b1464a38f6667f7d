//! The claims streams: one each way between two connected nodes, for all the rooms that they share.
//!
//! They are apart from replication, so that a claim never waits behind a newcomer's history.

use std::{collections::BTreeMap, io, sync::Arc, time::Duration};

use futures::{AsyncReadExt, AsyncWriteExt, io::BufReader};
use libp2p::swarm::ConnectionId;
use parlor_api::claims::Idle;
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{RoomId, claims::MAX_MESSAGE};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, mpsc, oneshot},
    task::{AbortHandle, JoinSet},
};

use super::Input;
use crate::{
    claims::ClaimsState,
    core::Node,
    net::{Incoming, OpenError, Stream, StreamProtocol, framing},
};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/claims/1");
const MAX_FRAME: usize = MAX_MESSAGE + 1024;
/// Enough for a greeting, which is all that a member sends before its admission has arrived here.
const MAX_STRANGER_FRAME: usize = 64 * 1024;
/// A peer that leaves this many frames unread is treated as away until it opens a stream again.
const MAX_UNSENT: usize = 512;
/// How many of one peer's frames may wait for the driver.
const MAX_UNREAD: usize = 16;
/// Frames that are waiting are written together, up to about this many bytes.
const BATCH: usize = 64 * 1024;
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

/// The other end of a [`Link`].
struct Outbox {
    frames: mpsc::Receiver<Vec<u8>>,
    link_dropped: oneshot::Receiver<()>,
}

/// One task that sends to each connected peer, and one that reads its latest stream.
struct LinkTasks {
    node: Arc<Node>,
    tasks: JoinSet<()>,
    /// Each with the connection that it was started for.
    senders: BTreeMap<PublicKey, (ConnectionId, AbortHandle)>,
    readers: BTreeMap<PublicKey, AbortHandle>,
}

pub fn start(node: &Arc<Node>) {
    let links = LinkTasks {
        node: node.clone(),
        tasks: JoinSet::new(),
        senders: BTreeMap::new(),
        readers: BTreeMap::new(),
    };
    node.background.spawn(links.run(node.net.accept(PROTOCOL)));
}

impl LinkTasks {
    async fn run(mut self, mut incoming: mpsc::Receiver<Incoming>) {
        let mut routes = self.node.net.routes.clone();
        loop {
            let opened = tokio::select! {
                Ok(()) = routes.changed() => None,
                Some(opened) = incoming.recv() => Some(opened),
                Some(_) = self.tasks.join_next() => None,
                else => return,
            };
            let connected = routes
                .borrow_and_update()
                .iter()
                .filter_map(|(peer, route)| Some((*peer, route.connection?)))
                .collect();
            self.stop_stale_senders(&connected);
            self.start_senders(connected);
            self.readers.retain(|_, reader| !reader.is_finished());
            if let Some(Incoming { peer, stream, .. }) = opened {
                self.start_reader(peer, stream);
            }
        }
    }

    fn stop_stale_senders(&mut self, connected: &BTreeMap<PublicKey, ConnectionId>) {
        self.senders.retain(|peer, (connection, task)| {
            let is_current = connected.get(peer) == Some(connection);
            if !is_current {
                task.abort();
                tell_driver(&self.node, Input::Unlinked(*peer));
            }
            is_current
        });
    }

    fn start_senders(&mut self, connected: BTreeMap<PublicKey, ConnectionId>) {
        for (peer, connection) in connected {
            self.senders.entry(peer).or_insert_with(|| {
                // Made here, so that the driver has it before any frame that the peer sends.
                let outbox = new_link(&self.node, peer);
                let task = self.tasks.spawn(send_to(self.node.clone(), peer, outbox));
                (connection, task)
            });
        }
    }

    fn start_reader(&mut self, peer: PublicKey, stream: Stream) {
        let node = self.node.clone();
        let reader = self
            .tasks
            .spawn(async move { _ = read(&node, peer, stream).await });
        if let Some(earlier) = self.readers.insert(peer, reader) {
            earlier.abort();
        }
    }
}

fn tell_driver(node: &Node, input: Input) {
    ClaimsState::of(node).inputs.send(input);
}

/// Gives the driver a link to `peer`, and returns its other end.
fn new_link(node: &Node, peer: PublicKey) -> Outbox {
    let (sender, frames) = mpsc::channel(MAX_UNSENT);
    let (alive, link_dropped) = oneshot::channel();
    let link = Link {
        id: parlor_crypto::random(),
        frames: sender,
        _alive: alive,
    };
    tell_driver(node, Input::Linked(peer, link));
    Outbox {
        frames,
        link_dropped,
    }
}

/// Opens a stream to `peer`, and another whenever that ends.
async fn send_to(node: Arc<Node>, peer: PublicKey, first_outbox: Outbox) {
    let mut first_outbox = Some(first_outbox);
    loop {
        let outbox = first_outbox.take();
        match node.net.open(peer, PROTOCOL).await {
            Ok(stream) => {
                let outbox = outbox.unwrap_or_else(|| new_link(&node, peer));
                _ = write(stream, outbox).await;
            }
            Err(other @ OpenError::Unsupported(_)) => {
                return tell_driver(&node, Input::Incompatible(peer, other.to_string()));
            }
            Err(_) => drop(outbox),
        }
        tell_driver(&node, Input::Unlinked(peer));
        tokio::time::sleep(RETRY).await;
    }
}

/// Returns once the peer has closed the stream or the driver has dropped the link.
async fn write(stream: Stream, outbox: Outbox) -> io::Result<()> {
    let Outbox {
        mut frames,
        link_dropped,
    } = outbox;
    let (mut reader, mut writer) = stream.split();
    let send = async {
        while let Some(mut bytes) = frames.recv().await {
            while bytes.len() < BATCH
                && let Ok(more) = frames.try_recv()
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
        _ = link_dropped => Ok(()),
    }
}

async fn read(node: &Node, peer: PublicKey, stream: Stream) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let unread = Arc::new(Semaphore::new(MAX_UNREAD));
    let is_known = || ClaimsState::of(node).registers.lock().knows(peer);
    loop {
        let len = framing::read_len(&mut stream).await?;
        let limit = if len > MAX_STRANGER_FRAME && is_known() {
            MAX_FRAME
        } else {
            MAX_STRANGER_FRAME
        };
        let frame = framing::read_body(&mut stream, len, limit).await?;
        let permit = unread.clone().acquire_owned().await;
        let permit = permit.map_err(io::Error::other)?;
        tell_driver(node, Input::Frame(peer, frame, permit));
    }
}
