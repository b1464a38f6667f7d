//! The index of one room: every table in it, and the questions that it answers.

use parlor_api::{DeliveryPosition, time::Time};
use parlor_crypto::PublicKey;
use parlor_sync::{
    DocumentId, EntryId, Finished, History, KeyId, Origin, Position, Role, ShortId, Slot, TaskId,
    encode,
};
use serde::{Deserialize, Serialize};

use super::Blind;
use crate::store::{Index, Key, Order};

/// Where a stored entry is, and what has become of it here.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Row {
    pub id: EntryId,
    pub slot: Slot,
    /// Its position in the log. A body follows its entry.
    pub(super) at: u64,
    /// By its author's clock, unless that was found to be ahead.
    pub time: Time,
    pub body: Body,
    pub kind: Kind,
    pub needs: Role,
    pub visibility: Visibility,
    /// It has been readable, so it stays so whatever becomes of the trust, and is not delivered again.
    pub(super) opened: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Body {
    None,
    Missing,
    Held(u32),
    /// Redacted or expired.
    Erased,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Message,
    Edit(DocumentId),
    Other,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Visibility {
    /// It does not count, has no body to show, or has one that its own key does not open.
    Hidden,
    /// It lacks its body, its key, or this node's trust in its author.
    Waiting,
    Shown,
}

/// Enough of a readable message to tell which sessions it is for, without opening it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub position: DeliveryPosition,
    pub seq: u64,
    pub id: ShortId,
    /// The sessions of this node that it is addressed to. `None` among them stands for all.
    pub to: Vec<Option<Blind>>,
    /// The session that wrote it, if that is one of this node's.
    pub by: Option<Blind>,
    /// After how many milliseconds an answer is overdue, if its author says.
    pub due: Option<u64>,
    /// The task that it assigns or hands over.
    pub task: Option<TaskId>,
}

/// The messages that something is still to be done about.
#[derive(Clone, Copy, PartialEq)]
pub enum List {
    /// Addressed to this node, and not yet read at a terminal.
    Unread,
    /// Addressed to this node, which owes an answer or an acknowledgement.
    Owed,
    /// Asked of anyone, and answered by nobody.
    Questions,
}

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub(super) index: &'a Index,
    pub(super) room: u32,
}

/// Sorts as the timeline does: by position, and then by the start of the entry's hash.
pub type TimelineOrder = (Position, [u8; 8]);

/// The keys of one room's tables.
#[derive(Clone, Copy)]
pub(super) struct Keys(pub u32);

impl Keys {
    fn table(self, name: u8) -> Key {
        Key::new(name).and(self.0.to_be_bytes())
    }

    /// By order of arrival: [`Row`].
    pub fn rows(self) -> Key {
        self.table(b'r')
    }

    /// By id: [`Origin`].
    pub fn origin(self, id: &EntryId) -> Key {
        self.origins().and(id.to_bytes())
    }

    fn origins(self) -> Key {
        self.table(b'i')
    }

    /// By author and key: the id of the grant that wraps the key for this node.
    pub fn granted(self, author: PublicKey, key: KeyId) -> Key {
        self.table(b'y').and(author.0).and(key.0)
    }

    /// By id: a grant that came ahead of its turn.
    pub fn early_grants(self, id: &EntryId) -> Key {
        self.table(b'g').and(id.to_bytes())
    }

    /// By order of arrival: the id of an entry whose body is missing.
    pub fn wanted(self) -> Key {
        self.table(b'w')
    }

    /// In the order of the timeline: the row of a readable message.
    pub fn timeline(self) -> Key {
        self.table(b't')
    }

    pub fn timeline_at(self, (position, hash): TimelineOrder) -> Key {
        self.timeline().and(position.to_bytes()).and(hash)
    }

    /// By id: the row of a readable message with an attachment.
    pub fn attachments(self) -> Key {
        self.table(b'f')
    }

    /// By id: the row of a message that replies to `question`.
    pub fn replies(self, question: ShortId) -> Key {
        self.table(b'q').and(question.0)
    }

    /// By id: the row of a change to `document`.
    pub fn edits(self, document: DocumentId) -> Key {
        self.table(b'e').and(encode(&document))
    }

    /// By id: [`Delivery`] of a message that is on this list.
    pub fn list(self, list: List) -> Key {
        self.table(b'u').and([list as u8])
    }

    /// By document: its id.
    pub fn documents(self) -> Key {
        self.table(b'o')
    }

    /// A sealed summary of a document, dropped whenever one of its edits changes visibility.
    pub fn summary(self, document: DocumentId) -> Key {
        self.table(b's').and(encode(&document))
    }

    /// By order of arrival: the entry's origin, and the [`Finished`] in it.
    pub fn finished(self) -> Key {
        self.table(b'k')
    }

    /// By delivery position: [`Delivery`] of an urgent message that is addressed here.
    pub fn urgent(self) -> Key {
        self.table(b'x')
    }

    /// Present once the room has the task's end.
    pub fn ended(self, task: TaskId) -> Key {
        self.table(b'K').and(task.0)
    }

    /// By order of arrival: a redaction of edits that has yet to take effect.
    pub fn redactions(self) -> Key {
        self.table(b'R')
    }

    /// By delivery position: [`Delivery`], of every message or only of those addressed here.
    pub fn deliveries(self, addressed: bool) -> Key {
        self.table(if addressed { b'a' } else { b'd' })
    }
}

impl Key {
    pub(super) fn at(self, position: DeliveryPosition) -> Self {
        self.number(position.0)
            .and(position.1.to_be_bytes())
            .number(position.2)
    }
}

impl Row {
    pub fn seq(&self) -> u64 {
        self.slot.origin.seq
    }

    pub fn order(&self) -> TimelineOrder {
        (self.slot.origin.position, self.id.short().hash())
    }

    /// Its key in a table that is in the order of ids.
    pub(super) fn key(&self, table: Key) -> Key {
        table.and(self.id.to_bytes())
    }
}

impl<'a> Rows<'a> {
    fn keys(self) -> Keys {
        Keys(self.room)
    }

    pub fn get(self, seq: u64) -> Row {
        let row = self.index.get(&self.keys().rows().number(seq));
        self.index
            .or_rebuild(row.ok_or(std::io::ErrorKind::NotFound.into()))
    }

    pub fn find(self, id: &EntryId) -> Option<Row> {
        self.origin(id).map(|origin| self.get(origin.seq))
    }

    /// In order of arrival, from `seq` on.
    pub fn from(self, seq: u64) -> impl Iterator<Item = Row> + use<'a> {
        let table = self.keys().rows();
        self.index
            .scan(table.clone().number(seq)..table.end(), Order::Forward)
    }

    /// The position and id of each entry, from `seq` on, whose body is missing.
    pub fn wanted(self, seq: u64) -> impl Iterator<Item = (u64, EntryId)> + use<'a> {
        let table = self.keys().wanted();
        self.index
            .scan(table.clone().number(seq)..table.end(), Order::Forward)
    }

    /// The readable messages between two others, which are themselves left out.
    pub fn timeline(
        self,
        after: Option<ShortId>,
        before: Option<ShortId>,
        order: Order,
    ) -> impl Iterator<Item = Row> + use<'a> {
        let table = self.keys().timeline();
        let start = after.map_or_else(|| table.clone(), |id| self.timeline_key(id).end());
        let end = before.map_or_else(|| table.end(), |id| self.timeline_key(id));
        self.listed(start..end, order)
    }

    /// Where a message is in the timeline, or would be if it were readable.
    pub fn order_of(self, id: ShortId) -> TimelineOrder {
        let position = self.origin_of_short(id).map(|origin| origin.position);
        (position.unwrap_or(Position::at(id.stamp())), id.hash())
    }

    fn timeline_key(self, id: ShortId) -> Key {
        self.keys().timeline_at(self.order_of(id))
    }

    fn origin_of_short(self, id: ShortId) -> Option<Origin> {
        self.index
            .scan(self.keys().origins().and(id.0).all(), Order::Forward)
            .next()
    }

    /// A readable message.
    pub fn message(self, id: ShortId) -> Option<Row> {
        let row = self.get(self.origin_of_short(id)?.seq);
        (row.kind == Kind::Message && row.visibility == Visibility::Shown).then_some(row)
    }

    /// The readable messages with an attachment, newest first.
    pub fn attachments(self) -> impl Iterator<Item = Row> + use<'a> {
        self.listed(self.keys().attachments().all(), Order::Backward)
            .filter(|row| row.visibility == Visibility::Shown)
    }

    pub fn replies(self, question: ShortId) -> impl Iterator<Item = Row> + use<'a> {
        self.listed(self.keys().replies(question).all(), Order::Forward)
            .filter(|row| row.visibility == Visibility::Shown)
    }

    pub fn edits(self, document: DocumentId) -> impl Iterator<Item = Row> + use<'a> {
        self.listed(self.keys().edits(document).all(), Order::Forward)
    }

    /// The messages that became readable after `position`: all, or only those addressed to this node.
    pub fn deliveries(
        self,
        position: DeliveryPosition,
        addressed: bool,
        order: Order,
    ) -> impl Iterator<Item = Delivery> + use<'a> {
        let table = self.keys().deliveries(addressed);
        self.index
            .scan(table.clone().at(position).end()..table.end(), order)
    }

    /// The urgent messages to this node that became readable after `position`, oldest first.
    pub fn urgent(self, position: DeliveryPosition) -> impl Iterator<Item = Delivery> + use<'a> {
        let table = self.keys().urgent();
        self.index.scan(
            table.clone().at(position).end()..table.end(),
            Order::Forward,
        )
    }

    /// Newest first.
    pub fn list(self, list: List) -> impl Iterator<Item = Delivery> + use<'a> {
        self.index
            .scan(self.keys().list(list).all(), Order::Backward)
    }

    pub fn is_on(self, list: List, id: ShortId) -> bool {
        self.index
            .get::<Delivery>(&self.keys().list(list).and(id.0))
            .is_some()
    }

    pub fn tasks(self) -> impl Iterator<Item = DocumentId> + use<'a> {
        self.documents_like(DocumentId::Task(TaskId([0; 10])))
    }

    pub fn notes(self) -> impl Iterator<Item = DocumentId> + use<'a> {
        self.documents_like(DocumentId::Note([0; 16]))
    }

    fn documents_like(self, example: DocumentId) -> impl Iterator<Item = DocumentId> + use<'a> {
        self.index.scan(
            self.keys().documents().and(&encode(&example)[..1]).all(),
            Order::Forward,
        )
    }

    /// Whether a message assigns or hands over a task that has been finished since.
    pub fn is_about_finished_task(self, delivery: &Delivery) -> bool {
        delivery
            .task
            .is_some_and(|task| self.index.get::<()>(&self.keys().ended(task)).is_some())
    }

    /// The ends of tasks that arrived from `seq` on.
    pub fn finished(self, seq: u64) -> impl Iterator<Item = (Origin, Finished)> + use<'a> {
        let table = self.keys().finished();
        self.index
            .scan(table.clone().number(seq)..table.end(), Order::Forward)
    }

    /// Up to `count` readable messages before `before`, newest first. For many, it beats [`timeline`](Self::timeline).
    pub fn stretch(self, before: Option<ShortId>, count: usize) -> Vec<Row> {
        let table = self.keys().timeline();
        let end = before.map_or_else(|| table.end(), |id| self.timeline_key(id));
        let seqs: Vec<u64> = self
            .index
            .scan(table..end, Order::Backward)
            .take(count)
            .collect();
        // They mostly arrived together, so one pass over the rows finds most of them.
        let first = seqs
            .first()
            .map_or(0, |newest| newest.saturating_sub(count as u64));
        let near: Vec<Row> = self.from(first).take(count + 1).collect();
        let is_near = |seq: u64| {
            near.get(usize::try_from(seq.checked_sub(first)?).ok()?)
                .copied()
        };
        seqs.into_iter()
            .map(|seq| is_near(seq).unwrap_or_else(|| self.get(seq)))
            .collect()
    }

    fn listed(
        self,
        range: std::ops::Range<Key>,
        order: Order,
    ) -> impl Iterator<Item = Row> + use<'a> {
        self.index.scan(range, order).map(move |seq| self.get(seq))
    }
}

impl History for Rows<'_> {
    fn origin(&self, id: &EntryId) -> Option<Origin> {
        self.index.get(&self.keys().origin(id))
    }

    fn slots(&self, seq: u64) -> impl Iterator<Item = Slot> {
        Rows::from(*self, seq).map(|row| row.slot)
    }
}
