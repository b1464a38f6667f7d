//! The aliases of work and of paths: keyed hashes that every spelling of one thing shares.

use parlor_crypto::Hash;
use parlor_sync::{
    claims::{Alias, Step},
    encode,
};
use serde::Serialize;

use super::{
    Names,
    paths::{Located, Place},
    spelling::{Work, fold},
};

/// What the first step of an alias stands for. The order of the variants is part of the format.
#[derive(Serialize)]
enum Root<'a> {
    Work(&'a str),
    Repository(&'a str),
    /// A repository with no commit yet, which may turn out to be any.
    AnyRepository,
    FileSystem,
}

impl Names {
    pub fn work_aliases(&self, typed: &str) -> Vec<Alias> {
        let Work { plain, vaguer } = Work::of(typed);
        let mut aliases = vec![self.alias(&Root::Work(&plain), "", true)];
        aliases.extend(
            vaguer
                .iter()
                .map(|form| self.alias(&Root::Work(form), "", false)),
        );
        aliases
    }

    pub fn path_aliases(&self, located: &Located) -> Vec<Alias> {
        let is_identified = !located.place.repository.is_empty();
        let in_repository =
            |place: &Place| self.alias(&Root::Repository(&place.repository), &place.path, true);
        let identified = located
            .places()
            .filter(|place| !place.repository.is_empty());
        let mut aliases: Vec<_> = identified.map(in_repository).collect();
        if !located.is_outside_repositories() {
            aliases.push(self.alias(&Root::AnyRepository, &located.place.path, !is_identified));
        }
        // Two machines may well keep different repositories in the same folder.
        if let Some(full) = &located.on_disk {
            aliases.push(self.alias(&Root::FileSystem, &full.to_string_lossy(), !is_identified));
        }
        aliases
    }

    /// Each step is a hash of the one before, so that equal names in different folders do not show.
    fn alias(&self, root: &Root, path: &str, certain: bool) -> Alias {
        let mut last = self.keyed("claim alias", &encode(root));
        let mut steps = vec![step(last)];
        for part in fold(path).split('/').filter(|part| !part.is_empty()) {
            last = self.keyed("claim alias step", &encode(&(last, part)));
            steps.push(step(last));
        }
        Alias { steps, certain }
    }
}

/// For a claim whose name has no other spelling: a task, or paths alone.
pub fn of_name(name: Hash) -> Vec<Alias> {
    vec![Alias {
        steps: vec![step(name)],
        certain: true,
    }]
}

fn step(hash: Hash) -> Step {
    std::array::from_fn(|byte| hash.0[byte])
}
