//! Redaction and retention: the body of a message or an edit goes, also from the log, and its entry stays.

mod edits;

use std::time::{Duration, Instant};

use parlor_api::{Code, DeliveryPosition, Explain, Result, time::Time};
use parlor_sync::{DocumentId, RoomId, ShortId, TaskId};
use serde::{Deserialize, Serialize};

use super::{Body, Change, Kind, List, LocalRecord, Room, Row, State, rows::Keys};
use crate::store::{Durability, Key, Order};

/// The erasing of one body.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Erasure {
    pub position: DeliveryPosition,
    pub room: RoomId,
    pub what: Erased,
    /// By retention, and not by a redaction.
    pub expired: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Erased {
    Message(ShortId),
    /// All of its text, or only its notes.
    Task(TaskId),
    /// A node that cannot read a note does not know its name.
    Note,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Redacted,
    Expired,
}

/// By position, for all rooms: [`Erasure`].
fn erasures() -> Key {
    Key::new(b'E')
}

impl Room {
    /// When it is next worth looking for expired messages. Each look goes through the room, so a message
    /// may outlast its retention by a twentieth of that, up to an hour.
    pub fn next_expiry(&self) -> Option<Time> {
        let retention = self.retention()?;
        let (oldest, _) = self.oldest?;
        let delay = (retention / 20).min(Duration::from_secs(3600));
        Some(oldest.plus(retention).plus(delay))
    }
}

impl State {
    /// What has been erased since `after`, oldest first. Whatever keeps a copy of a room's text follows this.
    pub fn erasures(&self, after: DeliveryPosition) -> impl Iterator<Item = Erasure> + use<'_> {
        self.index
            .scan(erasures().at(after).end()..erasures().end(), Order::Forward)
    }

    /// Erases a message that its author has redacted.
    pub(super) fn erase(&mut self, room: &mut Room, row: Row) {
        self.erase_message(room, &row, Cause::Redacted);
    }

    fn erase_message(&mut self, room: &mut Room, row: &Row, cause: Cause) {
        if row.kind == Kind::Message {
            self.erase_body(room, row.seq(), cause);
            self.erase_notes_of(room, row, cause);
        }
    }

    fn erase_body(&mut self, room: &mut Room, seq: u64, cause: Cause) {
        let mut row = self.rows(room).get(seq);
        let what = match row.kind {
            _ if row.body == Body::Erased => return,
            Kind::Message => Erased::Message(row.id.short()),
            Kind::Edit(DocumentId::Task(task)) => Erased::Task(task),
            Kind::Edit(DocumentId::Note(_)) => Erased::Note,
            Kind::Edit(DocumentId::Description) | Kind::Other => return,
        };
        self.list_erasure(room, seq, what, cause);
        if let Body::Held(len) = row.body {
            let body_at = row.at + u64::from(row.slot.len);
            self.checkpoint.to_scrub.push((body_at, len));
        }
        self.stop_expecting(room, &row);
        row.body = Body::Erased;
        self.review(room, &mut row, None);
        self.index.put(Keys(room.number).rows().number(seq), &row);
    }

    fn list_erasure(&mut self, room: &Room, seq: u64, what: Erased, cause: Cause) {
        let position = DeliveryPosition(self.checkpoint.applied, room.number, seq);
        let erasure = Erasure {
            position,
            room: room.id,
            what,
            expired: cause == Cause::Expired,
        };
        self.index.put(erasures().at(position), &erasure);
    }

    /// Nobody is asked for an erased body, and no reply to it is owed.
    fn stop_expecting(&mut self, room: &Room, row: &Row) {
        let keys = Keys(room.number);
        if row.body == Body::Missing {
            self.index.remove(keys.wanted().number(row.seq()));
        }
        let id = row.id.short();
        for list in [List::Unread, List::Owed, List::Questions] {
            if self.rows(room).is_on(list, id) {
                self.index.remove(keys.list(list).and(id.0));
            }
        }
    }

    /// Erases the messages that were written before `before`.
    pub(super) fn expire(&mut self, room: &mut Room, before: Time) {
        let Some((_, first_row)) = room.oldest.take() else {
            return;
        };
        let is_kept = |row: &Row| row.kind == Kind::Message && row.body != Body::Erased;
        let mut expired = Vec::new();
        for row in self.rows(room).from(first_row).filter(is_kept) {
            if row.time < before {
                expired.push(row);
            } else {
                room.keep(row.time, row.seq());
            }
        }
        for row in &expired {
            self.erase_message(room, row, Cause::Expired);
        }
    }

    /// The date is read here, and the log records what it was, so that applying needs no clock.
    pub(super) fn enforce_retention(&mut self) -> Result<()> {
        let now = self.certain_time();
        let mut expiries = Vec::new();
        for room in self.rooms() {
            if let Some(retention) = room.retention()
                && room.next_expiry().is_some_and(|expiry| expiry <= now)
            {
                expiries.push(LocalRecord::Expired(room.id, now.minus(retention)));
            }
        }
        if expiries.is_empty() {
            return Ok(());
        }
        self.append(expiries.into(), Durability::Synced)
    }

    /// Overwrites the bodies that were erased.
    pub(super) fn scrub(&mut self) -> Result<()> {
        if self.is_scrubbed() {
            return Ok(());
        }
        self.last_erasure = Some(Instant::now());
        // In the log's last frame a blank body would pass for a write that a crash cut short.
        self.append(Change::default(), Durability::Synced)?;
        self.log
            .blank(&self.checkpoint.to_scrub)
            .explain(Code::Storage, "cannot overwrite an erased text")?;
        (self.rules.after_erasing)(&self.dir)?;
        self.checkpoint.to_scrub.clear();
        Ok(())
    }

    /// Whether every erased body has been overwritten.
    pub fn is_scrubbed(&self) -> bool {
        self.checkpoint.to_scrub.is_empty()
    }
}
