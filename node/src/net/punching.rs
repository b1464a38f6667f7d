//! Turning a circuit into a direct link, by punching a hole through the NATs at both ends.
//!
//! libp2p's DCUtR does the punching. It needs each end to know its own public address beforehand,
//! and it tries only when a circuit opens.

use std::time::Duration;

use parlor_crypto::PublicKey;
use tokio::time::Instant;

use super::{
    dcutr::Event,
    driver::Driver,
    peer::{Peer, Transport},
    swarm::public_key,
};

/// The first wait before a circuit is opened again to try for a direct path, and the longest.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Punching {
    /// When next to try, and how long the wait for that was.
    next: Option<(Instant, Duration)>,
}

impl Peer {
    fn is_relayed(&self) -> bool {
        self.needs_direct_path() && !self.connections.is_empty()
    }
}

impl Driver {
    /// The end with the lower key opens another circuit now and then.
    pub(super) fn punch_if_due(&mut self, key: PublicKey) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        if self.me > key || !peer.is_relayed() {
            peer.dialing.punching.next = None;
            return;
        }
        let now = Instant::now();
        let (due, wait) = peer
            .dialing
            .punching
            .next
            .get_or_insert((now + FIRST_WAIT, FIRST_WAIT));
        if *due <= now {
            *wait = LONGEST_WAIT.min(*wait * 8);
            *due = now + *wait;
            self.dial(key, Transport::Circuit);
        }
    }

    pub(super) fn log_punch(&self, event: Event) {
        let (peer, failure) = match event {
            Event::DialFailed { peer, cause } => (peer, Some(cause)),
            Event::Ended(end) => (
                end.remote_peer_id,
                end.result.err().map(|error| self.cause_of(&error)),
            ),
        };
        let Some(key) = public_key(peer) else { return };
        match failure {
            None => tracing::info!(peer = %key.fingerprint(), "hole punched"),
            Some(cause) if self.peers.get(&key).is_some_and(Peer::is_relayed) => {
                tracing::info!(peer = %key.fingerprint(), cause, "hole punch failed");
            }
            // The link is direct after all, or the peer is a stranger, who must not fill the log.
            Some(cause) => tracing::debug!(peer = %key.fingerprint(), cause, "hole punch failed"),
        }
    }

    fn cause_of(&self, error: &libp2p::dcutr::Error) -> String {
        // The error keeps its cause private, and shows it only in this form.
        let details = format!("{error:?}");
        if !self.own.is_observed() {
            "no member has told this node its public address".to_owned()
        } else if details.contains("NoAddresses") {
            "no member has told the peer its public address".to_owned()
        } else if details.contains("AttemptsExceeded") {
            "no dial got through, so the link stays relayed until the next try".to_owned()
        } else {
            format!("the exchange of addresses over the relay broke off: {details}")
        }
    }
}
