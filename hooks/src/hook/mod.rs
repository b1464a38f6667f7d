//! The hook itself. Whatever happens it prints at most one JSON object, returns soon, and exits 0.

mod output;

use std::io;

use parlor_api::{
    Caller, Client, Code, Error, Explain, Home, NodeDir, Result,
    callers::Hook,
    sessions::{Fetch, Host, Moment, Process, Waiting},
};
use parlor_platform::this_process::input_is_a_file;

use crate::{
    Harness, context,
    event::Event,
    identity::{self, Asked},
    session_files,
};

/// Reads the harness's event from standard input, and answers it. `describe` words a failure.
pub fn run(harness: &str, asked: &Asked, describe: fn(&Error) -> String) {
    output::start_watchdog();
    if let Err(error) = answer_event(harness, asked) {
        output::print_failure(&describe(&error));
    }
}

/// For a hook whose command line is wrong.
pub fn report_failure(cause: &str) {
    output::start_watchdog();
    if let Ok(event) = Event::read(io::stdin().lock()) {
        let Some((name, moment)) = Harness::all().find_map(|harness| event.occasion(harness))
        else {
            return;
        };
        output::set_event(name, moment);
    }
    output::print_failure(cause);
}

fn answer_event(harness: &str, asked: &Asked) -> Result<()> {
    let harness: Harness = harness.parse()?;
    let event = Event::read(io::stdin().lock())?;
    if harness.subagents_have_own_sessions()
        && let Some(subagent) = &event.agent_id
    {
        _ = session_files::record_subagent(&Home::locate()?, subagent, &event.session_id);
    }
    let Some((name, moment)) = event.occasion(harness) else {
        return Ok(());
    };
    output::set_event(name, moment);
    deliver(harness, asked, event, moment)
}

fn deliver(harness: Harness, asked: &Asked, event: Event, moment: Moment) -> Result<()> {
    let home = Home::locate()?;
    let mut hook = Hook::of(&home, std::process::id(), harness.name());
    if input_is_a_file() {
        hook.note_event_from_file();
    }
    let dir = match hook.inherited_node() {
        Some(node) => home.node(node)?,
        None => asked.harness_node(&home, harness)?,
    };
    if let Some(agent) = identity::spawned_session() {
        return act_for_spawned_agent(&hook, &dir, &agent, &event);
    }

    let caller = caller_of(&hook, event);
    // The daemon checks this too, but the session's files must not change for a hook that it will refuse.
    hook.admit(&dir, &caller)?;
    let mut client = asked.client_for(dir, caller);
    client.starts = moment != Moment::Close;
    let waiting = fetch(&mut client, &hook, harness, moment)?;
    print_and_commit(client, &waiting, moment)
}

/// A spawned agent's own process gives it the news, and decides whose word starts or continues a turn. So the
/// hook only has the harness's session act as that agent.
fn act_for_spawned_agent(hook: &Hook, dir: &NodeDir, agent: &str, event: &Event) -> Result<()> {
    hook.admit(dir, &identity::caller(agent.to_owned(), true))?;
    session_files::record(dir, agent, None)?;
    session_files::record_subagent(&dir.home, &event.session_id, agent)
}

fn caller_of(hook: &Hook, event: Event) -> Caller {
    let mut caller = identity::caller(event.session_id, true);
    if hook.is_run_by_agent() {
        caller.folder = None;
    } else if event.cwd.is_some() {
        caller.folder = event.cwd;
    }
    caller
}

/// Asks the daemon what is waiting, and records which node and session the agent's commands act as.
fn fetch(client: &mut Client, hook: &Hook, harness: Harness, moment: Moment) -> Result<Waiting> {
    let host = match moment {
        Moment::Open | Moment::Prompt | Moment::Woken => Some(Host {
            process: Process::harness(),
            inbox: harness.inbox(),
        }),
        _ => None,
    };
    let process = host.as_ref().and_then(|host| host.process);
    let fetch = Fetch {
        harness: harness.name().to_owned(),
        moment,
        host,
        only: None,
    };
    match moment {
        Moment::Close => client.call(&fetch),
        // A new session ends the one that was cleared, and the daemon must hear that however slow the disk is.
        Moment::Open => {
            let waiting = client.call(&fetch);
            record_identity(client, hook, moment, process);
            waiting
        }
        _ => {
            record_identity(client, hook, moment, process);
            client.call(&fetch)
        }
    }
}

/// On a full disk this records nothing. The agent then cannot act as the node, and still hears it.
fn record_identity(client: &Client, hook: &Hook, moment: Moment, harness: Option<Process>) {
    if !client.dir.exists() {
        return;
    }
    // The daemon marks the harness too, unless it cannot be started or sees processes under other ids.
    hook.mark(&client.dir, &client.caller.session, moment);
    _ = session_files::record(&client.dir, &client.caller.session, harness);
}

/// The cursor moves only once the text is out.
fn print_and_commit(client: Client, waiting: &Waiting, moment: Moment) -> Result<()> {
    let context = context::render(&client.dir.command(), waiting);
    let is_printed = output::print(&context.text).explain(Code::Failed, "cannot write")?;
    let mut commit = context.commit;
    let is_empty = commit.cursors.is_empty() && commit.told.is_empty();
    if is_printed && !is_empty {
        commit.glimpsed = moment == Moment::Glimpse;
        client.finish_with(&commit)?;
    }
    Ok(())
}
