//! The files of a commit, named as claims name them.

use parlor_sync::claims::Claim;

use super::{
    board::RoomClaims,
    names::{
        Names,
        matching::{Matcher, TypedPath},
        paths::Located,
    },
};

pub struct StagedFiles<'a> {
    names: &'a Names,
    root: &'a Located,
    files: Vec<(String, TypedPath)>,
}

impl<'a> StagedFiles<'a> {
    /// `files` are relative to `root`.
    pub fn new(names: &'a Names, root: &'a Located, files: Vec<String>) -> Self {
        let with_names = |file: String| {
            let typed = TypedPath::new(names, &root.join(&file));
            (file, typed)
        };
        let files = files.into_iter().map(with_names).collect();
        Self { names, root, files }
    }

    /// Those that `claim` covers, in any spelling.
    pub fn under(&self, claims: &RoomClaims, claim: &Claim) -> Vec<String> {
        let near = std::slice::from_ref(self.root);
        let matcher = Matcher::new(claims.state, claims.room, self.names, claim, near);
        let covered = self.files.iter().filter(|(_, typed)| matcher.covers(typed));
        covered.map(|(file, _)| file.clone()).collect()
    }
}
