//! What the driver knows of one peer, and which of its connections to use.

use std::{net::IpAddr, time::Duration};

use libp2p::{
    Multiaddr,
    core::{ConnectedPoint, transport::ListenerId},
    swarm::ConnectionId,
};
use parlor_api::nodes::{Path, Reach};
use tokio::time::Instant;

use super::{
    Contact, Route, address,
    dialing::{Backoff, Dialing, Way},
    liveness::Probe,
};

#[derive(Default)]
pub struct Peer {
    pub contact: Option<Contact>,
    /// Asked for by a command, or named as a relay by one that is.
    pub guest: Option<Guest>,
    /// The last is the one to use.
    pub connections: Vec<Connection>,
    pub dialing: Dialing,
    /// This node's standing request to be reachable through the peer.
    pub reservation: Option<ListenerId>,
    pub reserving: Backoff,
    /// Why this node last dropped the peer.
    pub fault: Option<String>,
}

pub struct Guest {
    pub addresses: Vec<Multiaddr>,
    pub until: Instant,
}

pub struct Connection {
    pub id: ConnectionId,
    /// For a circuit, the relay's.
    pub address: Multiaddr,
    pub way: Way,
    /// The address of this machine that it runs from.
    pub source: Option<IpAddr>,
    pub since: Instant,
    /// When its peer was last a contact or a guest.
    pub wanted: Instant,
    /// Where the peer has said that it sees this node.
    pub observed: Option<Multiaddr>,
    /// `None` for a peer that does not take pings.
    pub answered: Option<Instant>,
    pub round_trip: Option<Duration>,
    pub probe: Option<Probe>,
}

impl Connection {
    pub fn new(id: ConnectionId, endpoint: &ConnectedPoint) -> Self {
        let whole = match endpoint {
            ConnectedPoint::Listener { local_addr, .. } if endpoint.is_relayed() => local_addr,
            _ => endpoint.get_remote_address(),
        };
        let (address, now) = (address::direct(whole), Instant::now());
        let direct = if address::is_quic(&address) {
            Way::Quic
        } else {
            Way::Tcp
        };
        let way = if endpoint.is_relayed() {
            Way::Circuit
        } else {
            direct
        };
        Self {
            id,
            way,
            source: address::source(&address),
            address,
            since: now,
            wanted: now,
            observed: None,
            answered: Some(now),
            round_trip: None,
            probe: None,
        }
    }

    pub fn is_direct(&self) -> bool {
        self.way != Way::Circuit
    }
}

impl Peer {
    pub fn is_wanted(&self) -> bool {
        self.contact.is_some() || self.guest.is_some()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Multiaddr> {
        let asked = self.guest.iter().flat_map(|guest| &guest.addresses);
        asked.chain(self.contact.iter().flat_map(|contact| &contact.addresses))
    }

    pub fn direct(&self) -> Option<&Connection> {
        self.connections.last().filter(|best| best.is_direct())
    }

    pub fn connection(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        self.connections.iter_mut().find(|found| found.id == id)
    }

    /// A new connection takes over from one of its kind, since the peer may have lost that. A new circuit
    /// does not: it may be only another try at punching a hole.
    pub fn add(&mut self, connection: Connection) {
        let way = connection.way;
        if way == Way::Tcp {
            self.dialing
                .await_tcp
                .drain(..)
                .for_each(|waiter| _ = waiter.send(connection.id));
        }
        let place = self
            .connections
            .iter()
            .take_while(|other| way != Way::Circuit && other.way <= way)
            .count();
        self.connections.insert(place, connection);
        (self.fault, self.reserving) = (None, Backoff::default());
        self.dialing.succeed();
    }

    pub fn prefer(&mut self, id: ConnectionId) {
        self.connections
            .sort_by_key(|found| (found.way, found.id == id));
    }

    /// When the driver has next to do something for this peer, apart from its regular round.
    pub fn due(&self) -> Option<Instant> {
        let probes = self
            .connections
            .iter()
            .filter_map(|found| Some(found.probe.as_ref()?.deadline));
        probes
            .chain(self.is_sought().then(|| self.dialing.due()))
            .min()
    }

    /// A circuit will do, but the search for a direct path goes on.
    pub fn is_sought(&self) -> bool {
        self.is_wanted() && self.direct().is_none()
    }

    pub fn route(&self) -> Route {
        let best = self.connections.last();
        let reach = Reach {
            path: best.map(|best| {
                if best.is_direct() {
                    Path::Direct
                } else {
                    Path::Relayed
                }
            }),
            address: best.map(|best| best.address.to_string()),
            round_trip_ms: best
                .and_then(|best| best.round_trip)
                .map(|time| time.as_secs_f64() * 1e3),
            last_in_step: None,
            problem: self
                .fault
                .clone()
                .or(self.dialing.failure.clone())
                .filter(|_| best.is_none()),
        };
        Route {
            connection: best.map(|best| best.id),
            reach,
        }
    }
}
