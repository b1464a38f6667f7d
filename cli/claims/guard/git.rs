//! What the guard asks of git.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use parlor_api::{Code, Explain, Result, fail, git};
use parlor_platform::files::OsStrExt;

/// Runs git in this process's repository. Gives its output, or `None` if it exits 1, which is its no.
pub fn ask(words: &[&str]) -> Result<Option<String>> {
    Ok(output(git::command().args(words))?
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn output(git: &mut Command) -> Result<Option<Vec<u8>>> {
    let output = git.output().explain(Code::Failed, "cannot run git")?;
    match output.status.code() {
        Some(0) => Ok(Some(output.stdout)),
        Some(1) => Ok(None),
        _ => {
            let cause = String::from_utf8_lossy(&output.stderr);
            let cause = cause.lines().next().unwrap_or_default();
            fail!(
                Failed,
                "git says: {cause}. Run this inside a git repository."
            )
        }
    }
}

/// One checkout of a repository.
pub struct Worktree {
    pub root: PathBuf,
    /// The git folder that all worktrees share.
    pub common: PathBuf,
    /// Where git looks for this worktree's hooks.
    pub hooks: PathBuf,
}

impl Worktree {
    pub fn here() -> Result<Self> {
        Self::around(Path::new("."))
    }

    fn around(folder: &Path) -> Result<Self> {
        let root = path_from(folder, &["rev-parse", "--show-toplevel"])?;
        let common = root.join(path_from(&root, &["rev-parse", "--git-common-dir"])?);
        let hooks = root.join(path_from(&root, &["rev-parse", "--git-path", "hooks"])?);
        Ok(Self {
            root,
            common,
            hooks,
        })
    }

    /// The repository's other worktrees, less any that are gone.
    pub fn others(&self) -> Result<Vec<Self>> {
        let listed = output(git::at(&self.root).args(["worktree", "list", "--porcelain"]))?
            .unwrap_or_default();
        let roots = listed
            .split(|byte| *byte == b'\n')
            .filter_map(|line| line.strip_prefix(b"worktree "));
        let worktrees =
            roots.filter_map(|root| Self::around(OsStr::from_bytes(root).as_ref()).ok());
        Ok(worktrees.filter(|other| other.root != self.root).collect())
    }

    /// What the last commit has at `path`.
    pub fn committed(&self, path: &Path) -> Option<Vec<u8>> {
        let mut object = OsStr::new("HEAD:").to_owned();
        object.push(path.strip_prefix(&self.root).ok()?);
        output(git::at(&self.root).args(["cat-file", "blob"]).arg(object)).ok()?
    }

    /// Whether other repositories may use its hooks too.
    pub fn shares_hooks(&self) -> bool {
        !self.hooks.starts_with(&self.root) && !self.hooks.starts_with(&self.common)
    }
}

fn path_from(folder: &Path, words: &[&str]) -> Result<PathBuf> {
    let line = output(git::at(folder).args(words))?.unwrap_or_default();
    Ok(OsStr::from_bytes(line.strip_suffix(b"\n").unwrap_or(&line)).into())
}
