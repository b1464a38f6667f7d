//! The guard's lines in a pre-commit hook.
//!
//! They are the same everywhere, and only run what `parlor.guard` holds in the repository's own git
//! configuration. So a hooks folder that is shared or checked in guards only where that is set.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

const LINES: &str = "\
# Parlor: refuse a commit of files that others have claimed. See `parlor guard --help`.
[ \"${PARLOR_GUARD:-}\" = off ] || { git config --local --get-all parlor.guard || :; } | sh -e || exit 1
";
/// Where a hook that cannot take the lines is moved, to be run after them.
const KEPT: &str = "pre-commit.before-parlor";

/// Puts the lines first in the hook, where nothing that it does can skip them.
pub fn install(hook: &Path) -> io::Result<()> {
    let Ok(existing) = fs::symlink_metadata(hook) else {
        hook.parent().map(fs::create_dir_all).transpose()?;
        return write_new(hook, "");
    };
    let runs = existing.permissions().mode() & 0o100 != 0;
    let script = fs::read_to_string(hook).unwrap_or_default();
    if script.contains(LINES) {
        return fs::set_permissions(
            hook,
            Permissions::from_mode(fs::metadata(hook)?.permissions().mode() | 0o100),
        );
    }
    match script.split_once('\n') {
        Some((first, rest)) if existing.is_file() && runs && is_shell(first) => {
            fs::write(hook, format!("{first}\n{LINES}{rest}"))
        }
        _ => {
            let kept = hook.with_file_name(KEPT);
            if fs::symlink_metadata(&kept).is_ok() {
                return Err(io::Error::other(format!("{} is in the way", kept.display())));
            }
            fs::rename(hook, kept)?;
            write_new(
                hook,
                &format!("kept=\"$(dirname \"$0\")/{KEPT}\"\n[ ! -x \"$kept\" ] || exec \"$kept\" \"$@\"\n"),
            )
        }
    }
}

fn is_shell(first_line: &str) -> bool {
    let mut words = first_line.strip_prefix("#!").unwrap_or_default().split_whitespace();
    words.any(|word| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ksh" | "zsh")))
}

fn write_new(hook: &Path, rest: &str) -> io::Result<()> {
    fs::write(hook, format!("#!/bin/sh\n{LINES}{rest}"))?;
    fs::set_permissions(hook, Permissions::from_mode(0o755))
}
