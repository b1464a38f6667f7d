//! The hook itself. Whatever happens it prints at most one JSON object, returns soon, and exits 0.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use parlor_node::{
    Code, Explain, Home, Result,
    api::sessions::Fetch,
    fail,
    text::{clip, printable},
};
use serde::Deserialize;

use crate::{
    context,
    identity::{self, Asked},
};

/// A turn waits no longer than this for us.
const DEADLINE: Duration = Duration::from_millis(1700);
const TURN_START: &str = "UserPromptSubmit";

/// Set by whichever of the hook and its watchdog prints.
static PRINTED: AtomicBool = AtomicBool::new(false);

#[derive(Deserialize)]
struct Event {
    session_id: String,
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    /// Set in a subagent, which has its parent's `session_id`.
    agent_id: Option<String>,
}

pub fn run(harness: &str, asked: &Asked) {
    thread::spawn(|| {
        thread::sleep(DEADLINE);
        if report_failure("the node did not answer in time. Nothing is lost: new messages come next turn.") {
            std::process::exit(0);
        }
    });
    if let Err(error) = deliver(harness, asked) {
        report_failure(&error.message);
    }
}

/// Tells the agent in one line that its rooms may not be quiet. Returns whether that was the first output.
pub fn report_failure(cause: &str) -> bool {
    print(&format!("Parlor: could not read your rooms: {}", clip(&printable(cause), 1000))).unwrap_or(true)
}

fn deliver(harness: &str, asked: &Asked) -> Result<()> {
    if harness != "claude" {
        fail!(Usage, "{harness:?} is not a harness that Parlor knows. Use `claude`.");
    }
    // One value and no more: a harness may leave its end open.
    let event = Event::deserialize(&mut serde_json::Deserializer::from_reader(io::stdin().lock()));
    let event = event.explain(Code::Usage, "standard input holds no hook event")?;
    if event.agent_id.is_some() || event.hook_event_name.is_some_and(|name| name != TURN_START) {
        return Ok(());
    }
    let dir = Home::locate()?.node(asked.node.as_deref().unwrap_or(harness))?;
    let mut caller = identity::caller(event.session_id, true);
    caller.folder = event.cwd.or(caller.folder);
    let mut client = asked.client_for(dir, caller);
    let waiting = client.call(&Fetch::turn(harness))?;
    // On a full disk the agent cannot act as the node, and still hears it.
    _ = identity::bind(&client.dir, &client.caller.session);
    let context = context::render(&client.dir.command(), &waiting);
    let printed = print(&context.text).explain(Code::Failed, "cannot write")?;
    if printed && !(context.commit.cursors.is_empty() && context.commit.told.is_empty()) {
        client.finish_with(&context.commit)?;
    }
    Ok(())
}

/// Returns whether this was the first output, and so was printed.
fn print(text: &str) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    let first = !PRINTED.swap(true, Ordering::SeqCst);
    if first && !text.is_empty() {
        let output = serde_json::json!({ "hookSpecificOutput": { "hookEventName": TURN_START, "additionalContext": text } });
        out.write_all(format!("{output}\n").as_bytes())?;
        out.flush()?;
    }
    Ok(first)
}
