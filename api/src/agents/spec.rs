//! What an agent is, and what it may do.

use std::{fmt, path::PathBuf, time::Duration};

use parlor_crypto::Fingerprint;
use parlor_sync::RoomId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::{DeliveryPosition, Result, fail, text::quote, time::Time};

/// The one role that means something to Parlor: it may spawn children.
pub const OVERSEER: &str = "overseer";

/// All that is fixed about an agent. It holds no key.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    /// Also the id of its session.
    pub agent_id: String,
    pub name: String,
    pub role: String,
    pub system_prompt: Option<String>,
    pub exec_mode: Mode,
    /// How long a proactive agent rests.
    pub every: Option<Duration>,
    pub engine: Engine,
    pub workspace: PathBuf,
    pub permissions: Permissions,
    pub limits: Limits,
    /// The first is where the operator speaks to it.
    pub rooms: Vec<JoinedRoom>,
    /// The node of this home whose terminal spawned it.
    pub operator: Member,
    pub accept_from: Vec<Member>,
    pub parent: Option<String>,
    pub created: Time,
    pub killed: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct JoinedRoom {
    pub room: RoomId,
    /// Nothing that was there before is work.
    pub since: DeliveryPosition,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// As the operator gave it.
    pub name: String,
    pub fingerprint: Fingerprint,
    /// Only this session of it, by id or name.
    pub session: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Reactive,
    Autonomous,
    Proactive,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Permissions {
    pub write: bool,
    pub commands: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    /// Model calls in one turn.
    pub max_iterations: u32,
    /// Turns in a row that neither a person nor its parent asked for.
    pub max_auto_turns: u32,
    pub max_context_tokens: u64,
    /// Over its life, with what it gives its children.
    pub max_tokens: Option<u64>,
    /// Levels of agents from this one down, itself included.
    pub max_depth: u32,
    pub max_children: u32,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        max_iterations: 40,
        max_auto_turns: 20,
        max_context_tokens: 100_000,
        max_tokens: None,
        max_depth: 3,
        max_children: 5,
    };
}

impl Spec {
    pub fn new_id() -> String {
        format!("agent-{:010x}", parlor_crypto::random::<u64>() >> 24)
    }

    /// The room in which the operator speaks to it.
    pub fn room(&self) -> RoomId {
        self.rooms[0].room
    }

    pub fn is_in(&self, room: RoomId) -> bool {
        self.rooms.iter().any(|joined| joined.room == room)
    }

    pub fn is_child_of(&self, parent: &Self) -> bool {
        self.parent.as_ref() == Some(&parent.agent_id)
    }

    pub fn is_overseer(&self) -> bool {
        self.role == OVERSEER
    }
}

/// A name, a role or a conversation's id: safe in a path, a prompt and a command.
pub fn check_word(what: &str, word: &str) -> Result<()> {
    let plain = word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !(plain && word.len() <= 64 && word.starts_with(|c: char| c.is_ascii_alphanumeric())) {
        fail!(
            Usage,
            "{} cannot be {what}: use up to 64 letters, digits, `-`, `_` and `.`.",
            quote(word)
        );
    }
    Ok(())
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
