//! What a node keeps for its spawned agents, sealed. Each text is the `agents` crate's own JSON.
//! The daemon reads only a spec's `rooms`, to keep the agent from sessions that those do not reach.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::call;

/// Records how an agent is set up, in place of what was recorded before.
#[derive(Serialize, Deserialize)]
pub struct Save {
    pub agent: String,
    pub spec: String,
}
call!(Save, "journal/save", Operator => ());

#[derive(Serialize, Deserialize)]
pub struct List;
call!(List, "journal/list", Anyone => Vec<Kept>);

#[derive(Serialize, Deserialize)]
pub struct Kept {
    pub spec: String,
    /// From the last [`Append`].
    pub tally: Option<String>,
}

/// Stores step number `at`, durably, with what all the steps now add up to. It is safe to repeat.
#[derive(Serialize, Deserialize)]
pub struct Append {
    pub agent: String,
    pub at: u64,
    pub step: String,
    pub tally: String,
}
call!(Append, "journal/append", Operator => ());

/// Reports each step from number `from` on, and with `follow` each new one while the caller listens.
#[derive(Serialize, Deserialize)]
pub struct Steps {
    pub agent: String,
    pub from: u64,
    pub follow: bool,
}
call!(Steps, "journal/steps", Anyone => (), progress String, waits |_| Duration::MAX);
