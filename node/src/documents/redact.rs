//! Redacting a document erases all of its edits, since each builds on the text of those before.

use parlor_api::{Result, fail};
use parlor_sync::{DocumentId, EntryId, Known, Role, RoomId};

use super::load::writer_of;
use crate::core::{Body, Context, Room, Row, State};

/// As many ids as fit in one entry, with room to spare.
const EDITS_PER_ENTRY: usize = 1000;

/// A redaction that its caller is allowed to make.
pub struct Redaction {
    room: RoomId,
    kind: Known,
    edits: Vec<EntryId>,
}

impl Redaction {
    /// Covers the edits that are here now. `None` if there are none left to erase.
    pub fn prepare(
        cx: &Context,
        state: &State,
        room: &Room,
        document: DocumentId,
    ) -> Result<Option<Self>> {
        let all_edits = state.rows(room).edits(document);
        let edits: Vec<Row> = all_edits.filter(|row| row.body != Body::Erased).collect();
        if edits.is_empty() {
            return Ok(None);
        }
        let kind = authorise(cx, state, room, document, &edits)?;
        state.require_upgraded(room, "redacting a task or a note")?;
        Ok(Some(Self {
            room: room.id,
            kind,
            edits: edits.iter().map(|edit| edit.id).collect(),
        }))
    }

    /// Returns how many edits it erased.
    pub fn commit(self, state: &mut State) -> Result<usize> {
        for edits in self.edits.chunks(EDITS_PER_ENTRY) {
            let record = self.kind.clone().into_record(edits.to_vec());
            state.write(self.room, (record, None), Vec::new())?;
        }
        if !state.is_scrubbed() {
            fail!(
                Storage,
                "it is redacted, but its sealed text is still on this disk. Free some space, and it \
                 goes by itself."
            );
        }
        Ok(self.edits.len())
    }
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
    let mut writers = edits.iter().map(|edit| writer_of(room, edit));
    let Some(other) = writers.find(|writer| *writer != state.me) else {
        return Ok(Known::RedactOwnEdits(document));
    };
    if role < Role::Admin {
        fail!(
            Forbidden,
            "{} has written in it too, so only an admin can redact it. Ask one.",
            state.who(other)
        );
    }
    // It cannot be undone, so no agent decides it for other members' words.
    cx.require_operator()?;
    Ok(Known::RedactEdits(document))
}
