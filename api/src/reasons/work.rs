//! Failures that are about tasks, notes, questions and search.

use std::time::Duration;

use parlor_sync::{DocumentId, RoomId, ShortId, TaskId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Who,
    text::{count, listed, quote},
    time::roughly,
    workplace::OtherVersion,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum WorkReason {
    #[error("there is no task {} in this room.", quote(.name))]
    NoSuchTask { room: RoomId, name: String },
    /// `held` are the tasks that the session is working on.
    #[error("{}", none_ready(*.open, .held))]
    NoTaskReady {
        room: RoomId,
        open: usize,
        held: Vec<TaskId>,
    },
    #[error("task {task} is not ready: {obstacle}.")]
    TaskNotReady { task: TaskId, obstacle: String },
    /// It has been handed off. `standing` says to whom.
    #[error("task {task} is {standing}.")]
    TaskReserved {
        task: TaskId,
        standing: String,
        for_this_node: bool,
    },
    /// `standing` says who holds it.
    #[error("task {task} is in progress, {standing}.")]
    TaskInProgress {
        task: TaskId,
        standing: String,
        by_this_node: bool,
    },
    #[error("the note's text is empty.")]
    EmptyNote,
    #[error("note {} exists, but {}.", quote(.name), .problems.join("; "))]
    NoteUnreadable {
        room: RoomId,
        name: String,
        problems: Vec<String>,
    },
    /// An edit overlaps one that arrived after the session read the text. `text` is the current one.
    #[error("{}", overlap(.document, .text, .other_versions))]
    Overlap {
        document: DocumentId,
        text: String,
        other_versions: Vec<OtherVersion>,
    },
    #[error("a question needs a text and a recipient.")]
    IncompleteQuestion,
    /// The question stays open. `trust_advice` is for the operator, about those who may not read it.
    #[error("{} did not answer in {}.", listed(.asked.iter().map(Who::name)), roughly(*.waited))]
    NoAnswer {
        room: RoomId,
        id: ShortId,
        asked: Vec<Who>,
        waited: Duration,
        trust_advice: Vec<String>,
    },
}

impl WorkReason {
    pub fn code(&self) -> Code {
        match self {
            Self::NoSuchTask { .. } => Code::NotFound,
            Self::NoTaskReady { .. }
            | Self::TaskNotReady { .. }
            | Self::TaskReserved { .. }
            | Self::TaskInProgress { .. }
            | Self::Overlap { .. } => Code::Refused,
            Self::EmptyNote | Self::IncompleteQuestion => Code::Usage,
            Self::NoteUnreadable { .. } => Code::Forbidden,
            Self::NoAnswer { .. } => Code::Timeout,
        }
    }
}

fn none_ready(open: usize, held: &[TaskId]) -> String {
    if open == 0 {
        return "no task is open.".to_owned();
    }
    let mut cause = format!(
        "none of {} is ready for this node.",
        count(open, "open task")
    );
    if !held.is_empty() {
        let held = listed(held.iter().map(ToString::to_string));
        cause += &format!(" This session is working on {held}.");
    }
    cause
}

fn overlap(document: &DocumentId, text: &str, other_versions: &[OtherVersion]) -> String {
    let subject = match document {
        DocumentId::Note(_) => "the note",
        DocumentId::Task(_) => "the task's description",
        DocumentId::Description => "the room's description",
    };
    let mut cause = format!(
        "nothing was written: {subject} has changed since this session read it, and the two edits \
         overlap. Make your change to the current text, and write that. It reads, in its writers' words:{}",
        quoted_lines(text)
    );
    for version in other_versions
        .iter()
        .filter(|version| !version.is_removal())
    {
        cause += &format!(
            "\nAt the same time {} wrote:{}",
            version.by,
            quoted_lines(&version.text)
        );
    }
    cause
}

/// Each line of `text`, quoted and on a new line.
fn quoted_lines(text: &str) -> String {
    text.lines()
        .map(|line| format!("\n{}", quote(line)))
        .collect()
}
