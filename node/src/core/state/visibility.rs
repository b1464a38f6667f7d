//! Decides which messages and edits this node can read, and delivers each message when it first can.

use parlor_api::{DeliveryPosition, events::Event};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, Role, TaskId};

use super::{
    Body, Delivery, Kind, Room, Row, State, StoredEntry, Visibility, keys::Unopened, room::Waiting,
    rows::Keys,
};
use crate::core::check_message;

/// How many rows are looked at between two chances of a checkpoint, which bounds the memory it takes.
const STRIDE: usize = 2048;

impl State {
    /// Looks again at the rows that a grant, a change of trust or a removal may have affected.
    pub(super) fn finish_rescans(&mut self) {
        loop {
            let Some((id, from)) = self.rooms().find_map(|room| Some((room.id, room.rescan?)))
            else {
                return;
            };
            self.with_room(id, |state, room| {
                let rows: Vec<Row> = state.rows(room).from(from).take(STRIDE).collect();
                room.rescan = (rows.len() == STRIDE).then_some(from + STRIDE as u64);
                for mut row in rows.into_iter().filter(|row| row.kind != Kind::Other) {
                    if state.review(room, &mut row, None) {
                        state.store_row(room, &row);
                    }
                }
            });
            self.checkpoint_if_due();
        }
    }

    /// Brings a row's visibility up to date, and all that follows from it. Returns whether it changed.
    /// `in_hand` saves reading the entry back from the log.
    pub(super) fn review(
        &mut self,
        room: &mut Room,
        row: &mut Row,
        in_hand: Option<&StoredEntry>,
    ) -> bool {
        let author = room.replica.author(row.slot.origin);
        let (visibility, message) = self.judge(room, row, in_hand);
        if visibility == row.visibility {
            return false;
        }
        self.tally(room, row, false);
        row.visibility = visibility;
        row.opened |= visibility == Visibility::Shown;
        self.tally(room, row, true);
        self.new_events.insert(match row.kind {
            Kind::Edit(document) => Event::Document {
                room: room.id,
                document,
            },
            _ => Event::Messages { room: room.id },
        });
        if let Kind::Edit(document) = row.kind {
            self.index.remove(Keys(room.number).summary(document));
        }
        if let Some(message) = message {
            self.deliver(room, row, &message, author == self.me);
        }
        true
    }

    /// What a row's visibility should be, and its message if that has been opened for the first time.
    fn judge(
        &self,
        room: &mut Room,
        row: &Row,
        in_hand: Option<&StoredEntry>,
    ) -> (Visibility, Option<Message>) {
        if row.body == Body::Erased || !room.replica.counts(row.slot.origin, row.needs) {
            return (Visibility::Hidden, None);
        }
        // An observer writes no witness, so a hook may have passed the row while it was hidden. It is
        // delivered again there.
        let is_witness = room.role_of(&self.me) >= Some(Role::Member);
        if row.opened && (row.visibility == Visibility::Shown || is_witness) {
            return (Visibility::Shown, None);
        }
        if row.body == Body::Missing || !self.was_trusted(&room.replica.author(row.slot.origin)) {
            return (Visibility::Waiting, None);
        }
        let opened = match in_hand {
            Some(stored) => self.open_held(room, stored),
            None => self.open_row(room, row),
        };
        match opened {
            Err(Unopened::NoKey | Unopened::Lost) => (Visibility::Waiting, None),
            Err(Unopened::Garbled) => (Visibility::Hidden, None),
            Ok(_) if row.kind != Kind::Message => (Visibility::Shown, None),
            Ok(plain) => match read_message(room, row, &plain) {
                Some(message) => (Visibility::Shown, Some(message)),
                None => (Visibility::Hidden, None),
            },
        }
    }

    /// [`is_trusted`](Self::is_trusted) as of the frame that is being applied, which is what the log says.
    pub(super) fn was_trusted(&self, node: &PublicKey) -> bool {
        *node == self.me || self.checkpoint.trusted.contains(&node.fingerprint())
    }

    /// Adds a row to the timeline or the counts that its visibility puts it in, or takes it out.
    fn tally(&mut self, room: &mut Room, row: &Row, add: bool) {
        let step = |count: &mut u64| *count = if add { *count + 1 } else { *count - 1 };
        match row.visibility {
            Visibility::Shown if row.kind == Kind::Message => {
                step(&mut room.readable);
                let key = Keys(room.number).timeline_at(row.order());
                if add {
                    self.index.put(key, &row.seq())
                } else {
                    self.index.remove(key)
                }
            }
            Visibility::Waiting => {
                let author = room.replica.author(row.slot.origin);
                let waiting = room.waiting.entry(author).or_insert(Waiting {
                    messages: 0,
                    rows: 0,
                    first: row.seq(),
                });
                waiting.first = waiting.first.min(row.seq());
                step(&mut waiting.rows);
                if row.kind == Kind::Message {
                    step(&mut waiting.messages);
                }
                if waiting.rows == 0 {
                    room.waiting.remove(&author);
                }
            }
            Visibility::Shown | Visibility::Hidden => {}
        }
    }

    fn deliver(&mut self, room: &Room, row: &Row, message: &Message, own: bool) {
        let keys = Keys(room.number);
        let seq = row.seq();
        let position = DeliveryPosition(self.checkpoint.applied, room.number, seq);
        let here = message
            .to
            .iter()
            .filter(|to| to.fingerprint == self.me.fingerprint());
        let to = here
            .map(|to| to.session.as_ref().map(|session| self.blind(session)))
            .collect();
        let by = own.then(|| self.blind(&message.session));
        let delivery = Delivery {
            position,
            seq,
            id: row.id.short(),
            to,
            by,
            due: message.due,
            task: task_given(message),
        };
        self.index
            .put(keys.deliveries(false).at(position), &delivery);
        if !delivery.to.is_empty() {
            self.index
                .put(keys.deliveries(true).at(position), &delivery);
            if message.urgent {
                self.index.put(keys.urgent().at(position), &delivery);
            }
        }
        self.update_lists(room, &delivery, message);
        if let Some(question) = message.re {
            self.index.put(row.key(keys.replies(question)), &seq);
        }
        if message.attachment.is_some() {
            self.index.put(row.key(keys.attachments()), &seq);
        }
    }
}

/// `None` if it is no message, or breaks a message's limits.
fn read_message(room: &mut Room, row: &Row, plain: &[u8]) -> Option<Message> {
    let (message, has_newer_fields) = Message::decode_noting_newer(plain).ok()?;
    if has_newer_fields && !row.opened {
        room.newer_content += 1;
    }
    check_message(&message).ok()?;
    Some(message)
}

/// The task that a message assigns or hands over to its recipient.
fn task_given(message: &Message) -> Option<TaskId> {
    if message.to.is_empty() || !["task", "handoff"].contains(&message.kind.as_str()) {
        return None;
    }
    message.work.as_ref()?.strip_prefix("task:")?.parse().ok()
}
