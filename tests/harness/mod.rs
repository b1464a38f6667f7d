//! Hooks, wakes, the MCP server and the installers, with the test playing the harness.

mod error_texts;
mod identity;
mod ignored;
mod mcp;
mod mcp_calls;
pub mod mcp_client;
mod sessions;
mod setup;
mod setup_files;
mod setup_obstacles;
mod turns;
mod wakes;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// A team whose second node has a session `s` that has been briefed and is in its first turn.
pub fn briefed() -> [Node; 2] {
    let [a, b] = team(["a", "b"]);
    until("it is briefed", || b.hook("s").contains("you are in room"));
    [a, b]
}

/// Posts to `b`, and returns once its node has the message.
fn tell(from: &Node, text: &str, options: &[&str]) -> String {
    from.post(text, &[&["--to", "b", "--wait", "60"], options].concat())
}

/// Runs a hook, and returns what it printed: an object, or null.
fn feed(hook: &mut Command, event: Value) -> Value {
    let outcome = Outcome::of_hook(hook, &event);
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    if outcome.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_str(&outcome.stdout).unwrap()
    }
}

fn event(session: &str, name: &str) -> Value {
    json!({ "session_id": session, "hook_event_name": name })
}

fn fire(node: &Node, harness: &str, session: &str, name: &str) -> Value {
    feed(
        &mut node.command(&["agent", "hook", harness]),
        event(session, name),
    )
}

/// Checks how often some output has `text`.
#[track_caller]
fn holds(output: &Value, times: usize, text: &str) {
    assert_eq!(
        output.to_string().matches(text).count(),
        times,
        "{text:?} in {output}"
    );
}

fn last_message(node: &Node) -> Value {
    node.ok(&["room", "read", ROOM, "--limit", "1"])["messages"][0].take()
}
