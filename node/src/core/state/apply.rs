//! Applies one frame of the log to the ledger and the index.

use parlor_api::time::Time;
use parlor_sync::{Entry, History, Record, Refusal, RoomId, Slot, encode};

use super::{
    Body, Change, Group, Joining, Kind, List, LocalRecord, Room, Row, Rows, State, StoredEntry,
    Visibility, rows::Keys, table,
};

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
            .notes
            .iter()
            .for_each(|note| self.apply_local_record(note));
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

    pub(super) fn apply_local_record(&mut self, note: &LocalRecord) {
        let is_sound = |id: &RoomId| {
            self.find_room(*id)
                .is_some_and(|room| room.founding.is_some() && self.room_secret(room).is_ok())
        };
        let keeps_secret = matches!(note, LocalRecord::Entered { room, secret, .. } if secret.is_none() || is_sound(room));
        let rooms = &mut self.checkpoint.rooms;
        match note {
            LocalRecord::Entered {
                room,
                secret,
                issuer,
            } => {
                let number = rooms.len() as u32;
                let room = rooms
                    .entry(*room)
                    .or_insert_with(|| Room::new(*room, number, self.me));
                let rows = Rows {
                    index: &self.index,
                    room: room.number,
                };
                if !keeps_secret {
                    room.secret = secret.as_ref().map(|secret| secret.to_vec());
                }
                (room.unsynced, room.dismissed) = (issuer.is_some(), None);
                let awaited = issuer
                    .clone()
                    .filter(|(_, _, assignment)| rows.origin(assignment).is_none());
                room.joining = awaited.map(|(issuer, addresses, assignment)| Joining {
                    issuer,
                    addresses,
                    assignment,
                });
            }
            LocalRecord::Synced(room) => {
                rooms.entry(*room).and_modify(|room| room.unsynced = false);
                self.rooms_to_update.insert(*room);
                self.orphans_may_fit = true;
            }
            LocalRecord::Dismissed(room, by) => {
                _ = rooms
                    .entry(*room)
                    .and_modify(|room| room.dismissed = Some(*by))
            }
            LocalRecord::Restored => rooms
                .values_mut()
                .for_each(|room| (room.unsynced, room.sender_key) = (true, None)),
            LocalRecord::Trusted(trusted) => {
                let before = std::mem::replace(
                    &mut self.checkpoint.trusted,
                    trusted.iter().copied().collect(),
                );
                let added = |author: &parlor_crypto::PublicKey| {
                    trusted.contains(&author.fingerprint())
                        && !before.contains(&author.fingerprint())
                };
                for room in rooms.values_mut() {
                    let authors: Vec<_> = room.waiting.keys().copied().filter(added).collect();
                    authors.iter().for_each(|author| room.retry(author));
                }
            }
            LocalRecord::Expired(room, before) => {
                _ = self.with_room(*room, |state, room| state.expire(room, *before))
            }
            LocalRecord::Read(room, ids) => {
                let unread = rooms
                    .get(room)
                    .map(|room| Keys(room.number).list(List::Unread));
                unread
                    .iter()
                    .flat_map(|list| ids.iter().map(|id| list.clone().and(id.0)))
                    .for_each(|key| self.index.remove(key));
            }
            LocalRecord::EarlyGrant(room, grant) => {
                let Ok(entry) = Entry::decode(grant.to_vec()) else {
                    return;
                };
                self.with_room(*room, |state, room| {
                    state
                        .index
                        .put(Keys(room.number).early_grants(&entry.id), grant);
                    state.note_keys(room, &entry);
                });
            }
            LocalRecord::Redated(room, now) => {
                _ = self.with_room(*room, |state, room| state.redate(room, *now))
            }
            LocalRecord::Put { key, .. } if super::old_steps::is_old_step(key) => {}
            LocalRecord::Put {
                key,
                value: Some(value),
            } => self.index.put(table::index_key(key), &(key, value)),
            LocalRecord::Put { key, value: None } => self.index.remove(table::index_key(key)),
        }
    }

    fn apply_group(&mut self, room: &mut Room, group: &Group, mut at: u64) -> Result<(), Refusal> {
        let new: Vec<&Entry> = group
            .items
            .iter()
            .filter(|item| item.new)
            .map(|item| &item.entry)
            .collect();
        let slots = room.replica.accept(&self.rows(room), &new)?;
        for (entry, slot) in new.iter().zip(&slots) {
            room.note(entry, slot.origin, group.local);
            self.note_keys(room, entry);
            if matches!(entry.header.record, Record::Extension(_)) {
                room.extended_from.get_or_insert(slots[0].origin.seq);
            }
            if entry.header.record.shapes_room() {
                self.rooms_to_update.insert(room.id);
            }
            // An admission cannot change whether an earlier entry counts.
            let admission = matches!(&entry.header.record, Record::AssignRole { replaces, .. } if replaces.is_empty());
            if entry.changes_membership() && !admission {
                room.rescan_from(0);
            }
        }
        // Every row first: a body may be opened by a grant that comes after it in the same group.
        let (mut unplaced, mut rows) =
            (slots.iter().copied(), Vec::with_capacity(group.items.len()));
        for item in &group.items {
            let slot = if item.new { unplaced.next() } else { None };
            rows.push(
                self.place(room, item, slot, at)
                    .ok_or(Refusal::UnknownAncestor)?,
            );
            room.usage
                .entry(item.entry.header.author)
                .or_default()
                .add_body(item);
            at += item.stored_len() as u64;
        }
        for (item, mut row) in group
            .items
            .iter()
            .zip(rows)
            .filter(|(_, row)| row.kind != Kind::Other)
        {
            // While older rows wait to be looked at, so do these, to keep their order.
            match room.rescan {
                Some(_) => room.rescan_from(row.seq()),
                None => _ = self.review(room, &mut row, Some(item)),
            }
            self.index
                .put(Keys(room.number).rows().number(row.seq()), &row);
        }
        // Whether or not it counts: an erasure cannot wait to see, and touches only its author's own words.
        for entry in &new {
            if let Record::Redact(target) = &entry.header.record
                && let Some(row) = self.rows(room).find(target)
            {
                self.erase(room, row);
            }
        }
        for (entry, slot) in new.iter().zip(&slots) {
            self.note_for_erasing(room, &entry.header.record, slot.origin);
        }
        if new.iter().any(|entry| {
            entry.changes_membership() || matches!(entry.header.record, Record::Extension(_))
        }) {
            self.apply_redactions_that_count(room);
        }
        // The removal has arrived, and turns out not to count.
        if room.dismissed.is_some_and(|by| {
            self.rows(room).origin(&by).is_some() && room.role_of(&room.me).is_some()
        }) {
            room.dismissed = None;
        }
        Ok(())
    }

    /// Indexes where an entry and its body lie. `slot` is `None` when only the body is new.
    fn place(
        &mut self,
        room: &Room,
        item: &StoredEntry,
        slot: Option<Slot>,
        at: u64,
    ) -> Option<Row> {
        let (keys, id, record) = (Keys(room.number), item.entry.id, &item.entry.header.record);
        let body = match (record.sealed(), item.intact_body()) {
            (None, _) => Body::None,
            (_, None) => Body::Missing,
            (_, Some(body)) => Body::Held(body.len() as u32),
        };
        let Some(slot) = slot else {
            let row = self.rows(room).find(&id)?;
            if row.body != Body::Missing {
                return Some(row);
            }
            if body != Body::Missing {
                self.index.remove(keys.wanted().number(row.seq()));
            }
            let row = Row { at, body, ..row };
            if row.kind == Kind::Other {
                self.index.put(keys.rows().number(row.seq()), &row);
            }
            return Some(row);
        };
        let kind = match record {
            Record::Message(_) => Kind::Message,
            Record::Edit { document, .. } | Record::Adopt { document, .. } => Kind::Edit(*document),
            _ => Kind::Other,
        };
        let row = Row {
            id,
            slot,
            at,
            time: Time(item.entry.header.time),
            body,
            kind,
            needs: record.needs(),
            visibility: Visibility::Hidden,
            opened: false,
        };
        self.index.put(keys.origin(&id), &slot.origin);
        if kind == Kind::Other {
            self.index.put(keys.rows().number(row.seq()), &row);
        }
        if body == Body::Missing {
            self.index
                .put(keys.wanted().number(row.seq()), &(row.seq(), id));
        }
        if let Kind::Edit(document) = kind {
            self.index
                .put(keys.documents().and(encode(&document)), &document);
            self.index.put(row.key(keys.edits(document)), &row.seq());
        }
        if let Record::Finished(finished) = record {
            self.index
                .put(keys.finished().number(row.seq()), &(slot.origin, finished));
            self.index.put(keys.ended(finished.task), &());
        }
        Some(row)
    }
}
