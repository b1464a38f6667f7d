//! This node's own addresses: those it listens on, is told to announce, and is found to be
//! reachable at.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, VecDeque},
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use itertools::Itertools;
use libp2p::{
    Multiaddr,
    core::transport::ListenerId,
    swarm::{
        FromSwarm, NetworkBehaviour, NewExternalAddrCandidate, behaviour::ExternalAddrConfirmed,
    },
};
use parlor_api::{Code, Explain, Result};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use super::{MAX_ADDRESSES, address, driver::Driver, listen::Listening};

/// Addresses are found one by one. They are published once none has changed for this long.
const SETTLING: Duration = Duration::from_millis(20);
const MAX_CONFIRMED: usize = 4;
/// AutoNAT never forgets an address that it was asked to test.
const MAX_TESTED: usize = 256;

#[derive(Default)]
pub struct OwnAddresses {
    listeners: BTreeMap<Multiaddr, ListenerId>,
    listening: BTreeSet<Multiaddr>,
    announced: Vec<Multiaddr>,
    /// A member has said where it sees this node, so holes can be punched.
    observed: bool,
    tested: BTreeSet<Multiaddr>,
    /// Where a member has dialled this node back, the latest first.
    confirmed: VecDeque<Multiaddr>,
    pub publish_at: Option<Instant>,
    pub waiting_for_publication: Vec<oneshot::Sender<()>>,
    pub published: watch::Sender<Vec<String>>,
}

impl OwnAddresses {
    pub fn add_listening(&mut self, address: Multiaddr) {
        // A link-local address means nothing without its interface, which a multiaddr does not
        // carry.
        let is_link_local =
            matches!(address::ip(&address), Some(IpAddr::V6(ip)) if ip.is_unicast_link_local());
        if address::parts(&address).is_some() && !is_link_local {
            self.listening.insert(address);
            self.publish_soon();
        }
    }

    pub fn remove_listening(&mut self, address: &Multiaddr) {
        if self.listening.remove(address) {
            self.publish_soon();
        }
    }

    pub fn confirm(&mut self, address: Multiaddr) {
        if self.tested.contains(&address) {
            self.confirmed.push_front(address);
            self.confirmed.truncate(MAX_CONFIRMED);
            self.publish_soon();
        }
    }

    pub fn has_network(&self) -> bool {
        !self.listening.iter().all(address::is_loopback)
    }

    pub fn is_observed(&self) -> bool {
        self.observed
    }

    fn publish_soon(&mut self) {
        self.publish_at = Some(Instant::now() + SETTLING);
    }

    /// Returns whether the addresses have changed.
    pub fn publish(&mut self) -> bool {
        let mut all: Vec<&Multiaddr> = self
            .announced
            .iter()
            .chain(&self.confirmed)
            .unique()
            .collect();
        let others = self.listening.iter().filter(|found| !all.contains(found));
        let listening = from_each_network(others, MAX_ADDRESSES.saturating_sub(all.len()));
        all.extend(
            listening
                .into_iter()
                .sorted_by_key(|found| (Reverse(address::scope(found)), *found)),
        );
        let all: Vec<String> = all.into_iter().map(ToString::to_string).collect();
        let changed = self
            .published
            .send_if_modified(|before| std::mem::replace(before, all) != *before);
        for waiter in self.waiting_for_publication.drain(..) {
            _ = waiter.send(());
        }
        changed
    }
}

/// At most `limit` addresses, taken from each network in turn. A laptop can have dozens of
/// temporary IPv6 addresses on one network, and a build machine dozens of bridges for containers.
fn from_each_network<'a>(
    addresses: impl Iterator<Item = &'a Multiaddr>,
    limit: usize,
) -> Vec<&'a Multiaddr> {
    let mut taken = BTreeMap::new();
    let with_turns = addresses.map(|found| {
        let turn = taken
            .entry((network(found), address::is_quic(found)))
            .or_insert(0);
        *turn += 1;
        (*turn, found)
    });
    // Within a turn IPv4 sorts first.
    with_turns
        .sorted_by_key(|(turn, found)| (*turn, address::ip(found)))
        .take(limit)
        .map(|(_, found)| found)
        .collect()
}

/// The /64 of an IPv6 address. For IPv4 the /8, which sets LANs, VPNs and containers apart by
/// custom.
fn network(address: &Multiaddr) -> Option<IpAddr> {
    address::ip(address).map(|ip| match ip {
        IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits() >> 24 << 24).into(),
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
    })
}

impl Driver {
    /// Opens and closes listeners until they are as `settings` say.
    pub(super) fn listen(&mut self, settings: &Listening) -> Result<()> {
        let wanted = settings.addresses();
        for (_, listener) in self
            .own
            .listeners
            .extract_if(.., |address, _| !wanted.contains(address))
        {
            self.swarm.remove_listener(listener);
        }
        for address in wanted {
            if !self.own.listeners.contains_key(&address) {
                let listener = self.swarm.listen_on(address.clone());
                let listener =
                    listener.explain(Code::Failed, format_args!("cannot listen on {address}"))?;
                // A reservation is refused unless the relay names some address of its own in it.
                let named =
                    FromSwarm::ExternalAddrConfirmed(ExternalAddrConfirmed { addr: &address });
                self.swarm.behaviour_mut().relay.on_swarm_event(named);
                self.own.listeners.insert(address, listener);
            }
        }
        self.own.announced = settings.announced();
        if !self.own.listening.is_empty() {
            self.own.publish_soon();
        }
        Ok(())
    }

    /// A member sees this node at `observed`. That is where to punch holes, and perhaps a public
    /// address.
    pub(super) fn on_observed(&mut self, observed: &Multiaddr) {
        if address::is_loopback(observed) {
            return;
        }
        let Some((host, _, is_quic)) = address::parts(observed) else {
            return;
        };
        self.own.observed = true;
        // QUIC dials from the port that it listens on. TCP does so only to punch a hole.
        let listeners = self.own.listeners.keys().filter_map(address::parts);
        let mut candidates: Vec<Multiaddr> = listeners
            .map(|(_, port, quic)| address::socket(host.clone(), port, quic))
            .collect();
        if is_quic {
            candidates.push(observed.clone());
        }
        for candidate in candidates.iter().unique() {
            self.add_candidate(candidate);
        }
    }

    /// Offers an address for hole punching, and has AutoNAT test whether members can dial it.
    fn add_candidate(&mut self, addr: &Multiaddr) {
        let event = FromSwarm::NewExternalAddrCandidate(NewExternalAddrCandidate { addr });
        self.swarm.behaviour_mut().dcutr.on_swarm_event(event);
        let is_published = self.own.listening.contains(addr) || self.own.announced.contains(addr);
        if !is_published
            && self.own.tested.len() < MAX_TESTED
            && self.own.tested.insert(addr.clone())
        {
            self.swarm.behaviour_mut().autonat.on_swarm_event(event);
        }
    }
}
