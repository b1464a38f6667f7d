//! Search over messages, tasks and notes.

use parlor_sync::ShortId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NoteView, Task};
use crate::{call, messages::MessageView, text, time::Time};

/// Finds what holds every word of `text`, in any case.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    pub room: String,
    pub text: String,
    pub author: Option<String>,
    /// A message's type, or `task` or `note`.
    pub kind: Option<String>,
    pub work: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// For the next page: the first message of the last.
    pub before: Option<ShortId>,
    pub limit: usize,
}
call!(Search, "room/search", Anyone => Found);

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// The newest, oldest first.
    pub messages: Vec<MessageView>,
    pub more: bool,
    pub tasks: Vec<Task>,
    /// How many more match than the limit let in.
    pub more_tasks: usize,
    /// Each with only a line that matches.
    pub notes: Vec<NoteView>,
    pub more_notes: usize,
}

impl Found {
    /// Says how many tasks and notes the limit left out, if any.
    pub fn left_out(&self) -> Option<String> {
        let kinds = [
            (self.more_tasks, "more task"),
            (self.more_notes, "more note"),
        ];
        let counts: Vec<String> = kinds
            .into_iter()
            .filter(|(more, _)| *more > 0)
            .map(|(more, kind)| text::count(more, kind))
            .collect();
        (!counts.is_empty()).then(|| format!("The limit leaves out {}.", counts.join(" and ")))
    }
}
