//! A note is filed under a keyed hash of its name, and has the name itself as a field.

use parlor_api::{Result, fail};
use parlor_sync::DocumentId;

use crate::{
    core::{Room, State},
    documents::Loaded,
};

pub const NAME_FIELD: &str = "name";
const MAX_NAME: usize = 200;

/// Names match in any case.
pub fn document_named(state: &State, room: &Room, name: &str) -> Result<DocumentId> {
    let name = name.trim().to_lowercase();
    if name.is_empty() || name.len() > MAX_NAME {
        fail!(Usage, "a note's name takes 1 to {MAX_NAME} bytes.");
    }
    let hash = state.room_secret(room)?.keyed_hash("note", name.as_bytes());
    Ok(DocumentId::Note(std::array::from_fn(|byte| hash.0[byte])))
}

/// `None` also for a name that the note is not filed under, which would let it pose as another.
pub fn name_of<'a>(state: &State, room: &Room, note: &'a Loaded) -> Option<&'a str> {
    let name = note.document.content().field(NAME_FIELD)?;
    let filed_under = document_named(state, room, name).ok()?;
    (filed_under == note.id).then_some(name)
}
