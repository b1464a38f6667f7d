//! Redacting a task or a note erases all of its edits, since each builds on the text of those before.

use parlor_api::{
    Result, fail,
    workplace::{RedactNote, Redacted},
};
use parlor_sync::{
    DocumentId, EntryId, Known, Role, RoomId, TaskId,
    documents::{Document, Edit},
};

use super::{
    editing::{self, Edited},
    notes,
    task::{ASSIGNEE, BLOCKED, DEPENDENCY, PATH, STARTED, TITLE},
};
use crate::core::{Body, Context, Room, Row, State};

/// As many ids as fit in one entry, with room to spare.
const EDITS_PER_ENTRY: usize = 1000;
/// Stands for a redacted title or reason.
const PLACEHOLDER: &str = "(redacted)";

pub fn note(cx: &Context, RedactNote { room, name }: RedactNote) -> Result<Redacted> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let document = notes::document(&state, room, &name)?;
    let (id, edits) = (room.id, unerased(&state, room, document));
    if edits.is_empty() {
        let loaded = state.document(room, document)?;
        return notes::missing(&mut state, id, &name, &loaded);
    }
    let kind = authorise(cx, &state, room, document, &edits)?;
    erase(&mut state, id, &kind, &edits)?;
    Ok(Redacted { edits: edits.len() })
}

/// Erases what is written in a task. It keeps its place in the order of work.
pub fn task(cx: &Context, room: RoomId, task: TaskId) -> Result<()> {
    let mut state = cx.node.lock();
    let (found, document) = (state.room(room)?, DocumentId::Task(task));
    let edits = unerased(&state, found, document);
    let kind = authorise(cx, &state, found, document, &edits)?;
    let loaded = state.document(found, document)?;
    if let Some(writer) = loaded.unreadable.first() {
        fail!(
            Forbidden,
            "an edit of task {task} by {} cannot be read here, so its dependencies could be lost. \
             Ask a member that can read all of it.",
            state.who(*writer)
        );
    }
    // The outline comes first, so that a crash loses nothing. A disk too full for it must not keep the text.
    let outlined = write_outline(&mut state, room, document, &loaded.document);
    erase(&mut state, room, &kind, &edits)?;
    outlined
}

fn unerased(state: &State, room: &Room, document: DocumentId) -> Vec<Row> {
    state
        .rows(room)
        .edits(document)
        .filter(|row| row.body != Body::Erased)
        .collect()
}

/// Checks that the caller may erase `edits`, and gives the kind of record that does it.
fn authorise(
    cx: &Context,
    state: &State,
    room: &Room,
    document: DocumentId,
    edits: &[Row],
) -> Result<Known> {
    let role = state.require(room, Role::Member)?;
    let mut writers = edits
        .iter()
        .map(|edit| room.replica.author(edit.slot.origin));
    let other = writers.find(|writer| *writer != state.me);
    if let Some(other) = other {
        if role < Role::Admin {
            fail!(
                Forbidden,
                "{} has written in it too, so only an admin can redact it. Ask one.",
                state.who(other)
            );
        }
        // It cannot be undone, so no agent decides it for other members' words.
        cx.require_operator()?;
    }
    state.require_upgraded(room, "redacting a task or a note")?;
    Ok(if other.is_some() {
        Known::RedactEdits(document)
    } else {
        Known::RedactOwnEdits(document)
    })
}

/// Writes a task's dependencies, paths and standing again, in a change that builds on no other.
fn write_outline(
    state: &mut State,
    room: RoomId,
    document: DocumentId,
    task: &Document,
) -> Result<()> {
    let content = task.content();
    let mut fields = vec![(TITLE, Some(PLACEHOLDER))];
    for name in content.fields.keys().map(String::as_str) {
        if name == BLOCKED {
            fields.push((name, Some(PLACEHOLDER)));
        } else if [ASSIGNEE, STARTED].contains(&name)
            || name.starts_with(DEPENDENCY)
            || name.starts_with(PATH)
        {
            fields.push((name, content.field(name)));
        }
    }
    let (empty, _) = Document::load(&[]);
    let changes = editing::changes(
        &empty,
        Edit {
            what: "redacted",
            text: None,
            fields: &fields,
        },
    )?;
    let drafts = state.seal_changes(room, document, &changes)?;
    state.commit_edit(
        room,
        Edited {
            drafts,
            notes: Vec::new(),
        },
    )
}

fn erase(state: &mut State, room: RoomId, kind: &Known, edits: &[Row]) -> Result<()> {
    for edits in edits.chunks(EDITS_PER_ENTRY) {
        let ids: Vec<EntryId> = edits.iter().map(|edit| edit.id).collect();
        state.write(room, (kind.clone().into_record(ids), None), Vec::new())?;
    }
    if !state.is_scrubbed() {
        fail!(
            Storage,
            "it is redacted, but its sealed text is still on this disk. Free some space, and it goes by itself."
        );
    }
    Ok(())
}
