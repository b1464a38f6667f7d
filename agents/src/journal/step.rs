//! The steps, as they are stored and as `agent watch` shows them.

use genai::chat::ChatMessage;
use parlor_api::{DeliveryPosition, agents::Usage, time::Time};
use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};

use crate::memory::Memory;

/// The daemon reads some fields, to erase a step with the room text that it holds: see its `journals::step`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Step {
    /// A process has taken the agent up.
    Started {
        pid: u32,
    },
    /// `prompt` is the work's `text` as the model is given it.
    Began {
        work: Work,
        from: String,
        text: String,
        prompt: String,
    },
    /// What is new in the room, which the model is given before the work.
    News {
        text: String,
    },
    /// One answer of the model, which may call tools.
    Answered {
        message: ChatMessage,
        usage: Usage,
    },
    /// The first unanswered call is about to run.
    Calling {
        tool: String,
        arguments: serde_json::Value,
    },
    Returned {
        tool: String,
        result: String,
        failed: bool,
    },
    Retrying {
        cause: String,
        pause_ms: u64,
    },
    /// The conversation's oldest `turns` are now only in `memory`.
    Summarized {
        turns: usize,
        memory: Memory,
        usage: Usage,
    },
    /// Tokens of its budget have gone to a child.
    Allotted {
        child: String,
        tokens: u64,
    },
    Delegated(Delegation),
    /// Children have answered these messages, or never will.
    Heard {
        #[serde(rename = "errands")]
        delegations: Vec<ShortId>,
        text: String,
    },
    /// The harness keeps the conversation under this id.
    HarnessSession {
        id: String,
    },
    /// What a harness said or called, or a count of its tokens.
    Harness {
        text: Option<String>,
        tool: Option<String>,
        usage: Usage,
    },
    /// `stopped` says why, if the answer is only partial.
    Ended {
        text: String,
        stopped: Option<String>,
        /// The message in which the answer went to the room.
        posted: Option<ShortId>,
    },
    Stopped {
        why: String,
    },
    /// A step that held text which has since been redacted or has expired, or that was made from such text.
    Erased {
        outline: Outline,
    },
}

/// What is left of an erased step.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Outline {
    Began {
        work: Work,
    },
    News,
    Answered {
        usage: Usage,
    },
    Calling,
    Returned,
    Summarized {
        turns: usize,
        usage: Usage,
    },
    Heard {
        #[serde(rename = "errands")]
        delegations: Vec<ShortId>,
    },
    HarnessSession,
    Harness {
        tool: Option<String>,
        usage: Usage,
    },
    Ended,
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
pub struct TimedStep {
    pub ts: Time,
    #[serde(flatten)]
    pub step: Step,
}

/// What a turn is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub room: RoomId,
    pub conversation: String,
    /// None when the agent starts by itself.
    pub message: Option<(DeliveryPosition, ShortId)>,
    /// Neither a person nor its parent asked for it.
    pub automatic: bool,
}

/// A message to a child, whose answer is awaited.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delegation {
    pub child: String,
    pub name: String,
    pub message: ShortId,
}
