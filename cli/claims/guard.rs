//! `parlor guard`: keeps a commit from touching what others have claimed.

use std::{path::PathBuf, process, sync::mpsc, thread, time::Duration};

use clap::Subcommand;
use parlor_hooks::{identity, install::this_program};
use parlor_node::{
    Code, Explain, Home, Result,
    api::{
        Client,
        claims::{Conflict, Guard, Guarded},
        rooms::Status,
    },
    fail,
    text::{count, listed, printable, quote, shell_word},
};
use serde_json::json;

use super::{UNCONFIRMED, hook_file};
use crate::app::App;

/// The git setting that holds one command line for each guarded room.
const SETTING: &str = "parlor.guard";
/// How long a commit waits for the daemon.
const PATIENCE: Duration = Duration::from_secs(3);
const NAMED_FILES: usize = 5;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check every commit in this repository. A pre-commit hook that is already there keeps running
    #[command(after_help = "Example:\n  parlor guard install launch")]
    Install { room: String },
    /// Exit 1 if a staged file is claimed, unless from this worktree. With no daemon it warns and passes
    #[command(after_help = "Example:\n  parlor guard check launch")]
    Check { room: String },
    /// Stop checking commits in this repository
    #[command(after_help = "Example:\n  parlor guard remove launch")]
    Remove { room: String },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Install { room } => install(app, room),
            Self::Check { room } => check(app, room),
            Self::Remove { room } => {
                app.require_operator()?;
                let name = app.client()?.call(&Status { room })?.summary.name;
                if !settings()?.iter().any(|line| line.contains(&name.room.to_string())) {
                    fail!(NotFound, "this repository has no guard for {name}.");
                }
                git(&["config", "--local", "--unset-all", SETTING, &name.room.to_string()])?;
                app.out.done(&name, |name| format!("Commits here are no longer checked against {name}."))
            }
        }
    }
}

/// Standard output, or `None` if git exits 1, which is its no.
fn git(words: &[&str]) -> Result<Option<String>> {
    let output = process::Command::new("git").args(words).output().explain(Code::Failed, "cannot run git")?;
    match output.status.code() {
        Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned())),
        Some(1) => Ok(None),
        _ => {
            let cause = String::from_utf8_lossy(&output.stderr);
            fail!(
                Failed,
                "git says: {}. Run this inside a git repository.",
                cause.lines().next().unwrap_or_default()
            )
        }
    }
}

fn settings() -> Result<Vec<String>> {
    Ok(git(&["config", "--local", "--get-all", SETTING])?
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect())
}

/// What stands before the program in a room's command line, and after it. Only a conflict stops the
/// commit: a program that has been moved, or a room that was left, does not.
fn around_program(home: &Home, node: &str, room: &str) -> [String; 2] {
    [
        format!("PARLOR_HOME={} PARLOR_NODE={node} ", shell_word(&home.path().to_string_lossy())),
        format!(" guard check {room} </dev/null || [ $? != 1 ]"),
    ]
}

fn install(app: &App, room: String) -> Result<()> {
    let hook = git(&["rev-parse", "--git-path", "hooks/pre-commit"])?.unwrap_or_default();
    let hook = std::path::absolute(PathBuf::from(hook.trim_end_matches('\n')))
        .explain(Code::Failed, "cannot find the hook")?;
    let mut client = app.client()?;
    let name = client.call(&Status { room })?.summary.name;
    let id = name.room.to_string();
    // This fails now if it would fail at every commit.
    client.call(&Guard { room: id.clone(), files: Vec::new() })?;
    hook_file::install(&hook).explain(Code::Failed, format_args!("cannot add to {}", hook.display()))?;
    let line = around_program(&client.dir.home, &client.dir.name, &id)
        .join(&shell_word(&this_program()?.to_string_lossy()));
    git(&["config", "--local", "--replace-all", SETTING, &line, &id])?;
    app.out.done(&json!({ "room": id, "hook": hook.to_string_lossy() }), |_| {
        format!(
            "Commits here are now checked against the claims of {name}, by {}.",
            printable(&hook.to_string_lossy())
        )
    })
}

/// What is staged. In a merge, what differs from both sides: the rest was committed before.
fn staged() -> Result<Vec<String>> {
    let differing = |from: &[&str]| -> Result<Vec<String>> {
        let names = git(&[
            &["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"],
            from,
            &["--"],
        ]
        .concat())?;
        Ok(names.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect())
    };
    let merging = git(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"])?.is_some();
    let mut files = differing(&[])?;
    if merging {
        let other: std::collections::HashSet<_> = differing(&["MERGE_HEAD"])?.into_iter().collect();
        files.retain(|file| other.contains(file));
    }
    Ok(files)
}

/// The caller's own node and then, for an agent, the node that this repository's guard was installed with.
fn clients(app: &App, room: &str) -> Vec<Result<Client>> {
    let installed = || {
        let (home, node) =
            (Home::locate().ok()?, app.asked.node.as_deref().filter(|_| identity::is_agent())?);
        let [before, after] = around_program(&home, node, room);
        settings().ok()?.iter().find(|line| line.starts_with(&before) && line.ends_with(&after))?;
        let caller = identity::caller(parlor_node::api::Caller::TERMINAL.to_owned(), false);
        Some(home.node(node).map(|dir| app.asked.client_for(dir, caller)))
    };
    let installed = installed();
    let own =
        identity::Asked { node: app.asked.node.clone().filter(|_| installed.is_none()), ..app.asked.clone() };
    [own.client()].into_iter().chain(installed).collect()
}

fn check(app: &App, room: String) -> Result<()> {
    let (clients, (sender, answer)) = (clients(app, &room), mpsc::channel());
    let guard = Guard { room, files: staged()? };
    thread::spawn(move || {
        let ask = |client: Result<Client>| {
            let mut client = client?;
            client.starts = false;
            client.call(&guard)
        };
        let mut answers = clients.into_iter().map(ask);
        answers.next().map(|own| sender.send(own.or_else(|error| answers.next().unwrap_or(Err(error)))))
    });
    let answer =
        answer.recv_timeout(PATIENCE).explain(Code::Unreachable, "the daemon does not answer").flatten();
    let guarded = match answer {
        Err(error) if matches!(error.code, Code::Unreachable | Code::Sandbox | Code::Locked) => {
            app.out.hint(format!("warning: Parlor did not check this commit against the claims: {error}"));
            let unchecked = json!({ "conflicts": [], "confirmed": false, "warning": error.message });
            return app.out.done(&unchecked, |_| String::new());
        }
        answer => answer?,
    };
    if !guarded.confirmed {
        app.out.hint(format!("warning: {UNCONFIRMED}"));
    }
    if guarded.conflicts.is_empty() {
        app.out.done(&guarded, |_| String::new())
    } else {
        Err(refusal(&guarded))
    }
}

fn refusal(guarded: &Guarded) -> parlor_node::Error {
    let line = |Conflict { files, claim }: &Conflict| {
        let more = files.len().checked_sub(NAMED_FILES).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {}", count(more, "other file"))).unwrap_or_default();
        let files = listed(files.iter().take(NAMED_FILES).map(|file| quote(file)));
        format!("{files}{more}: under {}, {}\n", claim.quoted(), claim.standing())
    };
    let message = format!(
        "this commit changes files that are claimed.\n{}Ask the holder for a release or a handoff, or unstage them. \
         To commit anyway: `PARLOR_GUARD=off git commit` (`git commit --no-verify` skips other hooks too).",
        guarded.conflicts.iter().map(line).collect::<String>()
    );
    Code::Refused.error(message).with_data(guarded)
}
