//! The part of the index that is in sled, and the only code that knows sled.
//!
//! A key of sled's own costs 12 µs and several hundred bytes, so sorted runs of our keys share one:
//! a page, stored under a key that none in it exceeds.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use itertools::{Either, EitherOrBoth, Itertools};
use parlor_sync::{decode, encode};

use super::{Key, Order};

const PAGE: usize = 4096;
const LAST_PAGE: &[u8] = &[0xff];
const CHECKPOINT: &[u8] = &[0xff, 0xff];
const CACHE: u64 = 4 * 1024 * 1024;
/// Changes with the layout of the index or the checkpoint. Another version's index is rebuilt.
const LAYOUT: &str = "parlor-index-1";

type Page<'a> = Vec<(&'a serde_bytes::Bytes, &'a serde_bytes::Bytes)>;
type Items = Vec<(Key, Vec<u8>)>;
/// Changes that are not yet in a page. `None` removes a key.
pub type Overlay = BTreeMap<Key, Option<Vec<u8>>>;

pub struct Pages {
    db: sled::Db,
    folder: PathBuf,
}

impl Pages {
    /// Opens the pages in `folder` if they can be relied on. sled does not sync all that it writes, so
    /// they can only if they were closed by us, or the machine has not restarted since they were opened.
    pub fn reopen(folder: &Path) -> Option<Self> {
        let state = fs::read_to_string(folder.join("state")).ok()?;
        let reliable = state == format!("{LAYOUT} closed") || Some(state) == open_state();
        reliable.then(|| std::panic::catch_unwind(|| Self::open(folder).ok()).ok()?)?
    }

    pub fn create(folder: &Path) -> io::Result<Self> {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        Self::open(folder)
    }

    fn open(folder: &Path) -> io::Result<Self> {
        let state = open_state().unwrap_or_default();
        crate::write_atomically(&folder.join("state"), state.as_bytes()).map_err(io::Error::other)?;
        let db = sled::Config::new()
            .path(folder.join("sled"))
            .cache_capacity(CACHE)
            .flush_every_ms(None)
            .open()?;
        Ok(Self { db, folder: folder.to_owned() })
    }

    pub fn checkpoint(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.db.get(CHECKPOINT)?.map(|bytes| bytes.to_vec()))
    }

    pub fn get(&self, key: &Key) -> io::Result<Option<Vec<u8>>> {
        let (_, bytes) = self.page_for(&key.0)?;
        let page = read_page(&bytes)?;
        Ok(page.binary_search_by(|(found, _)| found[..].cmp(&key.0)).ok().map(|at| page[at].1.to_vec()))
    }

    /// The keys and values in `range`, a page at a time.
    pub fn scan(
        &self,
        range: Range<Key>,
        order: Order,
    ) -> io::Result<impl Iterator<Item = io::Result<Items>> + use<>> {
        let pages = self.db.range(range.start.0.clone()..=self.page_for(&range.end.0)?.0).values();
        let pages = if order == Order::Forward { Either::Left(pages) } else { Either::Right(pages.rev()) };
        Ok(pages.map(move |bytes| {
            let bytes = bytes?;
            let mut page = read_page(&bytes)?;
            page.retain(|(key, _)| range.start.0[..] <= key[..] && key[..] < range.end.0[..]);
            if order == Order::Backward {
                page.reverse();
            }
            Ok(page.iter().map(|(key, value)| (Key(key.to_vec()), value.to_vec())).collect())
        }))
    }

    /// Stores `overlay` and `checkpoint` together or not at all.
    pub fn merge(&self, overlay: &Overlay, checkpoint: Vec<u8>) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        let mut changes = overlay.iter().peekable();
        while let Some((first, _)) = changes.peek() {
            let (bound, bytes) = self.page_for(&first.0)?;
            let within = changes.peeking_take_while(|(key, _)| key.0 <= bound);
            let both =
                read_page(&bytes)?.into_iter().merge_join_by(within, |old, new| old.0[..].cmp(&new.0.0));
            let merged = both.filter_map(|item| match item {
                EitherOrBoth::Left(old) => Some(old),
                EitherOrBoth::Right((key, value)) | EitherOrBoth::Both(_, (key, value)) => {
                    Some((key.0[..].into(), value.as_deref()?.into()))
                }
            });
            let merged: Page = merged.collect();
            batch.remove(&bound[..]);
            let size: usize = merged.iter().map(|(key, value)| key.len() + value.len()).sum();
            for page in merged.chunks(merged.len().div_ceil(size / PAGE + 1).max(1)) {
                let is_last = page.as_ptr_range().end == merged.as_ptr_range().end;
                batch.insert(if is_last { &bound[..] } else { &page[page.len() - 1].0[..] }, encode(page));
            }
        }
        batch.insert(CHECKPOINT, checkpoint);
        self.db.apply_batch(batch)?;
        Ok(self.db.flush().map(drop)?)
    }

    /// Syncs all that sled wrote, so that the pages can be relied on after the machine restarts.
    pub fn close(&self) -> io::Result<()> {
        self.db.flush()?;
        sync_tree(&self.folder)?;
        let state = format!("{LAYOUT} closed");
        crate::write_atomically(&self.folder.join("state"), state.as_bytes()).map_err(io::Error::other)
    }

    /// Has the next start rebuild the index.
    pub fn condemn(&self) {
        _ = fs::remove_file(self.folder.join("state"));
    }

    fn page_for(&self, key: &[u8]) -> io::Result<(Vec<u8>, sled::IVec)> {
        let found = self.db.range(key..=LAST_PAGE).next().transpose()?;
        Ok(found.map_or_else(
            || (LAST_PAGE.to_vec(), encode(&Page::new()).into()),
            |(at, page)| (at.to_vec(), page),
        ))
    }
}

fn read_page(bytes: &[u8]) -> io::Result<Page<'_>> {
    decode(bytes).map_err(io::Error::other)
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|inside| sync_tree(&inside?.path()))?;
    }
    File::open(path)?.sync_all()
}

fn open_state() -> Option<String> {
    boot_id().map(|boot| format!("{LAYOUT} open since boot {boot}"))
}

/// Changes when the machine restarts.
pub fn boot_id() -> Option<String> {
    let boot = if cfg!(target_os = "macos") {
        let mut sysctl = std::process::Command::new("/usr/sbin/sysctl");
        String::from_utf8(sysctl.args(["-n", "kern.bootsessionuuid"]).output().ok()?.stdout).ok()?
    } else {
        fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?
    };
    (!boot.trim().is_empty()).then_some(boot)
}
