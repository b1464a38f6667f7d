//! The part of the index that is on disk, and the only code that knows sled.
//!
//! A key of sled's own costs 12 µs and several hundred bytes, and sled keeps large values in memory
//! whatever its cache is set to. So sorted runs of our keys make a page, pages lie on a [`PageFile`], and sled
//! maps a key that none in a page exceeds to where that page is.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::{self, File},
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use itertools::{EitherOrBoth, Itertools};
use parlor_sync::{decode, encode, encode_onto};
use serde::de::DeserializeOwned;

use super::{
    Key, Order,
    overlay::Overlay,
    page_file::{CAPACITY, FreeSlots, PageFile, PageLocation},
};

// Keys of sled's that follow every key of ours.
const LAST_PAGE: &[u8] = &[0xff];
const CHECKPOINT: &[u8] = &[0xff, 1];
const FREE_SLOTS: &[u8] = &[0xff, 2];
const SLED_CACHE: u64 = 4 * 1024 * 1024;
const CACHED_PAGES: usize = 256;
/// Changes with the layout of the index or the checkpoint. Another version's index is rebuilt.
const LAYOUT: &str = "parlor-index-3";

type Item<'a> = (&'a serde_bytes::Bytes, &'a serde_bytes::Bytes);
type Items = Vec<(Bytes, Bytes)>;
/// By its bound: the least key that is known to belong in a page, and the page.
type Cache = BTreeMap<Vec<u8>, (Vec<u8>, Arc<Page>)>;

pub struct Pages {
    db: sled::Db,
    page_file: PageFile,
    folder: PathBuf,
    cache: RefCell<Cache>,
}

struct Page {
    bound: Vec<u8>,
    location: Option<PageLocation>,
    bytes: Bytes,
}

impl Pages {
    /// Opens the pages in `folder` if they can be relied on. They are not synced as they are written, so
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
        parlor_api::write_atomically(&folder.join("state"), state.as_bytes())
            .map_err(io::Error::other)?;
        let db = sled::Config::new()
            .path(folder.join("sled"))
            .cache_capacity(SLED_CACHE)
            .flush_every_ms(None)
            .open()?;
        Ok(Self {
            db,
            page_file: PageFile::open(&folder.join("pages"))?,
            folder: folder.to_owned(),
            cache: RefCell::default(),
        })
    }

    pub fn checkpoint<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.value(CHECKPOINT)
    }

    pub fn get(&self, key: &Key) -> io::Result<Option<Bytes>> {
        let page = self.page_for(&key.0)?;
        let items = page.items()?;
        let found = items.binary_search_by(|(found, _)| found[..].cmp(&key.0));
        Ok(found.ok().map(|at| page.bytes.slice_ref(items[at].1)))
    }

    /// The keys and values in `range`, a page at a time.
    pub fn scan(&self, range: Range<Key>, order: Order) -> impl Iterator<Item = io::Result<Items>> {
        let mut last: Option<Arc<Page>> = None;
        let mut next = move || {
            let start = &range.start.0[..];
            let end = &range.end.0[..];
            let key = match (&last, order) {
                (None, Order::Forward) => Some(start.to_vec()),
                (None, Order::Backward) => Some(end.to_vec()),
                (Some(last), Order::Forward) => {
                    (*last.bound < *end).then(|| [&last.bound[..], &[0]].concat())
                }
                (Some(last), Order::Backward) if *last.bound <= *start => None,
                (Some(last), Order::Backward) => self
                    .db
                    .range(start..&last.bound)
                    .keys()
                    .next_back()
                    .transpose()?
                    .map(|key| key.to_vec()),
            };
            let Some(key) = key else { return Ok(None) };
            let page = last.insert(self.page_for(&key)?);
            let items = page.items()?;
            let [from, to] =
                [start, end].map(|limit| items.partition_point(|(key, _)| key[..] < *limit));
            let share =
                |(key, value): &Item| (page.bytes.slice_ref(key), page.bytes.slice_ref(value));
            let mut items: Items = items[from..to].iter().map(share).collect();
            if order == Order::Backward {
                items.reverse();
            }
            Ok(Some(items))
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// Stores `overlay` and `checkpoint` together or not at all.
    pub fn merge(&self, overlay: &Overlay, checkpoint: Vec<u8>) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        let mut free_slots = self.value::<FreeSlots>(FREE_SLOTS)?.unwrap_or_default();
        let mut changes = overlay.range(..).peekable();
        let mut replaced = Vec::new();
        let mut bytes = Vec::new();
        while let Some((first, _)) = changes.peek() {
            let page = self.page_for(first)?;
            let within = changes.peeking_take_while(|(key, _)| **key <= *page.bound);
            let both = page
                .items()?
                .into_iter()
                .merge_join_by(within, |old, new| old.0[..].cmp(new.0));
            let merged = both.filter_map(|item| match item {
                EitherOrBoth::Left(old) => Some(old),
                EitherOrBoth::Right((key, value)) | EitherOrBoth::Both(_, (key, value)) => {
                    Some((key.into(), value?.into()))
                }
            });
            let merged: Vec<Item> = merged.collect();
            batch.remove(&page.bound[..]);
            let mut rest = &merged[..];
            while !rest.is_empty() {
                let items;
                (items, rest) = rest.split_at(first_page(rest));
                let bound = if rest.is_empty() {
                    &page.bound[..]
                } else {
                    &items[items.len() - 1].0[..]
                };
                bytes.clear();
                encode_onto(&mut bytes, items);
                batch.insert(bound, encode(&self.page_file.put(&bytes, &mut free_slots)?));
            }
            replaced.extend(page.location.clone());
        }
        // Only now, since until the batch is in, the old pages are the index.
        replaced
            .iter()
            .for_each(|location| free_slots.free(location));
        batch.insert(FREE_SLOTS, encode(&free_slots));
        batch.insert(CHECKPOINT, checkpoint);
        self.cache.take();
        self.db.apply_batch(batch)?;
        Ok(self.db.flush().map(drop)?)
    }

    /// Syncs all that was written, so that the pages can be relied on after the machine restarts.
    pub fn close(&self) -> io::Result<()> {
        self.db.flush()?;
        sync_tree(&self.folder)?;
        let state = format!("{LAYOUT} closed");
        parlor_api::write_atomically(&self.folder.join("state"), state.as_bytes())
            .map_err(io::Error::other)
    }

    /// Has the next start rebuild the index.
    pub fn condemn(&self) {
        _ = fs::remove_file(self.folder.join("state"));
    }

    fn value<T: DeserializeOwned>(&self, key: &[u8]) -> io::Result<Option<T>> {
        self.db
            .get(key)?
            .map(|bytes| decode(&bytes).map_err(io::Error::other))
            .transpose()
    }

    fn page_for(&self, key: &[u8]) -> io::Result<Arc<Page>> {
        let mut cache = self.cache.borrow_mut();
        let from_key = (std::ops::Bound::Included(key), std::ops::Bound::Unbounded);
        if let Some((_, (_, page))) = cache
            .range::<[u8], _>(from_key)
            .next()
            .filter(|(_, (least, _))| least[..] <= *key)
        {
            return Ok(page.clone());
        }
        let page = Arc::new(match self.db.range(key..=LAST_PAGE).next().transpose()? {
            None => Page {
                bound: LAST_PAGE.to_vec(),
                location: None,
                bytes: encode::<[Item]>(&[]).into(),
            },
            Some((bound, location)) => {
                let location = decode(&location).map_err(io::Error::other)?;
                Page {
                    bound: bound.to_vec(),
                    bytes: self.page_file.get(&location)?.into(),
                    location: Some(location),
                }
            }
        });
        if cache.len() >= CACHED_PAGES {
            cache.clear();
        }
        let least = page
            .items()?
            .first()
            .map_or(key, |(first, _)| key.min(first))
            .to_vec();
        cache.insert(page.bound.clone(), (least, page.clone()));
        Ok(page)
    }
}

impl Page {
    fn items(&self) -> io::Result<Vec<Item<'_>>> {
        decode(&self.bytes).map_err(io::Error::other)
    }
}

/// How many of `items` go into the first of their pages. The last two share what is left, so that the
/// next key does not split one again.
fn first_page(items: &[Item]) -> usize {
    let ends = items.iter().scan(2, |size, (key, value)| {
        *size += key.len() + value.len() + 4;
        Some(*size)
    });
    let ends: Vec<usize> = ends
        .take_while_inclusive(|end| *end <= 2 * CAPACITY)
        .collect();
    let total = ends.last().copied().unwrap_or(0);
    let limit = if total <= CAPACITY || total > CAPACITY * 3 / 2 {
        CAPACITY
    } else {
        total / 2
    };
    ends.partition_point(|end| *end <= limit).max(1)
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|inside| sync_tree(&inside?.path()))?;
    }
    File::open(path)?.sync_all()
}

fn open_state() -> Option<String> {
    parlor_platform::boot::name().map(|boot| format!("{LAYOUT} open since boot {boot}"))
}
