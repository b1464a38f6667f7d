//! Keeps the lists of messages that something is still to be done about.

use parlor_sync::Message;

use super::{Delivery, List, Room, State, rows::Keys};

impl State {
    pub(super) fn update_lists(&mut self, room: &Room, delivery: &Delivery, message: &Message) {
        let (keys, own) = (Keys(room.number), delivery.by.is_some());
        let (asks, addressed) = (message.kind == Message::ASK, !delivery.to.is_empty());
        let mut joins = vec![
            (List::Questions, asks),
            (List::Owed, addressed && (asks || message.ack)),
            (List::Unread, addressed && message.kind != Message::ACK),
        ];
        joins.retain(|(_, joins)| *joins);
        // A reply can be readable before its question is.
        for reply in (!joins.is_empty())
            .then(|| self.rows(room).replies(delivery.id))
            .into_iter()
            .flatten()
        {
            let own = room.replica.author(reply.slot.origin) == self.me;
            let answers = self
                .message(room, &reply)
                .is_ok_and(|(reply, _)| reply.kind != Message::ACK);
            joins.retain(|(list, _)| !settles(*list, asks, answers, own));
        }
        joins
            .into_iter()
            .for_each(|(list, _)| self.index.put(keys.list(list).and(delivery.id.0), delivery));

        let Some(question) = message.re else { return };
        let asked = self.rows(room).is_on(List::Owed, question) && self.is_question(room, question);
        for list in [List::Questions, List::Owed, List::Unread] {
            if settles(list, asked, message.kind != Message::ACK, own)
                && self.rows(room).is_on(list, question)
            {
                self.index.remove(keys.list(list).and(question.0));
            }
        }
    }

    fn is_question(&self, room: &Room, id: parlor_sync::ShortId) -> bool {
        self.rows(room)
            .message(id)
            .and_then(|row| self.message(room, &row).ok())
            .is_some_and(|(found, _)| found.kind == Message::ASK)
    }
}

/// Whether a reply takes a message off a list. An acknowledgement answers no question.
fn settles(list: List, is_question: bool, answers: bool, own: bool) -> bool {
    match list {
        List::Questions => answers,
        List::Owed => own && (answers || !is_question),
        List::Unread => own,
    }
}
