//! Goes through many bodies at once, for search.

use std::{num::NonZero, ops::Range, thread};

use parlor_sync::Entry;

use super::{Body, Room, Row, State, keys::body_context};
use crate::Result;

/// Rows that lie at most this far apart are read in one go, up to the next multiple of `SPAN`.
const GAP: u64 = 4096;
const SPAN: u64 = 1 << 20;
/// How many bytes are held at a time, give or take one read.
const AT_ONCE: u64 = 2 << 20;

fn extent(row: &Row) -> Range<u64> {
    row.at..row.at + u64::from(row.slot.len + if let Body::Held(len) = row.body { len } else { 0 })
}

impl State {
    /// Those of `rows`, which are shown and newest first, whose plain text `matches`.
    pub fn sift(
        &self,
        room: &Room,
        rows: &[Row],
        matches: impl Fn(&[u8]) -> bool + Sync,
    ) -> Result<Vec<Row>> {
        let adjoin = |later: &Row, earlier: &Row| {
            later.at.checked_sub(extent(earlier).end).is_some_and(|gap| gap < GAP)
                && later.at / SPAN == earlier.at / SPAN
        };
        let (mut runs, mut hits) = (rows.chunk_by(adjoin).peekable(), Vec::new());
        while runs.peek().is_some() {
            let (mut read, mut size) = (Vec::new(), 0);
            while let Some(run) = runs.next_if(|_| size < AT_ONCE) {
                let (start, end) = (run[run.len() - 1].at, extent(&run[0]).end);
                read.push((run, start, self.log.read(start, (end - start) as usize).unwrap_or_default()));
                size += end - start;
            }
            let stored = read.iter().flat_map(|(run, start, bytes)| {
                run.iter().map(move |row| {
                    (row, bytes.get((row.at - start) as usize..(extent(row).end - start) as usize))
                })
            });
            let (rows, sealed): (Vec<&Row>, Vec<_>) = stored
                .map(|(row, stored)| {
                    let sealed = stored.and_then(|stored| {
                        let (entry, body) = stored.split_at(row.slot.len as usize);
                        let header = Entry::header_of(entry).ok()?;
                        Some((
                            self.sender_key(room, header.author, header.record.sealed()?.key)?,
                            header.author,
                            body,
                        ))
                    });
                    (row, sealed)
                })
                .unzip();
            // The seal is check enough, so nothing is hashed.
            let verdicts = on_all_cores(&sealed, |sealed| {
                let (key, author, body) = sealed.as_ref()?;
                Some(matches(&key.open(&body_context(room.id, *author), body).ok()?))
            });
            for (row, verdict) in rows.into_iter().zip(verdicts) {
                // What did not open, as in a run across two segments, is read the usual way.
                if verdict.map_or_else(|| self.plain(room, row).map(|(_, plain)| matches(&plain)), Ok)? {
                    hits.push(*row);
                }
            }
        }
        Ok(hits)
    }
}

fn on_all_cores<T: Sync>(items: &[T], judge: impl Fn(&T) -> Option<bool> + Sync) -> Vec<Option<bool>> {
    let share = items.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(256);
    let mut verdicts = vec![None; items.len()];
    let judge_all = |(items, verdicts): (&[T], &mut [Option<bool>])| {
        items.iter().zip(verdicts).for_each(|(item, verdict)| *verdict = judge(item))
    };
    thread::scope(|scope| {
        let mut shares = items.chunks(share).zip(verdicts.chunks_mut(share));
        let own = shares.next();
        shares.for_each(|share| _ = scope.spawn(|| judge_all(share)));
        own.map(judge_all)
    });
    verdicts
}
