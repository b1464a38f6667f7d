//! A peer that holds a node's key and says on the wire whatever a test wants.

use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use libp2p::{
    Multiaddr, PeerId, Stream, StreamProtocol, SwarmBuilder, identity, swarm::SwarmEvent, tcp, tls,
    yamux,
};
use libp2p_stream::{Control, IncomingStreams};
use parlor_crypto::{Identity, PublicKey, vault::Vault};
use parlor_sync::{Entry, Frame, Header, Item, Record, RoomId, decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{runtime::Runtime, time::timeout};

use super::{Node, ROOM, eventually};

const PATIENCE: Duration = Duration::from_secs(30);
const ROOMS: &str = "/parlor/rooms/1";

/// Entries in causal order, with their bodies.
pub type Stored = [(Entry, Option<Vec<u8>>)];

pub struct Impostor {
    pub identity: Identity,
    target: PublicKey,
    control: Control,
    incoming: Vec<(&'static str, IncomingStreams)>,
    runtime: Runtime,
}

/// One stream, with blocking calls.
pub struct Wire<'a>(Stream, &'a Runtime);

impl Node {
    pub fn identity(&self) -> Identity {
        Vault::parse(&std::fs::read_to_string(self.dir().join("key")).unwrap())
            .unwrap()
            .unlock(None)
            .unwrap()
    }

    pub fn room_id(&self) -> RoomId {
        self.ok(&["room", "status", ROOM])["room"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    }
}

impl Impostor {
    /// Connects to `target` over TCP, and will accept streams for rooms and for `protocols`.
    pub fn connect(identity: Identity, target: &Node, protocols: &[&'static str]) -> Self {
        let address: Multiaddr = eventually("it listens on TCP", || {
            let status = target.ok(&["node", "status"]);
            let mut addresses = status["addresses"]
                .as_array()?
                .iter()
                .filter_map(|address| address.as_str());
            addresses
                .find(|address| address.contains("/tcp/"))?
                .parse()
                .ok()
        });
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let (control, incoming) = runtime.block_on(async {
            let keypair = identity::Keypair::ed25519_from_bytes(*identity.seed()).unwrap();
            let builder = SwarmBuilder::with_existing_identity(keypair).with_tokio();
            let builder = builder
                .with_tcp(
                    tcp::Config::default(),
                    tls::Config::new,
                    yamux::Config::default,
                )
                .unwrap();
            let mut swarm = builder
                .with_behaviour(|_| libp2p_stream::Behaviour::new())
                .unwrap()
                .build();
            let mut control = swarm.behaviour().new_control();
            let accept =
                |name: &&'static str| (*name, control.accept(StreamProtocol::new(name)).unwrap());
            let incoming = protocols.iter().chain(&[ROOMS]).map(accept).collect();
            swarm.dial(address).unwrap();
            let connected = async {
                while !matches!(
                    swarm.select_next_some().await,
                    SwarmEvent::ConnectionEstablished { .. }
                ) {}
            };
            timeout(PATIENCE, connected).await.unwrap();
            tokio::spawn(swarm.for_each(async |_| ()));
            (control, incoming)
        });
        Self {
            identity,
            target: target.identity().public(),
            control,
            incoming,
            runtime,
        }
    }

    pub fn open(&self, protocol: &'static str) -> Wire<'_> {
        self.try_open(protocol).unwrap()
    }

    pub fn try_open(&self, protocol: &'static str) -> Option<Wire<'_>> {
        let key = identity::PublicKey::from(
            identity::ed25519::PublicKey::try_from_bytes(&self.target.0).unwrap(),
        );
        let stream = self.runtime.block_on(
            self.control
                .clone()
                .open_stream(PeerId::from(key), StreamProtocol::new(protocol)),
        );
        Some(Wire(stream.ok()?, &self.runtime))
    }

    pub fn accept(&mut self, protocol: &str) -> Wire<'_> {
        let (_, incoming) = self
            .incoming
            .iter_mut()
            .find(|(name, _)| *name == protocol)
            .unwrap();
        Wire(
            self.runtime
                .block_on(async { timeout(PATIENCE, incoming.next()).await })
                .unwrap()
                .unwrap()
                .1,
            &self.runtime,
        )
    }

    /// The replication stream, which the lower key opens.
    pub fn rooms(&mut self) -> Wire<'_> {
        if self.identity.public() < self.target {
            self.open(ROOMS)
        } else {
            self.accept(ROOMS)
        }
    }
}

impl Wire<'_> {
    /// Returns whether the stream took it.
    pub fn send_bytes(&mut self, bytes: &[u8]) -> bool {
        self.1.block_on(async {
            self.0
                .write_all(bytes)
                .await
                .and(self.0.flush().await)
                .is_ok()
        })
    }

    pub fn send(&mut self, value: &impl Serialize) -> bool {
        let body = encode(value);
        self.send_bytes(&[&(body.len() as u32).to_be_bytes()[..], &body].concat())
    }

    /// `None` once the stream has ended.
    pub fn receive_bytes(&mut self, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.1
            .block_on(async { timeout(PATIENCE, self.0.read_exact(&mut bytes)).await })
            .expect("an answer")
            .ok()?;
        Some(bytes)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        let len = u32::from_be_bytes(self.receive_bytes(4)?.try_into().unwrap());
        Some(decode(&self.receive_bytes(len as usize)?).unwrap())
    }

    pub fn close(mut self) {
        _ = self.1.block_on(self.0.close());
    }

    /// Every entry and body that the other side stores of a room, in causal order.
    pub fn pull(&mut self, room: RoomId) -> Vec<(Entry, Option<Vec<u8>>)> {
        let mut missing = loop {
            if let Frame::Offer { tips, .. } = self.receive().unwrap() {
                break tips;
            }
        };
        self.send(&Frame::Answer {
            room,
            holds: vec![],
        });
        let mut stored = Vec::new();
        while !missing.is_empty() {
            let Frame::Entries { items, .. } = self.receive().unwrap() else {
                continue;
            };
            for item in items {
                let entry = Entry::decode(item.entry.into_vec()).unwrap();
                missing.retain(|tip| *tip != entry.id);
                stored.push((entry, item.body.map(|body| body.into_vec())));
            }
        }
        stored
    }
}

/// The header of the entry that `author` would write next.
pub fn next(stored: &Stored, author: &Identity, record: Record) -> Header {
    let author = author.public();
    let assignment = |(entry, _): &&(Entry, _)| matches!(entry.header.record, Record::AssignRole { member, .. } if member == author);
    let authority = stored.iter().rfind(assignment).map(|(entry, _)| entry.id);
    let previous = stored
        .iter()
        .rfind(|(entry, _)| entry.header.author == author)
        .map(|(entry, _)| entry.id);
    Header {
        author,
        time: 1,
        authority,
        previous,
        heads: vec![],
        record,
    }
}

pub fn entries(room: RoomId, entry: &[u8], body: Option<&[u8]>) -> Frame {
    Frame::Entries {
        room,
        items: vec![Item {
            entry: entry.to_vec().into(),
            body: body.map(|body| body.to_vec().into()),
        }],
    }
}
