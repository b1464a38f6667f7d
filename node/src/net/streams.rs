//! Plain streams as a libp2p behaviour. The `libp2p-stream` crate would do, but it opens a stream
//! on a random connection to the peer, dead ones included, and drops one that is not accepted at
//! once.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use libp2p::{
    InboundUpgrade, Multiaddr, OutboundUpgrade, PeerId, Stream, StreamProtocol,
    core::{Endpoint, UpgradeInfo, transport::PortUse},
    swarm::{
        ConnectionDenied, ConnectionHandler, ConnectionHandlerEvent, ConnectionId, FromSwarm,
        NetworkBehaviour, NotifyHandler, StreamUpgradeError, SubstreamProtocol, ToSwarm,
        handler::ConnectionEvent,
    },
};
use parking_lot::Mutex;
use parlor_crypto::PublicKey;
use tokio::sync::{mpsc, oneshot};

/// How many streams of one protocol may wait to be accepted.
const BACKLOG: usize = 256;

pub struct Incoming {
    pub peer: PublicKey,
    pub connection: ConnectionId,
    pub stream: Stream,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is not connected")]
    NotConnected,
    #[error("it runs a version of Parlor that does not speak {0}")]
    Unsupported(StreamProtocol),
    #[error("it does not answer")]
    Silent,
}

#[derive(Debug)]
pub struct Request {
    pub protocol: StreamProtocol,
    pub reply: oneshot::Sender<Result<Stream, OpenError>>,
}

#[derive(Default)]
pub struct Acceptors(Mutex<HashMap<StreamProtocol, mpsc::Sender<Incoming>>>);

impl Acceptors {
    pub fn register(&self, protocol: StreamProtocol) -> mpsc::Receiver<Incoming> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        self.0.lock().insert(protocol, sender);
        receiver
    }
}

#[derive(Default)]
pub struct Streams {
    pub acceptors: Arc<Acceptors>,
    requests: VecDeque<ToSwarm<Infallible, Request>>,
}

impl Streams {
    /// The swarm must be polled afterwards.
    pub fn open(&mut self, peer_id: PeerId, connection: ConnectionId, event: Request) {
        self.requests.push_back(ToSwarm::NotifyHandler {
            peer_id,
            handler: NotifyHandler::One(connection),
            event,
        });
    }

    fn handler(&self, connection: ConnectionId, peer: PeerId) -> Result<Handler, ConnectionDenied> {
        let peer = super::swarm::public_key(peer)
            .ok_or_else(|| ConnectionDenied::new("not an Ed25519 key"))?;
        Ok(Handler {
            peer,
            connection,
            acceptors: self.acceptors.clone(),
            requests: VecDeque::new(),
        })
    }
}

impl NetworkBehaviour for Streams {
    type ConnectionHandler = Handler;
    type ToSwarm = Infallible;

    fn handle_established_inbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        _: &Multiaddr,
        _: &Multiaddr,
    ) -> Result<Handler, ConnectionDenied> {
        self.handler(connection, peer)
    }

    fn handle_established_outbound_connection(
        &mut self,
        connection: ConnectionId,
        peer: PeerId,
        _: &Multiaddr,
        _: Endpoint,
        _: PortUse,
    ) -> Result<Handler, ConnectionDenied> {
        self.handler(connection, peer)
    }

    fn on_swarm_event(&mut self, _: FromSwarm) {}

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, _: Infallible) {}

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<ToSwarm<Infallible, Request>> {
        self.requests.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

pub struct Handler {
    peer: PublicKey,
    connection: ConnectionId,
    acceptors: Arc<Acceptors>,
    requests: VecDeque<Request>,
}

impl ConnectionHandler for Handler {
    type FromBehaviour = Request;
    type ToBehaviour = Infallible;
    type InboundProtocol = AnyOf;
    type OutboundProtocol = AnyOf;
    type InboundOpenInfo = ();
    type OutboundOpenInfo = Request;

    fn listen_protocol(&self) -> SubstreamProtocol<AnyOf> {
        SubstreamProtocol::new(AnyOf(self.acceptors.0.lock().keys().cloned().collect()), ())
    }

    fn poll(
        &mut self,
        _: &mut Context<'_>,
    ) -> Poll<ConnectionHandlerEvent<AnyOf, Request, Infallible>> {
        let Some(request) = self.requests.pop_front() else {
            return Poll::Pending;
        };
        let protocol = SubstreamProtocol::new(AnyOf(vec![request.protocol.clone()]), request);
        Poll::Ready(ConnectionHandlerEvent::OutboundSubstreamRequest { protocol })
    }

    fn on_behaviour_event(&mut self, request: Request) {
        self.requests.push_back(request);
    }

    fn on_connection_event(&mut self, event: ConnectionEvent<AnyOf, AnyOf, (), Request>) {
        match event {
            ConnectionEvent::FullyNegotiatedInbound(opened) => {
                let (stream, protocol) = opened.protocol;
                if let Some(acceptor) = self.acceptors.0.lock().get(&protocol) {
                    _ = acceptor.try_send(Incoming {
                        peer: self.peer,
                        connection: self.connection,
                        stream,
                    });
                }
            }
            ConnectionEvent::FullyNegotiatedOutbound(opened) => {
                _ = opened.info.reply.send(Ok(opened.protocol.0))
            }
            ConnectionEvent::DialUpgradeError(failed) => {
                _ = failed.info.reply.send(Err(match failed.error {
                    StreamUpgradeError::NegotiationFailed => {
                        OpenError::Unsupported(failed.info.protocol)
                    }
                    _ => OpenError::Silent,
                }));
            }
            _ => {}
        }
    }
}

/// Agrees on one of these protocols, and does nothing more to the stream.
pub struct AnyOf(Vec<StreamProtocol>);

impl UpgradeInfo for AnyOf {
    type Info = StreamProtocol;
    type InfoIter = Vec<StreamProtocol>;

    fn protocol_info(&self) -> Vec<StreamProtocol> {
        self.0.clone()
    }
}

macro_rules! pass_through {
    ($upgrade:ident, $method:ident) => {
        impl $upgrade<Stream> for AnyOf {
            type Output = (Stream, StreamProtocol);
            type Error = Infallible;
            type Future = Ready<Result<Self::Output, Infallible>>;

            fn $method(self, stream: Stream, protocol: StreamProtocol) -> Self::Future {
                ready(Ok((stream, protocol)))
            }
        }
    };
}

pass_through!(InboundUpgrade, upgrade_inbound);
pass_through!(OutboundUpgrade, upgrade_outbound);
