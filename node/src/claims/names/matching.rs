//! Compares typed work and paths with the live claims, whatever their spelling.
//!
//! The register does the same for claims that carry aliases. Those of version 0.1.0 carry none, so their
//! aliases are worked out here from their words. If this node cannot read those, it tries the likeliest.

use std::borrow::Cow;

use itertools::Itertools;
use parlor_crypto::Hash;
use parlor_sync::claims::{Alias, Claim, Examined, Path, Value, may_contain, may_overlap};

use super::{
    Names, labels,
    paths::{Located, Place},
    spelling::{Work, fold},
};
use crate::core::{Room, State};

pub struct TypedWork {
    /// As typed, and as others are likeliest to have typed it.
    names: Vec<Hash>,
    aliases: Vec<Alias>,
}

pub struct TypedPath {
    /// In each repository that it lies in, as typed and folded.
    names: Vec<Path>,
    aliases: Vec<Alias>,
}

impl TypedWork {
    pub fn new(names: &Names, typed: &str) -> Self {
        let usual = Work::of(typed).usual_spellings();
        let spellings = usual.iter().map(String::as_str).chain([typed]);
        Self {
            names: spellings.map(|work| names.work(work)).collect(),
            aliases: names.work_aliases(typed),
        }
    }
}

impl TypedPath {
    pub fn new(names: &Names, located: &Located) -> Self {
        let spellings = |place: &Place| {
            let paths = [place.path.clone(), fold(&place.path)].into_iter().dedup();
            paths
                .map(|path| names.path(&place.repository, &path))
                .collect_vec()
        };
        Self {
            names: located.places().flat_map(spellings).collect(),
            aliases: names.path_aliases(located),
        }
    }
}

/// A live claim, with the aliases that it has or would have.
pub struct Matcher<'a> {
    claim: &'a Claim,
    work: Cow<'a, [Alias]>,
    paths: Vec<(&'a Path, Cow<'a, [Alias]>)>,
}

impl<'a> Matcher<'a> {
    /// `near` are the paths to be compared. A claim does not say which repository it is in, so theirs are tried.
    pub fn new(
        state: &State,
        room: &Room,
        names: &Names,
        claim: &'a Claim,
        near: &[Located],
    ) -> Self {
        let read_work = || {
            let work = labels::open_text(state, room, &claim.label)?;
            (names.work(&work) == claim.name).then(|| names.work_aliases(&work))
        };
        let read_path = |path: &Path| {
            let words = labels::open_text(state, room, &path.label)?;
            let place = place_of(names, claim, path, &words, near)?;
            Some(names.path_aliases(&place.into()))
        };
        let paths = claim
            .paths
            .iter()
            .map(|path| (path, or_read(path.label.aliases(), || read_path(path))));
        Self {
            claim,
            work: or_read(claim.label.aliases(), read_work),
            paths: paths.collect(),
        }
    }

    /// Unlike a conflict, this leaves no doubt: `#12` is not taken for `acme/api#12`.
    pub fn is_work(&self, typed: &TypedWork) -> bool {
        typed.names.contains(&self.claim.name)
            || self
                .work
                .iter()
                .any(|alias| alias.certain && typed.aliases.contains(alias))
    }

    pub fn has_path(&self, typed: &TypedPath) -> bool {
        self.paths_that_are(typed).next().is_some()
    }

    /// Whether it is a claim of paths alone, of which this was the first.
    pub fn is_named_after(&self, typed: &TypedPath) -> bool {
        self.paths_that_are(typed)
            .any(|path| path.item == self.claim.name)
    }

    fn paths_that_are(&self, typed: &TypedPath) -> impl Iterator<Item = &Path> {
        let same = self.paths.iter().filter(move |(path, aliases)| {
            let is_alias = |own: &Alias| {
                typed
                    .aliases
                    .iter()
                    .any(|other| own.contains(other) && other.contains(own))
            };
            typed.names.iter().any(|name| name.item == path.item) || aliases.iter().any(is_alias)
        });
        same.map(|(path, _)| *path)
    }

    /// Whether it has the path, or a folder above it.
    pub fn covers(&self, typed: &TypedPath) -> bool {
        self.paths.iter().any(|(path, aliases)| {
            typed.names.iter().any(|name| path.contains(name))
                || may_contain(aliases, &typed.aliases)
        })
    }

    fn overlaps_work(&self, typed: &TypedWork) -> bool {
        typed.names.contains(&self.claim.name) || may_overlap(&self.work, &typed.aliases)
    }

    fn overlaps_path(&self, typed: &TypedPath) -> bool {
        self.paths.iter().any(|(path, aliases)| {
            typed.names.iter().any(|name| path.overlaps(name))
                || may_overlap(aliases, &typed.aliases)
        })
    }
}

fn or_read<'a>(
    aliases: &'a [Alias],
    read: impl FnOnce() -> Option<Vec<Alias>>,
) -> Cow<'a, [Alias]> {
    if aliases.is_empty() {
        read().unwrap_or_default().into()
    } else {
        aliases.into()
    }
}

/// Where a claimed path with these words lies, if that is in a repository of `near` or one with no commit.
fn place_of(
    names: &Names,
    claim: &Claim,
    path: &Path,
    words: &str,
    near: &[Located],
) -> Option<Place> {
    let words = if words == "." { "" } else { words };
    let identified = near
        .iter()
        .flat_map(Located::places)
        .map(|place| place.repository.as_str());
    let was_in_a_repository = !labels::worktrees(claim).is_empty();
    let repository = identified
        .filter(|repository| !repository.is_empty())
        .chain(was_in_a_repository.then_some(""))
        .unique()
        .find(|repository| names.path(repository, words).item == path.item)?;
    Some(Place {
        repository: repository.to_owned(),
        path: words.to_owned(),
    })
}

/// Finds the claims without aliases that are in the way of `work` and `paths`.
pub fn examine(
    state: &State,
    room: &Room,
    names: &Names,
    decided: &Value,
    work: Option<&str>,
    paths: &[Located],
) -> Examined {
    let up_to = decided.claims().map(|claim| claim.token).max();
    let older = decided
        .claims()
        .filter(|claim| claim.lacks_aliases())
        .collect_vec();
    if older.is_empty() {
        return Examined {
            up_to,
            overlapping: Vec::new(),
        };
    }
    let work = work.map(|work| TypedWork::new(names, work));
    let typed_paths = paths
        .iter()
        .map(|path| TypedPath::new(names, path))
        .collect_vec();
    let overlapping = older.into_iter().filter(|claim| {
        let matcher = Matcher::new(state, room, names, claim, paths);
        work.as_ref()
            .is_some_and(|work| matcher.overlaps_work(work))
            || typed_paths.iter().any(|path| matcher.overlaps_path(path))
    });
    Examined {
        up_to,
        overlapping: overlapping.map(|claim| claim.token).collect(),
    }
}
