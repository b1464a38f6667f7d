//! Notes: the room's shared memory. A note with no text is one that was removed.

use parlor_api::{
    Result, fail, text,
    time::Time,
    workplace::{Event, GetNote, ListNotes, NoteView, Notes, PutNote},
};
use parlor_sync::{DocumentId, Role, RoomId, documents::Edit};
use serde::{Deserialize, Serialize};

use crate::{
    core::{Context, Room, State},
    rooms::Loaded,
};

const NAME: &str = "name";
const MAX_NAME: usize = 200;
/// How many notes an error names.
const NAMED: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub name: Option<String>,
    pub text: String,
    pub updated: Option<(Time, parlor_crypto::PublicKey)>,
    /// Some of its edits cannot be read here.
    pub incomplete: bool,
    pub has_other_versions: bool,
}

impl Summary {
    /// With one line of its text.
    pub fn view(&self, state: &State, line: &str) -> Option<NoteView> {
        let updated = self.updated.map(|(ts, by)| Event {
            ts,
            by: state.who(by),
            what: "edited".to_owned(),
        });
        let mut problems = Vec::new();
        if self.incomplete {
            problems.push("some of its edits cannot be read".to_owned());
        }
        if self.has_other_versions {
            problems.push("another version was written at the same time".to_owned());
        }
        let text = text::clip(line, 200).to_owned();
        Some(NoteView {
            name: self.name.clone()?,
            text,
            updated,
            problems,
            other_versions: Vec::new(),
        })
    }
}

/// Every note of a room, removed ones too.
pub fn summaries(state: &mut State, room: RoomId) -> Result<Vec<(DocumentId, Summary)>> {
    let notes: Vec<DocumentId> = state.rows(state.room(room)?).notes().collect();
    let summary = |id| {
        let summary = state.summary(room, id, |state, room| {
            let loaded = state.document(room, id)?;
            let content = loaded.document.content();
            Ok(Summary {
                name: own_name(state, room, id, &loaded).map(str::to_owned),
                text: content.text.clone(),
                updated: loaded
                    .edits
                    .last()
                    .map(|edit| (edit.row.time, room.replica.author(edit.row.slot.origin))),
                incomplete: !loaded.unreadable.is_empty(),
                has_other_versions: !loaded.other_versions.is_empty(),
            })
        });
        Ok((id, summary?))
    };
    notes.into_iter().map(summary).collect()
}

pub fn document(state: &State, room: &Room, name: &str) -> Result<DocumentId> {
    let name = name.trim().to_lowercase();
    if name.is_empty() || name.len() > MAX_NAME {
        fail!(Usage, "a note's name takes 1 to {MAX_NAME} bytes.");
    }
    let hash = state.room_secret(room)?.keyed_hash("note", name.as_bytes());
    Ok(DocumentId::Note(std::array::from_fn(|byte| hash.0[byte])))
}

/// A name that is not the one the note is filed under would let it pose as another.
fn own_name<'a>(state: &State, room: &Room, id: DocumentId, loaded: &'a Loaded) -> Option<&'a str> {
    let name = loaded.document.content().field(NAME)?;
    document(state, room, name)
        .is_ok_and(|named| named == id)
        .then_some(name)
}

fn view(state: &State, room: &Room, id: DocumentId, name: &str, loaded: &Loaded) -> NoteView {
    NoteView {
        name: own_name(state, room, id, loaded)
            .unwrap_or(name.trim())
            .to_owned(),
        text: loaded.document.content().text.clone(),
        updated: loaded.edits.last().map(|edit| state.event(room, edit)),
        problems: loaded.warnings(),
        other_versions: loaded.other_versions.clone(),
    }
}

/// The error for a note that has no text here.
pub fn missing<T>(state: &mut State, room: RoomId, name: &str, loaded: &Loaded) -> Result<T> {
    let (name, parlor, short) = (text::quote(name), state.dir.command(), room.short());
    if !loaded.unreadable.is_empty() {
        fail!(
            Forbidden,
            "note {name} exists, but {}. `{parlor} room roster {short}` says whose trust is missing.",
            loaded.problems.join("; ")
        );
    }
    let live = summaries(state, room)?
        .into_iter()
        .filter(|(_, note)| !note.text.is_empty());
    let mut names: Vec<String> = live
        .filter_map(|(_, note)| note.name)
        .map(|name| text::quote(&name))
        .collect();
    if names.len() > NAMED {
        let more = names.split_off(NAMED).len();
        names.push(format!("and {more} more"));
    }
    let left_out: String = loaded
        .problems
        .iter()
        .map(|problem| format!(" Warning: {problem}."))
        .collect();
    fail!(
        NotFound,
        "there is no note {name}. The room's notes: {}.{left_out}",
        text::listed(names)
    )
}

pub fn get(cx: &Context, GetNote { room, name, glance }: GetNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = document(&state, room, &name)?;
    let loaded = state.document(room, id)?;
    let note = view(&state, room, id, &name, &loaded);
    let room = room.id;
    // Finding none is a reading too: a note that arrives before the session writes its own is kept.
    if !glance {
        state.record_reading(&cx.caller.session, room, id, &loaded);
    }
    if note.text.is_empty() {
        missing(&mut state, room, &name, &loaded)
    } else {
        Ok(note)
    }
}

pub fn put(cx: &Context, PutNote { room, name, text }: PutNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        fail!(
            Usage,
            "the note's text is empty. To remove a note, use `room note remove`."
        );
    }
    let id = document(&state, room, &name)?;
    let current = state.document(room, id)?;
    let fields = [(
        NAME,
        Some(own_name(&state, room, id, &current).unwrap_or(name.trim())),
    )];
    let room = room.id;
    if text.is_none() && current.document.content().text.is_empty() {
        return missing(&mut state, room, &name, &current);
    }
    let edit = Edit {
        fields: &fields,
        ..Edit::text(text.as_deref().unwrap_or_default())
    };
    let edited = state.draft_edit(&cx.caller.session, room, id, &current, edit)?;
    state.commit_edit(room, edited)?;
    let room = state.room(room)?;
    Ok(view(&state, room, id, &name, &state.document(room, id)?))
}

pub fn list(cx: &Context, ListNotes { room }: ListNotes) -> Result<Notes> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?.id;
    let (live, empty): (Vec<_>, Vec<_>) = summaries(&mut state, room)?
        .into_iter()
        .map(|(_, note)| note)
        .partition(|note| !note.text.is_empty());
    let mut notes: Vec<NoteView> = live
        .iter()
        .filter_map(|note| note.view(&state, note.text.trim_start().lines().next()?))
        .collect();
    notes.sort_by_key(|note| note.name.to_lowercase());
    Ok(Notes {
        notes,
        unreadable: empty.iter().filter(|note| note.incomplete).count(),
    })
}
