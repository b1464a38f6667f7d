//! Every room's register with its store, the peers that they talk to, and the calls that wait on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
    sync::mpsc,
};

use parlor_api::{Code, Error, Result, claims::Idle};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    RoomId,
    claims::{Answer, Millis, OpId, Register, Roster, Setup, StoreId, Version, Voter},
};

use super::{
    boot_clock,
    links::{Frame, Link},
    store::VoteStore,
};

/// How long after its store failed a register is opened again.
const REOPEN: Millis = 1000;

pub struct Registers {
    me: PublicKey,
    pub rooms: BTreeMap<RoomId, Seat>,
    pub links: BTreeMap<PublicKey, Link>,
    /// Connected peers that speak another protocol, each with the clause that says so.
    pub foreign: BTreeMap<PublicKey, String>,
}

/// This node's place at one room's register.
pub struct Seat {
    folder: PathBuf,
    founder: Voter,
    pub roster: Roster,
    running: Result<Running, (Millis, Error)>,
    /// An event has reached the register since its output was last taken.
    touched: bool,
    /// The sessions that each node has said are idle.
    pub idle: BTreeMap<PublicKey, BTreeMap<Hash, Idle>>,
}

struct Running {
    register: Register,
    store: VoteStore,
    callers: BTreeMap<OpId, mpsc::Sender<Answer>>,
    announced: Version,
}

impl Registers {
    pub fn new(me: PublicKey) -> Self {
        Self {
            me,
            rooms: BTreeMap::new(),
            links: BTreeMap::new(),
            foreign: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, room: RoomId, folder: PathBuf, founder: Voter, roster: Roster) {
        let running = Err((0, Code::Storage.error("the votes are not open yet.")));
        let mut seat = Seat {
            folder,
            founder,
            roster,
            running,
            touched: true,
            idle: BTreeMap::new(),
        };
        seat.reopen(self.me);
        self.rooms.insert(room, seat);
    }

    pub fn seat(&mut self, room: RoomId) -> Result<&mut Seat> {
        let joining = || {
            Code::Failed.error(format_args!(
                "this node is still joining room {}.",
                room.short()
            ))
        };
        self.rooms.get_mut(&room).ok_or_else(joining)
    }

    /// A new link is a new connection to each register: what was sent on the old one may be lost.
    pub fn set_link(&mut self, peer: PublicKey, link: Option<Link>) {
        self.drop_link(peer);
        self.foreign.remove(&peer);
        self.links.extend(link.map(|link| (peer, link)));
    }

    fn drop_link(&mut self, peer: PublicKey) {
        for seat in self.rooms.values_mut() {
            seat.idle.remove(&peer);
            _ = seat.act(|register, now| register.disconnected(peer, now));
        }
        self.links.remove(&peer);
    }

    pub fn set_foreign(&mut self, peer: PublicKey, clause: String) {
        self.foreign.insert(peer, clause);
        self.rooms.values_mut().for_each(|seat| seat.touched = true);
    }

    /// Ticks, stores, sends and answers. Returns when to do so next, and whether there is news.
    pub fn flush(&mut self) -> (Option<Millis>, bool) {
        let (mut news, mut stuck) = (false, BTreeSet::new());
        for (&room, seat) in &mut self.rooms {
            if !seat.touched && seat.next_tick().is_none_or(|at| boot_clock::now() < at) {
                continue;
            }
            seat.reopen(self.me);
            seat.touched = false;
            let Ok(running) = &mut seat.running else {
                continue;
            };
            let peers = self
                .links
                .keys()
                .map(|peer| (*peer, !self.foreign.contains_key(peer)));
            news |= running.meet(peers);
            let sent = running.flush(|peer, message| {
                if self
                    .links
                    .get(&peer)
                    .is_some_and(|link| !link.send(&Frame::Register { room, message }))
                {
                    stuck.insert(peer);
                }
            });
            match sent {
                Ok(decided) => news |= decided,
                Err(error) => seat.fail(&error),
            }
        }
        stuck.iter().for_each(|peer| self.drop_link(*peer));
        (self.rooms.values().filter_map(Seat::next_tick).min(), news)
    }
}

impl Seat {
    pub fn register(&self) -> Result<&Register> {
        self.running
            .as_ref()
            .map(|running| &running.register)
            .map_err(|(_, error)| error.clone())
    }

    /// Gives the register an event. The driver must be woken afterwards.
    pub fn act<T>(&mut self, event: impl FnOnce(&mut Register, Millis) -> T) -> Result<T> {
        let running = self.running.as_mut().map_err(|(_, error)| error.clone())?;
        self.touched = true;
        Ok(event(&mut running.register, boot_clock::now()))
    }

    /// The channel closes unanswered if the store fails.
    pub fn answer_to(&mut self, op: OpId) -> mpsc::Receiver<Answer> {
        let (sender, receiver) = mpsc::channel();
        if let Ok(running) = &mut self.running {
            running.callers.insert(op, sender);
        }
        receiver
    }

    fn next_tick(&self) -> Option<Millis> {
        match &self.running {
            Ok(_) if self.touched => Some(0),
            Ok(running) => running.register.next_tick(),
            Err((again, _)) => Some(*again),
        }
    }

    fn reopen(&mut self, me: PublicKey) {
        if self
            .running
            .as_ref()
            .is_err_and(|(again, _)| boot_clock::now() >= *again)
        {
            match self.open(me) {
                Ok(running) => self.running = Ok(running),
                Err(error) => self.fail(&error),
            }
        }
    }

    fn open(&self, me: PublicKey) -> io::Result<Running> {
        let open = |store: &VoteStore, records| {
            let (me, roster) = (
                Voter {
                    node: me,
                    store: store.id,
                },
                self.roster.clone(),
            );
            let (boot, clock) = (parlor_crypto::random(), boot_clock::id());
            Register::open(
                Setup {
                    me,
                    founder: self.founder,
                    boot,
                    clock,
                    roster,
                },
                records,
                boot_clock::now(),
            )
        };
        let kept = VoteStore::open(&self.folder)?;
        let (register, store) = match kept
            .and_then(|(store, records)| Some((open(&store, records).ok()?, store)))
        {
            Some(kept) => kept,
            None => {
                if self.folder.exists() {
                    tracing::warn!(folder = %self.folder.display(), "the votes are damaged; starting as a new voter");
                }
                let store = VoteStore::create(&self.folder, StoreId(parlor_crypto::random()), &[])?;
                (open(&store, Vec::new()).map_err(io::Error::other)?, store)
            }
        };
        Ok(Running {
            register,
            store,
            callers: BTreeMap::new(),
            announced: Version::default(),
        })
    }

    /// The register may have counted votes that are not on disk, so nothing more of it may be heard.
    fn fail(&mut self, error: &io::Error) {
        tracing::warn!(%error, "cannot store votes");
        let error = Code::Storage.error_from(error, format_args!(
            "this node cannot store its votes: {error}. Free some space under {} if it is full, and run the \
             command again.",
            self.folder.display()
        ));
        self.running = Err((boot_clock::now() + REOPEN, error));
    }
}

impl Running {
    /// Connects the register to the linked peers that it deals with, and to no others.
    fn meet(&mut self, peers: impl Iterator<Item = (PublicKey, bool)>) -> bool {
        let mut met = false;
        for (peer, understood) in peers {
            match (
                self.register.is_online(peer),
                understood && self.register.deals_with(peer),
            ) {
                (false, true) => {
                    self.register.connected(peer, boot_clock::now());
                    met = true;
                }
                (true, false) => self.register.disconnected(peer, boot_clock::now()),
                _ => {}
            }
        }
        met
    }

    /// Returns whether something new was decided.
    fn flush(&mut self, mut send: impl FnMut(PublicKey, Vec<u8>)) -> io::Result<bool> {
        self.register.tick(boot_clock::now());
        let output = self.register.take_output();
        if !output.store.is_empty() {
            self.store.append(&output.store, output.sync)?;
        }
        for answer in output.answers {
            self.callers
                .remove(&answer.op)
                .map(|caller| caller.send(answer));
        }
        output
            .send
            .into_iter()
            .for_each(|(peer, message)| send(peer, message.encode()));
        self.store
            .compact_if_due(|| self.register.snapshot(boot_clock::now()))?;
        let decided = self.register.decided().version();
        Ok(std::mem::replace(&mut self.announced, decided) != decided)
    }
}
