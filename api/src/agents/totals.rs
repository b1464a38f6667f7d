//! What an agent has done and spent.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Time;

/// What an agent's steps add up to. It is kept beside them, so that a list need not read them.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub steps: u64,
    pub turns: u64,
    /// Automatic turns in a row.
    pub auto_turns: u32,
    #[serde(flatten)]
    pub usage: Usage,
    /// Given to its children.
    pub allotted_tokens: u64,
    pub in_turn: bool,
    /// Why its last turn or process ended early.
    pub last_stop: Option<String>,
    pub last_active: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Totals {
    pub fn spent(&self) -> u64 {
        self.usage.total() + self.allotted_tokens
    }
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
    }
}
