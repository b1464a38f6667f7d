//! From a path as typed to its place in a repository, the same in every clone and worktree.
//!
//! A repository is known by its first commit, or by `parlor.repository` in its git configuration.

use std::{
    collections::HashMap,
    fs,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;

use crate::{
    Code, Explain, Result,
    api::Caller,
    fail,
    repository::Repository,
    text::{quote, shell_word},
};

const MAX_PATH: usize = 4096;
/// Finding the first commit walks the history, so the answer is kept this long.
const REMEMBERED: Duration = Duration::from_secs(600);
/// The main line comes first, so that a worktree of an unrelated branch is still the same repository.
const MAIN_LINES: [&str; 4] = ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "HEAD"];

pub struct Located {
    /// Empty outside a repository, and in one that has no commit yet.
    pub repository: String,
    /// With `/` between its parts, and empty for the root.
    pub path: String,
    pub worktree: Option<PathBuf>,
}

impl Located {
    pub fn shown(&self) -> &str {
        if self.path.is_empty() { "." } else { &self.path }
    }
}

/// A git folder, and when its configuration last changed.
type Checkout = (PathBuf, Option<SystemTime>);

#[derive(Default)]
pub struct Identities(Mutex<HashMap<Checkout, (Instant, String)>>);

impl Identities {
    /// It may run git, so call it with the state unlocked.
    pub fn locate(&self, caller: &Caller, typed: &str) -> Result<Located> {
        if typed.is_empty() || typed.len() > MAX_PATH || typed.contains('\0') {
            fail!(Usage, "a path takes 1 to {MAX_PATH} bytes. Use `.` for this folder.");
        }
        let Some(folder) = caller.folder.as_deref().map(real) else {
            fail!(
                Usage,
                "the current folder is gone, or its name is not UTF-8. Run this from the repository."
            )
        };
        let full = real(&folder.join(typed));
        if typed.contains('*') && !full.exists() {
            fail!(
                Usage,
                "{} is a pattern. Claim the folder, which covers everything under it.",
                quote(typed)
            );
        }
        let repository = full.ancestors().find(|above| above.exists()).and_then(Repository::around);
        if repository.is_none() && Repository::around(&folder).is_some() {
            fail!(Usage, "{} is outside the repository. Claim it by name with --work.", quote(typed));
        }
        let root = repository.as_ref().map_or(&folder, |repository| &repository.root);
        let Some(path) = full.strip_prefix(root).unwrap_or(&full).to_str().map(str::to_owned) else {
            fail!(Usage, "{} leads to a name that is not UTF-8. Claim a folder above it.", quote(typed))
        };
        let identity = repository.as_ref().map(|repository| self.of(repository)).transpose()?;
        Ok(Located {
            repository: identity.unwrap_or_default(),
            path,
            worktree: repository.map(|found| found.root),
        })
    }

    /// The root of the caller's repository, or outside one its folder.
    pub fn root(&self, caller: &Caller) -> Result<Located> {
        Ok(Located { path: String::new(), ..self.locate(caller, ".")? })
    }

    fn of(&self, repository: &Repository) -> Result<String> {
        let configured = fs::metadata(repository.common.join("config")).and_then(|file| file.modified());
        let key = (repository.common.clone(), configured.ok());
        if let Some((_, known)) = self.0.lock().get(&key).filter(|(since, _)| since.elapsed() < REMEMBERED) {
            return Ok(known.clone());
        }
        let Some(identity) = identify(repository)? else { return Ok(String::new()) };
        let mut known = self.0.lock();
        known.retain(|_, (since, _)| since.elapsed() < REMEMBERED);
        known.insert(key, (Instant::now(), identity.clone()));
        Ok(identity)
    }
}

/// `None` while there is no commit.
fn identify(repository: &Repository) -> Result<Option<String>> {
    let git = |words: &[&str]| {
        let mut git = Command::new("git");
        git.arg("--no-replace-objects").arg("-C").arg(&repository.root).args(words).stdin(Stdio::null());
        let output = git.output().explain(Code::Failed, "a path claim needs git on the daemon's PATH")?;
        match output.status.code() {
            Some(0 | 1) => Ok(String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned)),
            _ => fail!(
                Failed,
                "git cannot read the repository: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
        }
    };
    if let Some(named) = git(&["config", "--get", "parlor.repository"])? {
        return Ok(Some(named));
    }
    if repository.common.join("shallow").exists() {
        let git = format!("git -C {}", shell_word(&repository.root.to_string_lossy()));
        fail!(
            Failed,
            "this clone is shallow, so it cannot tell which repository it is. Run `{git} fetch --unshallow`, or \
             `{git} config parlor.repository COMMIT` with what `git rev-list --first-parent --max-parents=0 \
             origin/HEAD` prints in a full clone."
        );
    }
    for line in MAIN_LINES {
        if let Some(first) =
            git(&["rev-list", "--ignore-missing", "--first-parent", "--max-parents=0", line, "--"])?
        {
            return Ok(Some(first));
        }
    }
    Ok(None)
}

/// With links and `..` resolved, though its end need not exist.
fn real(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}
