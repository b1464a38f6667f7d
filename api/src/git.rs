//! How Parlor runs git: on what is on this disk, and with no program that a repository names.

use std::{
    path::Path,
    process::{Command, Stdio},
};

/// With these, git would work on another repository than the one in its folder.
const REDIRECTIONS: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
];

/// Git in this process's repository, which in a git hook is the one that the environment names.
///
/// A partial clone fetches a missing object on first use, by whatever transport its configuration
/// names, and a transport can be any program. So both are off, and so is the file system monitor.
pub fn command() -> Command {
    let mut git = Command::new("git");
    git.env("GIT_NO_LAZY_FETCH", "1");
    // An empty list allows none, whatever the configuration says.
    git.env("GIT_ALLOW_PROTOCOL", "");
    git.args(["-c", "core.fsmonitor=false", "--no-replace-objects"]);
    git.stdin(Stdio::null());
    git
}

/// As [`command`], in the repository at `root`.
pub fn at(root: &Path) -> Command {
    let mut git = command();
    for variable in REDIRECTIONS {
        git.env_remove(variable);
    }
    git.arg("-C").arg(root);
    git
}
