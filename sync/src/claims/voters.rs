//! Who votes, and what counts as a majority.

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

use super::Millis;

pub const MAX_VOTERS: usize = 7;
/// Stands in [`Voters::named`] once every member has upgraded from 0.1.0, while an admin names nobody.
/// A 0.1.0 node would make every newcomer a voter, but leaves the voters alone if a stranger is named.
pub(super) const UPGRADED: PublicKey = PublicKey([0; 32]);

/// Names one store of votes. A store that was lost or copied gets a new, random id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StoreId(pub u64);

/// A node that has forgotten its votes is a different voter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Voter {
    pub node: PublicKey,
    pub store: StoreId,
}

/// Each set is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Voters {
    pub current: Vec<Voter>,
    /// While voters change, a decision needs a majority of this set too.
    pub next: Option<Vec<Voter>>,
    /// An admin's choice, or [`UPGRADED`], or empty.
    pub(super) named: Vec<PublicKey>,
}

pub(super) fn is_majority(set: &[Voter], agrees: impl Fn(&Voter) -> bool) -> bool {
    set.iter().filter(|voter| agrees(voter)).count() > set.len() / 2
}

impl Voters {
    fn sets(&self) -> impl Iterator<Item = &Vec<Voter>> {
        [&self.current].into_iter().chain(&self.next)
    }

    /// An admin's choice. If empty, the voters follow the membership.
    pub fn named(&self) -> &[PublicKey] {
        if self.is_upgraded() { &[] } else { &self.named }
    }

    pub(super) fn is_upgraded(&self) -> bool {
        self.named == [UPGRADED]
    }

    /// A voter in both sets comes twice.
    pub fn all(&self) -> impl Iterator<Item = &Voter> {
        self.sets().flatten()
    }

    pub fn includes(&self, node: PublicKey) -> bool {
        self.all().any(|voter| voter.node == node)
    }

    pub fn is_quorum(&self, agrees: impl Fn(&Voter) -> bool) -> bool {
        self.sets().all(|set| is_majority(set, &agrees))
    }

    /// The greatest age that a majority of each set has reached: one wild clock ends no lease.
    pub(super) fn agreed_age(&self, age: impl Fn(&Voter) -> Millis) -> Millis {
        let reached = |set: &Vec<Voter>| {
            let mut ages: Vec<_> = set.iter().map(&age).collect();
            ages.sort_unstable_by(|a, b| b.cmp(a));
            ages.get(set.len() / 2).copied().unwrap_or(0)
        };
        self.sets().map(reached).min().unwrap_or(0)
    }

    pub(super) fn is_sound(&self) -> bool {
        let sound = |set: &Vec<Voter>| {
            (1..=MAX_VOTERS).contains(&set.len()) && set.is_sorted_by(|a, b| a.node < b.node)
        };
        self.sets().all(sound) && self.named.len() <= MAX_VOTERS
    }
}
