//! Keeps every room in step with every connected member, over one long-lived stream per peer.
//!
//! What this node writes is pushed at once. What it hears from others is passed on at once to a peer that
//! does not hear the author itself, and to the rest only if they still lack it a round later.

mod dismissal;
mod fault;
mod inbound;
mod outbound;
mod status;
mod stream;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parlor_crypto::PublicKey;
pub use status::{CutOff, notices};
use tokio::sync::mpsc;

use crate::{
    core::{Node, Routes, peers::Version},
    net::{ConnectionId, Incoming, OpenError, Stream, StreamProtocol},
};

const ROUND: Duration = Duration::from_millis(300);
/// How many streams one connection gets, and how long the side that accepts waits for the next.
const OPENINGS: usize = 3;
const REOPEN_TIME: Duration = Duration::from_secs(2);

fn protocol(version: Version) -> StreamProtocol {
    StreamProtocol::new(match version {
        Version::One => "/parlor/rooms/1",
        Version::Two => "/parlor/rooms/2",
    })
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(status::status);
    routes.add(status::configure);
    for version in [Version::One, Version::Two] {
        let incoming = node.net.accept(protocol(version));
        node.background
            .spawn(accept_streams(node.clone(), incoming, version));
    }
    node.background.spawn(open_streams(node.clone()));
    node.background.spawn(announce(node.clone()));
    node.background.spawn(rounds(node.clone()));
}

/// Lets the network start. Call it once every protocol has its acceptor.
pub fn connect(node: &Node) {
    node.lock()
        .with_peers(|state, peers| peers.publish_contacts(state));
}

/// Of two nodes, the one with the lower key opens the stream, and again whenever it has a better connection.
async fn open_streams(node: Arc<Node>) {
    let mut routes = node.net.routes.clone();
    let mut opened = BTreeMap::new();
    while routes.changed().await.is_ok() {
        let ours = |(peer, route): (&_, &crate::net::Route)| {
            let connection = route.connection?;
            (node.me < *peer).then_some((*peer, connection))
        };
        let connected: BTreeMap<_, _> =
            routes.borrow_and_update().iter().filter_map(ours).collect();
        for (&peer, &connection) in connected
            .iter()
            .filter(|(peer, now)| opened.get(*peer) != Some(*now))
        {
            node.background
                .spawn(open_stream(node.clone(), peer, connection));
        }
        opened = connected;
    }
    // Only a panic ends the network's task, and a daemon without it would look well and hear nothing.
    tokio::task::spawn_blocking(move || node.report_fault());
}

/// Streams on two new connections can overtake each other, so that each side keeps the one that the other
/// drops. So a stream that merely ends is opened again, for as long as its connection is the best.
async fn open_stream(node: Arc<Node>, peer: PublicKey, connection: ConnectionId) {
    let is_best = || {
        node.net
            .routes
            .borrow()
            .get(&peer)
            .and_then(|route| route.connection)
            == Some(connection)
    };
    for _ in 0..OPENINGS {
        let problem = match open_latest(&node, peer, connection).await {
            _ if !is_best() => return,
            Ok((stream, version)) => stream::run(&node, peer, stream, version).await,
            Err(error @ OpenError::Unsupported(_)) => Some(error.to_string()),
            Err(_) => break,
        };
        if problem.is_some() {
            return node.net.close(peer, connection, problem);
        } else if !is_best() {
            return;
        }
    }
    node.net.close(peer, connection, None);
}

/// Opens a stream in the latest version that the peer speaks.
async fn open_latest(
    node: &Node,
    peer: PublicKey,
    connection: ConnectionId,
) -> Result<(Stream, Version), OpenError> {
    let open = async |version: Version| {
        node.net
            .open_on(peer, Some(connection), protocol(version))
            .await
            .map(|stream| (stream, version))
    };
    match open(Version::Two).await {
        Err(OpenError::Unsupported(_)) => open(Version::One).await,
        opened => opened,
    }
}

async fn accept_streams(node: Arc<Node>, mut incoming: mpsc::Receiver<Incoming>, version: Version) {
    while let Some(opened) = incoming.recv().await {
        node.background
            .spawn(accept_stream(node.clone(), opened, version));
    }
}

async fn accept_stream(
    node: Arc<Node>,
    Incoming {
        peer,
        connection,
        stream,
    }: Incoming,
    version: Version,
) {
    node.net.prefer(peer, connection);
    let problem = stream::run(&node, peer, stream, version).await;
    if problem.is_none() {
        tokio::time::sleep(REOPEN_TIME).await;
    }
    if problem.is_some()
        || !node
            .with(move |state| state.peers.streams.contains_key(&peer))
            .await
    {
        node.net.close(peer, connection, problem);
    }
}

async fn announce(node: Arc<Node>) {
    let mut addresses = node.net.addresses.clone();
    while addresses.changed().await.is_ok() {
        let addresses = addresses.borrow_and_update().clone();
        node.with(|state| state.announce(addresses)).await;
    }
}

/// Rounds run only while something is left to do, so an idle node sleeps.
async fn rounds(node: Arc<Node>) {
    let wanted = node.with(|state| state.peers.round_wanted()).await;
    loop {
        wanted.notified().await;
        tokio::time::sleep(ROUND).await;
        node.with(|state| {
            state.write_pending_records();
            state.with_peers(|state, peers| peers.round(state));
        })
        .await;
    }
}
