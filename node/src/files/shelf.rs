//! The node's store of files: snapshots of its own offers, and copies of offers addressed to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use parlor_api::{Result, time::Time};
use parlor_crypto::SealingKey;
use parlor_platform::files::create_private;
use parlor_sync::encode;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, Semaphore};

use super::{
    disk::{cannot_write, require_space},
    sealed::{Reader, Writer},
    wire::{Declined, OfferId},
};
use crate::core::{LocalRecord, State, Table};

/// By offer.
const KEPT: Table<Kept> = Table::new("file");
const FETCHED_AT_ONCE: usize = 4;

pub struct Shelf {
    folder: PathBuf,
    /// Has the keeper look over everything again.
    pub changed: Notify,
    /// How many bytes each copy has that is being fetched at this moment.
    pub arriving: Mutex<BTreeMap<OfferId, u64>>,
    /// One for each copy that may be fetched at once.
    pub turns: Arc<Semaphore>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub offer: OfferId,
    pub size: u64,
    pub until: Time,
    pub stage: Stage,
    pub slot: Slot,
}

/// A file on the shelf. Its name is random, and says nothing of what is in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    name: u128,
    key: SealingKey,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// The snapshot behind an offer of this node's. Nothing else is served.
    Own,
    Wanted,
    Whole,
    /// Whole, and a `get` has copied it out, so it may make way for another.
    Taken,
    Evicted,
    Declined(Declined),
}

impl Slot {
    pub fn fresh() -> Self {
        Self {
            name: parlor_crypto::random(),
            key: SealingKey::generate(),
        }
    }
}

impl Stage {
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Own | Self::Whole | Self::Taken)
    }

    pub fn takes_space(self) -> bool {
        self.is_whole() || self == Self::Wanted
    }
}

impl Kept {
    pub fn find(state: &State, offer: OfferId) -> Result<Option<Self>> {
        KEPT.get(state, &encode(&offer))
    }

    pub fn all(state: &State) -> Result<Vec<Self>> {
        KEPT.list(state, &[])
    }

    pub fn put(&self, state: &State) -> LocalRecord {
        KEPT.put(state, &encode(&self.offer), self)
    }

    pub fn remove(&self) -> LocalRecord {
        KEPT.remove(&encode(&self.offer))
    }

    /// Records that a copy has moved on from one stage to another. Returns whether it was at the first.
    pub fn advance(state: &mut State, offer: OfferId, from: Stage, to: Stage) -> Result<bool> {
        let Some(kept) = Self::find(state, offer)?.filter(|kept| kept.stage == from) else {
            return Ok(false);
        };
        state
            .commit(vec![Self { stage: to, ..kept }.put(state)].into())
            .map(|()| true)
    }
}

impl Shelf {
    /// Removes whatever a crash left that nothing refers to.
    pub fn open(state: &State) -> Self {
        let shelf = Self {
            folder: state.dir.file("files"),
            changed: Notify::new(),
            arriving: Mutex::default(),
            turns: Semaphore::new(FETCHED_AT_ONCE).into(),
        };
        let all = match Kept::all(state) {
            Ok(all) => all,
            Err(error) => {
                tracing::warn!(%error, "cannot tell which stored files are needed, so all stay");
                return shelf;
            }
        };
        let kept = all.into_iter().filter(|kept| kept.stage.takes_space());
        let known: BTreeSet<PathBuf> = kept.map(|kept| shelf.path(&kept.slot)).collect();
        let present = fs::read_dir(&shelf.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path());
        present
            .filter(|path| !known.contains(path))
            .for_each(|path| remove(&path));
        shelf
    }

    pub fn reader(&self, kept: &Kept) -> io::Result<Reader> {
        Reader::open(&self.path(&kept.slot), &kept.slot.key, kept.size)
    }

    /// It is an error unless the disk has room for the file to grow to `size`.
    pub fn writer(&self, slot: &Slot, size: u64) -> Result<Writer> {
        create_private(&self.folder).map_err(cannot_write(&self.folder))?;
        let path = self.path(slot);
        require_space(
            &self.folder,
            size.saturating_sub(path.metadata().map_or(0, |file| file.len())),
        )?;
        Writer::open(&path, &slot.key)
    }

    /// It takes a while for a large file, so let go of the state first.
    pub fn free(&self, slot: &Slot) {
        remove(&self.path(slot));
    }

    fn path(&self, slot: &Slot) -> PathBuf {
        self.folder.join(format!("{:032x}", slot.name))
    }
}

fn remove(path: &Path) {
    if let Some(error) = fs::remove_file(path)
        .err()
        .filter(|error| error.kind() != io::ErrorKind::NotFound)
    {
        tracing::warn!(%error, "cannot remove a stored file");
    }
}
