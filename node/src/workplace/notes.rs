//! Notes: the room's shared memory. A note with no text is one that was removed.

use parlor_sync::{DocumentId, Role, RoomId, documents::Edit};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    api::workplace::{Event, GetNote, ListNotes, NoteView, Notes, PutNote},
    clock::Time,
    daemon::Context,
    fail,
    rooms::Loaded,
    state::{Room, State, Table},
    text,
};

/// By session and note: the rows that the note was made of when the session last read it.
const READ: Table<Vec<u64>> = Table::new("note-read");
const NAME: &str = "name";
const MAX_NAME: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub name: Option<String>,
    pub text: String,
    pub updated: Option<(Time, parlor_crypto::PublicKey)>,
    pub incomplete: bool,
}

impl Summary {
    /// With one line of its text.
    pub fn view(&self, state: &State, line: &str) -> Option<NoteView> {
        let updated = self.updated.map(|(ts, by)| Event { ts, by: state.who(by), what: "edited".to_owned() });
        let problems =
            self.incomplete.then(|| "some of its edits cannot be read".to_owned()).into_iter().collect();
        Some(NoteView { name: self.name.clone()?, text: text::clip(line, 200).to_owned(), updated, problems })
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
                // A name that is not the one the note is filed under would let it pose as another.
                name: content
                    .field(NAME)
                    .filter(|name| document(state, room, name).is_ok_and(|named| named == id))
                    .map(str::to_owned),
                text: content.text.clone(),
                updated: loaded
                    .edits
                    .last()
                    .map(|edit| (edit.row.time, room.replica.author(edit.row.slot.origin))),
                incomplete: !loaded.problems.is_empty(),
            })
        });
        Ok((id, summary?))
    };
    notes.into_iter().map(summary).collect()
}

fn document(state: &State, room: &Room, name: &str) -> Result<DocumentId> {
    let name = name.trim().to_lowercase();
    if name.is_empty() || name.len() > MAX_NAME {
        fail!(Usage, "a note's name takes 1 to {MAX_NAME} bytes.");
    }
    let hash = state.room_secret(room)?.keyed_hash("note", name.as_bytes());
    Ok(DocumentId::Note(std::array::from_fn(|byte| hash.0[byte])))
}

fn read_key(state: &State, cx: &Context, room: RoomId, id: DocumentId) -> Vec<u8> {
    state.blind(parlor_sync::encode(&(&cx.caller.session, room, id))).to_vec()
}

fn view(state: &State, room: &Room, name: &str, loaded: &Loaded) -> NoteView {
    let content = loaded.document.content();
    NoteView {
        name: content.field(NAME).unwrap_or(name).to_owned(),
        text: content.text.clone(),
        updated: loaded.edits.last().map(|edit| state.event(room, edit)),
        problems: loaded.problems.clone(),
    }
}

/// The error for a note that has no text here.
fn missing(state: &mut State, room: RoomId, name: &str, loaded: &Loaded) -> Result<NoteView> {
    let (name, parlor, short) = (text::quote(name), state.dir.command(), room.short());
    if !loaded.unreadable.is_empty() {
        fail!(
            Forbidden,
            "note {name} exists, but {}. `{parlor} room roster {short}` says whose trust is missing.",
            loaded.problems.join("; ")
        );
    }
    let live = summaries(state, room)?.into_iter().filter(|(_, note)| !note.text.is_empty());
    fail!(
        NotFound,
        "there is no note {name}. The room's notes: {}.",
        text::listed(live.filter_map(|(_, note)| note.name).take(50).map(|name| text::quote(&name)))
    )
}

pub fn get(cx: &Context, GetNote { room, name }: GetNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = document(&state, room, &name)?;
    let loaded = state.document(room, id)?;
    let (note, room) = (view(&state, room, &name, &loaded), room.id);
    // Finding none is a reading too: a note that arrives before the session writes its own is kept.
    let (key, rows) =
        (read_key(&state, cx, room, id), loaded.edits.iter().map(|edit| edit.row.seq()).collect());
    if READ.get(&state, &key).as_ref() != Some(&rows) {
        let read = READ.put(&state, &key, &rows);
        // On a full disk the note can still be read, and not written.
        _ = state.jot(vec![read]);
    }
    if note.text.is_empty() { missing(&mut state, room, &name, &loaded) } else { Ok(note) }
}

pub fn put(cx: &Context, PutNote { room, name, text }: PutNote) -> Result<NoteView> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        fail!(Usage, "the note's text is empty. To remove a note, use `room note remove`.");
    }
    let id = document(&state, room, &name)?;
    // The new text is compared with what the session read, so that what came since is not taken for deleted.
    let key = read_key(&state, cx, room.id, id);
    let mut base = state.document(room, id)?;
    // A note that has been removed since is written afresh.
    if let Some(read) =
        READ.get(&state, &key).filter(|_| text.is_some() && !base.document.content().text.is_empty())
    {
        base = state.document_of(room, id, |row| read.contains(&row.seq()))?;
    }
    let (room, content) = (room.id, base.document.content());
    if text.is_none() && content.text.is_empty() {
        return missing(&mut state, room, &name, &base);
    }
    let fields = [(NAME, Some(content.field(NAME).unwrap_or(name.trim())))];
    let edit = Edit { fields: &fields, ..Edit::text(text.as_deref().unwrap_or_default()) };
    if let Some(draft) = state.draft_edit(room, id, &base.document, edit)? {
        state.write(room, draft, vec![READ.remove(&key)])?;
    }
    let room = state.room(room)?;
    Ok(view(&state, room, &name, &state.document(room, id)?))
}

pub fn list(cx: &Context, ListNotes { room }: ListNotes) -> Result<Notes> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?.id;
    let (live, empty): (Vec<_>, Vec<_>) = summaries(&mut state, room)?
        .into_iter()
        .map(|(_, note)| note)
        .partition(|note| !note.text.is_empty());
    let mut notes: Vec<NoteView> =
        live.iter().filter_map(|note| note.view(&state, note.text.trim_start().lines().next()?)).collect();
    notes.sort_by_key(|note| note.name.to_lowercase());
    Ok(Notes { notes, unreadable: empty.iter().filter(|note| note.incomplete).count() })
}
