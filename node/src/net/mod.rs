//! libp2p, as the rest of the daemon sees it: who is connected, and streams to them.
//!
//! One task, the [`driver`], owns the swarm. It keeps a connection to every contact, and never waits for
//! the node's state or for any one peer.

mod dialing;
mod driver;
pub mod framing;
mod listen;
mod streams;
mod swarm;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use libp2p::{Stream, StreamProtocol, swarm::ConnectionId};
use parlor_crypto::{Identity, PublicKey};
pub use streams::{Incoming, OpenError};
use tokio::sync::{mpsc, oneshot, watch};

use crate::{NodeDir, Result, api::nodes::Reach};

/// The members to stay connected to, with the addresses that each has published.
pub type Contacts = BTreeMap<PublicKey, Vec<String>>;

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
    /// Every peer that is connected, and every contact that is not.
    pub routes: watch::Receiver<BTreeMap<PublicKey, Route>>,
    /// Where this node can be reached. Empty until it knows.
    pub addresses: watch::Receiver<Vec<String>>,
}

enum Command {
    Open(PublicKey, streams::Request),
    Dial(PublicKey, Vec<String>),
    Prefer(PublicKey, ConnectionId),
    Close(PublicKey, ConnectionId, Option<String>),
}

impl Net {
    pub fn start(dir: &NodeDir, identity: &Identity, contacts: watch::Receiver<Contacts>) -> Result<Self> {
        driver::start(dir, identity, contacts)
    }

    /// Opens a stream to a peer that is connected.
    pub async fn open(&self, peer: PublicKey, protocol: StreamProtocol) -> Result<Stream, OpenError> {
        let (reply, opened) = oneshot::channel();
        _ = self.commands.send(Command::Open(peer, streams::Request { protocol, reply }));
        opened.await.unwrap_or(Err(OpenError::NotConnected))
    }

    /// The streams that peers open with `protocol`. Anyone may open one, so check who it is.
    pub fn accept(&self, protocol: StreamProtocol) -> mpsc::Receiver<Incoming> {
        self.acceptors.register(protocol)
    }

    /// Dials `peer` at these addresses as well as its own, until it is connected or `limit` has passed.
    pub async fn connect(&self, peer: PublicKey, addresses: &[String], limit: Duration) -> bool {
        let mut routes = self.routes.clone();
        let connected =
            routes.wait_for(|routes| routes.get(&peer).is_some_and(|route| route.connection.is_some()));
        let dial = async {
            loop {
                _ = self.commands.send(Command::Dial(peer, addresses.to_vec()));
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::select! {
            biased;
            connected = tokio::time::timeout(limit, connected) => matches!(connected, Ok(Ok(_))),
            never = dial => never,
        }
    }

    /// This node's addresses, once a daemon that has just started has found them.
    pub async fn own_addresses(&self) -> Vec<String> {
        let mut addresses = self.addresses.clone();
        _ = tokio::time::timeout(Duration::from_secs(2), addresses.wait_for(|found| !found.is_empty())).await;
        self.addresses.borrow().clone()
    }

    pub fn reach(&self, peer: &PublicKey) -> Reach {
        self.routes.borrow().get(peer).map(|route| route.reach.clone()).unwrap_or_default()
    }

    /// Opens later streams to `peer` on this connection.
    pub fn prefer(&self, peer: PublicKey, connection: ConnectionId) {
        _ = self.commands.send(Command::Prefer(peer, connection));
    }

    /// `problem` is shown in the peer's status until it next has a lasting connection.
    pub fn close(&self, peer: PublicKey, connection: ConnectionId, problem: Option<String>) {
        _ = self.commands.send(Command::Close(peer, connection, problem));
    }
}
