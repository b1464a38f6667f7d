//! Which repository a checkout is of: its first commit, or `parlor.repository` in its git configuration.

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use parlor_api::{Code, Explain, Result, fail, git, reasons::ClaimReason, repository::Repository};

/// Finding the first commit walks the history, so the answer is kept this long.
const REMEMBERED: Duration = Duration::from_secs(600);
/// The main line comes first, so that a worktree of an unrelated branch is still the same repository.
const MAIN_LINES: [&str; 4] = [
    "refs/remotes/origin/HEAD",
    "refs/heads/main",
    "refs/heads/master",
    "HEAD",
];

/// A git folder, and when its configuration last changed.
type Checkout = (PathBuf, Option<SystemTime>);

#[derive(Default)]
pub struct Identities(Mutex<HashMap<Checkout, (Instant, String)>>);

impl Identities {
    /// `None` while there is no commit. It may run git, so call it with the state unlocked.
    pub fn of(&self, repository: &Repository) -> Result<Option<String>> {
        let configured =
            fs::metadata(repository.common.join("config")).and_then(|file| file.modified());
        let key = (repository.common.clone(), configured.ok());
        if let Some((since, identity)) = self.0.lock().get(&key)
            && since.elapsed() < REMEMBERED
        {
            return Ok(Some(identity.clone()));
        }
        let Some(identity) = identify(repository)? else {
            return Ok(None);
        };
        let mut known = self.0.lock();
        known.retain(|_, (since, _)| since.elapsed() < REMEMBERED);
        known.insert(key, (Instant::now(), identity.clone()));
        Ok(Some(identity))
    }
}

fn identify(repository: &Repository) -> Result<Option<String>> {
    if let Some(named) = first_line(repository, &["config", "--get", "parlor.repository"])? {
        return Ok(Some(named));
    }
    if repository.common.join("shallow").exists() {
        return identify_shallow(repository).map(Some);
    }
    first_commit(repository, &[])
}

/// A full clone becomes shallow by one `git fetch --depth`, and keeps its history until git prunes it.
/// For the time after that, `guard install` has noted the first commit.
fn identify_shallow(repository: &Repository) -> Result<String> {
    if let Ok(Some(first)) = first_commit(repository, &["--shallow-file", "/dev/null"]) {
        return Ok(first);
    }
    if let Some(noted) = first_line(repository, &["config", "--get", "parlor.firstCommit"])? {
        return Ok(noted);
    }
    fail!(ClaimReason::ShallowClone {
        root: repository.root.clone()
    })
}

fn first_commit(repository: &Repository, options: &[&str]) -> Result<Option<String>> {
    for line in MAIN_LINES {
        let list = [
            "rev-list",
            "--ignore-missing",
            "--first-parent",
            "--max-parents=0",
            line,
            "--",
        ];
        if let Some(first) = first_line(repository, &[options, &list].concat())? {
            return Ok(Some(first));
        }
    }
    Ok(None)
}

fn first_line(repository: &Repository, words: &[&str]) -> Result<Option<String>> {
    let output = git::at(&repository.root).args(words).output();
    let output = output.explain(Code::Failed, "a path claim needs git on the daemon's PATH")?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        fail!(
            Failed,
            "git cannot read the repository: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .map(str::to_owned))
}
