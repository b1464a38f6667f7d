//! The changes to the index that are not yet in a page.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    ops::{Range, RangeBounds},
};

use parlor_sync::encode_onto;
use serde::Serialize;

use super::Key;

/// A key's new value. `None` removes the key.
pub type Update<'a> = Option<&'a [u8]>;

#[derive(Default)]
pub struct Overlay {
    /// Most keys are the greatest of their table so far, and a B-tree compares from the front of each node.
    updates: BTreeMap<Reverse<Key>, Option<Range<usize>>>,
    /// Every value that was put, one after another, which spares each an allocation.
    values: Vec<u8>,
}

impl Overlay {
    pub fn put(&mut self, key: Key, value: &impl Serialize) {
        let start = self.values.len();
        encode_onto(&mut self.values, value);
        self.updates
            .insert(Reverse(key), Some(start..self.values.len()));
    }

    pub fn remove(&mut self, key: Key) {
        self.updates.insert(Reverse(key), None);
    }

    pub fn get(&self, key: &Key) -> Option<Update<'_>> {
        self.updates
            .get(&Reverse(key.clone()))
            .map(|span| self.update(span))
    }

    pub fn range(
        &self,
        keys: impl RangeBounds<Key>,
    ) -> impl DoubleEndedIterator<Item = (&[u8], Update<'_>)> {
        let [start, end] =
            [keys.start_bound(), keys.end_bound()].map(|bound| bound.cloned().map(Reverse));
        self.updates
            .range((end, start))
            .rev()
            .map(|(Reverse(key), span)| (&key.0[..], self.update(span)))
    }

    pub fn len(&self) -> usize {
        self.updates.len()
    }

    fn update(&self, span: &Option<Range<usize>>) -> Update<'_> {
        span.clone().map(|span| &self.values[span])
    }
}
