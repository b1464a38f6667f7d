//! A room's documents, read from and written to its entries.

use std::collections::{BTreeMap, BTreeSet};

use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    DocumentId, Record, RoomId,
    documents::{self, Document, Edit},
};

use crate::{
    Code, Explain, Result,
    api::workplace::Event,
    state::{Draft, Room, Row, Sight, State},
    text,
};

pub struct Loaded {
    pub document: Document,
    /// The edits that it is made of, oldest first.
    pub edits: Vec<Applied>,
    /// The writers of edits that cannot be read here, and that nobody has adopted.
    pub unreadable: Vec<PublicKey>,
    /// Each edit that is missing from it, with its writer.
    pub problems: Vec<String>,
}

pub struct Applied {
    pub row: Row,
    /// The edit that its writer says it repeats, if it is an adoption.
    pub adopts: Option<Row>,
    pub change: Vec<u8>,
}

impl Applied {
    /// Its first publication.
    pub fn original(&self) -> &Row {
        self.adopts.as_ref().unwrap_or(&self.row)
    }
}

impl State {
    pub fn document(&self, room: &Room, id: DocumentId) -> Result<Loaded> {
        self.document_of(room, id, |_| true)
    }

    /// The document as only some of its rows make it.
    pub fn document_of(&self, room: &Room, id: DocumentId, include: impl Fn(&Row) -> bool) -> Result<Loaded> {
        let rows: Vec<Row> = self.rows(room).edits(id).filter(include).collect();
        let by_id: BTreeMap<_, _> = rows.iter().map(|row| (row.id, row)).collect();
        let (mut edits, mut changes) = (Vec::new(), BTreeSet::new());
        for row in rows.iter().filter(|row| row.sight == Sight::Shown) {
            let (entry, change) = self.plain(room, row)?;
            let adopts = match entry.header.record {
                Record::Adopt { original, .. } => by_id.get(&original).map(|row| **row),
                _ => None,
            };
            if changes.insert(Hash::of(&change)) || adopts.is_none() {
                edits.push(Applied { row: *row, adopts, change });
            }
        }
        edits.sort_by_key(|edit| edit.original().id);
        let writer = |row: &Row| room.replica.author(row.slot.origin);
        let is_adopted = |row: &Row| {
            room.role_of(&writer(row)).is_none()
                && edits.binary_search_by_key(&row.id, |edit| edit.original().id).is_ok()
        };
        let mut unreadable = Vec::new();
        for row in rows.iter().filter(|row| row.sight == Sight::Waiting && !is_adopted(row)) {
            // An adoption that cannot be read only repeats another edit.
            if !matches!(self.read(row)?.entry.header.record, Record::Adopt { .. }) {
                unreadable.push(writer(row));
            }
        }
        let (document, refused) =
            Document::load(&edits.iter().map(|edit| edit.change.clone()).collect::<Vec<_>>());
        let left_out = refused.into_iter().map(|(at, cause)| {
            format!("an edit by {} is left out: {cause}", self.who(writer(&edits[at].row)))
        });
        let mut problems: Vec<String> = unreadable
            .iter()
            .map(|writer| format!("an edit by {} cannot be read", self.who(*writer)))
            .chain(left_out)
            .collect();
        problems.sort();
        problems.dedup();
        Ok(Loaded { document, edits, unreadable, problems })
    }

    pub fn event(&self, room: &Room, edit: &Applied) -> Event {
        let what = text::printable(text::clip(&documents::describe(&edit.change).unwrap_or_default(), 32));
        // Only the adopter's word says who first wrote it.
        let adopted = edit
            .adopts
            .map(|original| format!(", for {}", self.who(room.replica.author(original.slot.origin))));
        let what = what + &adopted.unwrap_or_default();
        Event { ts: edit.original().time, by: self.who(room.replica.author(edit.row.slot.origin)), what }
    }

    /// The entry that makes this edit to `base`, or `None` if it would change nothing.
    pub fn draft_edit(
        &mut self,
        room: RoomId,
        id: DocumentId,
        base: &Document,
        edit: Edit,
    ) -> Result<Option<Draft>> {
        let change =
            base.edit(parlor_crypto::random(), edit).explain(Code::TooLarge, "cannot make that edit")?;
        let Some(change) = change else { return Ok(None) };
        let (change, body) = self.sealer(room)?(&change);
        Ok(Some((Record::Edit { document: id, change }, Some(body))))
    }

    pub fn edit_document(&mut self, room: RoomId, id: DocumentId, edit: Edit) -> Result<()> {
        let base = self.document(self.room(room)?, id)?.document;
        let draft = self.draft_edit(room, id, &base, edit)?;
        draft.map_or(Ok(()), |draft| self.write(room, draft, Vec::new()).map(drop))
    }
}
