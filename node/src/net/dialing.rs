//! Reaching a peer: QUIC first, a moment later TCP and circuits, and again with a backoff.

use std::time::Duration;

use itertools::Itertools;
use libp2p::{
    Multiaddr,
    swarm::{
        ConnectionId, DialError,
        dial_opts::{DialOpts, PeerCondition},
    },
};
use parlor_crypto::PublicKey;
use parlor_platform::system::IS_MACOS;
use tokio::{sync::oneshot, time::Instant};

use super::{
    MAX_ADDRESSES, address,
    backoff::{Backoff, FIRST_WAIT},
    driver::Driver,
    failure,
    peer::{Peer, TemporaryContact, Transport},
    punching::Punching,
    swarm::peer_id,
};

const QUIC_HEAD_START: Duration = Duration::from_millis(300);
/// How long a temporary contact lasts after it was last asked for.
const TEMPORARY_CONTACT_TIME: Duration = Duration::from_secs(10);

/// The attempts to reach one peer.
#[derive(Default)]
pub struct Dialing {
    pub backoff: Backoff,
    /// When to try TCP and circuits as well.
    fallback_at: Option<Instant>,
    /// At most one for each transport.
    under_way: Vec<(Transport, ConnectionId)>,
    pub is_resolving: bool,
    /// What its host names last stood for.
    pub resolved: Vec<Multiaddr>,
    pub punching: Punching,
    /// Why the last attempt failed.
    pub failure: Option<String>,
    pub waiting_for_tcp: Vec<oneshot::Sender<ConnectionId>>,
}

impl Dialing {
    pub fn due(&self) -> Instant {
        match self.fallback_at {
            Some(fallback_at) => fallback_at.min(self.backoff.due),
            None => self.backoff.due,
        }
    }

    /// Tries at once, without waiting for attempts that began when things stood otherwise.
    pub fn restart(&mut self) {
        self.backoff = Backoff::default();
        self.punching = Punching::default();
        self.under_way.clear();
    }

    /// For when there is a new address to try.
    pub fn retry_soon(&mut self) {
        self.under_way.clear();
        self.backoff.due = self.backoff.due.min(Instant::now() + FIRST_WAIT);
    }

    /// For when there is a new relay to try.
    pub fn fall_back_soon(&mut self) {
        self.fallback_at.get_or_insert(Instant::now() + FIRST_WAIT);
    }

    pub fn succeed(&mut self) {
        self.failure = None;
        self.fallback_at = None;
    }

    /// `None` if the attempt is not one that is waited for.
    pub fn finish(&mut self, attempt: ConnectionId) -> Option<Transport> {
        let position = self.under_way.iter().position(|(_, id)| *id == attempt)?;
        Some(self.under_way.remove(position).0)
    }

    fn is_under_way(&self, transport: Transport) -> bool {
        self.under_way.iter().any(|(other, _)| *other == transport)
    }
}

impl Driver {
    /// Dials `key` for a while at these addresses too, whether or not it is a contact.
    pub(super) fn add_temporary_contact(&mut self, key: PublicKey, addresses: Vec<Multiaddr>) {
        self.add_relays_of(&addresses);
        self.update(key, |peer| {
            let before = peer
                .temporary
                .take()
                .map(|contact| contact.addresses)
                .unwrap_or_default();
            if addresses.iter().any(|address| !before.contains(address)) {
                peer.dialing.restart();
            }
            let all = addresses.into_iter().chain(before).unique();
            peer.temporary = Some(TemporaryContact {
                // A ticket has its issuer's addresses, and after them those of circuits.
                addresses: all.take(2 * MAX_ADDRESSES).collect(),
                until: Instant::now() + TEMPORARY_CONTACT_TIME,
            });
        });
    }

    /// Makes temporary contacts of the relays in these addresses. A joiner knows them from nowhere
    /// else.
    pub(super) fn add_relays_of(&mut self, addresses: &[Multiaddr]) {
        let by_relay = addresses
            .iter()
            .filter_map(|circuit| Some((address::relay(circuit)?, address::direct(circuit))))
            .into_group_map();
        for (relay, addresses) in by_relay {
            if relay != self.me {
                self.add_temporary_contact(relay, addresses);
            }
        }
    }

    pub(super) fn dial_if_due(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        if !peer.needs_direct_path() {
            return;
        }
        let now = Instant::now();
        let is_unconnected = peer.connections.is_empty();
        let is_fallback_due = peer.dialing.fallback_at.take_if(|at| *at <= now).is_some();
        if peer.dialing.backoff.due <= now {
            peer.dialing.backoff.postpone();
            self.begin_attempt(key);
        }
        if is_fallback_due {
            self.dial(key, Transport::Tcp);
            if is_unconnected {
                self.dial(key, Transport::Circuit);
            }
        }
    }

    /// Dials by QUIC now, and sets the time for the other transports.
    pub(super) fn begin_attempt(&mut self, key: PublicKey) {
        if !self.peers.get(&key).is_some_and(Peer::needs_direct_path) {
            return;
        }
        self.resolve_names(key);
        let has_quic = self.dial(key, Transport::Quic);
        let head_start = if has_quic {
            QUIC_HEAD_START
        } else {
            Duration::ZERO
        };
        let has_no_address = self.addresses_of(key).is_empty();
        self.update(key, |peer| {
            peer.dialing
                .fallback_at
                .get_or_insert(Instant::now() + head_start);
            if has_no_address && !peer.dialing.is_resolving {
                peer.dialing.failure = Some("it has no address that this node can dial".to_owned());
            }
        });
    }

    /// Returns whether there is an address to try with that transport.
    pub(super) fn dial(&mut self, key: PublicKey, transport: Transport) -> bool {
        let addresses = if transport == Transport::Circuit {
            self.circuits_to(key)
        } else {
            let mut direct = self.addresses_of(key);
            direct.retain(|address| Transport::of_direct(address) == transport);
            direct
        };
        self.dial_at(key, transport, addresses)
    }

    /// Finds or makes a TCP connection to the host that QUIC reaches. With none, `reply` is
    /// dropped.
    pub(super) fn find_tcp_connection(
        &mut self,
        key: PublicKey,
        reply: oneshot::Sender<ConnectionId>,
    ) {
        let Some(peer) = self.peers.get(&key) else {
            return;
        };
        let mut connections = peer.connections.iter();
        if let Some(tcp) = connections.rfind(|connection| connection.transport == Transport::Tcp) {
            _ = reply.send(tcp.id);
            return;
        }
        let Some(best) = peer.direct() else { return };
        let host = address::ip(&best.address);
        let mut addresses = self.addresses_of(key);
        addresses.retain(|other| address::ip(other) == host && !address::is_quic(other));
        if self.dial_at(key, Transport::Tcp, addresses) {
            self.update(key, |peer| peer.dialing.waiting_for_tcp.push(reply));
        }
    }

    fn dial_at(&mut self, key: PublicKey, transport: Transport, addresses: Vec<Multiaddr>) -> bool {
        let (Some(id), Some(peer)) = (peer_id(key), self.peers.get_mut(&key)) else {
            return false;
        };
        if addresses.is_empty() {
            return false;
        }
        if peer.dialing.is_under_way(transport) {
            return true;
        }
        let mut options = DialOpts::peer_id(id)
            .condition(PeerCondition::Always)
            .addresses(addresses);
        // From their listening ports, two TCP dials that cross would become one with two clients.
        if transport == Transport::Tcp {
            options = options.allocate_new_port();
        }
        let options = options.build();
        let attempt = options.connection_id();
        if self.swarm.dial(options).is_ok() {
            peer.dialing.under_way.push((transport, attempt));
        }
        true
    }

    /// Dials whoever is at `address`, unless someone there is connected.
    pub(super) fn dial_unknown_peer(&mut self, address: Multiaddr) {
        let mut connections = self.peers.values().flat_map(|peer| &peer.connections);
        if connections.any(|connection| connection.address == address) {
            return;
        }
        let transport = Transport::of_direct(&address);
        let mut options = DialOpts::unknown_peer_id().address(address);
        if transport == Transport::Tcp {
            options = options.allocate_new_port();
        }
        _ = self.swarm.dial(options.build());
    }

    pub(super) fn on_dial_failure(
        &mut self,
        key: PublicKey,
        attempt: ConnectionId,
        error: &DialError,
    ) {
        let is_offline = !self.only_loopback && !self.own.has_network();
        self.update(key, |peer| {
            let Some(transport) = peer.dialing.finish(attempt) else {
                return;
            };
            if transport == Transport::Tcp {
                peer.dialing.waiting_for_tcp.clear();
            }
            if !peer.connections.is_empty() {
                return;
            }
            let is_remote = !peer.addresses().all(address::is_loopback);
            let cause = match failure::cause(error, is_remote, IS_MACOS) {
                _ if is_offline && is_remote => "this machine has no network",
                Some(cause) => cause,
                // TCP tells more than the others do, so what it told stays.
                None if transport != Transport::Tcp && peer.dialing.failure.is_some() => return,
                None => failure::SILENCE,
            };
            peer.dialing.failure = Some(cause.to_owned());
        });
    }
}
