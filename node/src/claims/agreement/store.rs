//! One room's votes on disk: a log in a numbered folder, replaced by the next once it has grown.
//!
//! Each frame holds the id of the store and some records. A log's first frame is a whole snapshot.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use parlor_sync::{
    claims::{Record, StoreId},
    decode, encode,
};

use crate::store::{COPIED, Durability, Log, Step};

/// How far a log may grow past its snapshot.
const SLACK: u64 = 1024 * 1024;

pub struct VoteStore {
    pub id: StoreId,
    folder: PathBuf,
    log: Log,
    snapshot_end: u64,
}

impl VoteStore {
    /// `None` if there are no votes or they are damaged. Such a store must never be voted with again.
    pub fn open(folder: &Path) -> io::Result<Option<(Self, Vec<Record>)>> {
        let kept = Self::read(folder)?;
        let copied = folder.join(COPIED);
        if !copied.try_exists()? {
            return Ok(kept);
        }
        // The original may have voted since, so the copy is another voter that knows what it knew.
        let records = kept.map(|(_, records)| records).unwrap_or_default();
        let store = Self::create(folder, StoreId(parlor_crypto::random()), &records)?;
        fs::remove_file(copied)?;
        fs::File::open(folder)?.sync_all()?;
        Ok(Some((store, records)))
    }

    fn read(folder: &Path) -> io::Result<Option<(Self, Vec<Record>)>> {
        for generation in generations(folder)?.into_iter().rev() {
            let mut log = Log::open(&folder.join(generation.to_string()))?;
            let Some(frames) = read_frames(&mut log)? else {
                return Ok(None);
            };
            // With no snapshot, a crash cut its writing short, and the log before it still stands.
            let Some(snapshot) = frames.first() else {
                continue;
            };
            let store = Self {
                id: snapshot.id,
                folder: folder.to_owned(),
                log,
                snapshot_end: snapshot.end,
            };
            let records = frames.into_iter().flat_map(|frame| frame.records);
            return Ok(Some((store, records.collect())));
        }
        Ok(None)
    }

    /// Replaces whatever is in `folder`.
    pub fn create(folder: &Path, id: StoreId, snapshot: &[Record]) -> io::Result<Self> {
        let earlier = generations(folder)?;
        let generation = earlier.last().map_or(0, |last| last + 1);
        let log = Log::open(&folder.join(generation.to_string()))?;
        let mut store = Self {
            id,
            folder: folder.to_owned(),
            log,
            snapshot_end: 0,
        };
        store.append(snapshot, true)?;
        store.snapshot_end = store.log.end();
        earlier
            .iter()
            .try_for_each(|old| fs::remove_dir_all(folder.join(old.to_string())))?;
        Ok(store)
    }

    pub fn append(&mut self, records: &[Record], sync: bool) -> io::Result<()> {
        let durability = if sync {
            Durability::Synced
        } else {
            Durability::Buffered
        };
        self.log
            .append(&encode(&(self.id, records)), &[], durability)
            .map(drop)
    }

    pub fn compact_if_due(&mut self, snapshot: impl FnOnce() -> Vec<Record>) -> io::Result<()> {
        if self.log.end() > 2 * self.snapshot_end + SLACK {
            *self = Self::create(&self.folder, self.id, &snapshot())?;
        }
        Ok(())
    }
}

struct Frame {
    id: StoreId,
    records: Vec<Record>,
    end: u64,
}

/// `None` if the log is damaged. A write that a crash left unfinished is cut off.
fn read_frames(log: &mut Log) -> io::Result<Option<Vec<Frame>>> {
    let mut frames = Vec::new();
    let mut at = 0;
    while let Step::Frame { summary, next, .. } = log.step(at)? {
        let Ok((id, records)) = decode(&summary) else {
            return Ok(None);
        };
        frames.push(Frame {
            id,
            records,
            end: next,
        });
        at = next;
    }
    if at < log.end() {
        if !log.is_tail(at)? {
            return Ok(None);
        }
        log.cut(at)?;
    }
    Ok(Some(frames))
}

fn generations(folder: &Path) -> io::Result<Vec<u64>> {
    let names = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?,
    };
    let mut numbers: Vec<u64> = names
        .iter()
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect();
    numbers.sort_unstable();
    Ok(numbers)
}
