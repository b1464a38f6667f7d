//! One claim: what it covers, who has it and for how long.

use parlor_crypto::{Hash, PublicKey};
use serde::{Deserialize, Serialize};

use super::{Label, Millis, OpId, alias, may_overlap};

pub const MAX_PATHS: usize = 256;
pub const MAX_DEPTH: usize = 64;
pub const MAX_LABEL: usize = 8 * 1024;

/// A fencing token: greater with every grant. The epoch is in its high bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Token(pub u64);

/// A file or folder, as keyed hashes of itself and of each folder above it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path {
    pub item: Hash,
    pub ancestors: Vec<Hash>,
    pub label: Label,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Session {
    pub id: Hash,
    pub label: Label,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Holder {
    Session(Session),
    /// Kept for whichever session of the node claims it first.
    Reserved {
        by: PublicKey,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lease {
    pub length: Millis,
    /// Voters time a lease from when they first saw its stamp.
    pub stamp: OpId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    /// The work item or, for paths alone, the first path. No two live claims share a name.
    pub name: Hash,
    pub label: Label,
    pub paths: Vec<Path>,
    pub node: PublicKey,
    /// Which of the node's admissions this belongs to, so that old news of a removal frees nothing new.
    pub admitted: u64,
    pub holder: Holder,
    pub token: Token,
    pub lease: Option<Lease>,
}

impl Path {
    /// As both were spelled.
    pub fn contains(&self, other: &Path) -> bool {
        self.item == other.item || other.ancestors.contains(&self.item)
    }

    pub fn overlaps(&self, other: &Path) -> bool {
        self.contains(other)
            || other.contains(self)
            || may_overlap(self.label.aliases(), other.label.aliases())
    }

    /// Whether holding this is holding `other`, whatever their spelling.
    pub(super) fn covers(&self, other: &Path) -> bool {
        match (self.label.aliases(), other.label.aliases()) {
            ([], _) | (_, []) => self.contains(other),
            (own, others) => alias::surely_contains(own, others),
        }
    }
}

impl Lease {
    /// Voters wait a little past the length, so that a fast clock does not end a lease early.
    pub(super) fn is_over_at(&self, age: Millis) -> bool {
        age >= self
            .length
            .saturating_add(self.length / 500)
            .saturating_add(50)
    }
}

impl Claim {
    pub fn session(&self) -> Option<&Session> {
        match &self.holder {
            Holder::Session(session) => Some(session),
            Holder::Reserved { .. } => None,
        }
    }

    pub fn is_held_by(&self, node: PublicKey, session: Hash) -> bool {
        self.node == node && self.session().is_some_and(|held| held.id == session)
    }

    /// Whether version 0.1.0 wrote some of it, so that only those who read its words know what it covers.
    pub fn lacks_aliases(&self) -> bool {
        self.label.aliases().is_empty()
            || self
                .paths
                .iter()
                .any(|path| path.label.aliases().is_empty())
    }

    pub(super) fn conflicts_with(&self, name: Hash, label: &Label, paths: &[Path]) -> bool {
        self.name == name
            || may_overlap(self.label.aliases(), label.aliases())
            || self
                .paths
                .iter()
                .any(|own| paths.iter().any(|path| own.overlaps(path)))
    }

    pub(super) fn overlaps(&self, other: &Claim) -> bool {
        self.conflicts_with(other.name, &other.label, &other.paths)
    }

    pub(super) fn covers(&self, paths: &[Path]) -> bool {
        paths
            .iter()
            .all(|path| self.paths.iter().any(|own| own.covers(path)))
    }

    /// As [`covers`](Self::covers), and also for a member that compares no aliases.
    pub(super) fn covers_as_spelled(&self, paths: &[Path]) -> bool {
        paths.iter().all(|path| {
            self.paths
                .iter()
                .any(|own| own.contains(path) && own.covers(path))
        })
    }

    /// Replaces those that it has already. One spelling can stand for two files, as from two folders
    /// outside a repository, and then both stay.
    pub(super) fn add_paths(&mut self, paths: &[Path]) {
        let is_replaced = |own: &Path| {
            paths
                .iter()
                .any(|path| path.item == own.item && path.covers(own))
        };
        self.paths.retain(|own| !is_replaced(own));
        self.paths.extend_from_slice(paths);
    }

    fn labels(&self) -> impl Iterator<Item = &Label> {
        let paths = self.paths.iter().map(|path| &path.label);
        paths
            .chain([&self.label])
            .chain(self.session().map(|session| &session.label))
    }

    pub(super) fn is_within_limits(&self) -> bool {
        self.paths.len() <= MAX_PATHS
            && self
                .paths
                .iter()
                .all(|path| path.ancestors.len() <= MAX_DEPTH)
            && self.labels().all(|label| label.size() <= MAX_LABEL)
    }

    /// No less than its encoded size.
    pub(super) fn weight(&self) -> usize {
        let hashes: usize = self
            .paths
            .iter()
            .map(|path| 40 + 32 * path.ancestors.len())
            .sum();
        200 + hashes + self.labels().map(Label::size).sum::<usize>()
    }
}
