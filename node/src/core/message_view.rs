//! From a row to the message that it holds.

use parlor_api::{
    Code, Explain, Result, fail,
    messages::{FileView, MessageView, SHOWN_WHOLE},
    reasons::MessageReason,
    text,
    time::Time,
};
use parlor_sync::{Message, ShortId};

use crate::core::{Room, Row, State};

/// How much of a message that is too long to list stands for it.
const SUMMARY_BYTES: usize = 1000;

impl State {
    pub fn find_message(&self, room: &Room, id: ShortId) -> Result<Row> {
        let Some(row) = self.rows(room).message(id) else {
            fail!(MessageReason::NotReadable { room: room.id, id })
        };
        Ok(row)
    }

    /// A readable message as it was written, and its date.
    pub fn message(&self, room: &Room, row: &Row) -> Result<(Message, Time)> {
        let (_, plain) = self.plain(room, row)?;
        let message = Message::decode(&plain).explain(Code::Storage, "cannot read a message")?;
        Ok((message, row.time))
    }

    /// A readable message as it appears in a list: whole, or if it is long, as a summary.
    pub fn listed(&self, room: &Room, row: &Row) -> Result<MessageView> {
        let mut view = self.view(room, row, SHOWN_WHOLE)?;
        if view.artifact.is_some() {
            view.text = text::clip(&view.text, SUMMARY_BYTES).to_owned();
        }
        Ok(view)
    }

    /// A readable message, with at most `limit` bytes of its text.
    pub fn view(&self, room: &Room, row: &Row, limit: usize) -> Result<MessageView> {
        let (mut message, ts) = self.message(room, row)?;
        let id = row.id.short();
        let author = self.who(room.replica.author(row.slot.origin));
        let size = message.text.len();
        let kept = text::clip(&message.text, limit).len();
        message.text.truncate(kept);
        message.text.shrink_to_fit();
        Ok(MessageView {
            id,
            room: room.id,
            author: author.fingerprint,
            alias: author.alias,
            session: message.session,
            session_name: message.session_name,
            kind: message.kind,
            to: message
                .to
                .into_iter()
                .map(|to| self.who_is(to.fingerprint, to.session))
                .collect(),
            urgent: message.urgent,
            ack: message.ack,
            re: message.re,
            work: message.work,
            hops: message.hops,
            text: message.text,
            size,
            artifact: (size > limit).then_some(id),
            file: message.attachment.map(FileView::from),
            ts,
        })
    }
}
