//! What lists and searches need of a note. The index keeps it, so that the note need not be loaded.

use parlor_api::{
    Result, text,
    time::Time,
    workplace::{HistoryEntry, NoteView},
};
use parlor_crypto::PublicKey;
use parlor_sync::{DocumentId, RoomId};
use serde::{Deserialize, Serialize};

use super::names::name_of;
use crate::{
    core::{Room, State},
    documents,
};

/// How many bytes of a note's text a list shows.
const MAX_LINE: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct NoteSummary {
    pub name: Option<String>,
    pub text: String,
    /// When it was last edited, and by whom.
    pub updated: Option<(Time, PublicKey)>,
    pub has_unreadable_edits: bool,
    pub has_other_versions: bool,
}

/// Every note of a room, removed ones too.
pub fn summaries(state: &mut State, room: RoomId) -> Result<Vec<(DocumentId, NoteSummary)>> {
    let ids: Vec<DocumentId> = state.rows(state.room(room)?).notes().collect();
    let mut summaries = Vec::new();
    for id in ids {
        let summary = state.summary(room, id, |state, room| NoteSummary::read(state, room, id))?;
        summaries.push((id, summary));
    }
    Ok(summaries)
}

impl NoteSummary {
    fn read(state: &State, room: &Room, id: DocumentId) -> Result<Self> {
        let note = documents::load(state, room, id)?;
        Ok(Self {
            name: name_of(state, room, &note).map(str::to_owned),
            text: note.text().to_owned(),
            updated: note.edits.last().map(|edit| (edit.row.time, edit.writer)),
            has_unreadable_edits: !note.unreadable.is_empty(),
            has_other_versions: !note.other_versions.is_empty(),
        })
    }

    /// The note with `line` standing for its text. `None` if it has no name.
    pub fn view(&self, state: &State, line: &str) -> Option<NoteView> {
        let mut problems = Vec::new();
        if self.has_unreadable_edits {
            problems.push("some of its edits cannot be read".to_owned());
        }
        if self.has_other_versions {
            problems.push("another version was written at the same time".to_owned());
        }
        let last_edit = |(ts, by)| HistoryEntry {
            ts,
            by: state.who(by),
            what: "edited".to_owned(),
        };
        Some(NoteView {
            name: self.name.clone()?,
            text: text::clip(line, MAX_LINE).to_owned(),
            updated: self.updated.map(last_edit),
            problems,
            other_versions: Vec::new(),
        })
    }
}
