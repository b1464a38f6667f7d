//! The node's store of files: snapshots of its own offers, and copies of offers addressed to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use parlor_api::{Result, events::Event, time::Time};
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
const BLOBS: Table<Blob> = Table::new("file");
const FETCHED_AT_ONCE: usize = 4;

pub struct BlobStore {
    folder: PathBuf,
    /// Has the cleaner look over everything again.
    pub changed: Notify,
    /// How many bytes each copy has that is being fetched at this moment.
    pub arriving: Mutex<BTreeMap<OfferId, u64>>,
    /// One for each copy that may be fetched at once.
    pub permits: Arc<Semaphore>,
}

/// The record of one stored file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blob {
    pub offer: OfferId,
    pub size: u64,
    pub until: Time,
    pub stage: BlobState,
    pub file: BlobFile,
}

/// A file in the blob store. Its name is random, and says nothing of what is in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct BlobFile {
    name: u128,
    key: SealingKey,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum BlobState {
    /// The snapshot behind an offer of this node's. Nothing else is served.
    Snapshot,
    Wanted,
    Whole,
    /// Whole, and a `get` has copied it out, so it may make way for another.
    CopiedOut,
    Evicted,
    Declined(Declined),
}

impl BlobFile {
    pub fn fresh() -> Self {
        Self {
            name: parlor_crypto::random(),
            key: SealingKey::generate(),
        }
    }
}

impl BlobState {
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Snapshot | Self::Whole | Self::CopiedOut)
    }

    pub fn takes_space(self) -> bool {
        self.is_whole() || self == Self::Wanted
    }
}

impl Blob {
    pub fn find(state: &State, offer: OfferId) -> Result<Option<Self>> {
        BLOBS.get(state, &encode(&offer))
    }

    pub fn all(state: &State) -> Result<Vec<Self>> {
        BLOBS.list(state, &[])
    }

    pub fn put(&self, state: &State) -> LocalRecord {
        BLOBS.put(state, &encode(&self.offer), self)
    }

    pub fn remove(&self) -> LocalRecord {
        BLOBS.remove(&encode(&self.offer))
    }

    /// Records that a copy has moved on from one stage to another. Returns whether it was at the first.
    pub fn advance(
        state: &mut State,
        offer: OfferId,
        from: BlobState,
        to: BlobState,
    ) -> Result<bool> {
        let Some(blob) = Self::find(state, offer)?.filter(|blob| blob.stage == from) else {
            return Ok(false);
        };
        let record = Self { stage: to, ..blob }.put(state);
        state.commit(vec![record].into())?;
        // The offer may be listed as stored now.
        state.events.emit(Event::Messages { room: offer.room });
        Ok(true)
    }
}

impl BlobStore {
    /// Removes whatever a crash left that nothing refers to.
    pub fn open(state: &State) -> Self {
        let store = Self {
            folder: state.dir.file("files"),
            changed: Notify::new(),
            arriving: Mutex::default(),
            permits: Semaphore::new(FETCHED_AT_ONCE).into(),
        };
        let all = match Blob::all(state) {
            Ok(all) => all,
            Err(error) => {
                tracing::warn!(%error, "cannot tell which stored files are needed, so all stay");
                return store;
            }
        };
        let blob = all.into_iter().filter(|blob| blob.stage.takes_space());
        let known: BTreeSet<PathBuf> = blob.map(|blob| store.path(&blob.file)).collect();
        let present = fs::read_dir(&store.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path());
        present
            .filter(|path| !known.contains(path))
            .for_each(|path| remove(&path));
        store
    }

    pub fn reader(&self, blob: &Blob) -> io::Result<Reader> {
        Reader::open(&self.path(&blob.file), &blob.file.key, blob.size)
    }

    /// It is an error unless the disk has room for the file to grow to `size`.
    pub fn writer(&self, blob_file: &BlobFile, size: u64) -> Result<Writer> {
        create_private(&self.folder).map_err(cannot_write(&self.folder))?;
        let path = self.path(blob_file);
        require_space(
            &self.folder,
            size.saturating_sub(path.metadata().map_or(0, |file| file.len())),
        )?;
        Writer::open(&path, &blob_file.key)
    }

    /// It takes a while for a large file, so let go of the state first.
    pub fn free(&self, blob_file: &BlobFile) {
        remove(&self.path(blob_file));
    }

    fn path(&self, blob_file: &BlobFile) -> PathBuf {
        self.folder.join(format!("{:032x}", blob_file.name))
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
