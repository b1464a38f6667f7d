//! The files of a commit, named as claims name them.

use parlor_sync::claims::Claim;

use super::{
    ask::Asker,
    board::Viewer,
    matching::{Matcher, TypedPath},
    names::Names,
    paths::Located,
};

pub struct Staged<'a> {
    names: &'a Names,
    root: &'a Located,
    files: Vec<(String, TypedPath)>,
}

impl<'a> Staged<'a> {
    /// `files` are relative to `root`.
    pub fn new(asker: &'a Asker, root: &'a Located, files: Vec<String>) -> Self {
        let named = |file: String| {
            let typed = TypedPath::new(&asker.names, &root.join(&file));
            (file, typed)
        };
        Self {
            names: &asker.names,
            root,
            files: files.into_iter().map(named).collect(),
        }
    }

    /// Those that `claim` covers, in any spelling.
    pub fn under(&self, viewer: &Viewer, claim: &Claim) -> Vec<String> {
        let near = std::slice::from_ref(self.root);
        let matcher = Matcher::new(viewer.state, viewer.room, self.names, claim, near);
        let covered = self.files.iter().filter(|(_, typed)| matcher.covers(typed));
        covered.map(|(file, _)| file.clone()).collect()
    }
}
