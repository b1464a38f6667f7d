//! What the driver does about each of libp2p's events.

use libp2p::{
    Multiaddr, identify, mdns, ping,
    swarm::{ConnectionId, SwarmEvent},
};
use parlor_crypto::PublicKey;
use tokio::time::Instant;

use super::{
    driver::Driver,
    peer::Connection,
    swarm::{BehaviourEvent, public_key},
};

impl Driver {
    pub(super) fn on_swarm_event(&mut self, event: SwarmEvent<BehaviourEvent>) {
        tracing::trace!(?event);
        match event {
            SwarmEvent::NewListenAddr { address, .. } => self.own.add_listening(address),
            SwarmEvent::ExpiredListenAddr { address, .. } => self.own.remove_listening(&address),
            SwarmEvent::ListenerClosed {
                listener_id,
                addresses,
                ..
            } => {
                for address in &addresses {
                    self.own.remove_listening(address);
                }
                self.on_reservation_ended(listener_id);
            }
            SwarmEvent::ExternalAddrConfirmed { address } => self.own.confirm(address),
            SwarmEvent::Behaviour(event) => self.on_behaviour_event(event),
            other => self.on_connection_event(other),
        }
    }

    fn on_connection_event(&mut self, event: SwarmEvent<BehaviourEvent>) {
        match event {
            SwarmEvent::ConnectionEstablished {
                peer_id,
                connection_id,
                endpoint,
                ..
            } => {
                if let Some(key) = public_key(peer_id) {
                    self.on_connected(key, Connection::new(connection_id, &endpoint));
                }
            }
            SwarmEvent::ConnectionClosed {
                peer_id,
                connection_id,
                ..
            } => {
                if let Some(key) = public_key(peer_id) {
                    self.update(key, |peer| peer.remove(connection_id));
                }
                self.reserve();
            }
            SwarmEvent::OutgoingConnectionError {
                peer_id: Some(peer_id),
                connection_id,
                error,
            } => {
                tracing::debug!(%peer_id, %error, "cannot connect");
                if let Some(key) = public_key(peer_id) {
                    self.on_dial_failure(key, connection_id, &error);
                }
            }
            _ => {}
        }
    }

    fn on_behaviour_event(&mut self, event: BehaviourEvent) {
        match event {
            BehaviourEvent::Dcutr(event) => self.log_punch(event),
            BehaviourEvent::Ping(event) => self.on_ping(event),
            BehaviourEvent::Identify(identify::Event::Received {
                peer_id,
                connection_id,
                info,
            }) => {
                if let Some(key) = public_key(peer_id) {
                    self.on_identified(key, connection_id, &info.observed_addr);
                }
            }
            BehaviourEvent::Mdns(mdns::Event::Discovered(found)) => {
                for key in found.into_iter().filter_map(|(peer, _)| public_key(peer)) {
                    if let Some(peer) = self.peers.get_mut(&key) {
                        peer.dialing.restart();
                    }
                }
            }
            _ => {}
        }
    }

    fn on_connected(&mut self, key: PublicKey, connection: Connection) {
        // A peer that connects again may have lost the connections that it had.
        self.probe(key);
        self.update(key, |peer| {
            peer.dialing.finish(connection.id);
            peer.add(connection);
        });
    }

    fn on_ping(&mut self, event: ping::Event) {
        let Some(key) = public_key(event.peer) else {
            return;
        };
        let round_trip = match event.result {
            Ok(round_trip) => Some(round_trip),
            Err(ping::Failure::Unsupported) => None,
            Err(_) => return self.close(key, event.connection),
        };
        self.last_in_step.heard(key);
        self.update(key, |peer| {
            if let Some(connection) = peer.connection(event.connection) {
                connection.round_trip = round_trip;
                connection.answered_at = round_trip.map(|_| Instant::now());
            }
        });
    }

    /// The peer has said that it sees this node at `observed`. A stranger is not believed.
    fn on_identified(&mut self, key: PublicKey, id: ConnectionId, observed: &Multiaddr) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        let Some(connection) = peer.connection(id).filter(|found| found.is_direct()) else {
            return;
        };
        let is_first_time = connection.observed.replace(observed.clone()).is_none();
        if !peer.is_wanted() {
            return;
        }
        self.on_observed(observed);
        // From now on it can serve as a relay.
        if is_first_time {
            self.reserve();
            for other in self.peers.values_mut() {
                if other.connections.is_empty() {
                    other.dialing.fall_back_soon();
                }
            }
        }
    }
}
