//! One task in full, with its history.

use parlor_api::{
    Result,
    text::quote_within,
    time::Time,
    workplace::{HistoryEntry, TaskDetail, TaskReply},
};
use parlor_sync::{DocumentId, RoomId, TaskId, documents::Content};

use super::{
    room_tasks::{RoomTasks, with_tasks},
    summary::TaskSummary,
};
use crate::{
    claims::tasks::TaskPath,
    core::Context,
    documents::{self, Loaded},
};

/// How many bytes of a field's name and of its value a warning quotes.
const QUOTED_NAME: usize = 80;
const QUOTED_VALUE: usize = 200;

/// The session's next edit of the description is taken to be based on what this returns.
pub fn read(cx: &Context, room: RoomId, id: TaskId) -> Result<TaskReply> {
    let (task, document) = load(cx, room, id)?;
    if !task.task.state.is_finished() {
        documents::record_reading(&mut cx.node.lock(), &cx.caller.session, &document);
    }
    Ok(TaskReply { task })
}

/// As [`read`], for a caller that does not show the description.
pub fn glance(cx: &Context, room: RoomId, id: TaskId) -> Result<TaskReply> {
    let (task, _) = load(cx, room, id)?;
    Ok(TaskReply { task })
}

fn load(cx: &Context, room: RoomId, id: TaskId) -> Result<(TaskDetail, Loaded)> {
    with_tasks(&cx.node, room, |tasks| {
        let task = tasks.require(id)?;
        let loaded = documents::load(tasks.state, tasks.room, DocumentId::Task(id))?;
        let mut problems = loaded.warnings();
        problems.extend(overruled_values(loaded.document.content()));
        let detail = TaskDetail {
            task: tasks.view(task),
            description: task.description.clone(),
            paths: task.paths.iter().map(shown_path).collect(),
            blocked: task.blocked.clone(),
            notes: task.notes.clone(),
            token: tasks
                .claim(task)
                .map(|claim| tasks.claims.view(claim).token),
            history: history(tasks, task, &loaded),
            problems,
            other_versions: loaded.other_versions.clone(),
        };
        Ok((detail, loaded))
    })
}

fn history(tasks: &RoomTasks, task: &TaskSummary, loaded: &Loaded) -> Vec<HistoryEntry> {
    let mut history = Vec::new();
    for edit in &loaded.edits {
        history.push(edit.describe(tasks.state, tasks.room));
    }
    if let Some(end) = tasks.end(task.id) {
        history.push(HistoryEntry {
            ts: Time(end.time),
            by: tasks.state.who(end.by),
            what: tasks.state_of(task).to_string(),
        });
    }
    history
}

/// A line for each value that was set at the same time as the one that stands.
fn overruled_values(content: &Content) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, values) in &content.fields {
        for value in values.iter().filter(|value| Some(*value) != values.last()) {
            let (name, _) = quote_within(name, QUOTED_NAME);
            let (value, _) = quote_within(value, QUOTED_VALUE);
            lines.push(format!("{name} was at the same time set to {value}"));
        }
    }
    lines
}

fn shown_path(place: &TaskPath) -> String {
    if place.path.is_empty() {
        ".".to_owned()
    } else {
        place.path.clone()
    }
}
