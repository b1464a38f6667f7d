//! Reaching a peer: QUIC first, a moment later TCP and circuits, and again with a backoff.

use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use libp2p::{
    Multiaddr,
    core::Endpoint,
    swarm::{
        ConnectionId, DialError, NetworkBehaviour,
        dial_opts::{DialOpts, PeerCondition},
    },
};
use parlor_crypto::PublicKey;
use tokio::{sync::oneshot, time::Instant};

use super::{
    Command, MAX_ADDRESSES, address,
    driver::Driver,
    failure,
    peer::{Guest, Peer},
    punching::Punching,
    swarm::peer_id,
};

const FIRST: Duration = Duration::from_millis(100);
/// The wait grows to a tenth of the time spent trying, within these bounds: a short outage ends quickly.
const LONGEST: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));
/// A connection that ends sooner counts as a failed attempt, so that a peer who drops us is not hammered.
pub const LASTING: Duration = Duration::from_secs(15);
const QUIC_HEAD_START: Duration = Duration::from_millis(300);
/// How long a guest is sought after it was last asked for.
const GUEST_TIME: Duration = Duration::from_secs(10);

pub struct Backoff {
    pub due: Instant,
    began: Instant,
    wait: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            due: Instant::now(),
            began: Instant::now(),
            wait: FIRST,
        }
    }
}

impl Backoff {
    /// The jitter keeps two nodes from dialling each other in step for ever.
    pub fn postpone(&mut self) {
        self.due = Instant::now() + self.wait.mul_f64(0.5 + parlor_crypto::random::<f64>());
        self.wait = (self.began.elapsed() / 10)
            .clamp(LONGEST.0, LONGEST.1)
            .min(self.wait * 2);
    }
}

/// From the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Circuit,
    Tcp,
    Quic,
}

#[derive(Default)]
pub struct Dialing {
    pub backoff: Backoff,
    fallback_at: Option<Instant>,
    /// At most one for each way.
    under_way: Vec<(Way, ConnectionId)>,
    resolving: bool,
    /// What its names last stood for.
    resolved: Vec<Multiaddr>,
    pub punching: Punching,
    pub failure: Option<String>,
    pub await_tcp: Vec<oneshot::Sender<ConnectionId>>,
}

impl Dialing {
    pub fn due(&self) -> Instant {
        self.fallback_at
            .map_or(self.backoff.due, |at| at.min(self.backoff.due))
    }

    /// Tries at once, without waiting for attempts that began when things stood otherwise.
    pub fn restart(&mut self) {
        self.backoff = Backoff::default();
        self.punching = Punching::default();
        self.under_way.clear();
    }

    /// For when there is a new relay to try.
    pub fn fall_back_soon(&mut self) {
        self.fallback_at.get_or_insert(Instant::now() + FIRST);
    }

    pub fn succeed(&mut self) {
        (self.failure, self.fallback_at) = (None, None);
    }

    pub fn finish(&mut self, attempt: ConnectionId) -> Option<Way> {
        self.under_way
            .extract_if(.., |(_, id)| *id == attempt)
            .map(|(way, _)| way)
            .last()
    }
}

impl Driver {
    /// Seeks `key` for a while at these addresses too, whether or not it is a contact.
    pub(super) fn expect(&mut self, key: PublicKey, addresses: Vec<Multiaddr>) {
        self.expect_relays(&addresses);
        self.update(key, |peer| {
            let before = peer
                .guest
                .take()
                .map(|guest| guest.addresses)
                .unwrap_or_default();
            if addresses.iter().any(|address| !before.contains(address)) {
                peer.dialing.restart();
            }
            // A ticket has its issuer's addresses, and after them those of circuits.
            let addresses = addresses
                .into_iter()
                .chain(before)
                .unique()
                .take(2 * MAX_ADDRESSES)
                .collect();
            peer.guest = Some(Guest {
                addresses,
                until: Instant::now() + GUEST_TIME,
            });
        });
    }

    /// A joiner knows the issuer's relays only from these addresses.
    pub(super) fn expect_relays(&mut self, addresses: &[Multiaddr]) {
        let circuits = addresses
            .iter()
            .filter_map(|found| Some((address::relay(found)?, address::direct(found))));
        for (relay, addresses) in circuits.into_group_map() {
            if relay != self.me {
                self.expect(relay, addresses);
            }
        }
    }

    pub(super) fn dial_if_due(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key).filter(|peer| peer.is_sought()) else {
            return;
        };
        let (dialing, now) = (&mut peer.dialing, Instant::now());
        let fall_back = dialing.fallback_at.take_if(|at| *at <= now).is_some();
        if dialing.backoff.due <= now {
            dialing.backoff.postpone();
            self.attempt(key);
        }
        if fall_back {
            self.dial(key, Way::Tcp);
            self.dial_circuit(key);
        }
    }

    pub(super) fn attempt(&mut self, key: PublicKey) {
        if !self.peers.get(&key).is_some_and(Peer::is_sought) {
            return;
        }
        self.resolve(key);
        let head_start = if self.dial(key, Way::Quic) {
            QUIC_HEAD_START
        } else {
            Duration::ZERO
        };
        let nowhere = self.addresses_of(key).is_empty();
        self.update(key, |peer| {
            peer.dialing
                .fallback_at
                .get_or_insert(Instant::now() + head_start);
            if nowhere && !peer.dialing.resolving {
                peer.dialing.failure = Some("it has no address that this node can dial".to_owned());
            }
        });
    }

    fn dial_circuit(&mut self, key: PublicKey) {
        if self
            .peers
            .get(&key)
            .is_some_and(|peer| peer.connections.is_empty())
        {
            self.dial(key, Way::Circuit);
        }
    }

    /// Returns whether there is an address to try in that way.
    pub(super) fn dial(&mut self, key: PublicKey, way: Way) -> bool {
        let mut addresses = if way == Way::Circuit {
            self.circuits_to(key)
        } else {
            self.addresses_of(key)
        };
        addresses
            .retain(|found| way == Way::Circuit || address::is_quic(found) == (way == Way::Quic));
        self.dial_at(key, way, addresses)
    }

    /// Finds or makes a TCP connection to the host that QUIC reaches. With none, `reply` is dropped.
    pub(super) fn sideline(&mut self, key: PublicKey, reply: oneshot::Sender<ConnectionId>) {
        let Some(peer) = self.peers.get(&key) else {
            return;
        };
        if let Some(tcp) = peer.connections.iter().rfind(|found| found.way == Way::Tcp) {
            _ = reply.send(tcp.id);
        } else if let Some(host) = peer.direct().map(|best| address::ip(&best.address)) {
            let mut addresses = self.addresses_of(key);
            addresses.retain(|found| address::ip(found) == host && !address::is_quic(found));
            if self.dial_at(key, Way::Tcp, addresses) {
                self.update(key, |peer| peer.dialing.await_tcp.push(reply));
            }
        }
    }

    fn dial_at(&mut self, key: PublicKey, way: Way, addresses: Vec<Multiaddr>) -> bool {
        let Some((id, peer)) = peer_id(key)
            .zip(self.peers.get_mut(&key))
            .filter(|_| !addresses.is_empty())
        else {
            return false;
        };
        if peer
            .dialing
            .under_way
            .iter()
            .all(|(other, _)| *other != way)
        {
            let dial = DialOpts::peer_id(id)
                .condition(PeerCondition::Always)
                .addresses(addresses);
            // From their listening ports, two TCP dials that cross would become one with two clients.
            let dial = if way == Way::Tcp {
                dial.allocate_new_port()
            } else {
                dial
            }
            .build();
            let attempt = dial.connection_id();
            peer.dialing
                .under_way
                .extend(self.swarm.dial(dial).ok().map(|()| (way, attempt)));
        }
        true
    }

    /// Dials whoever is at `address`, unless someone there is connected.
    pub(super) fn knock(&mut self, address: Multiaddr) {
        let mut connections = self.peers.values().flat_map(|peer| &peer.connections);
        if !connections.any(|found| found.address == address) {
            let (quic, dial) = (
                address::is_quic(&address),
                DialOpts::unknown_peer_id().address(address),
            );
            _ = self
                .swarm
                .dial(if quic { dial } else { dial.allocate_new_port() }.build());
        }
    }

    /// What mDNS has found, what names stand for, and what the peer has published.
    fn addresses_of(&mut self, key: PublicKey) -> Vec<Multiaddr> {
        let Some(peer) = self.peers.get(&key) else {
            return Vec::new();
        };
        let (mdns, unused) = (
            &mut self.swarm.behaviour_mut().mdns,
            ConnectionId::new_unchecked(0),
        );
        let nearby =
            mdns.handle_pending_outbound_connection(unused, peer_id(key), &[], Endpoint::Dialer);
        let nearby = nearby
            .iter()
            .flatten()
            .rev()
            .take(MAX_ADDRESSES)
            .map(address::direct);
        nearby
            .chain(
                peer.dialing
                    .resolved
                    .iter()
                    .chain(peer.addresses())
                    .cloned(),
            )
            .filter(|found| address::ip(found).is_some() && address::parts(found).is_some())
            .filter(|found| !self.only_loopback || address::is_loopback(found))
            .unique()
            .take(3 * MAX_ADDRESSES)
            .collect()
    }

    fn resolve(&mut self, key: PublicKey) {
        let Some(peer) = self
            .peers
            .get_mut(&key)
            .filter(|peer| !peer.dialing.resolving)
        else {
            return;
        };
        let names = peer
            .addresses()
            .filter(|found| address::ip(found).is_none());
        let names = names.filter(|name| !self.only_loopback || address::is_loopback(name));
        let lookups: Vec<_> = names.take(8).cloned().map(address::resolve).collect();
        if !lookups.is_empty() {
            peer.dialing.resolving = true;
            let commands = self.commands.clone();
            tokio::spawn(async move {
                commands
                    .send(Command::Resolved(key, join_all(lookups).await.concat()))
                    .ok()
            });
        }
    }

    pub(super) fn on_resolved(&mut self, key: PublicKey, mut addresses: Vec<Multiaddr>) {
        addresses.retain(|found| address::ip(found).is_some());
        addresses.sort();
        self.update(key, |Peer { dialing, .. }| {
            dialing.resolving = false;
            if addresses.is_empty() {
                dialing
                    .failure
                    .get_or_insert("its host name is not found".to_owned());
            } else if addresses
                .iter()
                .any(|found| !dialing.resolved.contains(found))
            {
                dialing.under_way.clear();
                dialing.backoff.due = dialing.backoff.due.min(Instant::now() + FIRST);
            }
            dialing.resolved = addresses;
        });
    }

    pub(super) fn on_dial_failure(
        &mut self,
        key: PublicKey,
        attempt: ConnectionId,
        error: &DialError,
    ) {
        let offline = !self.only_loopback && !self.own.has_network();
        self.update(key, |peer| {
            let Some(way) = peer.dialing.finish(attempt) else {
                return;
            };
            peer.dialing.await_tcp.retain(|_| way != Way::Tcp);
            if !peer.connections.is_empty() {
                return;
            }
            let far = !peer.addresses().all(address::is_loopback);
            let cause = match failure::cause(error, far, cfg!(target_os = "macos")) {
                _ if offline && far => "this machine has no network",
                Some(cause) => cause,
                None if way != Way::Tcp && peer.dialing.failure.is_some() => return,
                None => failure::SILENCE,
            };
            peer.dialing.failure = Some(cause.to_owned());
        });
    }
}
