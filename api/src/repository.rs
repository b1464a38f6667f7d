//! Finds the git repository around a folder. It reads git's files, since a hook cannot afford to run git.

use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of this working tree.
    pub root: PathBuf,
    /// The git folder that all worktrees of this clone share.
    pub common: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        folder.canonicalize().ok()?.ancestors().find_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = match fs::read_to_string(&dot_git) {
            Ok(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            Err(_) => dot_git.join("HEAD").exists().then_some(dot_git)?,
        };
        // Only a linked worktree has this file.
        let to_common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        let common = git_dir.join(to_common.trim());
        Some(Self {
            root: root.to_owned(),
            common: common.canonicalize().ok()?,
            git_dir,
        })
    }

    /// The repository whose working tree holds this one. A linked worktree is no part of what lies around it.
    pub fn enclosing(&self) -> Option<Self> {
        if self.git_dir.join("commondir").exists() {
            return None;
        }
        self.root.ancestors().skip(1).find_map(Self::at)
    }

    pub fn is_submodule_of(&self, outer: &Self) -> bool {
        self.common.starts_with(&outer.common)
    }

    /// As one of dotfiles does. It is no project, and must not open the whole home to an agent.
    pub fn holds_users_home(&self) -> bool {
        dirs::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .is_some_and(|home| home.starts_with(&self.root))
    }

    /// `None` when no branch is checked out.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        head.trim()
            .strip_prefix("ref: refs/heads/")
            .map(str::to_owned)
    }
}
