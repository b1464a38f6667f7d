//! Redaction and retention: a message's body goes, also from the log, and its entry stays.

use std::time::Duration;

use super::{Body, Change, Kind, List, Note, Room, Row, State, rows::Keys};
use crate::{Code, Explain, Result, clock::Time, store::Durability};

impl Room {
    /// When it is next worth looking for expired messages. Each look goes through the room, so a message
    /// may outlast its retention by a twentieth of that, up to an hour.
    pub fn next_expiry(&self) -> Option<Time> {
        let retention = self.retention()?;
        Some(self.oldest?.0.plus(retention).plus(Duration::from_secs(3600).min(retention / 20)))
    }
}

impl State {
    pub(super) fn erase(&mut self, room: &mut Room, mut row: Row) {
        if row.kind != Kind::Message || row.body == Body::Erased {
            return;
        }
        let keys = Keys(room.number);
        match row.body {
            Body::Held(len) => self.ledger.to_scrub.push((row.at + u64::from(row.slot.len), len)),
            _ => self.index.remove(keys.wanted().number(row.seq())),
        }
        for list in [List::Unread, List::Owed, List::Questions] {
            if self.rows(room).is_on(list, row.id.short()) {
                self.index.remove(keys.list(list).and(row.id.short().0));
            }
        }
        row.body = Body::Erased;
        self.review(room, &mut row, None);
        self.index.put(keys.rows().number(row.seq()), &row);
    }

    pub(super) fn expire(&mut self, room: &mut Room, before: Time) {
        let Some((_, first)) = room.oldest.take() else { return };
        let mut expired = Vec::new();
        for row in
            self.rows(room).from(first).filter(|row| row.kind == Kind::Message && row.body != Body::Erased)
        {
            if row.time < before { expired.push(row) } else { room.keep(row.time, row.seq()) }
        }
        expired.into_iter().for_each(|row| self.erase(room, row));
    }

    /// The date is read here, and the log records what it was, so that applying needs no clock.
    pub(super) fn enforce_retention(&mut self) -> Result<()> {
        let now = self.certain_time();
        let due = self.rooms().filter(|room| room.next_expiry().is_some_and(|expiry| expiry <= now));
        let notes: Vec<Note> =
            due.filter_map(|room| Some(Note::Expired(room.id, now.minus(room.retention()?)))).collect();
        if notes.is_empty() { Ok(()) } else { self.append(notes.into(), Durability::Synced) }
    }

    /// Overwrites the bodies that were erased.
    pub(super) fn scrub(&mut self) -> Result<()> {
        if !self.ledger.to_scrub.is_empty() {
            // In the log's last frame a blank body would pass for a write that a crash cut short.
            self.append(Change::default(), Durability::Synced)?;
            self.log
                .blank(&self.ledger.to_scrub)
                .explain(Code::Storage, "cannot overwrite an erased message")?;
            self.ledger.to_scrub.clear();
        }
        Ok(())
    }

    /// Whether every erased body has been overwritten.
    pub fn is_scrubbed(&self) -> bool {
        self.ledger.to_scrub.is_empty()
    }
}
