//! Applies one frame of the log to the rooms and the index.

use parlor_api::time::Time;
use parlor_sync::{Entry, History, Origin, Record, Refusal, RoomId, Slot, encode};

use super::{Body, Change, Group, Kind, Room, Row, State, StoredEntry, Visibility, rows::Keys};

impl State {
    /// `next` is where the frame ends. An error means that the log lacks something that came before it.
    pub(super) fn apply(
        &mut self,
        change: &Change,
        payload_at: u64,
        next: u64,
    ) -> Result<(), Refusal> {
        self.checkpoint.applied = next;
        change
            .local_records
            .iter()
            .for_each(|local_record| self.apply_local_record(local_record));
        if let Some(group) = &change.group {
            self.with_room(group.room, |state, room| {
                state.apply_group(room, group, payload_at)
            })
            .ok_or(Refusal::OtherRoom)??;
        }
        self.finish_rescans();
        self.checkpoint_if_due();
        Ok(())
    }

    /// Lends out a room beside the rest of the state.
    pub(super) fn with_room<T>(
        &mut self,
        id: RoomId,
        work: impl FnOnce(&mut Self, &mut Room) -> T,
    ) -> Option<T> {
        let mut room = self.checkpoint.rooms.remove(&id)?;
        let result = work(self, &mut room);
        self.checkpoint.rooms.insert(id, room);
        Some(result)
    }

    /// `at` is where the group's first entry lies in the log.
    fn apply_group(&mut self, room: &mut Room, group: &Group, at: u64) -> Result<(), Refusal> {
        let new: Vec<&Entry> = group
            .items
            .iter()
            .filter(|item| item.new)
            .map(|item| &item.entry)
            .collect();
        let slots = room.replica.accept(&self.rows(room), &new)?;
        for (entry, slot) in new.iter().zip(&slots) {
            self.note_new_entry(room, entry, slot.origin, group.local);
            if matches!(entry.header.record, Record::Extension(_)) {
                room.extended_from.get_or_insert(slots[0].origin.seq);
            }
        }
        // Every row first: a body may be opened by a grant that comes after it in the same group.
        let rows = self.index_rows(room, group, &slots, at)?;
        for (item, row) in group.items.iter().zip(rows) {
            self.open_arrived_row(room, item, row);
        }
        self.apply_erasures(room, &new, &slots);

        let has_dismissal = room
            .dismissed
            .is_some_and(|by| self.rows(room).origin(&by).is_some());
        if has_dismissal && room.role_of(&room.me).is_some() {
            // The removal has arrived, and turns out not to count.
            room.dismissed = None;
        }
        Ok(())
    }

    fn note_new_entry(&mut self, room: &mut Room, entry: &Entry, origin: Origin, is_local: bool) {
        let record = &entry.header.record;
        room.note(entry, origin, is_local);
        self.note_keys(room, entry);
        if record.shapes_room() {
            self.rooms_to_update.insert(room.id);
        }
        // An admission cannot change whether an earlier entry counts.
        let is_admission =
            matches!(record, Record::AssignRole { replaces, .. } if replaces.is_empty());
        if entry.changes_membership() && !is_admission {
            room.rescan_from(0);
        }
    }

    /// Returns a row for each item. `slots` are those of the new ones.
    fn index_rows(
        &mut self,
        room: &mut Room,
        group: &Group,
        slots: &[Slot],
        mut at: u64,
    ) -> Result<Vec<Row>, Refusal> {
        let mut slots = slots.iter();
        let mut rows = Vec::with_capacity(group.items.len());
        for item in &group.items {
            let row = if item.new {
                slots
                    .next()
                    .map(|slot| self.index_new_entry(room, item, *slot, at))
            } else {
                self.index_late_body(room, item, at)
            };
            rows.push(row.ok_or(Refusal::UnknownAncestor)?);
            room.usage
                .entry(item.entry.header.author)
                .or_default()
                .add_body(item);
            at += item.stored_len() as u64;
        }
        Ok(rows)
    }

    /// The row of a message or an edit is stored later, with its visibility.
    fn index_new_entry(&mut self, room: &Room, item: &StoredEntry, slot: Slot, at: u64) -> Row {
        let keys = Keys(room.number);
        let record = &item.entry.header.record;
        let row = Row {
            id: item.entry.id,
            slot,
            at,
            time: Time(item.entry.header.time),
            body: body_of(item),
            kind: kind_of(record),
            needs: record.needs(),
            visibility: Visibility::Hidden,
            opened: false,
        };
        self.index.put(keys.origin(&row.id), &slot.origin);
        if row.body == Body::Missing {
            self.index
                .put(keys.wanted().number(row.seq()), &(row.seq(), row.id));
        }
        match row.kind {
            Kind::Message => {}
            Kind::Edit(document) => {
                self.index
                    .put(keys.documents().and(encode(&document)), &document);
                self.index.put(row.key(keys.edits(document)), &row.seq());
            }
            Kind::Other => self.store_row(room, &row),
        }
        if let Record::Finished(finished) = record {
            self.index
                .put(keys.finished().number(row.seq()), &(slot.origin, finished));
            self.index.put(keys.ended(finished.task), &());
        }
        row
    }

    /// For an entry that is stored again, to carry the body that it came without.
    fn index_late_body(&mut self, room: &Room, item: &StoredEntry, at: u64) -> Option<Row> {
        let row = self.rows(room).find(&item.entry.id)?;
        if row.body != Body::Missing {
            return Some(row);
        }
        let row = Row {
            at,
            body: body_of(item),
            ..row
        };
        if row.body != Body::Missing {
            self.index
                .remove(Keys(room.number).wanted().number(row.seq()));
        }
        if row.kind == Kind::Other {
            self.store_row(room, &row);
        }
        Some(row)
    }

    fn open_arrived_row(&mut self, room: &mut Room, item: &StoredEntry, mut row: Row) {
        if row.kind == Kind::Other {
            return;
        }
        if room.rescan.is_some() {
            // Older rows wait to be looked at, so this one waits too, to keep their order.
            room.rescan_from(row.seq());
        } else {
            self.review(room, &mut row, Some(item));
        }
        self.store_row(room, &row);
    }

    fn apply_erasures(&mut self, room: &mut Room, new: &[&Entry], slots: &[Slot]) {
        // A redaction of a message applies whether or not it counts: it touches only its author's own words.
        for entry in new {
            if let Record::Redact(target) = &entry.header.record
                && let Some(row) = self.rows(room).find(target)
            {
                self.erase(room, row);
            }
        }
        for (entry, slot) in new.iter().zip(slots) {
            self.note_for_erasing(room, &entry.header.record, slot.origin);
        }
        let may_change_what_counts = |entry: &&Entry| {
            entry.changes_membership() || matches!(entry.header.record, Record::Extension(_))
        };
        if new.iter().any(may_change_what_counts) {
            self.apply_redactions_that_count(room);
        }
    }

    pub(super) fn store_row(&mut self, room: &Room, row: &Row) {
        self.index
            .put(Keys(room.number).rows().number(row.seq()), row);
    }
}

fn body_of(item: &StoredEntry) -> Body {
    match (item.entry.header.record.sealed(), item.intact_body()) {
        (None, _) => Body::None,
        (_, None) => Body::Missing,
        (_, Some(body)) => Body::Held(body.len() as u32),
    }
}

fn kind_of(record: &Record) -> Kind {
    match record {
        Record::Message(_) => Kind::Message,
        Record::Edit { document, .. } | Record::Adopt { document, .. } => Kind::Edit(*document),
        _ => Kind::Other,
    }
}
