//! Where the guard goes so that git runs it, and no hook manager writes over it.
//!
//! A user's hook is never moved or renamed. If `pre-commit` cannot take the guard's lines, `commit-msg`
//! gets them: git runs that for each commit too, and `--no-verify` skips both.

use std::{io, path::PathBuf};

use super::{
    git::Worktree,
    hook_file::{self, CHECK, COVER, HookFile},
    husky, lefthook, sharing,
};

const PRE_COMMIT: &str = "pre-commit";
const CHECKING_HOOKS: [&str; 2] = [PRE_COMMIT, "commit-msg"];
const POST_CHECKOUT: &str = "post-checkout";
/// The pre-commit framework runs a hook with this ending before its own, and keeps it when it reinstalls.
const CHAINED: &str = ".legacy";
/// Lefthook sets a hook aside under this ending.
const SET_ASIDE: &str = ".old";

/// Whether a commit in this worktree runs the guard.
pub fn is_guarded(worktree: &Worktree) -> bool {
    let hook = hook(worktree, PRE_COMMIT);
    let by_lefthook =
        hook.is_executable() && lefthook::generated(&hook) && lefthook::has_check(worktree);
    by_lefthook
        || CHECKING_HOOKS
            .into_iter()
            .any(|name| runs(worktree, name, CHECK))
}

/// Whether a worktree that is added from this one will run the guard, once any lines are committed.
pub fn covers_new_worktrees(worktree: &Worktree) -> bool {
    !needs_cover(worktree) || runs(worktree, POST_CHECKOUT, COVER)
}

/// Returns the files that now hold a part of the guard, with the one that runs the check first.
pub fn install(worktree: &Worktree) -> io::Result<Vec<PathBuf>> {
    let had_lines = is_guarded(worktree);
    hook_file::put_back_moved_hook(&worktree.hooks)?;
    let mut files = Vec::new();
    let pre_commit = hook(worktree, PRE_COMMIT);
    if lefthook::generated(&pre_commit) {
        files.push(lefthook::add_check(worktree)?);
    } else if !husky::is_active(worktree) {
        files.push(add_to_first(worktree, &CHECKING_HOOKS, CHECK)?);
        // For when `lefthook install` is run later. Beside a user's hook this would have it set that aside.
        if lefthook::is_configured(worktree) && (!pre_commit.exists() || pre_commit.is_ours()) {
            files.push(lefthook::add_check(worktree)?);
        }
    }
    if let Some(scripts) = husky::scripts(worktree).filter(|scripts| *scripts != worktree.hooks) {
        for (name, lines) in [(PRE_COMMIT, CHECK), (POST_CHECKOUT, COVER)] {
            HookFile::at(scripts.join(name)).add(lines)?;
            files.push(scripts.join(name));
        }
    }
    // Version 0.1.0 put the lines in generated hooks, where they would now check a second time.
    if is_generated(worktree, &pre_commit) {
        pre_commit.take_out(CHECK)?;
    }
    cover(worktree)?;
    sharing::join(worktree, had_lines)?;
    Ok(files)
}

/// Gives a worktree those parts of the guard that each needs for itself. It changes no tracked file.
pub fn cover(worktree: &Worktree) -> io::Result<()> {
    if husky::is_active(worktree) {
        husky::make_stub_folder(worktree)?;
        for (name, lines) in [(PRE_COMMIT, CHECK), (POST_CHECKOUT, COVER)] {
            if !runs(worktree, name, lines) {
                hook(worktree, name).add(lines)?;
            }
        }
    } else if needs_cover(worktree) {
        lefthook::add_check(worktree)?;
        if let Some(script) = script_for(worktree, POST_CHECKOUT) {
            script.add(COVER)?;
        }
    }
    Ok(())
}

/// Takes the guard out of `worktree` and the `others` of its repository. Lines that were committed stay,
/// since they are the project's now.
pub fn remove(worktree: &Worktree, others: &[Worktree]) -> io::Result<()> {
    let is_still_needed = sharing::leave(worktree)?;
    for each in others.iter().chain([worktree]) {
        let mut folders: Vec<PathBuf> = husky::scripts(each).into_iter().collect();
        folders.push(each.common.join("hooks"));
        folders.push(each.hooks.clone());
        folders.retain(|folder| !is_still_needed || *folder != worktree.hooks);
        for folder in folders {
            hook_file::put_back_moved_hook(&folder)?;
            clear_folder(each, &folder)?;
        }
        if husky::is_active(each) {
            husky::remove_stub_folder(each)?;
        }
        lefthook::remove_check(each)?;
    }
    lefthook::remove_shared_files(worktree)
}

fn clear_folder(worktree: &Worktree, folder: &std::path::Path) -> io::Result<()> {
    let places = CHECKING_HOOKS
        .map(|name| (name, CHECK))
        .into_iter()
        .chain([(POST_CHECKOUT, COVER)]);
    for (name, lines) in places {
        for ending in ["", CHAINED, SET_ASIDE] {
            let script = HookFile::at(folder.join(format!("{name}{ending}")));
            let is_committed = || {
                worktree
                    .committed(&script.path)
                    .is_some_and(|text| hook_file::position(&text, lines).is_some())
            };
            if script.holds(lines) && !is_committed() {
                script.take_out(lines)?;
            }
        }
    }
    Ok(())
}

fn hook(worktree: &Worktree, name: &str) -> HookFile {
    HookFile::at(worktree.hooks.join(name))
}

fn needs_cover(worktree: &Worktree) -> bool {
    let pre_commit = hook(worktree, PRE_COMMIT);
    let awaits_lefthook = pre_commit.is_ours() && lefthook::is_configured(worktree);
    husky::is_active(worktree) || lefthook::generated(&pre_commit) || awaits_lefthook
}

fn is_generated(worktree: &Worktree, hook: &HookFile) -> bool {
    lefthook::generated(hook)
        || chained_to(hook).is_some()
        || husky::script_behind(worktree, hook).is_some()
}

/// The script that `hook` runs first, if the pre-commit framework generated it.
fn chained_to(hook: &HookFile) -> Option<HookFile> {
    let mut path = hook.path.clone().into_os_string();
    path.push(CHAINED);
    hook.holds("File generated by pre-commit")
        .then(|| HookFile::at(path.into()))
}

/// Whether git runs `lines` for the hook with this name.
fn runs(worktree: &Worktree, name: &str, lines: &str) -> bool {
    let hook = hook(worktree, name);
    let chained = chained_to(&hook).filter(HookFile::is_executable);
    let behind = chained.or_else(|| husky::script_behind(worktree, &hook));
    hook.is_executable() && (hook.holds(lines) || behind.is_some_and(|script| script.holds(lines)))
}

/// The script in which lines would be run for the hook with this name, and would stay.
fn script_for(worktree: &Worktree, name: &str) -> Option<HookFile> {
    let hook = hook(worktree, name);
    if lefthook::generated(&hook) || (hook.exists() && !hook.is_executable() && !hook.is_ours()) {
        return None;
    }
    Some(chained_to(&hook).unwrap_or(hook)).filter(HookFile::takes_lines)
}

fn add_to_first(worktree: &Worktree, names: &[&str], lines: &str) -> io::Result<PathBuf> {
    let scripts: Vec<HookFile> = names
        .iter()
        .filter_map(|name| script_for(worktree, name))
        .collect();
    if let Some(script) = scripts
        .iter()
        .find(|script| script.holds(lines))
        .or(scripts.first())
    {
        script.add(lines)?;
        return Ok(script.path.clone());
    }
    if let Some(name) = names.iter().find(|name| runs(worktree, name, lines)) {
        return Ok(worktree.hooks.join(name));
    }
    Err(io::Error::other(format!(
        "neither pre-commit nor commit-msg in {} is a plain shell script. Make one of them a shell script \
         that runs your hook, and run this again",
        worktree.hooks.display()
    )))
}
