//! Tasks, notes, questions and search.

use std::{fmt, time::Duration};

use parlor_sync::{ShortId, TaskId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Who, call,
    messages::{Draft, MessageView, Shown},
    text,
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Pending,
    InProgress,
    /// Handed off, and not yet taken up by its recipient.
    Reserved,
    Blocked,
    Completed,
    Canceled,
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A task in a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: TaskId,
    /// None when this node cannot read it.
    pub title: Option<String>,
    pub state: TaskState,
    /// It can be started now, by its assignee if it has one.
    pub ready: bool,
    /// Who is working on it or finished it, or else whom it is reserved for.
    pub assignee: Option<Who>,
    pub depends_on: Vec<TaskId>,
    /// Why a task that is pending or blocked is not ready. A peer's text in it is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: Task,
    pub description: String,
    pub paths: Vec<String>,
    pub blocked: Option<String>,
    pub notes: Option<String>,
    /// The fencing token of its claim, while it is in progress.
    pub token: Option<u64>,
    pub history: Vec<Event>,
    /// Edits that cannot be read or were made at once to one field.
    pub problems: Vec<String>,
    /// Of its description.
    pub other_versions: Vec<OtherVersion>,
}

/// A text that was written apart from the one that is shown, and overlaps it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OtherVersion {
    pub ts: Time,
    pub by: Who,
    /// Empty if its writer removed the text.
    pub text: String,
}

impl OtherVersion {
    /// A line for `problems`, with at most `limit` bytes of the text.
    pub fn problem(&self, limit: usize) -> String {
        if self.text.is_empty() {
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub ts: Time,
    pub by: Who,
    /// The writer's own word for what it did.
    pub what: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskReply {
    pub task: TaskDetail,
}

/// What to change in a task. A `TASK` is an id or the start of one.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub description: Option<String>,
    pub depends_on: Vec<String>,
    pub drop_dependencies: Vec<String>,
    /// As they were typed, in the caller's folder.
    pub paths: Vec<String>,
    pub drop_paths: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddTask {
    pub room: String,
    pub edit: TaskEdit,
    pub to: Option<String>,
}
call!(AddTask, "task/add", Anyone => TaskReply);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub enum TaskAction {
    Show,
    /// As `Show`, but a later edit of the description is not taken to be based on it.
    Glance,
    Edit(TaskEdit),
    /// `None` takes the reservation away.
    Assign(Option<String>),
    Block(String),
    Unblock,
    Claim {
        ttl: Option<Duration>,
    },
    /// Claims it from another session of this node.
    Adopt {
        ttl: Option<Duration>,
    },
    Abandon,
    Complete {
        notes: Option<String>,
    },
    Cancel,
    /// Erases its title, description, reason and notes, with all their earlier versions.
    Redact,
}

/// `timeout` is how long the members have to agree, where the action takes that.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OnTask {
    pub room: String,
    pub task: String,
    pub action: TaskAction,
    pub timeout: Duration,
}
call!(OnTask, "task/act", Anyone => TaskReply, waits |call| call.timeout);

/// Claims the first task that is ready for the caller. With none, the error is `Refused`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NextTask {
    pub room: String,
    pub ttl: Option<Duration>,
    pub timeout: Duration,
}
call!(NextTask, "task/next", Anyone => TaskReply, waits |call| call.timeout);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTasks {
    pub room: String,
    /// Only those that the caller could start now.
    pub ready: bool,
    /// Only those that this node works on, finished or is assigned.
    pub mine: bool,
    /// Only those that are neither completed nor canceled.
    pub open: bool,
    pub limit: Option<usize>,
}
call!(ListTasks, "task/list", Anyone => Tasks);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    /// Oldest first.
    pub tasks: Vec<Task>,
    /// How many there would be with no limit.
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoteView {
    pub name: String,
    pub text: String,
    pub updated: Option<Event>,
    pub problems: Vec<String>,
    /// Empty in a list.
    pub other_versions: Vec<OtherVersion>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNote {
    pub room: String,
    pub name: String,
    /// A later `PutNote` is not taken to be based on this reading.
    #[serde(default)]
    pub glance: bool,
}
call!(GetNote, "note/get", Anyone => NoteView);

/// Replaces the text that the session last read, or with `None` removes the note. The reply has the
/// text as it is now, with whatever others have changed since. If that overlaps, the error is `Refused`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PutNote {
    pub room: String,
    pub name: String,
    pub text: Option<String>,
}
call!(PutNote, "note/put", Anyone => NoteView);

/// Erases a note with all its earlier versions, also one that was removed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RedactNote {
    pub room: String,
    pub name: String,
}
call!(RedactNote, "note/redact", Anyone => Redacted);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Redacted {
    pub edits: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListNotes {
    pub room: String,
}
call!(ListNotes, "note/list", Anyone => Notes);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    /// By name, each with only the first line of its text.
    pub notes: Vec<NoteView>,
    pub unreadable: usize,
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

/// Posts a question, and waits for a recipient's reply.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    pub room: String,
    pub draft: Draft,
    pub timeout: Duration,
    /// If there are any, the answer is of one of these types, and from the very session that was asked.
    #[serde(default)]
    pub final_types: Vec<String>,
}
call!(Ask, "room/ask", Anyone => Shown, waits |ask| ask.timeout);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ack {
    pub room: String,
    pub id: ShortId,
}
call!(Ack, "room/ack", Anyone => Receipt);

/// Erases one of this node's own messages, here and on every member that hears of it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Redact {
    pub room: String,
    pub id: ShortId,
}
call!(Redact, "room/redact", Anyone => Receipt);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub id: ShortId,
}

/// What is addressed to the caller and still unread, unanswered or unacknowledged.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub room: Option<String>,
    pub limit: usize,
}
call!(Inbox, "room/inbox", Anyone => Owed);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Owed {
    /// Oldest first.
    pub messages: Vec<OwedMessage>,
    pub more: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct OwedMessage {
    #[serde(flatten)]
    pub message: MessageView,
    pub owed: Debt,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Debt {
    Answer,
    Ack,
    Read,
}

/// The latest questions in a room that nobody has answered, oldest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OpenQuestions {
    pub room: String,
    pub limit: usize,
}
call!(OpenQuestions, "room/questions", Anyone => Vec<MessageView>);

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
