//! Who may connect, and whom the node may dial. Strangers get a small share of their own, so that
//! however many come, members still get in.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
    task::{Context, Poll},
};

use libp2p::{
    Multiaddr, PeerId,
    core::{Endpoint, transport::PortUse},
    swarm::{ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, ToSwarm, dummy},
};
use parking_lot::RwLock;

use super::{Budget, address};

const HANDSHAKES_PER_SOURCE: usize = 32;
const STRANGERS: usize = 64;
const STRANGERS_PER_SOURCE: usize = 16;
/// Connections from one source that fail or bring a stranger: so many at once, and then so many a
/// second.
const WASTED_AT_ONCE: f64 = 128.0;
const WASTED_PER_SECOND: f64 = 8.0;
const SOURCES_REMEMBERED: usize = 4096;

/// The peers that are no strangers: members of this node's rooms, and those that it has asked for.
#[derive(Clone, Default)]
pub struct KnownPeers(Arc<RwLock<HashSet<PeerId>>>);

impl KnownPeers {
    pub fn contains(&self, peer: &PeerId) -> bool {
        self.0.read().contains(peer)
    }

    pub fn set(&self, peer: PeerId, known: bool) {
        if known {
            self.0.write().insert(peer)
        } else {
            self.0.write().remove(&peer)
        };
    }
}

/// An IPv4 address or an IPv6 /64. All circuits count as one source.
type Source = Option<IpAddr>;

fn source(address: &Multiaddr) -> Source {
    address::ip(address).map(|ip| match ip {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    })
}

#[derive(Default)]
pub struct Gate {
    known: KnownPeers,
    only_loopback: bool,
    handshakes: HashMap<ConnectionId, Source>,
    strangers: HashMap<ConnectionId, (PeerId, Source)>,
    wasted: HashMap<Source, Budget>,
}

impl Gate {
    pub fn new(known: KnownPeers, only_loopback: bool) -> Self {
        Self {
            known,
            only_loopback,
            ..Self::default()
        }
    }

    fn count_wasted(&mut self, source: Source) {
        if self.wasted.len() >= SOURCES_REMEMBERED {
            self.wasted.retain(|_, budget| !budget.is_full());
        }
        if self.wasted.len() < SOURCES_REMEMBERED {
            self.wasted
                .entry(source)
                .or_insert_with(|| Budget::new(WASTED_AT_ONCE, WASTED_PER_SECOND))
                .take_one();
        }
    }
}

fn allow_if(allowed: bool, otherwise: &'static str) -> Result<(), ConnectionDenied> {
    if allowed {
        Ok(())
    } else {
        Err(ConnectionDenied::new(otherwise))
    }
}

impl NetworkBehaviour for Gate {
    type ConnectionHandler = dummy::ConnectionHandler;
    type ToSwarm = Infallible;

    fn handle_pending_inbound_connection(
        &mut self,
        connection: ConnectionId,
        _: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<(), ConnectionDenied> {
        let source = source(remote);
        let under_way = self
            .handshakes
            .values()
            .filter(|other| **other == source)
            .count();
        let has_budget = self.wasted.get(&source).is_none_or(Budget::has_one);
        allow_if(
            under_way < HANDSHAKES_PER_SOURCE && has_budget,
            "too many connections from one source",
        )?;
        self.handshakes.insert(connection, source);
        Ok(())
    }

    fn handle_established_inbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        _: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        self.handshakes.remove(&connection);
        if !self.known.contains(&peer) {
            let source = source(remote);
            self.count_wasted(source);
            self.strangers
                .retain(|_, (peer, _)| !self.known.contains(peer));
            let from_same_source = self
                .strangers
                .values()
                .filter(|(_, other)| *other == source)
                .count();
            allow_if(
                self.strangers.len() < STRANGERS && from_same_source < STRANGERS_PER_SOURCE,
                "too many strangers",
            )?;
            self.strangers.insert(connection, (peer, source));
        }
        Ok(dummy::ConnectionHandler)
    }

    /// AutoNAT and hole punching dial where a peer says, which a stranger must not get to do.
    fn handle_pending_outbound_connection(
        &mut self,
        _: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
        _: Endpoint,
    ) -> Result<Vec<Multiaddr>, ConnectionDenied> {
        allow_if(
            peer.is_none_or(|peer| self.known.contains(&peer)),
            "a stranger is not dialled",
        )?;
        allow_if(
            !self.only_loopback || addresses.iter().all(address::is_loopback),
            "not on loopback",
        )?;
        Ok(Vec::new())
    }

    fn handle_established_outbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: Endpoint,
        _: PortUse,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        Ok(dummy::ConnectionHandler)
    }

    fn on_swarm_event(&mut self, event: FromSwarm) {
        match event {
            FromSwarm::ListenFailure(failure) => {
                self.strangers.remove(&failure.connection_id);
                if let Some(source) = self.handshakes.remove(&failure.connection_id) {
                    self.count_wasted(source);
                }
            }
            FromSwarm::ConnectionClosed(closed) => _ = self.strangers.remove(&closed.connection_id),
            _ => {}
        }
    }

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, _: Infallible) {}

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<ToSwarm<Infallible, Infallible>> {
        Poll::Pending
    }
}
