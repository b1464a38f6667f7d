//! The hook itself. Whatever happens it prints at most one JSON object, returns soon, and exits 0.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsFd,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use parlor_api::{
    Code, Explain, Home, Result,
    callers::Hook,
    sessions::{Commit, Fetch, Host, Moment, Process},
    text::{clip, printable},
};
use serde_json::json;

use crate::{
    Harness, binding, context,
    event::Event,
    harness::USUAL_PROMPT_EVENT,
    identity::{self, Asked},
};

/// A turn waits no longer than this for us.
const DEADLINE: Duration = Duration::from_millis(1700);

/// Set by whichever of the hook and its watchdog prints.
static PRINTED: AtomicBool = AtomicBool::new(false);
/// The event's name and meaning, once it has been read.
static OCCASION: OnceLock<(String, Moment)> = OnceLock::new();

pub fn run(harness: &str, asked: &Asked) {
    watch_the_time();
    let delivered = harness.parse().and_then(|harness: Harness| {
        let event = Event::read(io::stdin().lock())?;
        if harness.subagents_have_own_sessions()
            && let Some(subagent) = &event.agent_id
        {
            _ = binding::record_subagent(&Home::locate()?, subagent, &event.session_id);
        }
        match event.occasion(harness) {
            Some(occasion) => deliver(harness, asked, event, OCCASION.get_or_init(|| occasion).1),
            None => Ok(()),
        }
    });
    if let Err(error) = delivered {
        complain(&error.message);
    }
}

/// For a hook whose command line is wrong.
pub fn report_failure(cause: &str) {
    watch_the_time();
    if let Ok(event) = Event::read(io::stdin().lock()) {
        match Harness::all().find_map(|harness| event.occasion(harness)) {
            Some(occasion) => _ = OCCASION.set(occasion),
            None => return,
        }
    }
    complain(cause);
}

fn watch_the_time() {
    thread::spawn(|| {
        thread::sleep(DEADLINE);
        if complain(
            "the node did not answer in time. Nothing is lost: new messages come next turn.",
        ) {
            std::process::exit(0);
        }
    });
}

/// Tells the agent that its rooms may not be quiet: in one line, and only at the start of a turn. Returns
/// whether that was the first output.
fn complain(cause: &str) -> bool {
    let line = match OCCASION.get() {
        None | Some((_, Moment::Prompt | Moment::Woken)) => {
            format!(
                "Parlor: could not read your rooms: {}",
                clip(&printable(cause), 1000)
            )
        }
        Some(_) => String::new(),
    };
    print(&line).unwrap_or(true)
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
        hook.admit(&dir, &identity::caller(agent.clone(), true))?;
        // Its own process gives it the news, and decides whose word starts or continues a turn.
        binding::record(&dir, &agent, None)?;
        return binding::record_subagent(&dir.home, &event.session_id, &agent);
    }
    let mut caller = identity::caller(event.session_id, true);
    caller.folder = if hook.is_run_by_agent() {
        None
    } else {
        event.cwd.or(caller.folder)
    };
    // The daemon checks this too, but the binding must not change for a hook that it will refuse.
    hook.admit(&dir, &caller)?;
    let host =
        matches!(moment, Moment::Open | Moment::Prompt | Moment::Woken).then(|| host(harness));
    let process = host.as_ref().and_then(|host| host.process);
    let mut client = asked.client_for(dir.clone(), caller.clone());
    client.starts = moment != Moment::Close;
    // On a full disk the agent cannot act as the node, and still hears it.
    let bind = || {
        if dir.exists() && moment != Moment::Close {
            // Also where the daemon cannot be started, or sees processes under other ids.
            hook.mark(&dir, &caller.session, moment);
            _ = binding::record(&dir, &caller.session, process);
        }
    };
    if moment != Moment::Open {
        bind();
    }
    let waiting = client.call(&Fetch {
        harness: harness.name().to_owned(),
        moment,
        host,
        only: None,
    });
    // A new session ends the one that was cleared, and the daemon must hear that however slow the disk is.
    if moment == Moment::Open {
        bind();
    }
    let waiting = waiting?;
    let context = context::render(&client.dir.command(), &waiting);
    let printed = print(&context.text).explain(Code::Failed, "cannot write")?;
    if printed && !(context.commit.cursors.is_empty() && context.commit.told.is_empty()) {
        client.finish_with(&Commit {
            glimpsed: moment == Moment::Glimpse,
            ..context.commit
        })?;
    }
    Ok(())
}

fn input_is_a_file() -> bool {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    input
        .and_then(|input| input.metadata())
        .is_ok_and(|input| input.is_file())
}

fn host(harness: Harness) -> Host {
    Host {
        process: Process::harness(),
        inbox: harness.inbox(),
    }
}

/// Returns whether this was the first output, and so was printed.
fn print(text: &str) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    let first = !PRINTED.swap(true, Ordering::SeqCst);
    if first && !text.is_empty() {
        let output = match OCCASION.get() {
            Some((_, Moment::End)) => json!({ "decision": "block", "reason": text }),
            occasion => {
                let event = occasion.map_or(USUAL_PROMPT_EVENT, |(name, _)| name);
                json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
            }
        };
        out.write_all(format!("{output}\n").as_bytes())?;
        out.flush()?;
    }
    Ok(first)
}
