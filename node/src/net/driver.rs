//! The task that owns the swarm. What it does is in the modules beside it; this hands them the events.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, Swarm, identify, mdns, ping,
    swarm::{ConnectionId, SwarmEvent},
};
use parking_lot::Mutex;
use parlor_api::{NodeDir, Result, time::Time};
use parlor_crypto::{Identity, PublicKey};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};

use super::{
    Command, Contacts, Net, Route, address,
    dialing::{Backoff, LASTING},
    gate::Known,
    listen::Listening,
    liveness::ROUND,
    own::Own,
    peer::{Connection, Peer},
    sightings::Sightings,
    swarm::{self, Behaviour, BehaviourEvent, peer_id, public_key},
};

/// Room for every connection that the limits allow. A shell's default can be as low as 256.
const OPEN_FILES: u64 = 8192;

pub struct Driver {
    pub me: PublicKey,
    pub swarm: Swarm<Behaviour>,
    pub only_loopback: bool,
    pub peers: BTreeMap<PublicKey, Peer>,
    pub own: Own,
    pub sightings: Arc<Sightings>,
    pub commands: mpsc::UnboundedSender<Command>,
    pub last_round: Time,
    next_round: Instant,
    known: Known,
    routes: watch::Sender<BTreeMap<PublicKey, Route>>,
}

pub fn start(
    dir: &NodeDir,
    identity: &Identity,
    listen: Option<String>,
    contacts: watch::Receiver<Contacts>,
) -> Result<Net> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|limit| limit.max(OPEN_FILES).min(maximum.unwrap_or(u64::MAX)));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });

    let (listening, known) = (Listening::choose(dir, listen)?, Known::default());
    let (commands, inbox) = mpsc::unbounded_channel();
    let (stop, stopping) = mpsc::unbounded_channel();
    let mut driver = Driver {
        me: identity.public(),
        swarm: swarm::build(identity, &known, listening.only_loopback())?,
        only_loopback: listening.only_loopback(),
        peers: BTreeMap::new(),
        own: Own::default(),
        sightings: Arc::new(Sightings::load(dir)),
        commands: commands.clone(),
        last_round: Time::now(),
        next_round: Instant::now() + ROUND,
        known: known.clone(),
        routes: watch::Sender::default(),
    };
    driver.listen(&listening)?;
    let net = Net {
        commands,
        known,
        stop,
        acceptors: driver.swarm.behaviour().streams.acceptors.clone(),
        listening: Arc::new(Mutex::new(listening)),
        routes: driver.routes.subscribe(),
        addresses: driver.own.published.subscribe(),
        sightings: driver.sightings.clone(),
    };
    tokio::spawn(driver.run(inbox, contacts, stopping));
    Ok(net)
}

impl Driver {
    async fn run(
        mut self,
        mut commands: mpsc::UnboundedReceiver<Command>,
        mut contacts: watch::Receiver<Contacts>,
        mut stopping: mpsc::UnboundedReceiver<std::sync::mpsc::Sender<()>>,
    ) {
        // The first contacts come once every protocol has its acceptor, and no peer is heard before that.
        _ = contacts.changed().await;
        contacts.mark_changed();
        loop {
            let others = self
                .peers
                .values()
                .filter_map(Peer::due)
                .chain(self.own.publish_at);
            let due = others.fold(self.next_round, Instant::min);
            tokio::select! {
                event = self.swarm.select_next_some() => self.on_event(event),
                Some(command) = commands.recv() => self.on_command(command),
                Ok(()) = contacts.changed() => {
                    let contacts = contacts.borrow_and_update().clone();
                    self.on_contacts(contacts);
                }
                () = sleep_until(due) => self.on_time(),
                Some(done) = stopping.recv() => {
                    self.hang_up().await;
                    _ = done.send(());
                    return std::future::pending().await;
                }
            }
        }
    }

    async fn hang_up(&mut self) {
        loop {
            let connected: Vec<PeerId> = self.swarm.connected_peers().copied().collect();
            if connected.is_empty() {
                break;
            }
            connected
                .into_iter()
                .for_each(|peer| _ = self.swarm.disconnect_peer_id(peer));
            self.swarm.select_next_some().await;
        }
        // QUIC's last packets are sent by tasks of their own.
        tokio::time::sleep(Duration::from_millis(10)).await;
    }

    fn on_event(&mut self, event: SwarmEvent<BehaviourEvent>) {
        tracing::trace!(?event);
        match event {
            SwarmEvent::NewListenAddr { address, .. } => self.own.set_listening(address, true),
            SwarmEvent::ExpiredListenAddr { address, .. } => self.own.set_listening(address, false),
            SwarmEvent::ListenerClosed {
                listener_id,
                addresses,
                ..
            } => {
                addresses
                    .into_iter()
                    .for_each(|address| self.own.set_listening(address, false));
                self.on_reservation_ended(listener_id);
            }
            SwarmEvent::ExternalAddrConfirmed { address } => self.own.confirm(address),
            SwarmEvent::ConnectionEstablished {
                peer_id,
                connection_id,
                endpoint,
                ..
            } => {
                self.with_key(peer_id, |driver, key| {
                    // A peer that connects again may have lost the connections that it had.
                    driver.probe(key);
                    driver.update(key, |peer| {
                        peer.dialing.finish(connection_id);
                        peer.add(Connection::new(connection_id, &endpoint));
                    });
                });
            }
            SwarmEvent::ConnectionClosed {
                peer_id,
                connection_id,
                ..
            } => {
                self.with_key(peer_id, |driver, key| driver.forget(key, connection_id));
                self.reserve();
            }
            SwarmEvent::OutgoingConnectionError {
                peer_id: Some(peer_id),
                connection_id,
                error,
            } => {
                tracing::debug!(%peer_id, %error, "cannot connect");
                self.with_key(peer_id, |driver, key| {
                    driver.on_dial_failure(key, connection_id, &error)
                });
            }
            SwarmEvent::Behaviour(BehaviourEvent::Dcutr(event)) => self.log_punch(event),
            SwarmEvent::Behaviour(BehaviourEvent::Ping(ping)) => {
                self.with_key(ping.peer, |driver, key| driver.on_ping(key, ping));
            }
            SwarmEvent::Behaviour(BehaviourEvent::Identify(identify::Event::Received {
                peer_id,
                connection_id,
                info,
            })) => self.with_key(peer_id, |driver, key| {
                driver.on_identified(key, connection_id, &info.observed_addr)
            }),
            SwarmEvent::Behaviour(BehaviourEvent::Mdns(mdns::Event::Discovered(found))) => {
                for key in found.into_iter().filter_map(|(peer, _)| public_key(peer)) {
                    self.peers
                        .entry(key)
                        .and_modify(|peer| peer.dialing.restart());
                }
            }
            _ => {}
        }
    }

    fn on_ping(
        &mut self,
        key: PublicKey,
        ping::Event {
            connection, result, ..
        }: ping::Event,
    ) {
        let round_trip = match result {
            Ok(round_trip) => Some(round_trip),
            Err(ping::Failure::Unsupported) => None,
            Err(_) => return self.close(key, connection),
        };
        self.sightings.heard(key);
        self.update(key, |peer| {
            if let Some(pinged) = peer.connection(connection) {
                (pinged.round_trip, pinged.answered) =
                    (round_trip, round_trip.map(|_| Instant::now()));
            }
        });
    }

    fn on_identified(&mut self, key: PublicKey, id: ConnectionId, observed: &Multiaddr) {
        let Some(peer) = self.peers.get_mut(&key) else {
            return;
        };
        let believed = peer.is_wanted();
        let Some(connection) = peer.connection(id).filter(|found| found.is_direct()) else {
            return;
        };
        let first = connection.observed.replace(observed.clone()).is_none();
        if believed {
            self.on_observed(observed);
        }
        if believed && first {
            self.reserve();
            let away = self
                .peers
                .values_mut()
                .filter(|peer| peer.connections.is_empty());
            away.for_each(|peer| peer.dialing.fall_back_soon());
        }
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Open(key, on, request) => {
                let connection = self
                    .peers
                    .get(&key)
                    .and_then(|peer| peer.connections.last());
                if let Some((peer, connection)) =
                    peer_id(key).zip(on.or(connection.map(|best| best.id)))
                {
                    self.swarm
                        .behaviour_mut()
                        .streams
                        .open(peer, connection, request);
                }
            }
            Command::Dial(key, addresses) => {
                self.expect(key, addresses);
                self.attempt(key);
            }
            Command::Sideline(key, reply) => self.sideline(key, reply),
            Command::Knock(address) => self.knock(address),
            Command::Resolved(key, addresses) => self.on_resolved(key, addresses),
            Command::Prefer(key, id) => self.update(key, |peer| peer.prefer(id)),
            Command::Close(key, id, problem) => {
                self.close(key, id);
                self.update(key, |peer| peer.fault = problem.or(peer.fault.take()));
            }
            Command::Listen(settings, done) => {
                _ = self
                    .listen(&settings)
                    .inspect_err(|error| tracing::error!(%error));
                self.own.awaiting.push(done);
            }
        }
    }

    fn on_contacts(&mut self, mut contacts: Contacts) {
        for key in self
            .peers
            .keys()
            .chain(contacts.keys())
            .copied()
            .collect::<BTreeSet<_>>()
        {
            let contact = contacts.remove(&key);
            if self.peers.get(&key).and_then(|peer| peer.contact.as_ref()) != contact.as_ref() {
                self.update(key, |peer| {
                    peer.contact = contact;
                    peer.dialing.restart();
                });
            }
        }
        self.reserve();
    }

    fn on_time(&mut self) {
        let now = Instant::now();
        let had_addresses = !self.own.published.borrow().is_empty();
        if self.own.publish_at.take_if(|at| *at <= now).is_some()
            && self.own.publish()
            && had_addresses
        {
            self.reconnect(|_| false);
        }
        if self.next_round <= now {
            self.next_round = now + ROUND;
            self.round();
        }
        for key in self.keys() {
            self.close_mute(key);
            self.dial_if_due(key);
        }
    }

    fn round(&mut self) {
        self.notice_sleep();
        let contacts = self.peers.values().filter_map(|peer| peer.contact.as_ref());
        let circuits = contacts
            .flat_map(|contact| &contact.addresses)
            .filter(|found| address::relay(found).is_some());
        self.expect_relays(&circuits.cloned().collect::<Vec<_>>());
        for key in self.keys() {
            self.prune(key);
            self.punch_if_due(key);
        }
        self.reserve();
        self.sightings.save_if_due();
    }

    /// Closing a dead connection can take long, so it is forgotten at once.
    pub(super) fn close(&mut self, key: PublicKey, id: ConnectionId) {
        self.swarm.close_connection(id);
        self.forget(key, id);
    }

    fn forget(&mut self, key: PublicKey, id: ConnectionId) {
        self.update(key, |peer| {
            for closed in peer.connections.extract_if(.., |found| found.id == id) {
                if closed.since.elapsed() > LASTING {
                    peer.dialing.backoff = Backoff::default();
                }
                peer.dialing.backoff.postpone();
            }
        });
    }

    pub(super) fn keys(&self) -> Vec<PublicKey> {
        self.peers.keys().copied().collect()
    }

    fn with_key(&mut self, peer: PeerId, work: impl FnOnce(&mut Self, PublicKey)) {
        if let Some(key) = public_key(peer) {
            work(self, key);
        }
    }

    /// Changes what is known of a peer, and publishes its route.
    pub(super) fn update(&mut self, key: PublicKey, change: impl FnOnce(&mut Peer)) {
        let mut peer = self.peers.remove(&key).unwrap_or_default();
        let was_wanted = peer.is_wanted();
        change(&mut peer);
        if let Some(id) = (was_wanted != peer.is_wanted())
            .then(|| peer_id(key))
            .flatten()
        {
            self.known.set(id, peer.is_wanted());
        }
        // A joiner says where it sees this node before it is admitted, and not again for minutes.
        if peer.is_wanted() && !was_wanted {
            for observed in peer
                .connections
                .iter()
                .filter_map(|found| found.observed.as_ref())
            {
                self.on_observed(observed);
            }
        }
        let keep = peer.is_wanted() || !peer.connections.is_empty();
        let route = peer.route();
        // Waiters hear only of a change of connection, and not of every ping.
        self.routes.send_if_modified(|routes| {
            let connection = route.connection;
            let before = if keep {
                routes.insert(key, route)
            } else {
                routes.remove(&key)
            };
            before.and_then(|before| before.connection) != connection
        });
        self.peers.extend(keep.then_some((key, peer)));
    }
}
