//! libp2p, as the rest of the daemon sees it: who is connected, and streams to them.
//!
//! One task, the [`driver`], owns the swarm. It keeps a connection to every contact, and never
//! waits for the node's state or for any one peer. [`dialing`] finds a direct path, [`relaying`] a
//! way round when there is none, [`punching`] a direct path again, and [`liveness`] drops what has
//! died. [`gate`] and [`metered`] keep strangers in bounds.

pub mod address;
mod backoff;
mod batched;
mod budget;
mod dcutr;
mod dialing;
mod driver;
mod failure;
pub mod framing;
mod gate;
mod identify;
mod last_in_step;
mod listen;
mod liveness;
mod metered;
mod own_addresses;
mod peer;
mod peer_addresses;
mod punching;
mod relaying;
mod streams;
mod swarm;
mod swarm_events;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use budget::Budget;
pub use libp2p::{Multiaddr, Stream, StreamProtocol, swarm::ConnectionId};
use parking_lot::Mutex;
use parlor_api::{
    NodeDir, Result,
    nodes::{Configure, Network, Reach},
    time::Time,
};
use parlor_crypto::{Identity, PublicKey};
use parlor_sync::RoomId;
pub use streams::{Incoming, OpenError};
use tokio::sync::{mpsc, oneshot, watch};

/// The most that are published, or taken from one peer.
pub const MAX_ADDRESSES: usize = 32;

/// Tells the date by the node's clock.
pub type DateSource = Arc<dyn Fn() -> Time + Send + Sync>;

/// The members to stay connected to.
pub type Contacts = BTreeMap<PublicKey, Contact>;

#[derive(Clone, Default, PartialEq)]
pub struct Contact {
    pub addresses: Vec<Multiaddr>,
    /// The rooms that it shares with this node.
    pub rooms: Vec<RoomId>,
    /// It has the role of relay in one of them.
    pub is_relay: bool,
    pub same_home: bool,
}

/// How a peer is reached, and the connection on which new streams to it are opened.
#[derive(Clone, Default)]
pub struct Route {
    pub connection: Option<ConnectionId>,
    pub reach: Reach,
}

#[derive(Clone)]
pub struct Net {
    commands: mpsc::UnboundedSender<Command>,
    acceptors: Arc<streams::Acceptors>,
    known: gate::KnownPeers,
    stop: mpsc::UnboundedSender<std::sync::mpsc::Sender<()>>,
    listening: Arc<Mutex<listen::Listening>>,
    pub last_in_step: Arc<last_in_step::LastInStep>,
    /// Every peer that is connected, and every contact that is not.
    pub routes: watch::Receiver<BTreeMap<PublicKey, Route>>,
    /// Where this node can be reached. Empty until it knows.
    pub addresses: watch::Receiver<Vec<String>>,
}

enum Command {
    /// On the best connection, unless another is named.
    Open(PublicKey, Option<ConnectionId>, streams::Request),
    FindTcpConnection(PublicKey, oneshot::Sender<ConnectionId>),
    Dial(PublicKey, Vec<Multiaddr>),
    DialUnknownPeer(Multiaddr),
    Listen(listen::Listening, oneshot::Sender<()>),
    Prefer(PublicKey, ConnectionId),
    Close(PublicKey, ConnectionId, Option<String>),
}

impl Net {
    pub fn start(
        dir: &NodeDir,
        identity: &Identity,
        listen: Option<String>,
        contacts: watch::Receiver<Contacts>,
        date: DateSource,
    ) -> Result<Self> {
        driver::start(dir, identity, listen, contacts, date)
    }

    /// Opens a stream to a peer that is connected.
    pub async fn open(
        &self,
        peer: PublicKey,
        protocol: StreamProtocol,
    ) -> Result<Stream, OpenError> {
        self.open_on(peer, None, protocol).await
    }

    /// Opens a stream for many megabytes: beside a QUIC connection, on a TCP one if that is to be
    /// had. The kernel's TCP costs less per byte and may cope far better with loss, and messages do
    /// not queue behind the transfer.
    pub async fn open_bulk(
        &self,
        peer: PublicKey,
        protocol: StreamProtocol,
    ) -> Result<Stream, OpenError> {
        let (reply, found) = oneshot::channel();
        _ = self.commands.send(Command::FindTcpConnection(peer, reply));
        let round_trip_ms = self.reach(&peer).round_trip_ms.unwrap_or(100.0);
        let patience =
            Duration::from_millis(300) + 6 * Duration::from_secs_f64(round_trip_ms / 1e3);
        let tcp = tokio::time::timeout(patience, found)
            .await
            .ok()
            .and_then(Result::ok);
        self.open_on(peer, tcp, protocol).await
    }

    /// On that connection or not at all. With `None`, on the best.
    pub async fn open_on(
        &self,
        peer: PublicKey,
        on: Option<ConnectionId>,
        protocol: StreamProtocol,
    ) -> Result<Stream, OpenError> {
        match self.open_once(peer, on, protocol.clone()).await {
            // A connection that ends under a new stream looks like a refusal. Only a real one
            // repeats.
            Err(OpenError::Unsupported(_)) => self.open_once(peer, on, protocol).await,
            opened => opened,
        }
    }

    async fn open_once(
        &self,
        peer: PublicKey,
        on: Option<ConnectionId>,
        protocol: StreamProtocol,
    ) -> Result<Stream, OpenError> {
        let (reply, opened) = oneshot::channel();
        _ = self.commands.send(Command::Open(
            peer,
            on,
            streams::Request { protocol, reply },
        ));
        opened.await.unwrap_or(Err(OpenError::NotConnected))
    }

    /// The streams that peers open with `protocol`. Anyone may open one, so check who it is.
    pub fn accept(&self, protocol: StreamProtocol) -> mpsc::Receiver<Incoming> {
        self.acceptors.register(protocol)
    }

    /// Dials `peer` at these addresses as well as its own, until it is connected or `limit` has
    /// passed.
    pub async fn connect(&self, peer: PublicKey, addresses: &[String], limit: Duration) -> bool {
        let addresses: Vec<Multiaddr> = addresses
            .iter()
            .filter_map(|text| text.parse().ok())
            .collect();
        // Also a peer that is connected already must not be dropped as a stranger.
        _ = self.commands.send(Command::Dial(peer, addresses.clone()));
        let mut routes = self.routes.clone();
        let connected = routes.wait_for(|routes| {
            routes
                .get(&peer)
                .is_some_and(|route| route.connection.is_some())
        });
        let dial = async {
            loop {
                tokio::time::sleep(Duration::from_millis(500)).await;
                _ = self.commands.send(Command::Dial(peer, addresses.clone()));
            }
        };
        tokio::select! {
            biased;
            connected = tokio::time::timeout(limit, connected) => matches!(connected, Ok(Ok(_))),
            never = dial => never,
        }
    }

    /// Dials whoever is at these addresses, once, so that it can show a ticket.
    pub async fn dial_unknown_peer(&self, addresses: &[Multiaddr]) {
        for named in addresses.iter().filter(|address| self.may_dial(address)) {
            for address in address::resolve(named.clone()).await {
                _ = self.commands.send(Command::DialUnknownPeer(address));
            }
        }
    }

    /// A node that listens only on loopback dials nothing else.
    pub fn may_dial(&self, address: &Multiaddr) -> bool {
        address::is_loopback(address) || !self.listening.lock().only_loopback()
    }

    /// Whether `peer` is a member of one of this node's rooms, or is needed to join one.
    pub fn knows(&self, peer: PublicKey) -> bool {
        swarm::peer_id(peer).is_some_and(|id| self.known.contains(&id))
    }

    pub fn network(&self) -> Network {
        self.listening.lock().network()
    }

    /// Saves these settings, and returns once they are in force.
    pub async fn configure(&self, change: Configure) -> Result<Network> {
        let (done, published) = oneshot::channel();
        {
            let mut listening = self.listening.lock();
            listening.change(change)?;
            _ = self.commands.send(Command::Listen(listening.clone(), done));
        }
        _ = tokio::time::timeout(Duration::from_secs(2), published).await;
        Ok(self.network())
    }

    /// This node's addresses, once a daemon that has just started has found them.
    pub async fn own_addresses(&self) -> Vec<String> {
        let mut addresses = self.addresses.clone();
        _ = tokio::time::timeout(
            Duration::from_secs(2),
            addresses.wait_for(|found| !found.is_empty()),
        )
        .await;
        self.addresses.borrow().clone()
    }

    /// Closes every connection, for good. Over QUIC nothing else tells peers that a process has
    /// ended.
    pub fn hang_up(&self) {
        let (done, closed) = std::sync::mpsc::channel();
        _ = self.stop.send(done);
        _ = closed.recv_timeout(Duration::from_millis(300));
    }

    pub fn reach(&self, peer: &PublicKey) -> Reach {
        let reach = self
            .routes
            .borrow()
            .get(peer)
            .map(|route| route.reach.clone());
        Reach {
            last_in_step: self.last_in_step.time(peer),
            ..reach.unwrap_or_default()
        }
    }

    /// Opens later streams to `peer` on this connection.
    pub fn prefer(&self, peer: PublicKey, connection: ConnectionId) {
        _ = self.commands.send(Command::Prefer(peer, connection));
    }

    /// `problem` is shown in the peer's status until it next connects.
    pub fn close(&self, peer: PublicKey, connection: ConnectionId, problem: Option<String>) {
        _ = self
            .commands
            .send(Command::Close(peer, connection, problem));
    }
}
