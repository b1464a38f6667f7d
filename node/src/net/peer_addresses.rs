//! Where a peer can be dialled: what it has published, what its host names stand for, and what mDNS
//! has found.

use futures::future::join_all;
use itertools::Itertools;
use libp2p::{
    Multiaddr,
    core::Endpoint,
    swarm::{ConnectionId, NetworkBehaviour},
};
use parlor_crypto::PublicKey;

use super::{MAX_ADDRESSES, address, driver::Driver, swarm::peer_id};

/// How many of one peer's host names are looked up.
const MAX_NAMES: usize = 8;

impl Driver {
    pub(super) fn addresses_of(&mut self, key: PublicKey) -> Vec<Multiaddr> {
        let nearby = self.found_by_mdns(key);
        let Some(peer) = self.peers.get(&key) else {
            return Vec::new();
        };
        let known = peer.dialing.resolved.iter().chain(peer.addresses());
        nearby
            .into_iter()
            .chain(known.cloned())
            .filter(|found| address::ip(found).is_some() && address::parts(found).is_some())
            .filter(|found| !self.only_loopback || address::is_loopback(found))
            .unique()
            .take(3 * MAX_ADDRESSES)
            .collect()
    }

    /// The latest first. libp2p hands them out only as addresses for a dial, so this pretends one.
    fn found_by_mdns(&mut self, key: PublicKey) -> Vec<Multiaddr> {
        let mdns = &mut self.swarm.behaviour_mut().mdns;
        let unused = ConnectionId::new_unchecked(0);
        let found =
            mdns.handle_pending_outbound_connection(unused, peer_id(key), &[], Endpoint::Dialer);
        let found = found.unwrap_or_default();
        found
            .iter()
            .rev()
            .take(MAX_ADDRESSES)
            .map(address::direct)
            .collect()
    }

    /// Starts looking up the peer's host names, unless that is under way.
    pub(super) fn resolve_names(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        if peer.dialing.is_resolving {
            return;
        }
        let lookups: Vec<_> = peer
            .addresses()
            .filter(|found| address::ip(found).is_none())
            .filter(|name| !self.only_loopback || address::is_loopback(name))
            .take(MAX_NAMES)
            .cloned()
            .map(address::resolve)
            .collect();
        if !lookups.is_empty() {
            peer.dialing.is_resolving = true;
            self.lookups
                .spawn(async move { (key, join_all(lookups).await.concat()) });
        }
    }

    pub(super) fn on_resolved(&mut self, key: PublicKey, mut addresses: Vec<Multiaddr>) {
        addresses.retain(|found| address::ip(found).is_some());
        addresses.sort();
        self.update(key, |peer| {
            let dialing = &mut peer.dialing;
            dialing.is_resolving = false;
            if addresses.is_empty() {
                dialing
                    .failure
                    .get_or_insert("its host name is not found".to_owned());
            } else if addresses
                .iter()
                .any(|found| !dialing.resolved.contains(found))
            {
                dialing.retry_soon();
            }
            dialing.resolved = addresses;
        });
    }
}
