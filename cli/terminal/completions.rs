//! Shell completions. The shell runs this program on each Tab, so they know the node's rooms and aliases.
//! They only look: no node is made, no daemon is started, and one that is slow is not waited for.

use std::{env, sync::mpsc, thread, time::Duration};

use clap::{Arg, Command};
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, env::Shells};
use parlor_api::{
    Call, Caller, Client, Code, Explain, Home, NodeDir, Result, Who, fail, rooms, text::printable,
    trust,
};
use parlor_hooks::{
    Harness,
    identity::{Asked, is_agent},
};

use super::mux;
use crate::{app::App, args::Cli};

pub const SHELLS: [&str; 5] = ["bash", "zsh", "fish", "elvish", "powershell"];
pub const HELP: &str = "\
Add the line for your shell to the file that it reads when it starts:
  source <(parlor completions bash)     # ~/.bashrc
  source <(parlor completions zsh)      # ~/.zshrc, after compinit
  parlor completions fish | source      # ~/.config/fish/config.fish";

/// Set by the script, to the name of its shell.
const VARIABLE: &str = "PARLOR_COMPLETE";
const PATIENCE: Duration = Duration::from_millis(700);

/// Answers the shell, and exits, if this run is a request for completions.
pub fn complete() {
    CompleteEnv::with_factory(|| with_candidates(Cli::whole()))
        .var(VARIABLE)
        .complete();
}

pub fn print(app: &App, shell: &str) -> Result<()> {
    let shells = Shells::builtins();
    let mut script = Vec::new();
    let Some(completer) = shells.completer(shell) else {
        fail!(
            Usage,
            "there are no completions for {shell}. Use one of {}.",
            SHELLS.join(", ")
        )
    };
    completer
        .write_registration(VARIABLE, "parlor", "parlor", "parlor", &mut script)
        .explain(Code::Failed, "cannot make the script")?;
    let script = String::from_utf8_lossy(&script);
    app.out.done(&serde_json::json!({ "script": script }), |_| {
        script.trim().to_owned()
    })
}

/// Goes by the names of arguments, so a new command gets its completions by using the usual words.
fn with_candidates(command: Command) -> Command {
    // `trust add` takes an alias that is new, and outside `mux bind` an `agent` is a spawned one.
    let gives_alias = command.get_name() == "add";
    let binds_pane = command.get_name() == "bind";
    let teach = |arg: Arg| {
        let candidates: fn() -> Vec<CompletionCandidate> = match arg.get_id().as_str() {
            _ if !arg.get_possible_values().is_empty() => return arg,
            "room" => room_names,
            "who" | "to" | "author" | "set" | "accept_from" => {
                || aliases().into_iter().chain([Who::SELF.into()]).collect()
            }
            "alias" | "old" if !gives_alias => aliases,
            "node" => || in_home(|home| home.nodes().into_iter().map(|dir| dir.name).collect()),
            "pane" => || in_home(mux::pane_names),
            "harness" | "agents" => harnesses,
            "agent" if binds_pane => harnesses,
            _ => return arg,
        };
        arg.add(ArgValueCandidates::new(candidates))
    };
    command.mut_args(teach).mut_subcommands(with_candidates)
}

fn harnesses() -> Vec<CompletionCandidate> {
    Harness::all()
        .map(|harness| harness.name().into())
        .collect()
}

fn in_home(names: fn(&Home) -> Vec<String>) -> Vec<CompletionCandidate> {
    Home::locate()
        .iter()
        .flat_map(names)
        .map(CompletionCandidate::new)
        .collect()
}

/// A title is a peer's text, and the shell puts a candidate on the command line as it is. So only a title
/// that is one plain word, and no other room's, is offered; any other room is offered by its id.
fn room_names() -> Vec<CompletionCandidate> {
    let rooms = ask(rooms::List { all: false })
        .map(|found| found.rooms)
        .unwrap_or_default();
    let is_plain = |title: &str| {
        title.starts_with(char::is_alphanumeric)
            && title
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && rooms
                .iter()
                .filter(|room| room.name.title.to_lowercase() == title.to_lowercase())
                .count()
                == 1
    };
    let candidate = |rooms::RoomName { room, title }: &rooms::RoomName| {
        if is_plain(title) {
            CompletionCandidate::new(title)
        } else {
            CompletionCandidate::new(room.short()).help(Some(printable(title).into()))
        }
    };
    rooms.iter().map(|room| candidate(&room.name)).collect()
}

fn aliases() -> Vec<CompletionCandidate> {
    let trusted = ask(trust::List)
        .into_iter()
        .flat_map(|keyring| keyring.trusted);
    trusted
        .map(|trusted| CompletionCandidate::new(trusted.alias))
        .collect()
}

/// Asks the node that the unfinished command line would act as.
fn ask<C: Call<Reply: Send> + Send + 'static>(call: C) -> Option<C::Reply> {
    let words: Vec<String> = env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let mut words = words
        .iter()
        .flat_map(|word| word.split('='))
        .filter(|word| !word.is_empty());
    let typed = words
        .find(|word| *word == "--node")
        .and_then(|_| words.next())
        .map(str::to_owned);
    let name = typed
        .or_else(|| env::var("PARLOR_NODE").ok())
        .filter(|name| !name.is_empty());
    let dir = Home::locate()
        .ok()?
        .node(name.as_deref().unwrap_or(NodeDir::DEFAULT))
        .ok()?;
    let asked = Asked::default();
    let mut client = if is_agent() {
        asked.client().ok()?
    } else {
        Client::new(dir, Caller::terminal())
    };
    client.starts = false;
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || sender.send(client.call(&call).ok()).ok());
    answer.recv_timeout(PATIENCE).ok()?
}
