//! The guard's lines in a hook's script.
//!
//! They are the same everywhere, and only run what the repository's own git configuration holds. So a
//! script that is shared or checked in does nothing more where the guard was not installed.

use std::{
    fs::{self, Permissions},
    io,
    path::{Path, PathBuf},
};

use parlor_platform::files::PermissionsExt;

pub const CHECK: &str = "\
# Parlor: refuse a commit of files that others have claimed. See `parlor guard --help`.
[ \"${PARLOR_GUARD:-}\" = off ] || { git config --local --get-all parlor.guard || :; } | sh -e || exit 1
";
/// For `post-checkout`, whose first argument is all zeros in a new worktree.
pub const COVER: &str = "\
# Parlor: guard a new worktree too. See `parlor guard --help`.
case \"${1:-1}\" in *[!0]*) ;; *) git config --local --get parlor.guardWorktree | sh || : ;; esac
";
/// How a script starts that holds nothing of the user's.
const MADE: &str = "#!/bin/sh\n# Made by `parlor guard install`.\n";

/// A hook's script. It need not exist.
pub struct HookFile {
    pub path: PathBuf,
    /// Empty if it cannot be read.
    content: Vec<u8>,
}

impl HookFile {
    pub fn at(path: PathBuf) -> Self {
        Self {
            content: fs::read(&path).unwrap_or_default(),
            path,
        }
    }

    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn holds(&self, text: &str) -> bool {
        position(&self.content, text).is_some()
    }

    /// Whether it holds nothing of the user's.
    pub fn is_ours(&self) -> bool {
        [CHECK, COVER]
            .iter()
            .any(|lines| self.content == [MADE, lines].concat().as_bytes())
    }

    pub fn is_executable(&self) -> bool {
        self.path
            .metadata()
            .is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
    }

    /// Whether git would run lines that were put at its start. The script behind a link is not ours to
    /// change, and one that is not executable was turned off on purpose.
    pub fn takes_lines(&self) -> bool {
        let is_shell = self.interpreter_line().is_some_and(names_a_shell);
        !self.exists()
            || self.is_ours()
            || (is_shell && self.is_executable() && !self.path.is_symlink())
    }

    /// Puts `lines` first, where nothing that the script does can skip them.
    pub fn add(&self, lines: &str) -> io::Result<()> {
        let is_new = !self.exists();
        if is_new {
            self.path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&self.path, [MADE, lines].concat())?;
        } else if !self.holds(lines) {
            // One that could not be read must not be taken for empty.
            let content = fs::read(&self.path)?;
            let start = self.interpreter_line().map_or(0, <[u8]>::len);
            let (before, after) = content.split_at(start.min(content.len()));
            fs::write(&self.path, [before, lines.as_bytes(), after].concat())?;
        }
        if is_new || self.is_ours() {
            fs::set_permissions(&self.path, Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// Undoes [`add`](Self::add).
    pub fn take_out(&self, lines: &str) -> io::Result<()> {
        match without(&self.content, lines) {
            None => Ok(()),
            Some(rest) if rest == MADE.as_bytes() => fs::remove_file(&self.path),
            Some(rest) => fs::write(&self.path, rest),
        }
    }

    /// With its end.
    fn interpreter_line(&self) -> Option<&[u8]> {
        let first = self.content.split_inclusive(|byte| *byte == b'\n').next()?;
        (first.starts_with(b"#!") && first.ends_with(b"\n")).then_some(first)
    }
}

/// Version 0.1.0 moved a hook that could not take the lines, and ran it from a script of its own.
pub fn put_back_moved_hook(hooks: &Path) -> io::Result<()> {
    const MOVED: &str = "pre-commit.before-parlor";
    let stand_in = HookFile::at(hooks.join("pre-commit"));
    if stand_in.holds(CHECK)
        && stand_in.holds(MOVED)
        && hooks.join(MOVED).symlink_metadata().is_ok()
    {
        fs::rename(hooks.join(MOVED), stand_in.path)?;
    }
    Ok(())
}

pub fn position(content: &[u8], text: &str) -> Option<usize> {
    content
        .windows(text.len())
        .position(|part| part == text.as_bytes())
}

/// `None` if `text` is not in it.
pub fn without(content: &[u8], text: &str) -> Option<Vec<u8>> {
    let start = position(content, text)?;
    Some([&content[..start], &content[start + text.len()..]].concat())
}

fn names_a_shell(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let mut programs = line
        .trim_start_matches("#!")
        .split_whitespace()
        .filter_map(|word| word.rsplit('/').next());
    programs.any(|program| ["sh", "bash", "dash", "ksh", "zsh"].contains(&program))
}
