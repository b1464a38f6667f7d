//! Erases what is written in a task. It keeps its place in the order of work.

use parlor_api::{Result, fail};
use parlor_sync::{DocumentId, RoomId, TaskId, documents::Edit};

use super::summary::{ASSIGNEE, BLOCKED, DEPENDENCY, PATH, STARTED, TITLE};
use crate::{
    core::{Context, State},
    documents::{self, Loaded, Redaction},
};

/// Stands for a redacted title or reason.
const PLACEHOLDER: &str = "(redacted)";

pub fn redact(cx: &Context, room: RoomId, task: TaskId) -> Result<()> {
    let mut state = cx.node.lock();
    let room = state.room(room)?;
    let document = DocumentId::Task(task);
    let Some(redaction) = Redaction::prepare(cx, &state, room, document)? else {
        return Ok(());
    };
    let loaded = documents::load(&state, room, document)?;
    if let Some(writer) = loaded.unreadable.first() {
        fail!(
            Forbidden,
            "an edit of task {task} by {} cannot be read here, so its dependencies could be lost. \
             Ask a member that can read all of it.",
            state.who(*writer)
        );
    }
    // The outline comes first, so that a crash loses nothing. A disk too full for it must not keep the text.
    let outlined = write_outline(&mut state, &loaded);
    redaction.commit(&mut state)?;
    outlined
}

/// Writes the task's dependencies, paths and assignee again, and whether it was started or is blocked.
fn write_outline(state: &mut State, task: &Loaded) -> Result<()> {
    let content = task.document.content();
    let mut fields = vec![(TITLE, Some(PLACEHOLDER))];
    for name in content.fields.keys().map(String::as_str) {
        if name == BLOCKED {
            fields.push((name, Some(PLACEHOLDER)));
        } else if outlasts_redaction(name) {
            fields.push((name, content.field(name)));
        }
    }
    let edit = Edit {
        what: "redacted",
        text: None,
        fields: &fields,
    };
    documents::prepare_replacement(state, task, edit)?.commit(state)
}

fn outlasts_redaction(field: &str) -> bool {
    field == ASSIGNEE
        || field == STARTED
        || field.starts_with(DEPENDENCY)
        || field.starts_with(PATH)
}
