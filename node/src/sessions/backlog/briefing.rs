//! What a session is told when it first hears of a room: who is there, what is unanswered, and the last words.

use std::time::Duration;

use parlor_api::{DeliveryPosition, sessions::Briefing};
use parlor_sync::{Role, ShortId};

use super::Backlog;
use crate::{core::Row, store::Order};

/// A briefing has this many unanswered messages, none older than the age, and this many others.
const MAX_UNANSWERED: usize = 10;
const MAX_UNANSWERED_AGE: Duration = Duration::from_secs(7 * 86_400);
const MAX_OTHERS: usize = 3;
/// A briefing looks no further back once it has passed over this many messages as out of date.
const MAX_SKIPPED: usize = 200;

impl Backlog<'_> {
    pub(super) fn gather_briefing(&mut self) {
        self.news.briefing = self.introduction();
        self.gather_unanswered();
        if let Some((oldest, _)) = self.addressed.front() {
            self.put_cursor_before(*oldest);
            self.pick_urgent();
        }
        self.gather_latest();
        let gathered = self.addressed.len() + self.others.len();
        self.news.more_others = self.room.readable.saturating_sub(gathered as u64);
    }

    fn introduction(&self) -> Option<Briefing> {
        let members = self
            .room
            .members()
            .iter()
            .filter(|(key, member)| **key != self.state.me && member.role > Role::Relay)
            .map(|(key, _)| self.state.who(*key));
        Some(Briefing {
            role: self.room.role()?,
            members: members.collect(),
        })
    }

    fn gather_unanswered(&mut self) {
        let rows = self.state.rows(self.room);
        let mut skipped = 0;
        for delivery in rows.deliveries(DeliveryPosition::default(), true, Order::Backward) {
            if self.addressed.len() == MAX_UNANSWERED || skipped == MAX_SKIPPED {
                break;
            }
            if self.state.clock.since(rows.get(delivery.seq).time) > MAX_UNANSWERED_AGE {
                skipped += 1;
            } else if let Some(row) = self.addressed_row(&delivery)
                && self.is_by_member(&row)
                && rows.replies(delivery.id).next().is_none()
            {
                self.addressed.push_front((delivery.position, row));
            }
        }
    }

    /// So that a briefing which is shown only in part goes on from its oldest message.
    fn put_cursor_before(&mut self, oldest: DeliveryPosition) {
        let rows = self.state.rows(self.room);
        let previous = rows
            .deliveries(DeliveryPosition::default(), true, Order::Backward)
            .map(|delivery| delivery.position)
            .find(|position| *position < oldest);
        self.news.cursor.addressed = previous.unwrap_or_default();
        self.news.end.addressed = self.news.cursor.addressed;
    }

    /// Finds the urgent messages among the unanswered.
    fn pick_urgent(&mut self) {
        for urgent in self
            .state
            .rows(self.room)
            .urgent(self.news.cursor.addressed)
        {
            let gathered = self
                .addressed
                .iter()
                .find(|(position, _)| *position == urgent.position);
            self.urgent.extend(gathered.copied());
        }
    }

    fn gather_latest(&mut self) {
        let rows = self.state.rows(self.room);
        let about_finished_tasks: Vec<ShortId> = rows
            .deliveries(DeliveryPosition::default(), false, Order::Backward)
            .take(MAX_SKIPPED)
            .filter(|delivery| rows.is_about_finished_task(delivery))
            .map(|delivery| delivery.id)
            .collect();
        self.others = rows
            .timeline(None, None, Order::Backward)
            .take(MAX_SKIPPED)
            .filter(|row| {
                self.addressed
                    .iter()
                    .all(|(_, unanswered)| unanswered.id != row.id)
            })
            .filter(|row| self.is_by_member(row))
            .filter(|row| !about_finished_tasks.contains(&row.id.short()))
            .take(MAX_OTHERS)
            .collect();
    }

    fn is_by_member(&self, row: &Row) -> bool {
        let author = self.room.replica.author(row.slot.origin);
        self.room.role_of(&author).is_some()
    }
}
