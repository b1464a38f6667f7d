//! What tasks and notes have in common, and taking back or passing on what was written.

use parlor_sync::ShortId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Receipt;
use crate::{Who, call, text, time::Time};

/// A text that was written apart from the one that is shown, and overlaps it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OtherVersion {
    pub ts: Time,
    pub by: Who,
    /// Empty if its writer removed the text.
    pub text: String,
}

impl OtherVersion {
    pub fn is_removal(&self) -> bool {
        self.text.is_empty()
    }

    /// A line for `problems`, with at most `limit` bytes of the text.
    pub fn problem(&self, limit: usize) -> String {
        if self.is_removal() {
            return format!("{} removed the text at the same time", self.by);
        }
        let (quoted, is_whole) = text::quote_within(&self.text, limit);
        let rest = if is_whole { "" } else { "..." };
        format!(
            "{} at the same time wrote another version: {quoted}{rest}",
            self.by
        )
    }
}

/// One thing that was done to a task or a note.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEntry {
    pub ts: Time,
    pub by: Who,
    /// The writer's own word for what it did.
    pub what: String,
}

/// Publishes again, under this node's key, what a departed member wrote in open tasks and live notes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Adopt {
    pub room: String,
    pub who: String,
}
call!(Adopt, "room/adopt", Operator => Adopted);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Adopted {
    pub member: Who,
    pub tasks: usize,
    pub notes: usize,
    /// Its edits that this node cannot read either.
    pub unreadable: usize,
}

/// Erases one of this node's own messages, here and on every member that hears of it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Redact {
    pub room: String,
    pub id: ShortId,
}
call!(Redact, "room/redact", Anyone => Receipt);
