//! Husky runs the scripts in `.husky/` from stubs in `.husky/_/`. It makes the stubs anew at each
//! `npm install`, and a new worktree has none until then.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{git::Worktree, hook_file::HookFile};

const STUBS: &str = "_";
const IGNORE_FILE: &str = ".gitignore";

/// Whether git runs this worktree's hooks from husky's stubs.
pub fn is_active(worktree: &Worktree) -> bool {
    worktree.hooks.ends_with(STUBS)
}

/// The folder of the project's own scripts, also if husky is yet to be installed in this clone.
pub fn scripts(worktree: &Worktree) -> Option<PathBuf> {
    if is_active(worktree) {
        return worktree.hooks.parent().map(Path::to_owned);
    }
    Some(worktree.root.join(".husky")).filter(|folder| folder.is_dir())
}

/// The script that `hook` runs, if that is one of husky's stubs.
pub fn script_behind(worktree: &Worktree, hook: &HookFile) -> Option<HookFile> {
    let is_stub = is_active(worktree) && worktree.hooks.join("h").exists() && hook.holds("/h\"");
    let script = scripts(worktree)?.join(hook.path.file_name()?);
    is_stub.then(|| HookFile::at(script))
}

/// Makes the folder of stubs, ignored as husky has it.
pub fn make_stub_folder(worktree: &Worktree) -> io::Result<()> {
    if worktree.hooks.exists() {
        return Ok(());
    }
    fs::create_dir_all(&worktree.hooks)?;
    fs::write(worktree.hooks.join(IGNORE_FILE), "*")
}

/// Undoes [`make_stub_folder`], unless husky has filled it since.
pub fn remove_stub_folder(worktree: &Worktree) -> io::Result<()> {
    let entries = fs::read_dir(&worktree.hooks).map_or(0, Iterator::count);
    let ignore_file = worktree.hooks.join(IGNORE_FILE);
    if entries == 1 && ignore_file.exists() {
        fs::remove_file(ignore_file)?;
        fs::remove_dir(&worktree.hooks)?;
    }
    Ok(())
}
