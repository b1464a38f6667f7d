//! Keeps the lists of messages that something is still to be done about.

use parlor_sync::{Message, ShortId};

use super::{Delivery, List, Room, State, rows::Keys};

impl State {
    pub(super) fn update_lists(&mut self, room: &Room, delivery: &Delivery, message: &Message) {
        for list in self.lists_to_join(room, delivery, message) {
            self.index
                .put(Keys(room.number).list(list).and(delivery.id.0), delivery);
        }
        if let Some(question) = message.re {
            let reply = Reply {
                is_answer: message.kind != Message::ACK,
                is_own: delivery.by.is_some(),
            };
            self.take_off_lists(room, question, reply);
        }
    }

    fn lists_to_join(&self, room: &Room, delivery: &Delivery, message: &Message) -> Vec<List> {
        let is_question = message.kind == Message::ASK;
        let is_addressed_here = !delivery.to.is_empty();
        let mut lists = Vec::new();
        if is_question {
            lists.push(List::Questions);
        }
        if is_addressed_here && (is_question || message.ack) {
            lists.push(List::Owed);
        }
        if is_addressed_here && message.kind != Message::ACK {
            lists.push(List::Unread);
        }
        if lists.is_empty() {
            return lists;
        }
        // A reply can be readable before its question is.
        for row in self.rows(room).replies(delivery.id) {
            let reply = Reply {
                is_answer: self
                    .message(room, &row)
                    .is_ok_and(|(reply, _)| reply.kind != Message::ACK),
                is_own: room.replica.author(row.slot.origin) == self.me,
            };
            lists.retain(|list| !reply.settles(*list, is_question));
        }
        lists
    }

    fn take_off_lists(&mut self, room: &Room, id: ShortId, reply: Reply) {
        let is_question = self.rows(room).is_on(List::Owed, id) && self.is_question(room, id);
        for list in [List::Questions, List::Owed, List::Unread] {
            if reply.settles(list, is_question) && self.rows(room).is_on(list, id) {
                self.index.remove(Keys(room.number).list(list).and(id.0));
            }
        }
    }

    fn is_question(&self, room: &Room, id: ShortId) -> bool {
        self.rows(room)
            .message(id)
            .and_then(|row| self.message(room, &row).ok())
            .is_some_and(|(found, _)| found.kind == Message::ASK)
    }
}

#[derive(Clone, Copy)]
struct Reply {
    /// It is more than an acknowledgement.
    is_answer: bool,
    is_own: bool,
}

impl Reply {
    /// Whether it takes the message that it replies to off a list.
    fn settles(self, list: List, is_question: bool) -> bool {
        match list {
            List::Questions => self.is_answer,
            List::Owed => self.is_own && (self.is_answer || !is_question),
            List::Unread => self.is_own,
        }
    }
}
