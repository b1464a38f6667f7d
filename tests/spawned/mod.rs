//! Spawned agents, against a scripted model.

mod asking;
mod authority;
mod defaults;
mod erasing;
mod limits;
mod models;
mod overseer;
mod providers;
mod resuming;
mod secrets;
mod server;
mod stage;
mod workspace;

use serde_json::json;
use server::*;
use stage::*;

use crate::support::*;

const AUTONOMOUS: &[&str] = &["--exec-mode", "autonomous"];

/// A model that says the last line of what it is asked.
fn echo(request: &Request) -> Reply {
    say(format!("heard {}", request.asked().lines().last().unwrap()))
}

/// A model that makes these calls, and then says `done`.
fn using(tools: Vec<(&'static str, serde_json::Value)>) -> impl Fn(&Request) -> Reply {
    move |request| {
        if request.results().is_empty() {
            calls(tools.clone())
        } else {
            say("done")
        }
    }
}

/// Whether a process with this id has not exited.
fn is_alive(home: &Home, pid: &str) -> bool {
    let state = Outcome::of(home.program("ps").args(["-o", "stat=", "-p", pid.trim()])).stdout;
    !state.is_empty() && !state.starts_with('Z')
}
