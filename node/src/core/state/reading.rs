//! Reads entries and their bodies back from the log.

use std::ops::Range;

use bytes::Bytes;
use parlor_api::{Error, Result, reasons::StoreReason};
use parlor_sync::Entry;

use super::{Body, Row, State, StoredEntry};

/// Rows that lie at most this far apart are read in one go, up to the next multiple of `SPAN`.
const GAP: u64 = 4096;
const SPAN: u64 = 1 << 20;

impl Row {
    /// Where its entry and its body lie in the log.
    pub(super) fn extent(&self) -> Range<u64> {
        self.at
            ..self.at
                + u64::from(
                    self.slot.len
                        + if let Body::Held(len) = self.body {
                            len
                        } else {
                            0
                        },
                )
    }

    fn adjoins(&self, other: &Self) -> bool {
        let gap = self
            .at
            .max(other.at)
            .saturating_sub(self.extent().end.min(other.extent().end));
        gap < GAP && self.at / SPAN == other.at / SPAN
    }
}

impl State {
    pub fn read(&self, row: &Row) -> Result<StoredEntry> {
        self.held(row, self.stretch(row.extent()))
    }

    /// [`read`](Self::read) for many rows, of which most lie together.
    pub fn read_all(&self, rows: &[Row]) -> Result<Vec<StoredEntry>> {
        self.stored(rows)
            .map(|(row, stored)| self.held(row, stored))
            .collect()
    }

    /// The bytes of each row, unchecked, if the log has them.
    pub(super) fn stored<'a>(
        &self,
        rows: &'a [Row],
    ) -> impl Iterator<Item = (&'a Row, Option<Bytes>)> {
        rows.chunk_by(Row::adjoins).flat_map(move |run| {
            let whole = run
                .iter()
                .map(Row::extent)
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            let read = whole.and_then(|whole| Some((whole.start, self.stretch(whole)?)));
            run.iter().map(move |row| match &read {
                Some((at, bytes)) => (
                    row,
                    Some(bytes.slice((row.at - at) as usize..(row.extent().end - at) as usize)),
                ),
                // The run lies across two segments.
                None => (row, self.stretch(row.extent())),
            })
        })
    }

    fn stretch(&self, Range { start, end }: Range<u64>) -> Option<Bytes> {
        self.log
            .read(start, (end - start) as usize)
            .ok()
            .map(Bytes::from)
    }

    fn held(&self, row: &Row, stored: Option<Bytes>) -> Result<StoredEntry> {
        let held = stored.and_then(|stored| {
            let (entry, body) = stored.split_at(row.slot.len as usize);
            let body = matches!(row.body, Body::Held(_)).then(|| body.to_vec());
            Some(StoredEntry::new(
                Entry::decode(entry.to_vec()).ok()?,
                body,
                false,
            ))
        });
        held.filter(|held| held.entry.id == row.id)
            .ok_or_else(|| self.lost(row))
    }

    pub(super) fn lost(&self, row: &Row) -> Error {
        Error::from(StoreReason::DamagedEntry { id: row.id.short() }).on_node(&self.dir.name)
    }
}
