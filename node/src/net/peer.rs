//! What the driver knows of one peer, and which of its connections to use.

use std::{net::IpAddr, time::Duration};

use libp2p::{
    Multiaddr,
    core::{ConnectedPoint, transport::ListenerId},
    swarm::ConnectionId,
};
use parlor_api::nodes::{Path, Reach};
use tokio::time::Instant;

use super::{Contact, Route, address, backoff::Backoff, dialing::Dialing, liveness::Probe};

/// A connection that ends sooner counts as a failed attempt, so that a peer who drops us is not
/// hammered.
const SHORTEST_SUCCESS: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Peer {
    pub contact: Option<Contact>,
    pub temporary: Option<TemporaryContact>,
    /// The last is the one to use.
    pub connections: Vec<Connection>,
    pub dialing: Dialing,
    /// This node's standing request to be reachable through the peer.
    pub reservation: Option<ListenerId>,
    pub reservation_backoff: Backoff,
    /// Why this node last dropped the peer.
    pub why_dropped: Option<String>,
}

/// A peer that a command has asked for, or that is the relay of one.
pub struct TemporaryContact {
    pub addresses: Vec<Multiaddr>,
    pub until: Instant,
}

/// From the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transport {
    Circuit,
    Tcp,
    Quic,
}

pub struct Connection {
    pub id: ConnectionId,
    /// For a circuit, the relay's.
    pub address: Multiaddr,
    pub transport: Transport,
    /// The address of this machine that it runs from.
    pub source: Option<IpAddr>,
    pub opened_at: Instant,
    /// When its peer was last [wanted](Peer::is_wanted).
    pub wanted_at: Instant,
    /// Where the peer has said that it sees this node.
    pub observed: Option<Multiaddr>,
    /// When a ping was last answered. `None` for a peer that does not take pings.
    pub answered_at: Option<Instant>,
    pub round_trip: Option<Duration>,
    pub probe: Option<Probe>,
}

impl Transport {
    pub fn of_direct(address: &Multiaddr) -> Self {
        if address::is_quic(address) {
            Self::Quic
        } else {
            Self::Tcp
        }
    }
}

impl Connection {
    pub fn new(id: ConnectionId, endpoint: &ConnectedPoint) -> Self {
        let address = address::direct(match endpoint {
            ConnectedPoint::Listener { local_addr, .. } if endpoint.is_relayed() => local_addr,
            _ => endpoint.get_remote_address(),
        });
        let transport = if endpoint.is_relayed() {
            Transport::Circuit
        } else {
            Transport::of_direct(&address)
        };
        let now = Instant::now();
        Self {
            id,
            transport,
            source: address::source(&address),
            address,
            opened_at: now,
            wanted_at: now,
            observed: None,
            answered_at: Some(now),
            round_trip: None,
            probe: None,
        }
    }

    pub fn is_direct(&self) -> bool {
        self.transport != Transport::Circuit
    }

    fn reach(&self) -> Reach {
        Reach {
            path: Some(if self.is_direct() {
                Path::Direct
            } else {
                Path::Relayed
            }),
            address: Some(self.address.to_string()),
            round_trip_ms: self.round_trip.map(|time| time.as_secs_f64() * 1e3),
            ..Reach::default()
        }
    }
}

impl Peer {
    /// Whether it is a contact, if only a temporary one. Any other peer is a stranger.
    pub fn is_wanted(&self) -> bool {
        self.contact.is_some() || self.temporary.is_some()
    }

    /// A circuit will do, but the search for a direct path goes on.
    pub fn needs_direct_path(&self) -> bool {
        self.is_wanted() && self.direct().is_none()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Multiaddr> {
        let temporary = self.temporary.iter().flat_map(|contact| &contact.addresses);
        let published = self.contact.iter().flat_map(|contact| &contact.addresses);
        temporary.chain(published)
    }

    pub fn direct(&self) -> Option<&Connection> {
        self.connections.last().filter(|best| best.is_direct())
    }

    pub fn connection(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        self.connections
            .iter_mut()
            .find(|connection| connection.id == id)
    }

    /// A new connection takes over from one of its kind, since the peer may have lost that. A new
    /// circuit does not: it may be only another try at punching a hole.
    pub fn add(&mut self, connection: Connection) {
        if connection.transport == Transport::Tcp {
            for waiter in self.dialing.waiting_for_tcp.drain(..) {
                _ = waiter.send(connection.id);
            }
        }
        let position = match connection.transport {
            Transport::Circuit => 0,
            transport => self
                .connections
                .partition_point(|other| other.transport <= transport),
        };
        self.connections.insert(position, connection);
        self.why_dropped = None;
        self.reservation_backoff = Backoff::default();
        self.dialing.succeed();
    }

    pub fn remove(&mut self, id: ConnectionId) {
        for closed in self
            .connections
            .extract_if(.., |connection| connection.id == id)
        {
            if closed.opened_at.elapsed() > SHORTEST_SUCCESS {
                self.dialing.backoff = Backoff::default();
            }
            self.dialing.backoff.postpone();
        }
    }

    /// Puts a connection ahead of the others of its transport.
    pub fn prefer(&mut self, id: ConnectionId) {
        self.connections
            .sort_by_key(|connection| (connection.transport, connection.id == id));
    }

    /// When the driver has next to do something for this peer, apart from its regular tick.
    pub fn due(&self) -> Option<Instant> {
        let probes = self
            .connections
            .iter()
            .filter_map(|connection| connection.probe.as_ref());
        let next_dial = self.needs_direct_path().then(|| self.dialing.due());
        probes.map(|probe| probe.deadline).chain(next_dial).min()
    }

    pub fn route(&self) -> Route {
        match self.connections.last() {
            Some(best) => Route {
                connection: Some(best.id),
                reach: best.reach(),
            },
            None => {
                let problem = self.why_dropped.as_ref().or(self.dialing.failure.as_ref());
                Route {
                    connection: None,
                    reach: Reach {
                        problem: problem.cloned(),
                        ..Reach::default()
                    },
                }
            }
        }
    }
}
