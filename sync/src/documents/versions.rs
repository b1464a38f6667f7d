//! Decides what a document says when its text was rewritten by several members apart.
//!
//! Automerge would keep the letters of all, which turns `8080` and `9090` into `80809090`. So each
//! rewrite that no later one builds on is read as its writer left it, and those are merged as texts.

use automerge::{AutoCommit, AutomergeError, Change, ChangeHash, ObjId, ReadDoc, legacy::ObjectId};
use foldhash::{HashMap, HashSet};

use super::{MAX_DOCUMENT, merge::merge};

/// A whole text as one change left it.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// The position of that change among the document's.
    pub change: usize,
    pub text: String,
}

/// The changes of a document with their positions, and what each builds on.
#[derive(Clone, Default)]
pub struct History(HashMap<ChangeHash, (usize, Change)>);

impl History {
    pub fn add(&mut self, position: usize, change: Change) {
        self.0.insert(change.hash(), (position, change));
    }

    /// Whether two changes build on the same one.
    pub fn has_branched(&self) -> bool {
        let mut built_on = HashSet::default();
        let mut dependencies = self.0.values().flat_map(|(_, change)| change.deps());
        dependencies.any(|dependency| !built_on.insert(dependency))
    }

    /// The positions of the changes that `heads` do not lead to, because one that they build on is missing.
    pub fn detached(&self, heads: &[ChangeHash]) -> Vec<usize> {
        let attached = self.ancestry(heads);
        let detached = self.0.iter().filter(|(hash, _)| !attached.contains(hash));
        detached.map(|(_, (position, _))| *position).collect()
    }

    /// The text to show and the versions that overlap it, or `None` if there is nothing to merge.
    /// The latest version stands, except that a removal never hides a text.
    pub fn reconcile(
        &self,
        automerge: &mut AutoCommit,
        text: &ObjId,
    ) -> Result<Option<(String, Vec<Version>)>, AutomergeError> {
        let rewrites = self.latest_rewrites(automerge.get_heads());
        if rewrites.len() < 2 {
            return Ok(None);
        }
        let mut versions = Vec::new();
        for hash in rewrites {
            let version = Version {
                change: self.0[&hash].0,
                text: automerge.text_at(text, &[hash])?,
            };
            versions.push((hash, version));
        }
        versions.sort_by_key(|(_, version)| {
            (version.text.is_empty(), std::cmp::Reverse(version.change))
        });

        let (
            latest,
            Version {
                text: mut shown, ..
            },
        ) = versions.remove(0);
        let mut included = self.ancestry(&[latest]);
        let mut others = Vec::new();
        for (hash, version) in versions {
            let ancestry = self.ancestry(&[hash]);
            let base = automerge.text_at(text, &self.heads_of(&ancestry & &included))?;
            match merge(&base, &version.text, &shown).filter(|merged| merged.len() <= MAX_DOCUMENT)
            {
                Some(merged) => {
                    shown = merged;
                    included.extend(ancestry);
                }
                None => others.push(version),
            }
        }
        Ok(Some((shown, others)))
    }

    /// The changes to the text that no other change to the text builds on.
    fn latest_rewrites(&self, mut unvisited: Vec<ChangeHash>) -> Vec<ChangeHash> {
        let mut visited = HashSet::default();
        let mut rewrites = Vec::new();
        while let Some(hash) = unvisited.pop() {
            let Some((_, change)) = self.0.get(&hash) else {
                continue;
            };
            if !visited.insert(hash) {
                continue;
            }
            if changes_text(change) {
                rewrites.push(hash);
            } else {
                unvisited.extend(change.deps());
            }
        }
        let built_on: Vec<_> = rewrites
            .iter()
            .flat_map(|hash| self.dependencies(hash))
            .copied()
            .collect();
        let superseded = self.ancestry(&built_on);
        rewrites.retain(|hash| !superseded.contains(hash));
        rewrites
    }

    /// `heads` and all that they build on.
    fn ancestry(&self, heads: &[ChangeHash]) -> HashSet<ChangeHash> {
        let mut found = HashSet::default();
        let mut unvisited = heads.to_vec();
        while let Some(hash) = unvisited.pop() {
            if found.insert(hash) {
                unvisited.extend(self.dependencies(&hash));
            }
        }
        found
    }

    /// Those of `changes` that none of the others builds on.
    fn heads_of(&self, changes: HashSet<ChangeHash>) -> Vec<ChangeHash> {
        let built_on: HashSet<_> = changes
            .iter()
            .flat_map(|hash| self.dependencies(hash))
            .copied()
            .collect();
        let mut heads: Vec<_> = changes.difference(&built_on).copied().collect();
        heads.sort();
        heads
    }

    fn dependencies(&self, hash: &ChangeHash) -> &[ChangeHash] {
        self.0.get(hash).map_or(&[], |(_, change)| change.deps())
    }
}

/// The fields are in the root, and the text is the only other object.
fn changes_text(change: &Change) -> bool {
    change
        .decode()
        .operations
        .iter()
        .any(|operation| operation.obj != ObjectId::Root)
}
