//! Turning a circuit into a direct link, by punching a hole through the NATs at both ends.
//!
//! libp2p's DCUtR does the punching. It needs each end to know its own public address beforehand, and it
//! tries only when a circuit opens.

use std::time::Duration;

use libp2p::{
    dcutr,
    swarm::{ConnectionId, DialError},
};
use parlor_crypto::PublicKey;
use tokio::time::Instant;

use super::{dialing::Way, driver::Driver, failure, peer::Peer};

/// The first wait before a circuit is opened again to try for a direct path, and the longest.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Punching {
    /// When next to try, and how long the wait for that was.
    next: Option<(Instant, Duration)>,
    /// The latest dial that libp2p began by itself.
    dial: Option<ConnectionId>,
}

impl Peer {
    fn is_relayed(&self) -> bool {
        self.is_sought() && !self.connections.is_empty()
    }
}

impl Driver {
    /// The end with the lower key opens another circuit now and then.
    pub(super) fn punch_if_due(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key) else { return };
        if self.me > key || !peer.is_relayed() {
            peer.dialing.punching.next = None;
            return;
        }
        let now = Instant::now();
        let (due, wait) = peer.dialing.punching.next.get_or_insert((now + FIRST_WAIT, FIRST_WAIT));
        if *due <= now {
            *wait = LONGEST_WAIT.min(*wait * 8);
            *due = now + *wait;
            self.dial(key, Way::Circuit);
        }
    }

    pub(super) fn on_libp2p_dial(&mut self, key: PublicKey, dial: ConnectionId) {
        if let Some(peer) = self.peers.get_mut(&key) {
            peer.dialing.punching.dial = Some(dial);
        }
    }

    /// DCUtR itself reports no cause for a dial that fails, and at one end not even the failure.
    pub(super) fn log_failed_punch_dial(&self, key: PublicKey, dial: ConnectionId, error: &DialError) {
        if self.peers.get(&key).is_some_and(|peer| peer.dialing.punching.dial == Some(dial)) {
            self.log_failed_punch(key, &failure::by_address(error));
        }
    }

    pub(super) fn log_punch(&self, key: PublicKey, result: Result<ConnectionId, dcutr::Error>) {
        let Err(error) = result else {
            tracing::info!(peer = %key.fingerprint(), "hole punched");
            return;
        };
        // The error keeps its cause private, and shows it only in this form.
        let details = format!("{error:?}");
        let cause = if !self.own.is_observed() {
            "no member has told this node its public address"
        } else if details.contains("NoAddresses") {
            "no member has told the peer its public address"
        } else if details.contains("AttemptsExceeded") {
            "no dial got through, so the link stays relayed until the next try"
        } else {
            &format!("the exchange of addresses over the relay broke off: {details}")
        };
        self.log_failed_punch(key, cause);
    }

    /// A stranger gets no punch, and no line in the log.
    fn log_failed_punch(&self, key: PublicKey, cause: &str) {
        if self.peers.get(&key).is_some_and(Peer::is_relayed) {
            tracing::info!(peer = %key.fingerprint(), cause, "hole punch failed");
        }
    }
}
