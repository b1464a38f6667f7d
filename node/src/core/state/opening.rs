//! From a node's folder to its state: the last checkpoint, then the rest of the log.

use std::{fs, sync::Arc};

use parlor_api::{
    Code, Error, Explain, NodeDir, Result, fail, reasons::StoreReason, write_atomically,
};
use parlor_crypto::{Identity, Keyring};
use parlor_sync::Presence;

use super::{
    Change, Checkpoint, FeatureRules, LocalRecord, State, StoredEntry, change::Undecodable,
};
use crate::{
    core::Clock,
    store::{Durability, Index, Log, Priority, Provenance, Reserve, Step},
};

const FORMAT: &str = "parlor-store-2";
/// All that a store of these formats holds is valid in the present one.
const EARLIER_FORMATS: [&str; 1] = ["parlor-store-1"];
const UNREADABLE: &str = "cannot read the node's log";

impl State {
    pub fn open(
        dir: NodeDir,
        identity: Arc<Identity>,
        clock: Arc<dyn Clock>,
        rules: FeatureRules,
    ) -> Result<Self> {
        check_format(&dir)?;
        let provenance = Provenance::examine(&dir.file("votes"))?;
        let log =
            Log::open(&dir.file("log")).explain(Code::Storage, "cannot open the node's log")?;
        let (index, checkpoint, was_shortened) = open_index(&dir, &provenance, &log);
        let mut state = Self {
            me: identity.public(),
            local_key: identity.derive("local"),
            keyring: dir.keyring()?,
            presence: Presence::new(dir.home.id()?, provenance.voter),
            reserve: Reserve::new(dir.path()),
            steady: Default::default(),
            events: Default::default(),
            new_events: Default::default(),
            clock,
            rules,
            checkpointed: checkpoint.applied,
            peers: Default::default(),
            keys: Default::default(),
            rooms_to_update: Default::default(),
            trust_changed: false,
            has_changed: false,
            last_erasure: None,
            orphans_may_fit: true,
            dir,
            identity,
            index,
            log,
            checkpoint,
        };
        let was_repaired = state.catch_up_with_log()?;
        if provenance.is_new {
            state.put_trust_on_hold()?;
        }
        if provenance.is_new || was_shortened || was_repaired {
            state.record_restore()?;
            provenance.adopt()?;
        }
        // A rebuilt index lists as orphans also those that were taken in long ago.
        if !state.checkpoint.orphans.is_empty() {
            state.write_pending_records();
        }
        Ok(state)
    }

    /// Applies what the checkpoint had not seen. Returns whether the log has just been repaired.
    fn catch_up_with_log(&mut self) -> Result<bool> {
        self.finish_rescans();
        let was_repaired = self.salvage().explain(Code::Storage, UNREADABLE)?;
        self.replay()?;
        self.cut_unfinished_write()?;
        self.new_events.clear();
        self.load_clock()?;
        let trusted = self.keyring.iter().map(|(who, _)| who);
        self.trust_changed = !trusted.eq(&self.checkpoint.trusted);
        self.rooms_to_update = self.checkpoint.rooms.keys().copied().collect();
        Ok(was_repaired)
    }

    /// For when the node may have done what it no longer knows of.
    fn record_restore(&mut self) -> Result<()> {
        let mut records = vec![LocalRecord::Restored];
        records.extend(self.rejoin_records());
        records.extend((self.rules.after_restore)(self));
        self.append(records.into(), Durability::Synced)?;
        self.save_checkpoint();
        Ok(())
    }

    /// Applies every whole frame. Only the last can have been torn by a crash.
    fn replay(&mut self) -> Result<()> {
        loop {
            let at = self.checkpoint.applied;
            let step = self.log.step(at).explain(Code::Storage, UNREADABLE)?;
            let Step::Frame {
                summary,
                payload,
                payload_at,
                next,
            } = step
            else {
                return Ok(());
            };
            let is_last = next == self.log.end();
            let change = match Change::decode(&summary, &payload) {
                Ok(change) => change,
                Err(Undecodable::Broken) if is_last => return Ok(()),
                Err(Undecodable::Broken) => return Err(self.damaged(at)),
                Err(Undecodable::LaterVersion) => {
                    fail!(
                        Storage,
                        "a later version of Parlor wrote to this node. Upgrade."
                    )
                }
            };
            // In an earlier frame, a wrong body is fetched again.
            if is_last && change.items().any(StoredEntry::has_wrong_body) {
                return Ok(());
            }
            if self.apply(&change, payload_at, next).is_err() {
                return Err(self.damaged(at));
            }
        }
    }

    fn cut_unfinished_write(&mut self) -> Result<()> {
        let at = self.checkpoint.applied;
        if at >= self.log.end() {
            return Ok(());
        }
        if !self.log.is_tail(at).explain(Code::Storage, UNREADABLE)? {
            return Err(self.damaged(at));
        }
        tracing::warn!(
            at,
            bytes = self.log.end() - at,
            "cutting off a write that a crash left unfinished"
        );
        self.log
            .cut(at)
            .explain(Code::Storage, "cannot mend the node's log")
    }

    pub(super) fn damaged(&self, at: u64) -> Error {
        Error::from(StoreReason::DamagedLog { at }).on_node(&self.dir.name)
    }

    /// Frees the reserved space if the disk is full. Call it before taking something back outside the log.
    pub fn open_reserve(&mut self) {
        _ = self.reserve.admit(Priority::Essential, 0);
    }

    /// Changes the keyring. The file comes first: it outranks the log, which follows when it can.
    pub fn set_keyring(&mut self, keyring: Keyring) -> Result<()> {
        self.open_reserve();
        self.dir.write_keyring(&keyring)?;
        self.keyring = keyring;
        self.trust_changed = true;
        self.rooms_to_update = self.checkpoint.rooms.keys().copied().collect();
        Ok(())
    }
}

/// The index and its checkpoint, or empty ones if those cannot be relied on. Also says whether the log is
/// shorter than it was at the checkpoint.
fn open_index(dir: &NodeDir, provenance: &Provenance, log: &Log) -> (Index, Checkpoint, bool) {
    let folder = dir.file("index");
    // A copy may have been taken while the index was being written.
    let saved = if provenance.is_new {
        None
    } else {
        Index::reopen::<Checkpoint>(&folder)
    };
    match saved {
        Some((index, checkpoint)) if checkpoint.applied <= log.end() => (index, checkpoint, false),
        saved => (
            Index::empty(&folder),
            Checkpoint::default(),
            saved.is_some(),
        ),
    }
}

fn check_format(dir: &NodeDir) -> Result<()> {
    let path = dir.file("format");
    match fs::read_to_string(&path) {
        Ok(format) if format.trim() == FORMAT => Ok(()),
        Ok(format) if !EARLIER_FORMATS.contains(&format.trim()) => fail!(
            Storage,
            "this node is stored as {:?}, and this Parlor reads {FORMAT}. Upgrade.",
            format.trim()
        ),
        _ => write_atomically(&path, format!("{FORMAT}\n").as_bytes()),
    }
}
