//! An ordered map that every read goes through. Recent changes are in memory, and the log has them too,
//! so they reach the disk only at a checkpoint.

use std::{
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use itertools::{Either, EitherOrBoth, Itertools};
use parlor_sync::{decode, encode};
use serde::{Serialize, de::DeserializeOwned};

use super::{Key, Space, overlay::Overlay, pages::Pages};

/// The free space, in bytes, below which no checkpoint is written.
const RESERVE: u64 = 32 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Forward,
    Backward,
}

/// A failure of its disk is not an error to its callers: it condemns the index and panics, upon which the
/// daemon starts again and rebuilds it. No caller could do better, and none may go on with half an answer.
pub struct Index {
    folder: PathBuf,
    /// `None` until the first checkpoint of a new index.
    pages: Option<Pages>,
    overlay: Overlay,
    unsaved: usize,
}

impl Index {
    /// An empty index, which replaces what is in `folder` at its first checkpoint.
    pub fn empty(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            pages: None,
            overlay: Overlay::default(),
            unsaved: 0,
        }
    }

    /// The index in `folder` and what was saved with it, unless it is missing or cannot be relied on.
    pub fn reopen<T: DeserializeOwned>(folder: &Path) -> Option<(Self, T)> {
        let pages = Pages::reopen(folder)?;
        let checkpoint = pages.checkpoint().ok()??;
        Some((
            Self {
                pages: Some(pages),
                ..Self::empty(folder)
            },
            checkpoint,
        ))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        match self.overlay.get(key) {
            Some(value) => Some(self.value(value?)),
            None => Some(self.value(&self.or_rebuild(self.pages.as_ref()?.get(key))?)),
        }
    }

    pub fn put(&mut self, key: Key, value: &impl Serialize) {
        self.unsaved += 1;
        self.overlay.put(key, value);
    }

    pub fn remove(&mut self, key: Key) {
        self.unsaved += 1;
        self.overlay.remove(key);
    }

    /// The values whose keys are in `range`.
    pub fn scan<T: DeserializeOwned>(
        &self,
        mut range: Range<Key>,
        order: Order,
    ) -> impl Iterator<Item = T> + use<'_, T> {
        range.end = range.end.max(range.start.clone());
        let recent = self.overlay.range(range.clone());
        let recent = if order == Order::Forward {
            Either::Left(recent)
        } else {
            Either::Right(recent.rev())
        };
        let stored = self.pages.as_ref().map(|pages| pages.scan(range, order));
        let stored = stored
            .into_iter()
            .flatten()
            .flat_map(|page| self.or_rebuild(page));
        let both = stored.merge_join_by(recent, move |old, new| match order {
            Order::Forward => old.0[..].cmp(new.0),
            Order::Backward => new.0.cmp(&old.0),
        });
        both.filter_map(|item| match item {
            EitherOrBoth::Left((_, value)) => Some(self.value(&value)),
            EitherOrBoth::Right((_, value)) | EitherOrBoth::Both(_, (_, value)) => {
                Some(self.value(value?))
            }
        })
    }

    /// How many changes there have been since a checkpoint was last tried.
    pub fn unsaved(&self) -> usize {
        self.unsaved
    }

    /// Saves the index as it is now, together with `checkpoint`.
    pub fn save(&mut self, checkpoint: &impl Serialize) {
        self.unsaved = 0;
        // sled does not survive a full disk, so near one the changes stay in memory.
        let space = self.folder.parent().and_then(Space::at);
        if space.is_some_and(|space| space.free < RESERVE + 512 * self.overlay.len() as u64) {
            return tracing::warn!("the disk is nearly full, so the index is not written");
        }
        if let Some(pages) = &self.pages {
            self.or_rebuild(pages.merge(&self.overlay, encode(checkpoint)));
        } else {
            let first = |pages: Pages| {
                pages
                    .merge(&self.overlay, encode(checkpoint))
                    .map(|()| pages)
            };
            match Pages::create(&self.folder).and_then(first) {
                Ok(pages) => self.pages = Some(pages),
                Err(error) => return tracing::warn!(%error, "cannot write the index"),
            }
        }
        self.overlay = Overlay::default();
    }

    pub fn close(&self) {
        if let Some(Err(error)) = self.pages.as_ref().map(Pages::close) {
            tracing::warn!(%error, "cannot close the index");
        }
    }

    fn value<T: DeserializeOwned>(&self, bytes: &[u8]) -> T {
        self.or_rebuild(decode(bytes).map_err(io::Error::other))
    }

    /// For a caller that finds the index at odds with itself.
    pub fn or_rebuild<T>(&self, result: io::Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.pages.iter().for_each(Pages::condemn);
            tracing::error!(%error, "the index failed and will be rebuilt");
            panic!("the index failed")
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn behaves_as_an_ordered_map_across_checkpoints_and_reopening() {
        let folder = tempfile::tempdir().unwrap();
        let mut index = Index::empty(folder.path());
        let mut model = BTreeMap::new();
        let mut rng = StdRng::seed_from_u64(1);
        let key = |rng: &mut StdRng| {
            Key::new(rng.random_range(b'a'..b'd')).number(rng.random_range(0..600))
        };
        for round in 0..40u32 {
            for _ in 0..300 {
                let key = key(&mut rng);
                let value = vec![
                    round;
                    if rng.random_bool(0.01) {
                        5000
                    } else {
                        rng.random_range(0..200)
                    }
                ];
                if rng.random_bool(if round % 10 < 7 { 0.8 } else { 0.05 }) {
                    index.put(key.clone(), &value);
                    model.insert(key, value);
                } else {
                    index.remove(key.clone());
                    model.remove(&key);
                }
            }
            for _ in 0..10 {
                let range = key(&mut rng)..key(&mut rng);
                assert_eq!(
                    index.get::<Vec<u32>>(&range.start).as_ref(),
                    model.get(&range.start)
                );
                let mut expected: Vec<_> = model
                    .iter()
                    .filter(|(key, _)| range.contains(key))
                    .map(|(_, v)| v.clone())
                    .collect();
                assert_eq!(
                    index
                        .scan(range.clone(), Order::Forward)
                        .collect::<Vec<Vec<u32>>>(),
                    expected
                );
                expected.reverse();
                assert_eq!(
                    index
                        .scan(range, Order::Backward)
                        .collect::<Vec<Vec<u32>>>(),
                    expected
                );
            }
            index.save(&round);
        }
        index.close();
        drop(index);
        let (index, round) = Index::reopen::<u32>(folder.path()).unwrap();
        let all = index.scan::<Vec<u32>>(Key::new(b'a')..Key::new(b'z'), Order::Forward);
        assert_eq!(
            (round, all.collect_vec()),
            (39, model.into_values().collect_vec())
        );
    }
}
