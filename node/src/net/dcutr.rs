//! libp2p's DCUtR, with an event for each of its dials that fails.
//!
//! As it comes, it gives no cause for a failed dial, and at one end does not even report the
//! failure.

use std::{
    collections::{HashSet, VecDeque},
    task::{Context, Poll, ready},
};

use libp2p::{
    Multiaddr, PeerId,
    core::{Endpoint, transport::PortUse},
    dcutr,
    swarm::{
        ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, THandler, THandlerInEvent,
        THandlerOutEvent, ToSwarm,
    },
};

use super::failure;

#[derive(Debug)]
pub enum Event {
    DialFailed { peer: PeerId, cause: String },
    Ended(dcutr::Event),
}

pub struct Dcutr {
    inner: dcutr::Behaviour,
    dials: HashSet<ConnectionId>,
    failures: VecDeque<Event>,
}

impl Dcutr {
    pub fn new(me: PeerId) -> Self {
        Self {
            inner: dcutr::Behaviour::new(me),
            dials: HashSet::new(),
            failures: VecDeque::new(),
        }
    }
}

impl NetworkBehaviour for Dcutr {
    type ConnectionHandler = THandler<dcutr::Behaviour>;
    type ToSwarm = Event;

    fn handle_established_inbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<THandler<Self>, ConnectionDenied> {
        self.inner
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
        self.dials.remove(&connection);
        self.inner
            .handle_established_outbound_connection(connection, peer, remote, role, port)
    }

    fn on_swarm_event(&mut self, event: FromSwarm) {
        if let FromSwarm::DialFailure(dial) = event
            && self.dials.remove(&dial.connection_id)
            && let Some(peer) = dial.peer_id
        {
            self.failures.push_back(Event::DialFailed {
                peer,
                cause: failure::by_address(dial.error),
            });
        }
        self.inner.on_swarm_event(event);
    }

    fn on_connection_handler_event(
        &mut self,
        peer: PeerId,
        id: ConnectionId,
        event: THandlerOutEvent<Self>,
    ) {
        self.inner.on_connection_handler_event(peer, id, event);
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<ToSwarm<Event, THandlerInEvent<Self>>> {
        if let Some(failure) = self.failures.pop_front() {
            return Poll::Ready(ToSwarm::GenerateEvent(failure));
        }
        let action = ready!(self.inner.poll(cx));
        if let ToSwarm::Dial { opts } = &action {
            self.dials.insert(opts.connection_id());
        }
        Poll::Ready(action.map_out(Event::Ended))
    }
}
