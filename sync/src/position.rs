//! An entry's place in the timeline.
//!
//! An entry must come after all that it names. With one number for a position, one entry that is dated next
//! year would leave all later ones nothing but a counter, and so no order in time, until next year. So a
//! position is a short list of times that compares like a word: an entry that follows one from far ahead keeps
//! that time, and adds its own behind it. In a room whose clocks agree, it is just the entry's stamp.

use serde::{Deserialize, Serialize};

/// By how many microseconds clocks may differ and still be said to agree.
pub const CLOCK_TOLERANCE: u64 = 120_000_000;
/// Beyond this many wrong clocks, each less far ahead than the last, the last time becomes a counter.
const DEPTH: usize = 4;

/// The same on every replica. Unused times are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position([u64; DEPTH]);

impl Position {
    /// Of an entry with this stamp in a room whose clocks agree.
    pub fn at(stamp: u64) -> Self {
        let mut times = [0; DEPTH];
        times[0] = stamp;
        Self(times)
    }

    /// Of an entry that was written at `time`, if `self` is the greatest position that it names.
    pub(crate) fn next(self, time: u64) -> Self {
        let Self(mut times) = self;
        let is_far_ahead = |earlier: &&u64| **earlier > time.saturating_add(CLOCK_TOLERANCE);
        let level = times.iter().take_while(is_far_ahead).count().min(DEPTH - 1);
        times[level] = time.max(times[level] + 1);
        times[level + 1..].fill(0);
        Self(times)
    }

    /// Bytes that sort as positions do, whatever is put after them.
    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(8 * DEPTH + 1);
        for time in self.0.into_iter().take_while(|time| *time > 0) {
            // Stamps have 56 bits, which leaves the first byte to say that a time follows.
            bytes.push(1);
            bytes.extend(&time.to_be_bytes()[1..]);
        }
        bytes.push(0);
        bytes
    }
}
