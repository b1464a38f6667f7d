//! The task that owns the swarm. What it does is in the modules beside it; this hands them their
//! work.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use libp2p::{Multiaddr, PeerId, Swarm, swarm::ConnectionId};
use parking_lot::Mutex;
use parlor_api::{NodeDir, Result, time::Time};
use parlor_crypto::{Identity, PublicKey};
use parlor_platform::this_process;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    Command, Contacts, DateSource, Net, Route, address,
    gate::KnownPeers,
    last_in_step::LastInStep,
    listen::Listening,
    own_addresses::OwnAddresses,
    peer::Peer,
    streams,
    swarm::{self, Behaviour, peer_id},
};

/// How often the driver looks after all its peers.
const TICK: Duration = Duration::from_secs(1);
/// Room for every connection that the limits allow. A shell's default can be as low as 256.
const OPEN_FILES: u64 = 8192;

pub struct Driver {
    pub me: PublicKey,
    pub swarm: Swarm<Behaviour>,
    pub only_loopback: bool,
    pub peers: BTreeMap<PublicKey, Peer>,
    pub own: OwnAddresses,
    pub last_in_step: Arc<LastInStep>,
    /// Host names that are being looked up, each for a peer.
    pub lookups: JoinSet<(PublicKey, Vec<Multiaddr>)>,
    pub date: DateSource,
    pub last_tick: Time,
    next_tick: Instant,
    known: KnownPeers,
    routes: watch::Sender<BTreeMap<PublicKey, Route>>,
}

/// The driver runs on the current runtime, which is the node's own, and ends with it.
pub fn start(
    dir: &NodeDir,
    identity: &Identity,
    listen: Option<String>,
    contacts: watch::Receiver<Contacts>,
    date: DateSource,
) -> Result<Net> {
    this_process::allow_open_files(OPEN_FILES);
    let listening = Listening::choose(dir, listen)?;
    let mut driver = Driver::new(dir, identity, listening.only_loopback(), date)?;
    driver.listen(&listening)?;

    let (commands, inbox) = mpsc::unbounded_channel();
    let (stop, stop_requests) = mpsc::unbounded_channel();
    let net = Net {
        commands,
        stop,
        known: driver.known.clone(),
        acceptors: driver.swarm.behaviour().streams.acceptors.clone(),
        listening: Arc::new(Mutex::new(listening)),
        routes: driver.routes.subscribe(),
        addresses: driver.own.published.subscribe(),
        last_in_step: driver.last_in_step.clone(),
    };
    tokio::spawn(driver.run(inbox, contacts, stop_requests));
    Ok(net)
}

impl Driver {
    fn new(
        dir: &NodeDir,
        identity: &Identity,
        only_loopback: bool,
        date: DateSource,
    ) -> Result<Self> {
        let known = KnownPeers::default();
        Ok(Self {
            me: identity.public(),
            swarm: swarm::build(identity, &known, only_loopback)?,
            only_loopback,
            peers: BTreeMap::new(),
            own: OwnAddresses::default(),
            last_in_step: Arc::new(LastInStep::load(dir, date.clone())),
            lookups: JoinSet::new(),
            last_tick: date(),
            next_tick: Instant::now() + TICK,
            date,
            known,
            routes: watch::Sender::default(),
        })
    }

    async fn run(
        mut self,
        mut commands: mpsc::UnboundedReceiver<Command>,
        mut contacts: watch::Receiver<Contacts>,
        mut stop_requests: mpsc::UnboundedReceiver<std::sync::mpsc::Sender<()>>,
    ) {
        // The first contacts come once every protocol has its acceptor, and no peer is heard before
        // that.
        _ = contacts.changed().await;
        contacts.mark_changed();
        loop {
            let due = self.next_due();
            tokio::select! {
                event = self.swarm.select_next_some() => self.on_swarm_event(event),
                Some(command) = commands.recv() => self.on_command(command),
                Some(Ok((key, addresses))) = self.lookups.join_next() => self.on_resolved(key, addresses),
                Ok(()) = contacts.changed() => {
                    let contacts = contacts.borrow_and_update().clone();
                    self.on_contacts(contacts);
                }
                () = sleep_until(due) => self.on_time(),
                Some(done) = stop_requests.recv() => {
                    self.hang_up().await;
                    _ = done.send(());
                    return std::future::pending().await;
                }
            }
        }
    }

    fn next_due(&self) -> Instant {
        let of_peers = self.peers.values().filter_map(Peer::due);
        of_peers
            .chain(self.own.publish_at)
            .fold(self.next_tick, Instant::min)
    }

    async fn hang_up(&mut self) {
        loop {
            let connected: Vec<PeerId> = self.swarm.connected_peers().copied().collect();
            if connected.is_empty() {
                break;
            }
            for peer in connected {
                _ = self.swarm.disconnect_peer_id(peer);
            }
            self.swarm.select_next_some().await;
        }
        // QUIC's last packets are sent by tasks of their own.
        tokio::time::sleep(Duration::from_millis(10)).await;
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Open(key, connection, request) => self.open_stream(key, connection, request),
            Command::Dial(key, addresses) => {
                self.add_temporary_contact(key, addresses);
                self.begin_attempt(key);
            }
            Command::FindTcpConnection(key, reply) => self.find_tcp_connection(key, reply),
            Command::DialUnknownPeer(address) => self.dial_unknown_peer(address),
            Command::Prefer(key, id) => self.update(key, |peer| peer.prefer(id)),
            Command::Close(key, id, problem) => {
                self.close(key, id);
                if problem.is_some() {
                    self.update(key, |peer| peer.why_dropped = problem);
                }
            }
            Command::Listen(settings, done) => {
                if let Err(error) = self.listen(&settings) {
                    tracing::error!(%error);
                }
                self.own.waiting_for_publication.push(done);
            }
        }
    }

    /// With no connection, `request` is dropped, which tells whoever waits for it.
    fn open_stream(
        &mut self,
        key: PublicKey,
        named: Option<ConnectionId>,
        request: streams::Request,
    ) {
        let best = self
            .peers
            .get(&key)
            .and_then(|peer| peer.connections.last());
        let connection = named.or(best.map(|best| best.id));
        if let (Some(peer), Some(connection)) = (peer_id(key), connection) {
            self.swarm
                .behaviour_mut()
                .streams
                .open(peer, connection, request);
        }
    }

    fn on_contacts(&mut self, mut contacts: Contacts) {
        let keys: BTreeSet<_> = self.peers.keys().chain(contacts.keys()).copied().collect();
        for key in keys {
            let contact = contacts.remove(&key);
            let before = self.peers.get(&key).and_then(|peer| peer.contact.as_ref());
            if before != contact.as_ref() {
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
        if self.own.publish_at.take_if(|at| *at <= now).is_some() {
            self.publish_addresses();
        }
        if self.next_tick <= now {
            self.next_tick = now + TICK;
            self.tick();
        }
        for key in self.keys() {
            self.close_unanswered(key);
            self.dial_if_due(key);
        }
    }

    fn publish_addresses(&mut self) {
        let had_addresses = !self.own.published.borrow().is_empty();
        let have_changed = self.own.publish();
        if had_addresses && have_changed {
            self.reconnect(|_| false);
        }
    }

    fn tick(&mut self) {
        self.notice_sleep();
        let circuits: Vec<Multiaddr> = self
            .peers
            .values()
            .filter_map(|peer| peer.contact.as_ref())
            .flat_map(|contact| &contact.addresses)
            .filter(|found| address::relay(found).is_some())
            .cloned()
            .collect();
        self.add_relays_of(&circuits);
        for key in self.keys() {
            self.prune(key);
            self.punch_if_due(key);
        }
        self.reserve();
        self.last_in_step.save_if_due();
    }

    /// Closing a dead connection can take long, so it is forgotten at once.
    pub(super) fn close(&mut self, key: PublicKey, id: ConnectionId) {
        self.swarm.close_connection(id);
        self.update(key, |peer| peer.remove(id));
    }

    pub(super) fn keys(&self) -> Vec<PublicKey> {
        self.peers.keys().copied().collect()
    }

    /// Changes what is known of a peer, and publishes its route. A peer that is neither wanted nor
    /// connected is forgotten.
    pub(super) fn update(&mut self, key: PublicKey, change: impl FnOnce(&mut Peer)) {
        let mut peer = self.peers.remove(&key).unwrap_or_default();
        let was_wanted = peer.is_wanted();
        change(&mut peer);
        if peer.is_wanted() != was_wanted {
            self.on_wanted_changed(key, &peer);
        }
        if peer.is_wanted() || !peer.connections.is_empty() {
            self.publish_route(key, Some(peer.route()));
            self.peers.insert(key, peer);
        } else {
            self.publish_route(key, None);
        }
    }

    fn on_wanted_changed(&mut self, key: PublicKey, peer: &Peer) {
        if let Some(id) = peer_id(key) {
            self.known.set(id, peer.is_wanted());
        }
        // A joiner says where it sees this node before it is admitted, and not again for minutes.
        if peer.is_wanted() {
            for connection in &peer.connections {
                if let Some(observed) = &connection.observed {
                    self.on_observed(observed);
                }
            }
        }
    }

    /// Waiters hear only of a change of connection, and not of every ping.
    fn publish_route(&self, key: PublicKey, route: Option<Route>) {
        let connection = route.as_ref().and_then(|route| route.connection);
        self.routes.send_if_modified(|routes| {
            let before = match route {
                Some(route) => routes.insert(key, route),
                None => routes.remove(&key),
            };
            before.and_then(|before| before.connection) != connection
        });
    }
}
