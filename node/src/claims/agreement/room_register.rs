//! One room's register with its store of votes, and the calls that wait for its answers.

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    sync::{Arc, mpsc},
    time::Duration,
};

use parlor_api::{Code, Error, Result, claims::Idle};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::claims::{
    Answer, DamagedVotes, Millis, Op, OpId, Record, Register, Roster, Setup, StoreId, Version,
    Voter, millis,
};

use super::store::VoteStore;
use crate::core::Clock;

/// How long after its store failed a register is opened again.
const REOPEN: Millis = 1000;

pub struct RoomRegister {
    me: PublicKey,
    clock: Arc<dyn Clock>,
    folder: PathBuf,
    founder: Voter,
    pub roster: Roster,
    running: Result<Running, Stopped>,
    /// Something has reached the register since its output was last taken.
    pub(super) needs_flush: bool,
    /// The sessions that each node has said are idle.
    pub idle: BTreeMap<PublicKey, BTreeMap<Hash, Idle>>,
}

struct Running {
    register: Register,
    store: VoteStore,
    callers: BTreeMap<OpId, mpsc::Sender<Answer>>,
    /// The last decision that a flush has reported.
    reported: Version,
}

struct Stopped {
    cause: Error,
    reopen_at: Millis,
}

impl RoomRegister {
    pub(super) fn open(
        me: PublicKey,
        clock: Arc<dyn Clock>,
        folder: PathBuf,
        founder: Voter,
        roster: Roster,
    ) -> Self {
        let not_yet = Stopped {
            cause: Code::Storage.error("the votes are not open yet."),
            reopen_at: 0,
        };
        let mut room = Self {
            me,
            clock,
            folder,
            founder,
            roster,
            running: Err(not_yet),
            needs_flush: true,
            idle: BTreeMap::new(),
        };
        room.reopen_if_due();
        room
    }

    fn now(&self) -> Millis {
        millis(self.clock.uptime())
    }

    pub fn register(&self) -> Result<&Register> {
        match &self.running {
            Ok(running) => Ok(&running.register),
            Err(stopped) => Err(stopped.cause.clone()),
        }
    }

    /// Changes the register, which is also given the time. The driver must be woken afterwards.
    pub(super) fn update<T>(
        &mut self,
        change: impl FnOnce(&mut Register, Millis) -> T,
    ) -> Result<T> {
        let now = self.now();
        let running = self
            .running
            .as_mut()
            .map_err(|stopped| stopped.cause.clone())?;
        self.needs_flush = true;
        Ok(change(&mut running.register, now))
    }

    pub(super) fn set_roster(&mut self, roster: Roster) {
        self.roster = roster.clone();
        // A register that is stopped gets it when it is opened again.
        _ = self.update(|register, now| register.set_roster(roster, now));
    }

    /// The driver must be woken afterwards. The channel closes unanswered if the store fails.
    pub fn submit(&mut self, op: Op, timeout: Duration) -> Result<mpsc::Receiver<Answer>> {
        let id = self.update(|register, now| register.submit(op, millis(timeout), now))?;
        let (sender, receiver) = mpsc::channel();
        if let Ok(running) = &mut self.running {
            running.callers.insert(id, sender);
        }
        Ok(receiver)
    }

    /// `None` if it has nothing to do until something reaches it.
    pub(super) fn time_to_next_tick(&self) -> Option<Duration> {
        let due = match &self.running {
            Ok(_) if self.needs_flush => return Some(Duration::ZERO),
            Ok(running) => running.register.next_tick()?,
            Err(stopped) => stopped.reopen_at,
        };
        Some(Duration::from_millis(due.saturating_sub(self.now())))
    }

    /// `peers` are those with a link, each with whether it speaks this protocol. Returns whether
    /// something was decided or a member has connected.
    pub(super) fn flush(
        &mut self,
        peers: impl Iterator<Item = (PublicKey, bool)>,
        send: impl FnMut(PublicKey, Vec<u8>),
    ) -> bool {
        self.reopen_if_due();
        self.needs_flush = false;
        let Ok(running) = &mut self.running else {
            return false;
        };
        let has_connected = running.update_connections(peers, &*self.clock);
        match running.flush(send, &*self.clock) {
            Ok(has_decided) => has_connected || has_decided,
            Err(error) => {
                self.stop(&error);
                has_connected
            }
        }
    }

    fn reopen_if_due(&mut self) {
        let Err(stopped) = &self.running else {
            return;
        };
        if self.now() < stopped.reopen_at {
            return;
        }
        match self.load() {
            Ok((register, store)) => {
                self.running = Ok(Running {
                    register,
                    store,
                    callers: BTreeMap::new(),
                    reported: Version::default(),
                });
            }
            Err(error) => self.stop(&error),
        }
    }

    /// With the votes that are on disk or, if there are none that can be used, as a new voter.
    fn load(&self) -> io::Result<(Register, VoteStore)> {
        if let Some((store, records)) = VoteStore::open(&self.folder)?
            && let Ok(register) = self.replay(store.id, records)
        {
            return Ok((register, store));
        }
        if self.folder.exists() {
            let folder = self.folder.display();
            tracing::warn!(%folder, "the votes are damaged; starting as a new voter");
        }
        let store = VoteStore::create(&self.folder, StoreId(parlor_crypto::random()), &[])?;
        let register = self
            .replay(store.id, Vec::new())
            .map_err(io::Error::other)?;
        Ok((register, store))
    }

    fn replay(&self, store: StoreId, records: Vec<Record>) -> Result<Register, DamagedVotes> {
        let setup = Setup {
            me: Voter {
                node: self.me,
                store,
            },
            founder: self.founder,
            boot: parlor_crypto::random(),
            clock: self.clock.boot(),
            roster: self.roster.clone(),
        };
        Register::open(setup, records, self.now())
    }

    /// The register may have counted votes that are not on disk, so nothing more of it may be heard.
    fn stop(&mut self, error: &io::Error) {
        tracing::warn!(%error, "cannot store votes");
        let message = format!(
            "this node cannot store its votes: {error}. Free some space under {} if it is full, \
             and run the command again.",
            self.folder.display()
        );
        self.running = Err(Stopped {
            cause: Code::Storage.error_from(error, message),
            reopen_at: self.now() + REOPEN,
        });
    }
}

impl Running {
    /// Connects the register to the linked peers that it deals with, and to no others. Returns
    /// whether it connected any.
    fn update_connections(
        &mut self,
        peers: impl Iterator<Item = (PublicKey, bool)>,
        clock: &dyn Clock,
    ) -> bool {
        let mut has_connected = false;
        for (peer, is_compatible) in peers {
            let is_connected = self.register.is_online(peer);
            let should_be = is_compatible && self.register.deals_with(peer);
            if should_be && !is_connected {
                self.register.connected(peer, millis(clock.uptime()));
                has_connected = true;
            } else if is_connected && !should_be {
                self.register.disconnected(peer, millis(clock.uptime()));
            }
        }
        has_connected
    }

    /// Stores before it answers or sends. Returns whether something new was decided.
    fn flush(
        &mut self,
        mut send: impl FnMut(PublicKey, Vec<u8>),
        clock: &dyn Clock,
    ) -> io::Result<bool> {
        self.register.tick(millis(clock.uptime()));
        let output = self.register.take_output();
        if !output.store.is_empty() {
            self.store.append(&output.store, output.sync)?;
        }
        for answer in output.answers {
            if let Some(caller) = self.callers.remove(&answer.op) {
                _ = caller.send(answer);
            }
        }
        for (peer, message) in output.send {
            send(peer, message.encode());
        }
        let snapshot = || self.register.snapshot(millis(clock.uptime()));
        self.store.compact_if_due(snapshot)?;

        let decided = self.register.decided().version();
        let is_new = decided != self.reported;
        self.reported = decided;
        Ok(is_new)
    }
}
