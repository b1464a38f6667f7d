//! Keeps every room in step with every connected member, over one long-lived stream per peer.
//!
//! What this node writes is pushed at once. What it hears from others is passed on at once to a peer that
//! does not hear the author itself, and to the rest only if they still lack it a round later.

mod inbound;
mod outbound;
mod peers;
mod status;
mod stream;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use peers::Peers;
pub use status::{CutOff, notices};

use crate::{daemon::Routes, net::StreamProtocol, node::Node};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/rooms/1");
const ROUND: Duration = Duration::from_millis(300);

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(status::status);
    routes.add(status::configure);
    let (mut incoming, accepting) = (node.net.accept(PROTOCOL), node.clone());
    tokio::spawn(async move {
        while let Some(opened) = incoming.recv().await {
            accepting.net.prefer(opened.peer, opened.connection);
            tokio::spawn(stream::run(accepting.clone(), opened.peer, opened.connection, opened.stream));
        }
    });
    tokio::spawn(open_streams(node.clone()));
    tokio::spawn(announce(node.clone()));
    tokio::spawn(rounds(node.clone()));
}

/// Lets the network start. Call it once every protocol has its acceptor.
pub fn connect(node: &Node) {
    node.lock().with_peers(|state, peers| peers.publish_contacts(state));
}

/// Of two nodes, the one with the lower key opens the stream, and again whenever it has a better connection.
async fn open_streams(node: Arc<Node>) {
    let (mut routes, mut opened) = (node.net.routes.clone(), BTreeMap::new());
    while routes.changed().await.is_ok() {
        let ours = |(peer, route): (&_, &crate::net::Route)| {
            Some((*peer, route.connection?)).filter(|_| node.me < *peer)
        };
        let connected: BTreeMap<_, _> = routes.borrow_and_update().iter().filter_map(ours).collect();
        for (&peer, &connection) in connected.iter().filter(|(peer, now)| opened.get(*peer) != Some(*now)) {
            let node = node.clone();
            tokio::spawn(async move {
                let opened = node.net.open(peer, PROTOCOL).await;
                // A better connection may have come meanwhile, and with it another attempt.
                let best = node.net.routes.borrow().get(&peer).and_then(|route| route.connection);
                match opened {
                    _ if best != Some(connection) => {}
                    Ok(stream) => stream::run(node, peer, connection, stream).await,
                    Err(error) => node.net.close(peer, connection, Some(error.to_string())),
                }
            });
        }
        opened = connected;
    }
    // Only a panic ends the network's task, and a daemon without it would look well and hear nothing.
    tokio::task::spawn_blocking(move || -> () { node.lifecycle.crash(&node) });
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
            state.tend();
            state.with_peers(|state, peers| peers.round(state));
        })
        .await;
    }
}
