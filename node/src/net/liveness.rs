//! Noticing that a connection is dead or of no more use: after sleep, a change of address, or silence.

use std::time::Duration;

use libp2p::{Stream, StreamProtocol, swarm::ConnectionId};
use parlor_api::time::Time;
use parlor_crypto::PublicKey;
use tokio::{sync::oneshot, time::Instant};

use super::{
    OpenError, address,
    driver::Driver,
    peer::{Connection, Peer},
    streams::Request,
    swarm::{PING_EVERY, peer_id},
};

pub const ROUND: Duration = Duration::from_secs(1);
/// A round that comes this late means that the machine slept. After a long sleep every peer has given up.
const NAP: Duration = Duration::from_secs(3);
const SLEEP: Duration = Duration::from_secs(30);
/// Nobody speaks it. The refusal shows that the peer is there.
const PROBE: StreamProtocol = StreamProtocol::new("/parlor/probe");
const PROBE_TIME: Duration = Duration::from_millis(1200);
const SILENCE: Duration = PING_EVERY.saturating_add(Duration::from_secs(15));
const STRANGER_TIME: Duration = Duration::from_secs(10);
/// How long a circuit stays once there is a direct path, and how long one stays beside another.
const HANDOVER: Duration = Duration::from_secs(5);
const PUNCH_TIME: Duration = Duration::from_secs(20);

pub struct Probe {
    pub deadline: Instant,
    reply: oneshot::Receiver<Result<Stream, OpenError>>,
}

impl Connection {
    /// Whether a probe has run out with no answer.
    fn is_mute(&mut self) -> bool {
        let ended = self.probe.take_if(|probe| probe.deadline <= Instant::now());
        ended.is_some_and(|mut probe| {
            !matches!(probe.reply.try_recv(), Ok(Err(OpenError::Unsupported(_))))
        })
    }
}

impl Peer {
    fn is_spare(&self, circuit: &Connection, decides: bool) -> bool {
        let Some(best) = self
            .connections
            .last()
            .filter(|best| best.id != circuit.id && best.probe.is_none())
        else {
            return false;
        };
        let age = circuit.since.max(best.since).elapsed();
        !circuit.is_direct()
            && if best.is_direct() {
                age > HANDOVER
            } else {
                decides && age > PUNCH_TIME
            }
    }
}

impl Driver {
    /// The date, unlike `Instant`, runs on while the machine sleeps. If it is only set, little is lost.
    pub(super) fn notice_sleep(&mut self) {
        let gap = std::mem::replace(&mut self.last_round, Time::now()).elapsed();
        if gap > NAP {
            tracing::info!(seconds = gap.as_secs(), "woke");
            self.sightings.rouse();
            self.reconnect(|found| gap > SLEEP && !address::is_loopback(&found.address));
        }
    }

    /// Closes what is `lost` or runs from an address that is gone, probes the rest, and dials everyone.
    pub(super) fn reconnect(&mut self, lost: impl Fn(&Connection) -> bool) {
        for key in self.keys() {
            self.close_if(key, |_, found| {
                lost(found) || found.source != address::source(&found.address)
            });
            self.probe(key);
            self.update(key, |peer| peer.dialing.restart());
        }
    }

    pub(super) fn probe(&mut self, key: PublicKey) {
        let Some((id, peer)) = peer_id(key).zip(self.peers.get_mut(&key)) else {
            return;
        };
        for connection in peer
            .connections
            .iter_mut()
            .filter(|found| found.probe.is_none())
        {
            let (sender, reply) = oneshot::channel();
            let deadline =
                Instant::now() + PROBE_TIME + 3 * connection.round_trip.unwrap_or_default();
            connection.probe = Some(Probe { deadline, reply });
            self.swarm.behaviour_mut().streams.open(
                id,
                connection.id,
                Request {
                    protocol: PROBE,
                    reply: sender,
                },
            );
        }
    }

    pub(super) fn close_mute(&mut self, key: PublicKey) {
        let connections = self
            .peers
            .get_mut(&key)
            .into_iter()
            .flat_map(|peer| &mut peer.connections);
        let mute: Vec<ConnectionId> = connections
            .filter_map(|found| found.is_mute().then_some(found.id))
            .collect();
        self.close_if(key, |_, found| mute.contains(&found.id));
    }

    /// Closes the connections of a stranger that has had its time, silent ones, and spare circuits.
    pub(super) fn prune(&mut self, key: PublicKey) {
        let now = Instant::now();
        if self
            .peers
            .get(&key)
            .and_then(|peer| peer.guest.as_ref())
            .is_some_and(|guest| guest.until <= now)
        {
            self.update(key, |peer| peer.guest = None);
        }
        if let Some(peer) = self.peers.get_mut(&key).filter(|peer| peer.is_wanted()) {
            peer.connections
                .iter_mut()
                .for_each(|found| found.wanted = now);
        }
        let decides = self.me < key;
        self.close_if(key, |peer, found| {
            let silent =
                found.probe.is_none() && found.answered.is_some_and(|at| at.elapsed() > SILENCE);
            silent || found.wanted.elapsed() > STRANGER_TIME || peer.is_spare(found, decides)
        });
    }

    fn close_if(&mut self, key: PublicKey, ends: impl Fn(&Peer, &Connection) -> bool) {
        let Some(peer) = self.peers.get(&key) else {
            return;
        };
        let ending: Vec<_> = peer
            .connections
            .iter()
            .filter(|found| ends(peer, found))
            .map(|found| found.id)
            .collect();
        ending.into_iter().for_each(|id| self.close(key, id));
    }
}
