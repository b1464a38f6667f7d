//! Tasks.

use std::{fmt, time::Duration};

use parlor_sync::TaskId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HistoryEntry, OtherVersion};
use crate::{Who, call};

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

impl TaskState {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Canceled)
    }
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
    pub history: Vec<HistoryEntry>,
    /// Edits that cannot be read or were made at once to one field.
    pub problems: Vec<String>,
    /// Of its description.
    pub other_versions: Vec<OtherVersion>,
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

impl TaskAction {
    /// Whether front ends show the description afterwards, so that the session has read it.
    pub fn shows_description(&self) -> bool {
        matches!(self, Self::Show | Self::Claim { .. } | Self::Adopt { .. })
    }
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
