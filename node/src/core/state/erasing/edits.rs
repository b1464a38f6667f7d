//! Erasing the edits of tasks and notes.

use parlor_api::Result;
use parlor_sync::{DocumentId, EntryId, Header, Known, Origin, Record, Role};
use serde::{Deserialize, Serialize};

use super::Cause;
use crate::{
    core::state::{Body, Kind, Room, Row, State, rows::Keys},
    store::Order,
};

/// A redaction of edits that has not taken effect, because its entry does not count or not yet.
#[derive(Serialize, Deserialize)]
struct Redaction {
    origin: Origin,
    document: DocumentId,
    edits: Vec<EntryId>,
    /// Only an admin erases what others wrote.
    by_admin: bool,
}

impl State {
    /// Takes note of an accepted entry, if it redacts edits or repeats one that is erased.
    pub(in crate::core::state) fn note_for_erasing(
        &mut self,
        room: &mut Room,
        record: &Record,
        origin: Origin,
    ) {
        let known = record.known();
        if let Some(Known::RedactEdits(document) | Known::RedactOwnEdits(document)) = known {
            let by_admin = matches!(known, Some(Known::RedactEdits(_)));
            let redaction = Redaction {
                origin,
                document,
                edits: record.links().copied().collect(),
                by_admin,
            };
            self.index.put(
                Keys(room.number).redactions().number(origin.seq),
                &redaction,
            );
        }
        if let Record::Adopt { original, .. } = record
            && self.is_erased(room, original)
        {
            self.erase_body(room, origin.seq, Cause::Redacted);
        }
    }

    /// Others' edits may build on the erased ones, so a removed member's redaction must have no effect.
    pub(in crate::core::state) fn apply_redactions_that_count(&mut self, room: &mut Room) {
        let table = Keys(room.number).redactions();
        let waiting: Vec<Redaction> = self
            .index
            .scan(table.clone().all(), Order::Forward)
            .collect();
        for redaction in waiting {
            let needs = if redaction.by_admin {
                Role::Admin
            } else {
                Role::Member
            };
            if room.replica.counts(redaction.origin, needs) {
                self.index
                    .remove(table.clone().number(redaction.origin.seq));
                self.apply_redaction(room, &redaction);
            }
        }
    }

    fn apply_redaction(&mut self, room: &mut Room, redaction: &Redaction) {
        let redactor = room.replica.author(redaction.origin);
        for id in &redaction.edits {
            let Some(edit) = self.rows(room).find(id) else {
                continue;
            };
            let is_own = room.replica.author(edit.slot.origin) == redactor;
            if edit.kind != Kind::Edit(redaction.document) || !(is_own || redaction.by_admin) {
                continue;
            }
            self.erase_body(room, edit.seq(), Cause::Redacted);
            if let Some(message) = self.message_with_notes(room, &edit) {
                self.erase_body(room, message.seq(), Cause::Redacted);
            }
        }
        self.erase_adoptions(room, redaction.document, Cause::Redacted);
    }

    /// Erases the notes that `message` announced, if it is the one that completed a task.
    pub(super) fn erase_notes_of(&mut self, room: &mut Room, message: &Row, cause: Cause) {
        let earlier = (0..message.seq()).rev().map(|seq| self.rows(room).get(seq));
        if let Some(notes) = self.across_task_end(room, message, earlier)
            && let Kind::Edit(document @ DocumentId::Task(_)) = notes.kind
        {
            self.erase_body(room, notes.seq(), cause);
            self.erase_adoptions(room, document, cause);
        }
    }

    /// The message that announced `edit`, if that holds a task's notes.
    fn message_with_notes(&self, room: &Room, edit: &Row) -> Option<Row> {
        let later = self.rows(room).from(edit.seq() + 1);
        self.across_task_end(room, edit, later)
            .filter(|row| row.kind == Kind::Message)
    }

    /// A task is completed by one group of entries: an edit with its notes, its end, and a message with
    /// the same notes. From the first or the last of them this finds the other, and needs no key for it.
    fn across_task_end(
        &self,
        room: &Room,
        from: &Row,
        rows: impl Iterator<Item = Row>,
    ) -> Option<Row> {
        let author = |row: &Row| room.replica.author(row.slot.origin);
        let header = |row: &Row| self.header(row).ok();
        let mut has_passed_end = false;
        for row in rows.take_while(|row| author(row) == author(from)) {
            if row.kind != Kind::Other {
                let is_same_group = has_passed_end && header(&row)?.time == header(from)?.time;
                return is_same_group.then_some(row);
            }
            if !matches!(header(&row)?.record, Record::Finished(_)) {
                return None;
            }
            has_passed_end = true;
        }
        None
    }

    /// Erases the copies that `room adopt` made of erased edits.
    fn erase_adoptions(&mut self, room: &mut Room, document: DocumentId, cause: Cause) {
        let repeats_erased = |row: &Row| match self.header(row).map(|header| header.record) {
            Ok(Record::Adopt { original, .. }) => self.is_erased(room, &original),
            _ => false,
        };
        let left = self
            .rows(room)
            .edits(document)
            .filter(|row| row.body != Body::Erased);
        let copies: Vec<Row> = left.filter(repeats_erased).collect();
        for copy in copies {
            self.erase_body(room, copy.seq(), cause);
        }
    }

    fn is_erased(&self, room: &Room, id: &EntryId) -> bool {
        self.rows(room)
            .find(id)
            .is_some_and(|row| row.body == Body::Erased)
    }

    /// Reads an entry without its body.
    fn header(&self, row: &Row) -> Result<Header> {
        let bodiless = Row {
            body: Body::None,
            ..*row
        };
        Ok(self.read(&bodiless)?.entry.header)
    }
}
