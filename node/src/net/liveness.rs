//! Noticing that a connection is dead or of no more use: after sleep, a change of address, or
//! silence.

use std::time::Duration;

use libp2p::{Stream, StreamProtocol, swarm::ConnectionId};
use parlor_crypto::PublicKey;
use tokio::{sync::oneshot, time::Instant};

use super::{
    OpenError, address,
    driver::Driver,
    peer::{Connection, Peer},
    streams::Request,
    swarm::{PING_EVERY, peer_id},
};

/// A tick that comes this late means that the machine slept.
const SHORTEST_SLEEP: Duration = Duration::from_secs(3);
/// After this long every peer has given up.
const LONG_SLEEP: Duration = Duration::from_secs(30);
/// Nobody speaks it. The refusal shows that the peer is there.
const PROBE: StreamProtocol = StreamProtocol::new("/parlor/probe");
const PROBE_TIME: Duration = Duration::from_millis(1200);
const LONGEST_SILENCE: Duration = PING_EVERY.saturating_add(Duration::from_secs(15));
/// How long a stranger has to show a ticket.
const STRANGER_TIME: Duration = Duration::from_secs(10);
/// How long a circuit stays once there is a direct path.
const HANDOVER_TIME: Duration = Duration::from_secs(5);
/// How long a circuit that was opened to punch a hole stays beside another.
const PUNCH_TIME: Duration = Duration::from_secs(20);

/// A question whether a connection is still alive.
pub struct Probe {
    pub deadline: Instant,
    reply: oneshot::Receiver<Result<Stream, OpenError>>,
}

impl Connection {
    /// Ends a probe whose time is up, and returns whether it got no answer.
    fn end_probe(&mut self) -> bool {
        let Some(mut probe) = self.probe.take_if(|probe| probe.deadline <= Instant::now()) else {
            return false;
        };
        !matches!(probe.reply.try_recv(), Ok(Err(OpenError::Unsupported(_))))
    }

    fn is_silent(&self) -> bool {
        self.probe.is_none()
            && self
                .answered_at
                .is_some_and(|at| at.elapsed() > LONGEST_SILENCE)
    }
}

impl Peer {
    /// Whether `connection` is a circuit that a better connection has replaced. Of two circuits
    /// only one end chooses, so that they do not each close another.
    fn is_spare_circuit(&self, connection: &Connection, this_end_chooses: bool) -> bool {
        let Some(best) = self.connections.last() else {
            return false;
        };
        if connection.is_direct() || best.id == connection.id || best.probe.is_some() {
            return false;
        }
        let side_by_side = connection.opened_at.max(best.opened_at).elapsed();
        if best.is_direct() {
            side_by_side > HANDOVER_TIME
        } else {
            this_end_chooses && side_by_side > PUNCH_TIME
        }
    }
}

impl Driver {
    /// The date, unlike `Instant`, runs on while the machine sleeps. If it is only set, little is
    /// lost.
    pub(super) fn notice_sleep(&mut self) {
        let now = (self.date)();
        let gap = now.since(self.last_tick);
        self.last_tick = now;
        if gap > SHORTEST_SLEEP {
            tracing::info!(seconds = gap.as_secs(), "woke");
            self.last_in_step.woke();
            self.reconnect(|connection| {
                gap > LONG_SLEEP && !address::is_loopback(&connection.address)
            });
        }
    }

    /// Closes what `is_lost` or runs from an address that is gone, probes the rest, and dials
    /// everyone.
    pub(super) fn reconnect(&mut self, is_lost: impl Fn(&Connection) -> bool) {
        for key in self.keys() {
            self.close_if(key, |_, connection| {
                is_lost(connection) || connection.source != address::source(&connection.address)
            });
            self.probe(key);
            self.update(key, |peer| peer.dialing.restart());
        }
    }

    pub(super) fn probe(&mut self, key: PublicKey) {
        let (Some(id), Some(peer)) = (peer_id(key), self.peers.get_mut(&key)) else {
            return;
        };
        for connection in &mut peer.connections {
            if connection.probe.is_some() {
                continue;
            }
            let (sender, reply) = oneshot::channel();
            let patience = PROBE_TIME + 3 * connection.round_trip.unwrap_or_default();
            connection.probe = Some(Probe {
                deadline: Instant::now() + patience,
                reply,
            });
            let request = Request {
                protocol: PROBE,
                reply: sender,
            };
            self.swarm
                .behaviour_mut()
                .streams
                .open(id, connection.id, request);
        }
    }

    /// Closes the connections whose probes got no answer.
    pub(super) fn close_unanswered(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        let mut unanswered = Vec::new();
        for connection in &mut peer.connections {
            if connection.end_probe() {
                unanswered.push(connection.id);
            }
        }
        for id in unanswered {
            self.close(key, id);
        }
    }

    /// Closes the connections of a stranger that has had its time, silent ones, and spare circuits.
    pub(super) fn prune(&mut self, key: PublicKey) {
        let now = Instant::now();
        let temporary = self
            .peers
            .get(&key)
            .and_then(|peer| peer.temporary.as_ref());
        if temporary.is_some_and(|contact| contact.until <= now) {
            self.update(key, |peer| peer.temporary = None);
        }
        if let Some(peer) = self.peers.get_mut(&key)
            && peer.is_wanted()
        {
            for connection in &mut peer.connections {
                connection.wanted_at = now;
            }
        }
        let this_end_chooses = self.me < key;
        self.close_if(key, |peer, connection| {
            connection.is_silent()
                || connection.wanted_at.elapsed() > STRANGER_TIME
                || peer.is_spare_circuit(connection, this_end_chooses)
        });
    }

    fn close_if(&mut self, key: PublicKey, should_close: impl Fn(&Peer, &Connection) -> bool) {
        let Some(peer) = self.peers.get(&key) else {
            return;
        };
        let closing: Vec<ConnectionId> = peer
            .connections
            .iter()
            .filter(|connection| should_close(peer, connection))
            .map(|connection| connection.id)
            .collect();
        for id in closing {
            self.close(key, id);
        }
    }
}
