//! Everything that a node knows, behind one lock.
//!
//! A [`Change`] is the only way in: [`State::commit`] appends it to the log and then applies it, and
//! opening the node applies whatever the last checkpoint had not seen. Applying depends on nothing but
//! the log, so the index can always be thrown away.

mod apply;
mod authoring;
mod change;
mod dating;
mod emitting;
mod erasable;
mod erasing;
mod filtering;
mod formats;
mod granting;
mod keys;
mod lists;
mod local_records;
mod old_steps;
mod opening;
mod pending;
mod quota;
mod reading;
mod room;
mod rows;
mod salvage;
mod steady_clock;
mod summaries;
mod table;
mod visibility;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

pub use authoring::Draft;
pub use change::{Change, Group, LocalRecord, StoredEntry};
pub use erasable::Erasable;
pub use erasing::{Erased, Erasure};
pub use old_steps::OldStep;
use parlor_api::{Caller, Code, DeliveryPosition, Explain, NodeDir, Result, events::Event, fail};
use parlor_crypto::{Fingerprint, Identity, Keyring, PublicKey, SealingKey};
use parlor_sync::{Presence, RoomId};
pub use quota::Excess;
pub use room::{Joining, Room};
pub use rows::{Body, Delivery, Kind, List, Row, Rows, Visibility};
pub use salvage::set_damage_aside;
use serde::{Deserialize, Serialize};
pub use steady_clock::Reading;
pub use table::{Blind, Table};

use super::{Clock, Events};
use crate::{
    core::peers::Peers,
    store::{Durability, Index, Log, Priority, Reserve},
};

/// A checkpoint is due after this many changes to the index, or this many bytes of log.
const CHECKPOINT_KEYS: usize = 16 * 1024;
const CHECKPOINT_BYTES: u64 = 8 * 1024 * 1024;

pub struct State {
    pub dir: NodeDir,
    pub identity: Arc<Identity>,
    pub me: PublicKey,
    pub keyring: Keyring,
    /// What this node would have its rooms know about it.
    pub presence: Presence,
    pub peers: Peers,
    pub clock: Arc<dyn Clock>,
    pub events: Arc<Events>,
    /// What the change that is being applied has led to so far.
    new_events: BTreeSet<Event>,
    rules: FeatureRules,
    /// Something has changed that a waiting call may be waiting for.
    pub has_changed: bool,
    index: Index,
    log: Log,
    reserve: Reserve,
    steady: dating::Steady,
    checkpoint: Checkpoint,
    /// The keyring has changed, and the log does not say so yet.
    trust_changed: bool,
    /// Entries that were held back after damage may now have their parents.
    orphans_may_fit: bool,
    /// Rooms that may be owed a grant, a revocation, a witness or an address.
    rooms_to_update: BTreeSet<RoomId>,
    keys: keys::Unwrapped,
    local_key: SealingKey,
    checkpointed: u64,
    /// When this daemon last erased a text that it held.
    pub last_erasure: Option<std::time::Instant>,
}

/// What the core asks of features, which it does not import.
#[derive(Clone, Copy)]
pub struct FeatureRules {
    /// Where a caller works.
    pub working_folder: fn(&State, &Caller) -> Result<Option<PathBuf>>,
    /// What to commit when the node finds that it may have done what it no longer knows of.
    pub after_restore: fn(&State) -> Vec<LocalRecord>,
    /// Drops the copies that features keep in files, when the bodies that were erased are overwritten.
    pub after_erasing: fn(&NodeDir) -> Result<()>,
}

/// What the log adds up to, apart from the index. It is saved at each checkpoint.
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    /// The position in the log up to which it is applied.
    applied: u64,
    /// The position and length of each erased body that the log may still hold.
    to_scrub: Vec<(u64, u32)>,
    /// The frames whose entries follow ones that damage has taken.
    orphans: Vec<(RoomId, u64)>,
    trusted: BTreeSet<Fingerprint>,
    rooms: BTreeMap<RoomId, Room>,
}

impl State {
    /// Where `caller` works. For an agent that is where its harness says.
    pub fn working_folder(&self, caller: &Caller) -> Result<Option<PathBuf>> {
        (self.rules.working_folder)(self, caller)
    }

    /// Every room that this node is or was in.
    pub fn rooms(&self) -> impl Iterator<Item = &Room> {
        self.checkpoint.rooms.values()
    }

    pub fn find_room(&self, id: RoomId) -> Option<&Room> {
        self.checkpoint.rooms.get(&id)
    }

    pub fn room(&self, id: RoomId) -> Result<&Room> {
        let Some(room) = self.find_room(id) else {
            fail!(NotFound, "this node is not in room {id}.")
        };
        Ok(room)
    }

    pub fn rows<'a>(&'a self, room: &Room) -> Rows<'a> {
        Rows {
            index: &self.index,
            room: room.number,
        }
    }

    /// No message that is readable now has a later position.
    pub fn delivery_position(&self) -> DeliveryPosition {
        DeliveryPosition(self.checkpoint.applied, u32::MAX, u64::MAX)
    }

    /// Syncs `change` to disk, applies it, and writes what this node owes its rooms as a result.
    pub fn commit(&mut self, change: Change) -> Result<()> {
        self.append(change, Durability::Synced)?;
        self.write_pending_records();
        Ok(())
    }

    /// Commits `local_records` with no sync, for what a power cut may take back, such as a cursor.
    pub fn commit_unsynced(&mut self, local_records: Vec<LocalRecord>) -> Result<()> {
        self.append(local_records.into(), Durability::Buffered)
    }

    /// As [`commit_unsynced`](Self::commit_unsynced), for rows of tables that must hold for now even if the disk refuses them.
    pub fn commit_unsynced_or_remember(&mut self, local_records: Vec<LocalRecord>) {
        if let Err(error) = self.commit_unsynced(local_records.clone()) {
            tracing::warn!(%error, "keeping a cursor or a session in memory only");
            local_records
                .iter()
                .for_each(|local_record| self.apply_local_record(local_record));
        }
    }

    fn append(&mut self, change: Change, durability: Durability) -> Result<()> {
        self.append_with(change, &[], durability)
    }

    /// `erasable` goes at the end of the frame's payload.
    fn append_with(
        &mut self,
        mut change: Change,
        erasable: &[u8],
        durability: Durability,
    ) -> Result<()> {
        if self.trust_changed {
            change.local_records.insert(
                0,
                LocalRecord::Trusted(self.keyring.iter().map(|(who, _)| *who).collect()),
            );
        }
        let (summary, mut payload) = change.encode();
        payload.extend_from_slice(erasable);
        let priority = if erasable.is_empty() {
            change.priority(durability)
        } else {
            Priority::Content
        };
        let admitted = self.reserve.admit(priority, summary.len() + payload.len());
        let payload_at = admitted
            .and_then(|()| self.log.append(&summary, &payload, durability))
            .explain(
                Code::Storage,
                format_args!(
                    "nothing was stored; free some space under {} if it is full",
                    self.dir.path().display()
                ),
            )?;
        self.trust_changed = false;
        let applied = self.apply(&change, payload_at, self.log.end());
        self.index
            .or_rebuild(applied.map_err(std::io::Error::other));
        self.with_peers(|state, peers| peers.changed(state, &change));
        self.emit_events(&change);
        Ok(())
    }

    /// The state's rooms and rows beside its peers, for code that changes only the peers.
    pub fn with_peers<T>(&mut self, work: impl FnOnce(&Self, &mut Peers) -> T) -> T {
        let mut peers = self.peers.take();
        let result = work(self, &mut peers);
        self.peers = peers;
        self.has_changed = true;
        result
    }

    fn checkpoint_if_due(&mut self) {
        if self.index.unsaved() > CHECKPOINT_KEYS
            || self.checkpoint.applied - self.checkpointed > CHECKPOINT_BYTES
        {
            self.save_checkpoint();
        }
    }

    fn save_checkpoint(&mut self) {
        // The index must never know of more than the log is sure to hold.
        match self.log.sync() {
            Ok(()) => self.index.save(&self.checkpoint),
            Err(error) => tracing::warn!(%error, "cannot sync the log"),
        }
        self.checkpointed = self.checkpoint.applied;
    }

    /// Leaves the store so that the next start is quick, also after the machine restarts.
    pub fn close(&mut self) {
        self.save_clock();
        self.save_checkpoint();
        self.index.close();
    }
}
