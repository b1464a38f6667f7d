//! The transports and behaviours that a node runs.

use std::time::Duration;

use libp2p::{
    PeerId, Swarm, SwarmBuilder,
    connection_limits::{self, ConnectionLimits},
    identity::{self, Keypair, ed25519},
    ping,
    swarm::NetworkBehaviour,
    tcp, tls, yamux,
};
use parlor_crypto::{Identity, PublicKey};

use super::streams::Streams;
use crate::{Code, Explain, Result};

#[derive(NetworkBehaviour)]
pub struct Behaviour {
    limits: connection_limits::Behaviour,
    pub streams: Streams,
    ping: ping::Behaviour,
}

pub fn build(identity: &Identity) -> Result<Swarm<Behaviour>> {
    let failed = "cannot set up the network";
    let keypair = Keypair::ed25519_from_bytes(*identity.seed()).explain(Code::Failed, failed)?;
    let limits = ConnectionLimits::default()
        .with_max_pending_incoming(Some(128))
        .with_max_established_incoming(Some(768))
        .with_max_established_per_peer(Some(8));
    let behaviour = Behaviour {
        limits: connection_limits::Behaviour::new(limits),
        streams: Streams::default(),
        ping: ping::Behaviour::new(
            ping::Config::new().with_interval(Duration::from_secs(10)).with_timeout(Duration::from_secs(10)),
        ),
    };
    Ok(SwarmBuilder::with_existing_identity(keypair)
        .with_tokio()
        .with_tcp(tcp::Config::default(), tls::Config::new, yamux::Config::default)
        .explain(Code::Failed, failed)?
        .with_quic()
        .with_behaviour(|_| behaviour)
        .explain(Code::Failed, failed)?
        .build())
}

pub fn peer_id(key: PublicKey) -> Option<PeerId> {
    Some(identity::PublicKey::from(ed25519::PublicKey::try_from_bytes(&key.0).ok()?).to_peer_id())
}

/// The id of an Ed25519 peer holds its key.
pub fn public_key(peer: PeerId) -> Option<PublicKey> {
    let key = identity::PublicKey::try_decode_protobuf(peer.as_ref().digest()).ok()?;
    Some(PublicKey(key.try_into_ed25519().ok()?.to_bytes()))
}
