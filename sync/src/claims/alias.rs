//! What the spellings of one thing have in common.
//!
//! A claim's name and paths are hashes of the words as they were typed, which every version compares.
//! Its aliases are hashes of what the words stand for, and two claims also conflict if those overlap.

use serde::{Deserialize, Serialize};

/// The start of a keyed hash. A chance match would only refuse a claim.
pub type Step = [u8; 8];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Alias {
    /// One for a piece of work. For a path: its root, each folder above it, and itself.
    pub steps: Vec<Step>,
    /// Otherwise it is only what a claim that says less might mean, as `#12` might mean `acme/api#12`.
    /// Two that are both uncertain never conflict.
    pub certain: bool,
}

impl Alias {
    pub fn contains(&self, other: &Alias) -> bool {
        (self.certain || other.certain) && other.steps.starts_with(&self.steps)
    }
}

/// Whether the thing with the aliases `outer` may be the one with `inner`, or a folder above it.
pub fn may_contain(outer: &[Alias], inner: &[Alias]) -> bool {
    outer
        .iter()
        .any(|outer| inner.iter().any(|inner| outer.contains(inner)))
}

pub fn may_overlap(one: &[Alias], other: &[Alias]) -> bool {
    may_contain(one, other) || may_contain(other, one)
}

/// Whether all that is certain of `inner` is certainly within `outer`.
pub(super) fn surely_contains(outer: &[Alias], inner: &[Alias]) -> bool {
    let is_within = |inner: &Alias| {
        outer
            .iter()
            .any(|outer| outer.certain && outer.contains(inner))
    };
    inner.iter().filter(|inner| inner.certain).all(is_within)
}
