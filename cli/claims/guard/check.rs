//! `parlor guard check`, which the hook runs.

use std::{collections::HashSet, env, sync::mpsc, thread, time::Duration};

use parlor_api::{
    Client, Code, Error, Explain, Result, Unlock,
    claims::{Conflict, Guard, Guarded},
    text::{count, listed, quote},
};
use parlor_hooks::identity::{self, Asked};

use super::{git, setting::Setting};
use crate::{app::App, claims::UNCONFIRMED, remedies};

/// How long a commit waits for a daemon that is running.
const PATIENCE: Duration = Duration::from_secs(10);
const NAMED_FILES: usize = 5;

/// Why there is no answer.
enum Failure {
    /// The node cannot be started, unlocked or reached.
    Down(Error),
    /// It answered that it cannot tell, as when it has left the room.
    Answered(Error),
}

pub fn run(app: &App, room: String) -> Result<()> {
    let guard = Guard {
        room,
        files: staged()?,
        by_agent: false,
    };
    let answer = if identity::is_agent() {
        ask_for_agent(app, guard)
    } else {
        ask(app.client(), guard)
    };
    let guarded = match answer {
        Ok(guarded) => guarded,
        Err(Failure::Down(error)) => {
            let error = error.within("this commit cannot be checked against the claims");
            return Err(refusal(remedies::describe(&error)));
        }
        Err(Failure::Answered(error)) => {
            return Err(error.within("Parlor did not check this commit"));
        }
    };
    if !guarded.confirmed {
        app.out.hint(format!("warning: {UNCONFIRMED}"));
    }
    if !guarded.conflicts.is_empty() {
        return Err(refusal(describe(&guarded.conflicts)).with_data(&guarded));
    }
    app.out.done(&guarded, |_| String::new())
}

/// Asks the agent's own node, which knows its claims, or else the one that the guard was installed with.
fn ask_for_agent(app: &App, guard: Guard) -> Result<Guarded, Failure> {
    let is_meant = |setting: &Setting| {
        setting.room == guard.room && app.asked.node.as_ref() == Some(&setting.node)
    };
    let Some(installed) = Setting::all()
        .unwrap_or_default()
        .into_iter()
        .find(is_meant)
    else {
        return ask(app.client(), guard);
    };
    let own = Asked {
        node: None,
        ..app.asked.clone()
    };
    ask(own.client(), guard.clone()).or_else(|_| {
        ask(
            installed.client(),
            Guard {
                by_agent: true,
                ..guard
            },
        )
    })
}

fn ask(client: Result<Client>, guard: Guard) -> Result<Guarded, Failure> {
    let mut client = client.map_err(Failure::Down)?;
    start(&mut client).map_err(Failure::Down)?;
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || _ = sender.send(client.call(&guard)));
    let answer = answer
        .recv_timeout(PATIENCE)
        .explain(Code::Unreachable, "the daemon does not answer");
    answer.flatten().map_err(|error| match error.code {
        Code::Unreachable | Code::Locked => Failure::Down(error),
        _ => Failure::Answered(error),
    })
}

fn start(client: &mut Client) -> Result<()> {
    if client.is_running()? {
        return Ok(());
    }
    let passphrase = match &client.passphrase_file {
        Some(file) if client.dir.vault()?.is_protected() => Some(Unlock::passphrase_in(file)?),
        _ => None,
    };
    client.attach(passphrase.as_deref())
}

/// What is staged. In a merge, what differs from both sides: the rest was committed before.
fn staged() -> Result<Vec<String>> {
    if git::ask(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"])?.is_none() {
        return differing_from(&[]);
    }
    // Git runs `commit-msg` also for a merge that it made by itself, which holds nobody's edit.
    if env::var("GIT_REFLOG_ACTION")
        .is_ok_and(|action| action.starts_with("merge") || action.starts_with("pull"))
    {
        return Ok(Vec::new());
    }
    let other: HashSet<String> = differing_from(&["MERGE_HEAD"])?.into_iter().collect();
    Ok(differing_from(&[])?
        .into_iter()
        .filter(|file| other.contains(file))
        .collect())
}

fn differing_from(commit: &[&str]) -> Result<Vec<String>> {
    let diff = [
        "diff",
        "--cached",
        "--name-only",
        "--no-renames",
        "--no-relative",
        "-z",
    ];
    let names = git::ask(&[&diff, commit, &["--"]].concat())?.unwrap_or_default();
    Ok(names.split_terminator('\0').map(str::to_owned).collect())
}

fn describe(conflicts: &[Conflict]) -> String {
    let line = |Conflict { files, claim }: &Conflict| {
        let more = files
            .len()
            .checked_sub(NAMED_FILES)
            .filter(|more| *more > 0);
        let more = more
            .map(|more| format!(" and {}", count(more, "other file")))
            .unwrap_or_default();
        let files = listed(files.iter().take(NAMED_FILES).map(|file| quote(file)));
        format!(
            "{files}{more}: under {}, {}\n",
            claim.quoted(),
            claim.standing()
        )
    };
    format!(
        "this commit changes files that are claimed.\n{}Ask the holder for a release or a handoff, or unstage them.",
        conflicts.iter().map(line).collect::<String>()
    )
}

/// An agent that is told of a way round takes it.
fn refusal(cause: String) -> Error {
    let way_on = if identity::is_agent() {
        "If you cannot settle this, tell your operator."
    } else {
        "To commit anyway: `PARLOR_GUARD=off git commit` (`git commit --no-verify` skips other hooks too)."
    };
    Code::Refused.error(format_args!("{cause}\n{way_on}"))
}
