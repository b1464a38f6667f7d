//! Reading, writing, listing and redacting notes.

use parlor_api::{
    Result, fail,
    reasons::WorkReason,
    text,
    workplace::{GetNote, ListNotes, NoteView, Notes, PutNote, RedactNote, Redacted},
};
use parlor_sync::{Role, RoomId, documents::Edit};

use super::{
    names::{NAME_FIELD, document_named, name_of},
    summaries,
};
use crate::{
    core::{Context, Room, State},
    documents::{self, Loaded, Redaction},
};

/// How many of the room's notes an error names.
const MAX_NAMED: usize = 50;

pub fn get(cx: &Context, call: GetNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let note = load(&state, room, &call.name)?;
    let view = view(&state, room, &call.name, &note);
    // Finding none is a reading too: a note that arrives before the session writes its own is kept.
    if !call.glance {
        documents::record_reading(&mut state, &cx.caller.session, &note);
    }
    if note.text().is_empty() {
        return fail_missing(&mut state, &call.name, &note);
    }
    Ok(view)
}

pub fn put(cx: &Context, PutNote { room, name, text }: PutNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        fail!(WorkReason::EmptyNote);
    }
    let current = load(&state, room, &name)?;
    if text.is_none() && current.text().is_empty() {
        return fail_missing(&mut state, &name, &current);
    }
    let spelling = name_of(&state, room, &current).unwrap_or(name.trim());
    let edit = Edit {
        fields: &[(NAME_FIELD, Some(spelling))],
        ..Edit::text(text.as_deref().unwrap_or_default())
    };
    documents::prepare_edit(&mut state, &cx.caller.session, &current, edit)?.commit(&mut state)?;

    let room = state.room(current.room)?;
    let written = documents::load(&state, room, current.id)?;
    Ok(view(&state, room, &name, &written))
}

pub fn list(cx: &Context, ListNotes { room }: ListNotes) -> Result<Notes> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?.id;
    let mut notes = Vec::new();
    let mut unreadable = 0;
    for (_, note) in summaries(&mut state, room)? {
        if let Some(first_line) = note.text.trim_start().lines().next() {
            notes.extend(note.view(&state, first_line));
        } else if note.text.is_empty() && note.has_unreadable_edits {
            unreadable += 1;
        }
    }
    notes.sort_by_key(|note| note.name.to_lowercase());
    Ok(Notes { notes, unreadable })
}

pub fn redact(cx: &Context, RedactNote { room, name }: RedactNote) -> Result<Redacted> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = document_named(&state, room, &name)?;
    let Some(redaction) = Redaction::prepare(cx, &state, room, id)? else {
        let note = documents::load(&state, room, id)?;
        return fail_missing(&mut state, &name, &note);
    };
    Ok(Redacted {
        edits: redaction.commit(&mut state)?,
    })
}

fn load(state: &State, room: &Room, name: &str) -> Result<Loaded> {
    documents::load(state, room, document_named(state, room, name)?)
}

fn view(state: &State, room: &Room, typed_name: &str, note: &Loaded) -> NoteView {
    NoteView {
        name: name_of(state, room, note)
            .unwrap_or(typed_name.trim())
            .to_owned(),
        text: note.text().to_owned(),
        updated: note.edits.last().map(|edit| edit.describe(state, room)),
        problems: note.warnings(),
        other_versions: note.other_versions.clone(),
    }
}

/// Says why a note has no text here.
fn fail_missing<T>(state: &mut State, name: &str, note: &Loaded) -> Result<T> {
    if !note.unreadable.is_empty() {
        fail!(WorkReason::NoteUnreadable {
            room: note.room,
            name: name.to_owned(),
            problems: note.problems.clone()
        });
    }
    let existing = existing_names(state, note.room)?;
    let warnings: String = note
        .problems
        .iter()
        .map(|problem| format!(" Warning: {problem}."))
        .collect();
    fail!(
        NotFound,
        "there is no note {}. The room's notes: {existing}.{warnings}",
        text::quote(name)
    )
}

fn existing_names(state: &mut State, room: RoomId) -> Result<String> {
    let mut names = Vec::new();
    for (_, note) in summaries(state, room)? {
        if !note.text.is_empty() {
            names.extend(note.name.as_deref().map(text::quote));
        }
    }
    if names.len() > MAX_NAMED {
        let left_out = names.split_off(MAX_NAMED);
        names.push(format!("and {} more", left_out.len()));
    }
    Ok(text::listed(names))
}
