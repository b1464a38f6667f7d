//! The transports and behaviours that a node runs.

use std::{num::NonZeroU8, time::Duration};

use libp2p::{
    PeerId, Swarm, Transport, autonat,
    connection_limits::{self, ConnectionLimits},
    core::{muxing::StreamMuxerBox, transport::Boxed, upgrade::Version},
    identity::{self, Keypair, ed25519},
    mdns, ping, quic, relay,
    swarm::{self, NetworkBehaviour, behaviour::toggle::Toggle},
    tcp, tls, yamux,
};
use parlor_api::{Code, Explain, Result};
use parlor_crypto::{Identity, PublicKey};

use super::{
    batched::Batched,
    dcutr::Dcutr,
    gate::{Gate, KnownPeers},
    identify::Identify,
    metered::Metered,
    relaying,
    streams::Streams,
};

pub const PING_EVERY: Duration = Duration::from_secs(10);
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const FAILED: &str = "cannot set up the network";

/// Those that may refuse a connection come first, so that the others never hear of it.
#[derive(NetworkBehaviour)]
pub struct Behaviour {
    gate: Gate,
    limits: connection_limits::Behaviour,
    pub streams: Streams,
    ping: ping::Behaviour,
    identify: Identify,
    pub mdns: Toggle<mdns::tokio::Behaviour>,
    pub autonat: autonat::v2::client::Behaviour,
    autonat_server: autonat::v2::server::Behaviour,
    pub relay: relay::Behaviour,
    circuits: relay::client::Behaviour,
    pub dcutr: Dcutr,
}

pub fn build(
    identity: &Identity,
    known: &KnownPeers,
    only_loopback: bool,
) -> Result<Swarm<Behaviour>> {
    let keypair = Keypair::ed25519_from_bytes(*identity.seed()).explain(Code::Failed, FAILED)?;
    let me = keypair.public().to_peer_id();
    let limits = ConnectionLimits::default()
        .with_max_pending_incoming(Some(512))
        .with_max_pending_outgoing(Some(1024))
        .with_max_established_per_peer(Some(8));
    let (circuit_transport, circuits) = relay::client::new(me);
    let behaviour = Behaviour {
        gate: Gate::new(known.clone(), only_loopback),
        limits: connection_limits::Behaviour::new(limits),
        streams: Streams::default(),
        ping: ping::Behaviour::new(ping::Config::new().with_interval(PING_EVERY)),
        identify: Identify::new(keypair.public()),
        mdns: Toggle::from(if only_loopback { None } else { discovery(me) }),
        autonat: Default::default(),
        autonat_server: Default::default(),
        relay: relaying::server(me, known),
        circuits,
        dcutr: Dcutr::new(me),
    };
    // All of a peer's addresses at once, so that dead ones do not hold up the one that works.
    let config = swarm::Config::with_tokio_executor().with_dial_concurrency_factor(NonZeroU8::MAX);
    Ok(Swarm::new(
        transport(&keypair, circuit_transport, known.clone())?,
        behaviour,
        me,
        config,
    ))
}

fn transport(
    keypair: &Keypair,
    circuits: relay::client::Transport,
    known: KnownPeers,
) -> Result<Boxed<(PeerId, StreamMuxerBox)>> {
    let streams = circuits
        .or_transport(
            tcp::tokio::Transport::new(tcp::Config::default())
                .map(|socket, _| Batched::new(socket)),
        )
        .upgrade(Version::V1Lazy)
        .authenticate(tls::Config::new(keypair).explain(Code::Failed, FAILED)?)
        .multiplex(yamux::Config::default())
        .timeout(HANDSHAKE_TIME)
        .boxed();
    let quic = quic::tokio::Transport::new(quic::Config::new(keypair))
        .map(|(peer, connection), _| (peer, StreamMuxerBox::new(connection)));
    let metered = move |(peer, muxer)| (peer, Metered::wrap(muxer, peer, known));
    Ok(streams
        .or_transport(quic)
        .map(|either, _| metered(either.into_inner()))
        .boxed())
}

fn discovery(me: PeerId) -> Option<mdns::tokio::Behaviour> {
    let config = mdns::Config {
        query_interval: Duration::from_secs(60),
        ..Default::default()
    };
    mdns::tokio::Behaviour::new(config, me)
        .inspect_err(|error| tracing::warn!(%error, "no mDNS"))
        .ok()
}

pub fn peer_id(key: PublicKey) -> Option<PeerId> {
    Some(identity::PublicKey::from(ed25519::PublicKey::try_from_bytes(&key.0).ok()?).to_peer_id())
}

/// The id of an Ed25519 peer holds its key.
pub fn public_key(peer: PeerId) -> Option<PublicKey> {
    let key = identity::PublicKey::try_decode_protobuf(peer.as_ref().digest()).ok()?;
    Some(PublicKey(key.try_into_ed25519().ok()?.to_bytes()))
}
