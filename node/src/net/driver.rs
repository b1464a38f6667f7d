//! The task that owns the swarm.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, Swarm, ping,
    swarm::{ConnectionId, SwarmEvent, dial_opts::DialOpts},
};
use parlor_crypto::{Identity, PublicKey};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};

use super::{
    Command, Contacts, Net, Route,
    dialing::{Backoff, LASTING},
    listen::{self, Listening},
    swarm::{self, Behaviour, BehaviourEvent, peer_id, public_key},
};
use crate::{
    Code, Explain, NodeDir, Result,
    api::nodes::{Path, Reach},
};

/// Addresses are found one by one. They are published once none has changed for this long.
const SETTLING: Duration = Duration::from_millis(10);
const MAX_ADDRESSES: usize = 32;

struct Driver {
    swarm: Swarm<Behaviour>,
    only_loopback: bool,
    peers: BTreeMap<PublicKey, Peer>,
    listening: BTreeSet<String>,
    publish_at: Option<Instant>,
    routes: watch::Sender<BTreeMap<PublicKey, Route>>,
    addresses: watch::Sender<Vec<String>>,
}

#[derive(Default)]
struct Peer {
    /// `None` unless it is a contact.
    addresses: Option<Vec<String>>,
    /// The last is the one to use.
    connections: Vec<Connection>,
    backoff: Backoff,
    problem: Option<String>,
}

struct Connection {
    id: ConnectionId,
    address: Multiaddr,
    since: Instant,
    round_trip: Option<Duration>,
}

pub fn start(dir: &NodeDir, identity: &Identity, contacts: watch::Receiver<Contacts>) -> Result<Net> {
    let (mut swarm, listening) = (swarm::build(identity)?, Listening::choose(dir)?);
    for address in &listening.addresses {
        swarm.listen_on(address.clone()).explain(Code::Failed, format_args!("cannot listen on {address}"))?;
    }
    let (commands, inbox) = mpsc::unbounded_channel();
    let (routes, addresses): (watch::Sender<_>, watch::Sender<_>) = Default::default();
    let acceptors = swarm.behaviour().streams.acceptors.clone();
    let net = Net { commands, acceptors, routes: routes.subscribe(), addresses: addresses.subscribe() };
    let (only_loopback, peers) = (listening.only_loopback(), BTreeMap::new());
    let driver = Driver {
        swarm,
        only_loopback,
        peers,
        listening: BTreeSet::new(),
        publish_at: None,
        routes,
        addresses,
    };
    tokio::spawn(driver.run(inbox, contacts));
    Ok(net)
}

impl Driver {
    async fn run(
        mut self,
        mut commands: mpsc::UnboundedReceiver<Command>,
        mut contacts: watch::Receiver<Contacts>,
    ) {
        // The first contacts come once every protocol has its acceptor, and no peer is heard before that.
        _ = contacts.changed().await;
        contacts.mark_changed();
        loop {
            let redials = self.peers.values().filter(|peer| peer.is_sought()).map(|peer| peer.backoff.due);
            let due = redials.chain(self.publish_at).min();
            tokio::select! {
                event = self.swarm.select_next_some() => self.on_event(event),
                Some(command) = commands.recv() => self.on_command(command),
                Ok(()) = contacts.changed() => {
                    let contacts = contacts.borrow_and_update().clone();
                    self.on_contacts(contacts);
                }
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => self.on_time(),
            }
        }
    }

    fn on_event(&mut self, event: SwarmEvent<BehaviourEvent>) {
        match event {
            SwarmEvent::NewListenAddr { address, .. } => {
                let link_local = matches!(listen::ip(&address), Some(std::net::IpAddr::V6(ip)) if ip.is_unicast_link_local());
                self.listening.extend((!link_local).then(|| address.to_string()));
                self.publish_at = Some(Instant::now() + SETTLING);
            }
            SwarmEvent::ExpiredListenAddr { address, .. } => {
                self.listening.remove(&address.to_string());
                self.publish_at = Some(Instant::now() + SETTLING);
            }
            SwarmEvent::ConnectionEstablished { peer_id, connection_id: id, endpoint, .. } => {
                let address = endpoint.get_remote_address().clone();
                self.update(peer_id, |peer| {
                    peer.connections.push(Connection {
                        id,
                        address,
                        since: Instant::now(),
                        round_trip: None,
                    });
                    peer.problem = None;
                });
            }
            SwarmEvent::ConnectionClosed { peer_id, connection_id, .. } => self.update(peer_id, |peer| {
                for closed in peer.connections.extract_if(.., |connection| connection.id == connection_id) {
                    if closed.since.elapsed() > LASTING {
                        peer.backoff = Backoff::default();
                    }
                    peer.backoff.postpone();
                }
            }),
            SwarmEvent::OutgoingConnectionError { peer_id: Some(peer_id), error, .. } => {
                tracing::debug!(%peer_id, %error, "cannot connect");
                self.update(peer_id, |peer| {
                    _ = peer.problem.get_or_insert("none of its addresses answers".to_owned())
                });
            }
            SwarmEvent::Behaviour(BehaviourEvent::Ping(ping::Event { peer, connection, result })) => {
                match result {
                    Ok(round_trip) => self.update(peer, |peer| {
                        let pinged = peer.connections.iter_mut().filter(|found| found.id == connection);
                        pinged.for_each(|pinged| pinged.round_trip = Some(round_trip));
                    }),
                    Err(ping::Failure::Unsupported) => {}
                    Err(_) => _ = self.swarm.close_connection(connection),
                }
            }
            _ => {}
        }
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Open(key, request) => {
                let connection = self.peers.get(&key).and_then(|peer| peer.connections.last());
                if let Some((peer, connection)) = peer_id(key).zip(connection) {
                    self.swarm.behaviour_mut().streams.open(peer, connection.id, request);
                }
            }
            Command::Dial(key, addresses) => self.dial(key, addresses),
            Command::Prefer(key, id) => {
                self.update_key(key, |peer| peer.connections.sort_by_key(|found| found.id == id))
            }
            Command::Close(key, id, problem) => {
                self.swarm.close_connection(id);
                self.update_key(key, |peer| peer.problem = problem.or(peer.problem.take()));
            }
        }
    }

    fn on_contacts(&mut self, contacts: Contacts) {
        for key in self.peers.keys().chain(contacts.keys()).copied().collect::<BTreeSet<_>>() {
            let addresses = contacts.get(&key);
            if self.peers.get(&key).and_then(|peer| peer.addresses.as_ref()) != addresses {
                self.update_key(key, |peer| {
                    (peer.addresses, peer.backoff) = (addresses.cloned(), Backoff::default())
                });
            }
        }
    }

    fn on_time(&mut self) {
        let now = Instant::now();
        if self.publish_at.take_if(|at| *at <= now).is_some() {
            self.addresses.send_replace(self.listening.iter().take(MAX_ADDRESSES).cloned().collect());
        }
        let due = self.peers.iter_mut().filter(|(_, peer)| peer.is_sought() && peer.backoff.due <= now);
        let due: Vec<PublicKey> = due.map(|(key, peer)| (peer.backoff.postpone(), *key).1).collect();
        due.into_iter().for_each(|key| self.dial(key, Vec::new()));
    }

    fn dial(&mut self, key: PublicKey, mut addresses: Vec<String>) {
        addresses.extend(self.peers.get(&key).and_then(|peer| peer.addresses.clone()).unwrap_or_default());
        let addresses = addresses.iter().filter_map(|address| address.parse::<Multiaddr>().ok());
        let addresses = addresses.filter(|address| !self.only_loopback || listen::is_loopback(address));
        let addresses: Vec<Multiaddr> = addresses.take(2 * MAX_ADDRESSES).collect();
        if let Some(peer) = peer_id(key).filter(|_| !addresses.is_empty()) {
            // It refuses while the peer is connected or being dialled, which is as it should be.
            _ = self.swarm.dial(DialOpts::peer_id(peer).addresses(addresses).build());
        }
    }

    fn update(&mut self, peer: PeerId, change: impl FnOnce(&mut Peer)) {
        if let Some(key) = public_key(peer) {
            self.update_key(key, change);
        }
    }

    /// Changes what is known of a peer, and publishes its route.
    fn update_key(&mut self, key: PublicKey, change: impl FnOnce(&mut Peer)) {
        let mut peer = self.peers.remove(&key).unwrap_or_default();
        change(&mut peer);
        let keep = peer.addresses.is_some() || !peer.connections.is_empty();
        let route = peer.route();
        // Waiters hear only of a change of connection, and not of every ping.
        self.routes.send_if_modified(|routes| {
            let connection = route.connection;
            let before = if keep { routes.insert(key, route) } else { routes.remove(&key) };
            before.and_then(|before| before.connection) != connection
        });
        self.peers.extend(keep.then_some((key, peer)));
    }
}

impl Peer {
    fn is_sought(&self) -> bool {
        self.addresses.is_some() && self.connections.is_empty()
    }

    fn route(&self) -> Route {
        let best = self.connections.last();
        let reach = Reach {
            path: best.map(|_| Path::Direct),
            address: best.map(|best| best.address.to_string()),
            round_trip_ms: best.and_then(|best| best.round_trip).map(|time| time.as_secs_f64() * 1e3),
            problem: self.problem.clone().filter(|_| best.is_none()),
        };
        Route { connection: best.map(|best| best.id), reach }
    }
}
