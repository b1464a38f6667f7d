//! `parlor guard`: keeps a commit from touching what others have claimed.
//!
//! Installing saves a [`setting`] for the room, and has [`placement`] put lines that run it where git
//! will reach them. At each commit they run [`check`].

mod check;
mod git;
mod hook_file;
mod husky;
mod lefthook;
mod placement;
mod setting;
mod sharing;

use std::path::PathBuf;

use clap::Subcommand;
pub use git::Worktree;
use parlor_api::{
    Code, Explain, Result,
    claims::Guard,
    fail,
    rooms::Status,
    text::{listed, printable},
};
use parlor_hooks::{identity, install::lasting_program};
pub use placement::{covers_new_worktrees, is_guarded};
use serde_json::json;
pub use setting::Setting;

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check every commit in this repository. Your hooks, and husky, lefthook or pre-commit, keep running
    #[command(after_help = "Example:\n  parlor guard install launch")]
    Install { room: String },
    /// Exit 1 if a staged file is claimed by another, or if the node cannot be started
    #[command(after_help = "Example:\n  parlor guard check launch")]
    Check { room: String },
    /// Stop checking commits in this repository, and leave its hooks as they were
    #[command(after_help = "Example:\n  parlor guard remove launch")]
    Remove {
        /// Only against this room [default: all]
        room: Option<String>,
    },
    /// Give a new worktree its part of the guard. The post-checkout hook runs this
    #[command(hide = true)]
    Cover,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Install { room } => install(app, room),
            Self::Check { room } => check::run(app, room),
            Self::Remove { room } => remove(app, room),
            Self::Cover => {
                cover(&Worktree::here()?)?;
                app.out.done(&json!({}), |_| String::new())
            }
        }
    }
}

fn install(app: &App, room: String) -> Result<()> {
    let worktree = Worktree::here()?;
    let mut client = app.client()?;
    let name = client.call(&Status { room })?.summary.name;
    let id = name.room.to_string();
    // This fails now if it would fail at every commit.
    let checked = client.call(&Guard {
        room: id.clone(),
        files: Vec::new(),
        by_agent: false,
    })?;
    let passphrase_file = client
        .passphrase_file
        .as_ref()
        .map(std::path::absolute)
        .transpose();
    let setting = Setting {
        program: lasting_program()?,
        home: client.dir.home.path().to_owned(),
        node: client.dir.name.clone(),
        passphrase_file: passphrase_file
            .explain(Code::Failed, "cannot find the passphrase file")?,
        room: id.clone(),
    };
    let files = placement::install(&worktree).explain(Code::Failed, "cannot install the guard")?;
    // An agent's node may leave the room before the operator's does, and the guard would end with it.
    let is_installed = Setting::all()?.iter().any(|saved| saved.room == id);
    if !(is_installed && identity::is_agent()) {
        setting.save(&checked.repository)?;
    }
    worktree.others()?.iter().try_for_each(cover)?;
    advise(app, &worktree, &files);
    let hook = files
        .first()
        .map(|file| file.to_string_lossy())
        .unwrap_or_default();
    app.out.done(&json!({ "room": id, "hook": hook }), |_| {
        format!(
            "Commits here are now checked against the claims of {name}, by {}.",
            printable(&hook)
        )
    })
}

fn cover(worktree: &Worktree) -> Result<()> {
    placement::cover(worktree).explain(
        Code::Failed,
        format_args!("cannot guard {}", worktree.root.display()),
    )
}

fn advise(app: &App, worktree: &Worktree, files: &[PathBuf]) {
    let uncommitted: Vec<String> = files
        .iter()
        .filter(|file| {
            !file.starts_with(&worktree.common) && !lefthook::is_local_configuration(worktree, file)
        })
        .filter(|file| worktree.committed(file) != std::fs::read(file).ok())
        .filter_map(|file| {
            Some(
                file.strip_prefix(&worktree.root)
                    .ok()?
                    .display()
                    .to_string(),
            )
        })
        .collect();
    if !uncommitted.is_empty() {
        app.out.hint(format!(
            "Commit {}, so that every worktree keeps the guard. The lines do nothing in others' clones.",
            listed(uncommitted)
        ));
    }
    if !covers_new_worktrees(worktree) {
        app.out
            .hint("The post-checkout hook cannot take the guard's lines, so run this in each new worktree.");
    }
}

/// With no room, or with its whole id, this needs no node.
fn remove(app: &App, room: Option<String>) -> Result<()> {
    app.require_operator()?;
    let mut settings = Setting::all()?;
    let mut title = None;
    if let Some(mut room) = room {
        if settings.iter().all(|setting| setting.room != room) {
            let name = app.client()?.call(&Status { room })?.summary.name;
            room = name.room.to_string();
            title = Some(name.title);
        }
        settings.retain(|setting| setting.room == room);
    }
    let Some(first) = settings.first() else {
        fail!(NotFound, "this repository has no such guard.")
    };
    let worktree = Worktree::here()?;
    settings.iter().try_for_each(Setting::remove)?;
    let is_last = Setting::all()?.is_empty();
    if is_last {
        placement::remove(&worktree, &worktree.others()?)
            .explain(Code::Failed, "cannot restore the hooks")?;
    }
    let said = if is_last {
        "no longer checked"
    } else {
        "no longer checked against that room"
    };
    app.out
        .done(&json!({ "room": first.room, "title": title }), |_| {
            format!("Commits here are {said}.")
        })
}
