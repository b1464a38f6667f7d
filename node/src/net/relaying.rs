//! Circuits: carrying them for members, being reachable through members, and choosing whom to ask.
//!
//! Nobody publishes its relays, which would add an entry to every room whenever one comes or goes.
//! Both ends rank the members that they reach in the same way, and so meet at the same few.

use std::{cmp::Reverse, collections::BTreeSet, num::NonZeroU32, time::Duration};

use itertools::Itertools;
use libp2p::{Multiaddr, PeerId, core::transport::ListenerId, relay};
use parlor_crypto::PublicKey;
use parlor_sync::{MAX_MEMBERS, RoomId};
use rand::seq::IndexedRandom;
use tokio::time::Instant;

use super::{
    Contact,
    address::{self, Scope},
    driver::Driver,
    gate::KnownPeers,
    peer::{Connection, Peer},
};

const RELAYS_PER_ROOM: usize = 3;
/// How many circuits one attempt dials.
const MAX_CIRCUITS_DIALLED: usize = 8;
/// How many of a relay's addresses go into a ticket.
const ADDRESSES_IN_TICKET: usize = 4;
/// Strangers at one address may open so many circuits at once, and then one in each interval.
const STRANGER_CIRCUITS: NonZeroU32 = NonZeroU32::MIN.saturating_add(15);
const STRANGER_CIRCUIT_INTERVAL: Duration = Duration::from_secs(1);

/// Only members may reserve, so every circuit ends at one. A stranger's lasts only the few seconds
/// for which its connection is put up with, so a member's needs no limit in time or bytes.
pub fn server(me: PeerId, known: &KnownPeers) -> relay::Behaviour {
    let unlimited = || relay::Config {
        circuit_src_rate_limiters: Vec::new(),
        ..Default::default()
    };
    let mut by_address = unlimited()
        .circuit_src_per_ip(STRANGER_CIRCUITS, STRANGER_CIRCUIT_INTERVAL)
        .circuit_src_rate_limiters;
    let may_reserve = known.clone();
    let may_dial = known.clone();
    let config = relay::Config {
        max_reservations: 16 * MAX_MEMBERS,
        max_reservations_per_peer: 8,
        reservation_rate_limiters: vec![Box::new(move |peer, _: &Multiaddr, _| {
            may_reserve.contains(&peer)
        })],
        max_circuits: 16 * MAX_MEMBERS,
        max_circuits_per_peer: MAX_MEMBERS,
        max_circuit_duration: Duration::from_secs(365 * 86_400),
        max_circuit_bytes: 0,
        circuit_src_rate_limiters: vec![Box::new(move |peer, from: &Multiaddr, now| {
            may_dial.contains(&peer)
                || by_address
                    .iter_mut()
                    .all(|limit| limit.try_next(peer, from, now))
        })],
        ..unlimited()
    };
    let mut server = relay::Behaviour::new(me, config);
    server.set_status(Some(relay::Status::Enable));
    server
}

impl Contact {
    /// Lower is better as a relay. `None` for one that others can reach no better than this node.
    pub fn rank(&self) -> Option<impl Ord + use<>> {
        let scope = self.addresses.iter().map(address::scope).max()?;
        let is_on_another_machine = !self.same_home && scope > Scope::Machine;
        (self.is_relay || is_on_another_machine).then_some(Reverse((self.is_relay, scope)))
    }

    /// The addresses of circuits through this contact, for someone who knows nothing of it.
    pub fn circuits(&self, key: PublicKey) -> impl Iterator<Item = Multiaddr> {
        let widest_scope = self.addresses.iter().map(address::scope).max();
        let narrowest_useful = widest_scope.min(Some(Scope::Ipv6));
        let widest = self
            .addresses
            .iter()
            .filter(move |found| Some(address::scope(found)) >= narrowest_useful)
            .sorted_by_key(|found| Reverse(address::scope(found)));
        // Behind an HTTP proxy, the only way to it is a tunnel that starts at its port on loopback.
        let tunnel = self
            .addresses
            .iter()
            .find(|found| address::is_loopback(found) && !address::is_quic(found));
        widest
            .take(ADDRESSES_IN_TICKET)
            .chain(tunnel)
            .unique()
            .filter_map(move |found| address::circuit(found, key))
    }
}

impl Peer {
    /// Hole punching needs to know how the relay sees this node, so it is of no use before it has
    /// said.
    fn relaying_connection(&self) -> Option<&Connection> {
        self.direct()
            .filter(|connection| connection.observed.is_some())
    }

    /// The address of a circuit through this peer, whose key is `key`.
    fn circuit(&self, key: PublicKey) -> Option<Multiaddr> {
        address::circuit(&self.relaying_connection()?.address, key)
    }
}

impl Driver {
    /// The members of `room` that are connected directly and could relay, the best first.
    fn relays(&self, room: &RoomId) -> impl Iterator<Item = PublicKey> + use<> {
        let mut ranked = Vec::new();
        for (key, peer) in &self.peers {
            if let Some(contact) = &peer.contact
                && contact.rooms.contains(room)
                && peer.relaying_connection().is_some()
                && let Some(rank) = contact.rank()
            {
                ranked.push((rank, *key));
            }
        }
        ranked.sort();
        ranked.into_iter().map(|(_, key)| key)
    }

    /// A reservation is never given up: libp2p panics if that crosses its renewal. It ends with its
    /// connection.
    pub(super) fn reserve(&mut self) {
        let contacts = self.peers.values().filter_map(|peer| peer.contact.as_ref());
        let rooms: BTreeSet<&RoomId> = contacts.flat_map(|contact| &contact.rooms).collect();
        let best: Vec<_> = rooms
            .into_iter()
            .flat_map(|room| self.relays(room).take(RELAYS_PER_ROOM))
            .collect();
        for key in best {
            let Some(peer) = self.peers.get_mut(&key) else {
                continue;
            };
            if peer.reservation.is_none() && peer.reservation_backoff.due <= Instant::now() {
                peer.reservation_backoff.postpone();
                peer.reservation = peer
                    .circuit(key)
                    .and_then(|circuit| self.swarm.listen_on(circuit).ok());
            }
        }
    }

    pub(super) fn on_reservation_ended(&mut self, listener: ListenerId) {
        for peer in self.peers.values_mut() {
            if peer.reservation == Some(listener) {
                peer.reservation = None;
            }
        }
    }

    /// Through the relays that its ticket names, the best of each shared room, and one more at
    /// random in case it reaches none of those.
    pub(super) fn circuits_to(&self, key: PublicKey) -> Vec<Multiaddr> {
        let Some(peer) = self.peers.get(&key) else {
            return Vec::new();
        };
        let mut relays: Vec<PublicKey> = peer.addresses().filter_map(address::relay).collect();
        for room in peer.contact.iter().flat_map(|contact| &contact.rooms) {
            let ranked: Vec<PublicKey> = self.relays(room).collect();
            let (best, rest) = ranked.split_at(ranked.len().min(RELAYS_PER_ROOM - 1));
            relays.extend(best.iter().chain(rest.choose(&mut rand::rng())));
        }
        relays
            .into_iter()
            .unique()
            .filter_map(|relay| self.peers.get(&relay)?.circuit(relay))
            .take(MAX_CIRCUITS_DIALLED)
            .collect()
    }
}
