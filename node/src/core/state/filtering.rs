//! Goes through many bodies at once, to find those that hold something.

use std::{num::NonZero, thread};

use itertools::Itertools;
use parlor_api::Result;
use parlor_sync::Entry;

use super::{Room, Row, State, keys::body_context};

/// How many bytes of bodies are held at a time, give or take one.
const AT_ONCE: u64 = 2 << 20;

impl State {
    /// Those of `rows`, which are shown, whose plain text `matches`.
    pub fn filter_bodies(
        &self,
        room: &Room,
        rows: &[Row],
        matches: impl Fn(&[u8]) -> bool + Sync,
    ) -> Result<Vec<Row>> {
        let mut stored = self.stored(rows).peekable();
        let mut hits = Vec::new();
        while stored.peek().is_some() {
            let mut size = 0;
            let some = stored.by_ref().take_while_inclusive(|(row, _)| {
                size += row.extent().end - row.at;
                size < AT_ONCE
            });
            let (rows, sealed): (Vec<&Row>, Vec<_>) = some
                .map(|(row, stored)| {
                    let sealed = stored.and_then(|mut entry| {
                        let body = entry.split_off(row.slot.len as usize);
                        let header = Entry::header_of(&entry).ok()?;
                        let key =
                            self.sender_key(room, header.author, header.record.sealed()?.key)?;
                        Some((key, header.author, body))
                    });
                    (row, sealed)
                })
                .unzip();
            // The seal is check enough, so nothing is hashed.
            let verdicts = on_all_cores(&sealed, |sealed| {
                let (key, author, body) = sealed.as_ref()?;
                Some(matches(
                    &key.open(&body_context(room.id, *author), body).ok()?,
                ))
            });
            for (row, verdict) in rows.into_iter().zip(verdicts) {
                // What did not open is read the usual way, which names the cause.
                if verdict.map_or_else(
                    || self.plain(room, row).map(|(_, plain)| matches(&plain)),
                    Ok,
                )? {
                    hits.push(*row);
                }
            }
        }
        Ok(hits)
    }
}

fn on_all_cores<T: Sync>(
    items: &[T],
    judge: impl Fn(&T) -> Option<bool> + Sync,
) -> Vec<Option<bool>> {
    let share = items
        .len()
        .div_ceil(thread::available_parallelism().map_or(1, NonZero::get))
        .max(256);
    let mut verdicts = vec![None; items.len()];
    let judge_all = |(items, verdicts): (&[T], &mut [Option<bool>])| {
        items
            .iter()
            .zip(verdicts)
            .for_each(|(item, verdict)| *verdict = judge(item))
    };
    thread::scope(|scope| {
        let mut shares = items.chunks(share).zip(verdicts.chunks_mut(share));
        let own = shares.next();
        shares.for_each(|share| _ = scope.spawn(|| judge_all(share)));
        own.map(judge_all)
    });
    verdicts
}
