//! A hooks folder that several repositories use keeps the guard's lines until the last is done with them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::git::Worktree;

/// In the hooks folder: the git folder of each guarded repository, one on a line.
const USERS: &str = "parlor-guarded";

/// `had_lines` says whether the hooks were guarded before. If they were and nobody is listed, their users
/// are unknown, and no list is begun.
pub fn join(worktree: &Worktree, had_lines: bool) -> io::Result<()> {
    let list = worktree.hooks.join(USERS);
    if !worktree.shares_hooks() || (had_lines && !list.exists()) {
        return Ok(());
    }
    let mut users = others(worktree);
    users.push(worktree.common.clone());
    write(&list, &users)
}

/// Returns whether another repository may still need the lines.
pub fn leave(worktree: &Worktree) -> io::Result<bool> {
    let list = worktree.hooks.join(USERS);
    if !worktree.shares_hooks() || !list.exists() {
        return Ok(worktree.shares_hooks());
    }
    let users = others(worktree);
    if users.is_empty() {
        fs::remove_file(list)?;
    } else {
        write(&list, &users)?;
    }
    Ok(!users.is_empty())
}

fn others(worktree: &Worktree) -> Vec<PathBuf> {
    let listed = fs::read_to_string(worktree.hooks.join(USERS)).unwrap_or_default();
    listed
        .lines()
        .map(PathBuf::from)
        .filter(|user| *user != worktree.common)
        .collect()
}

fn write(list: &Path, users: &[PathBuf]) -> io::Result<()> {
    fs::write(
        list,
        users
            .iter()
            .map(|user| format!("{}\n", user.display()))
            .collect::<String>(),
    )
}
