//! What a node keeps for its spawned agents, sealed. Each text is the `agents` crate's JSON, of which the
//! daemon reads only enough to know what room text a step holds.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DeliveryPosition, call};

/// Records how an agent is set up, in place of what was recorded before.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Save {
    pub agent: String,
    pub spec: String,
}
call!(Save, "journal/save", Operator => ());

/// An agent's session is not told of agents that are in a room of another project.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct List;
call!(List, "journal/list", Anyone => Vec<StoredAgent>);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StoredAgent {
    pub spec: String,
    /// From the last [`Append`].
    pub tally: Option<String>,
}

/// Brings the agent's history up to date with all that has been redacted or has expired.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub agent: String,
}
call!(Check, "journal/check", Operator => Revision);

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// When the check was made.
    #[serde(rename = "mark")]
    pub position: DeliveryPosition,
    /// How many times the history has lost steps. Whoever has read it must read it again when this changes.
    pub erasures: u64,
}

/// Stores step number `at`, durably, with what all the steps now add up to. It is safe to repeat.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Append {
    pub agent: String,
    pub at: u64,
    pub step: String,
    pub tally: String,
    /// From the last [`Check`] before the step was made.
    pub seen: Option<Revision>,
}
call!(Append, "journal/append", Operator => ());

/// Reports each step from number `from` on, and with `follow` each new one while the caller listens.
/// One that is erased is reported as its outline.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Steps {
    pub agent: String,
    pub from: u64,
    pub follow: bool,
}
call!(Steps, "journal/steps", Anyone => (), progress String, waits |_| Duration::MAX);
