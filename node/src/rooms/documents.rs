//! A room's documents, read from and written to its entries.

use parlor_sync::{DocumentId, Record, RoomId, documents::Document};

use crate::{
    Code, Explain, Result,
    state::{Draft, Room, Sight, State},
};

pub struct Loaded {
    pub document: Document,
    /// Each change that is missing from it, with its writer.
    pub problems: Vec<String>,
}

impl State {
    pub fn document(&self, room: &Room, id: DocumentId) -> Result<Loaded> {
        let (mut writers, mut changes, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for row in self.rows(room).edits(id) {
            let writer = self.who(room.replica.author(row.slot.origin));
            match row.sight {
                Sight::Shown => {
                    changes.push(self.plain(room, &row)?.1);
                    writers.push(writer);
                }
                Sight::Waiting => problems.push(format!("an edit by {writer} cannot be read")),
                Sight::Hidden => {}
            }
        }
        let (document, refused) = Document::load(&changes);
        problems.extend(
            refused.into_iter().map(|(at, cause)| format!("an edit by {} is left out: {cause}", writers[at])),
        );
        problems.sort();
        problems.dedup();
        Ok(Loaded { document, problems })
    }

    /// The entry that makes this edit, or `None` if it would change nothing.
    pub fn draft_edit(
        &mut self,
        room: RoomId,
        id: DocumentId,
        text: Option<&str>,
        fields: &[(&str, Option<&str>)],
    ) -> Result<Option<Draft>> {
        let document = self.document(self.room(room)?, id)?.document;
        let change = document
            .edit(parlor_crypto::random(), text, fields)
            .explain(Code::TooLarge, "cannot make that edit")?;
        let Some(change) = change else { return Ok(None) };
        let (change, body) = self.sealer(room)?(&change);
        Ok(Some((Record::Edit { document: id, change }, Some(body))))
    }

    pub fn edit_document(
        &mut self,
        room: RoomId,
        id: DocumentId,
        text: Option<&str>,
        fields: &[(&str, Option<&str>)],
    ) -> Result<()> {
        let draft = self.draft_edit(room, id, text, fields)?;
        draft.map_or(Ok(()), |draft| self.write(room, draft, Vec::new()).map(drop))
    }
}
