//! libp2p's identify, kept to one job: each side tells the other the address at which it sees it.
//!
//! As it comes, it would list this node's addresses and relays to anyone, and hand whatever a
//! stranger claims to see to AutoNAT and hole punching. The driver decides whom to believe instead.

use std::task::{Context, Poll, ready};

use libp2p::{
    Multiaddr, PeerId,
    core::{Endpoint, transport::PortUse},
    identify, identity,
    swarm::{
        ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, THandler, THandlerInEvent,
        THandlerOutEvent, ToSwarm,
    },
};

pub struct Identify(identify::Behaviour);

impl Identify {
    pub fn new(key: identity::PublicKey) -> Self {
        let config = identify::Config::new("parlor/1".to_owned(), key);
        Self(identify::Behaviour::new(
            config
                .with_agent_version("parlor".to_owned())
                .with_cache_size(0),
        ))
    }
}

impl NetworkBehaviour for Identify {
    type ConnectionHandler = THandler<identify::Behaviour>;
    type ToSwarm = identify::Event;

    fn handle_established_inbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<THandler<Self>, ConnectionDenied> {
        self.0
            .handle_established_inbound_connection(connection, peer, local, remote)
    }

    fn handle_established_outbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        remote: &Multiaddr,
        role: Endpoint,
        port: PortUse,
    ) -> Result<THandler<Self>, ConnectionDenied> {
        self.0
            .handle_established_outbound_connection(connection, peer, remote, role, port)
    }

    fn on_swarm_event(&mut self, event: FromSwarm) {
        if let FromSwarm::ConnectionEstablished(_) | FromSwarm::ConnectionClosed(_) = event {
            self.0.on_swarm_event(event);
        }
    }

    fn on_connection_handler_event(
        &mut self,
        peer: PeerId,
        id: ConnectionId,
        event: THandlerOutEvent<Self>,
    ) {
        self.0.on_connection_handler_event(peer, id, event);
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<ToSwarm<identify::Event, THandlerInEvent<Self>>> {
        loop {
            match ready!(self.0.poll(cx)) {
                ToSwarm::NewExternalAddrCandidate(_) => {}
                other => return Poll::Ready(other),
            }
        }
    }
}
