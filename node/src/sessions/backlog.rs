//! What a session has yet to be given in each room, and which of that one hook gets.
//!
//! Gathering reads only the index. A message is opened only once it has been given space, so a hook's
//! work is bounded by what it prints.

use std::{collections::VecDeque, time::Duration};

use parlor_api::{
    DeliveryPosition, Result,
    messages::MessageView,
    sessions::{Briefing, Cursor, FETCHED_TEXT, MAX_OUTPUT, RoomNews, urgent_key},
};
use parlor_sync::{Role, ShortId};

use super::{reader::Reader, session::Addressee};
use crate::{
    core::{Delivery, Room, Row, State, Visibility},
    store::Order,
};

/// The fewest bytes that a message's row takes besides its text.
const ROW_OVERHEAD: usize = 80;
/// How many waiting messages of one kind are counted, in all rooms together.
const COUNTED: usize = 5000;
/// A briefing has this many unanswered messages, so recent, and this many others.
const BRIEFED_ADDRESSED: usize = 10;
const BRIEFING_AGE: Duration = Duration::from_secs(7 * 86_400);
const BRIEFED_OTHERS: usize = 3;
/// A briefing looks no further back once it has passed over this many messages as out of date.
const BRIEFING_PATIENCE: usize = 200;

/// One room's.
pub struct Backlog<'a> {
    state: &'a State,
    room: &'a Room,
    /// Oldest first. These are also among `addressed`, if that reaches so far.
    urgent: VecDeque<(DeliveryPosition, Row)>,
    /// Oldest first.
    addressed: VecDeque<(DeliveryPosition, Row)>,
    /// More are addressed to the session than were gathered.
    addressed_is_cut: bool,
    /// Newest first.
    others: VecDeque<Row>,
    /// The messages that have been opened so far.
    news: RoomNews,
}

impl<'a> Backlog<'a> {
    /// For those of `rooms` that have something to say, of which the one that has waited longest comes
    /// first. Without `everything`, only what is addressed to the session.
    pub fn gather(
        state: &'a State,
        rooms: &[&'a Room],
        reader: &Reader,
        session: &Addressee,
        everything: bool,
    ) -> Result<Vec<Self>> {
        let has_news = |(room, cursor): &(&Room, Option<Cursor>)| {
            let Some(cursor) = cursor else { return true };
            let since = if everything {
                cursor.addressed.min(cursor.others)
            } else {
                cursor.addressed
            };
            state
                .rows(room)
                .deliveries(since, !everything, Order::Forward)
                .next()
                .is_some()
        };
        let cursors = rooms
            .iter()
            .map(|room| Ok((*room, reader.cursor(state, room.id)?)));
        let mut busy = cursors.collect::<Result<Vec<_>>>()?;
        busy.retain(has_news);
        busy.sort_by_key(|(_, cursor)| cursor.map(|cursor| cursor.addressed.max(cursor.others)));
        let limit = (COUNTED / busy.len().max(1)).max(MAX_OUTPUT / ROW_OVERHEAD);
        let mut backlogs = Vec::new();
        for (room, cursor) in busy {
            let mut backlog = Self::new(state, room, cursor.unwrap_or_default());
            if cursor.is_none() {
                backlog.gather_briefing(session);
                if !everything && backlog.addressed.is_empty() {
                    continue;
                }
            } else {
                // Even if all of it is the session's own, the cursor moves on, so that it is not gone through again.
                backlog.gather_addressed(reader, session, limit);
                if everything {
                    backlog.gather_others(session, limit);
                } else {
                    backlog.news.end.others = backlog.news.cursor.others;
                }
            }
            backlogs.push(backlog);
        }
        Ok(backlogs)
    }

    fn new(state: &'a State, room: &'a Room, cursor: Cursor) -> Self {
        let news = RoomNews {
            name: state.name(room),
            briefing: None,
            urgent: Vec::new(),
            addressed: Vec::new(),
            more_addressed: 0,
            others: Vec::new(),
            more_others: 0,
            uncounted: false,
            postponed: false,
            first_other: None,
            cursor,
            end: Cursor {
                addressed: cursor.addressed,
                others: state.mark(),
            },
        };
        Self {
            state,
            room,
            urgent: VecDeque::new(),
            addressed: VecDeque::new(),
            addressed_is_cut: false,
            others: VecDeque::new(),
            news,
        }
    }

    /// `None` for a message that no longer counts.
    fn row(&self, delivery: &Delivery) -> Option<Row> {
        Some(self.state.rows(self.room).get(delivery.seq))
            .filter(|row| row.visibility == Visibility::Shown)
    }

    /// `None` unless the session is to be given it as addressed to it.
    fn addressed_row(
        &self,
        session: &Addressee,
        delivery: &Delivery,
    ) -> Option<(DeliveryPosition, Row)> {
        if !session.is_addressed(delivery)
            || self.state.rows(self.room).is_about_finished_task(delivery)
        {
            return None;
        }
        Some((delivery.mark, self.row(delivery)?))
    }

    fn gather_addressed(&mut self, reader: &Reader, session: &Addressee, limit: usize) {
        let rows = self.state.rows(self.room);
        let since = self.news.cursor.addressed;
        let unseen = |delivery: Delivery| {
            let found = self.addressed_row(session, &delivery)?;
            (!reader.was_told(self.state, &urgent_key(delivery.id))).then_some(found)
        };
        let urgent = rows.urgent(since).filter_map(&unseen).take(limit).collect();
        let mut all = rows
            .deliveries(since, true, Order::Forward)
            .filter_map(&unseen);
        let addressed = all.by_ref().take(limit).collect();
        let is_cut = all.next().is_some();
        drop(all);
        self.urgent = urgent;
        self.addressed = addressed;
        self.addressed_is_cut = is_cut;
        self.news.uncounted |= is_cut;
    }

    fn gather_others(&mut self, session: &Addressee, limit: usize) {
        let rows = self.state.rows(self.room);
        let since = self.news.cursor.others;
        let other = |delivery: Delivery| {
            if session.is_addressed(&delivery) || session.wrote(&delivery) {
                return None;
            }
            self.row(&delivery)
        };
        let mut all = rows
            .deliveries(since, false, Order::Backward)
            .filter_map(&other);
        let others: VecDeque<Row> = all.by_ref().take(limit).collect();
        let is_cut = all.next().is_some();
        drop(all);
        let first_to_arrive = if is_cut {
            rows.deliveries(since, false, Order::Forward)
                .find_map(&other)
        } else {
            None
        };
        self.news.first_other = others
            .iter()
            .chain(&first_to_arrive)
            .min_by_key(|row| row.order())
            .map(|row| row.id.short());
        self.news.uncounted |= is_cut;
        self.others = others;
    }

    fn gather_briefing(&mut self, session: &Addressee) {
        let (state, room) = (self.state, self.room);
        let rows = state.rows(room);
        let members = room
            .members()
            .iter()
            .filter(|(key, member)| **key != state.me && member.role > Role::Relay);
        let members = members.map(|(key, _)| state.who(*key)).collect();
        self.news.briefing = room.role().map(|role| Briefing { role, members });

        self.gather_unanswered(session);
        if let Some((oldest, _)) = self.addressed.front() {
            // A briefing that is shown only in part goes on from its oldest message.
            let mut marks = rows
                .deliveries(DeliveryPosition::default(), true, Order::Backward)
                .map(|delivery| delivery.mark);
            self.news.cursor.addressed = marks.find(|mark| mark < oldest).unwrap_or_default();
            self.news.end.addressed = self.news.cursor.addressed;
            let listed = |delivery: Delivery| {
                self.addressed
                    .iter()
                    .find(|(mark, _)| *mark == delivery.mark)
                    .copied()
            };
            self.urgent = rows
                .urgent(self.news.cursor.addressed)
                .filter_map(listed)
                .collect();
        }

        let latest = rows
            .deliveries(DeliveryPosition::default(), false, Order::Backward)
            .take(BRIEFING_PATIENCE);
        let finished: Vec<ShortId> = latest
            .filter(|delivery| rows.is_about_finished_task(delivery))
            .map(|delivery| delivery.id)
            .collect();
        let is_current = |row: &Row| self.is_by_member(row) && !finished.contains(&row.id.short());
        let is_listed = |row: &Row| self.addressed.iter().any(|(_, listed)| listed.id == row.id);
        let last = rows
            .timeline(None, None, Order::Backward)
            .take(BRIEFING_PATIENCE);
        self.others = last
            .filter(|row| !is_listed(row) && is_current(row))
            .take(BRIEFED_OTHERS)
            .collect();
        self.news.more_others = room
            .readable
            .saturating_sub((self.addressed.len() + self.others.len()) as u64);
    }

    fn gather_unanswered(&mut self, session: &Addressee) {
        let rows = self.state.rows(self.room);
        let mut out_of_date = 0;
        for delivery in rows.deliveries(DeliveryPosition::default(), true, Order::Backward) {
            if self.addressed.len() == BRIEFED_ADDRESSED || out_of_date == BRIEFING_PATIENCE {
                break;
            }
            if rows.get(delivery.seq).time.elapsed() > BRIEFING_AGE {
                out_of_date += 1;
            } else if let Some((mark, row)) = self.addressed_row(session, &delivery)
                && self.is_by_member(&row)
                && rows.replies(delivery.id).next().is_none()
            {
                self.addressed.push_front((mark, row));
            }
        }
    }

    fn is_by_member(&self, row: &Row) -> bool {
        self.room
            .role_of(&self.room.replica.author(row.slot.origin))
            .is_some()
    }

    fn open(&self, row: &Row) -> Result<(MessageView, usize)> {
        let message = self.state.view(self.room, row, FETCHED_TEXT)?;
        let size = (message.text.len() + ROW_OVERHEAD).min(FETCHED_TEXT);
        Ok((message, size))
    }

    /// Each of these three opens the next message of its kind, and gives the least space that it takes.
    fn open_urgent(&mut self) -> Result<Option<usize>> {
        let Some((mark, row)) = self.urgent.pop_front() else {
            return Ok(None);
        };
        let (message, size) = self.open(&row)?;
        self.news.urgent.push((mark, message));
        Ok(Some(size))
    }

    fn open_addressed(&mut self) -> Result<Option<usize>> {
        while let Some((mark, row)) = self.addressed.pop_front() {
            self.news.end.addressed = mark;
            if !self.is_opened_as_urgent(mark) {
                let (message, size) = self.open(&row)?;
                self.news.addressed.push((mark, message));
                return Ok(Some(size));
            }
        }
        Ok(None)
    }

    fn open_other(&mut self) -> Result<Option<usize>> {
        let Some(row) = self.others.pop_front() else {
            return Ok(None);
        };
        let (message, size) = self.open(&row)?;
        self.news.others.push(message);
        Ok(Some(size))
    }

    fn is_opened_as_urgent(&self, mark: DeliveryPosition) -> bool {
        self.news.urgent.iter().any(|(opened, _)| *opened == mark)
    }

    /// Counts what was not opened.
    fn into_news(self) -> RoomNews {
        let more_addressed = self
            .addressed
            .iter()
            .filter(|(mark, _)| !self.is_opened_as_urgent(*mark))
            .count();
        let mut news = self.news;
        news.more_addressed = more_addressed as u64;
        news.more_others += self.others.len() as u64;
        if more_addressed == 0 && !self.addressed_is_cut {
            news.end.addressed = self.state.mark();
        }
        let none_opened =
            news.urgent.is_empty() && news.addressed.is_empty() && news.others.is_empty();
        news.postponed = none_opened && !(self.addressed.is_empty() && self.others.is_empty());
        let rows = self.state.rows(self.room);
        news.others
            .sort_by_cached_key(|message| rows.order_of(message.id));
        news
    }
}

/// Opens as many messages as a hook may have space for.
pub fn share_out(mut backlogs: Vec<Backlog>) -> Result<Vec<RoomNews>> {
    // Urgent messages have an allowance of their own, so that the cursor moves however many there are.
    in_turns(&mut backlogs, MAX_OUTPUT, Backlog::open_urgent)?;
    let space = in_turns(&mut backlogs, MAX_OUTPUT, Backlog::open_addressed)?;
    in_turns(&mut backlogs, space, Backlog::open_other)?;
    Ok(backlogs.into_iter().map(Backlog::into_news).collect())
}

/// Has each room open one message, round after round, until `space` is used. Returns what is left of it.
fn in_turns<'a>(
    backlogs: &mut [Backlog<'a>],
    mut space: usize,
    open_next: fn(&mut Backlog<'a>) -> Result<Option<usize>>,
) -> Result<usize> {
    let mut turns: VecDeque<&mut Backlog<'a>> = backlogs.iter_mut().collect();
    while space > 0
        && let Some(backlog) = turns.pop_front()
    {
        if let Some(size) = open_next(backlog)? {
            space = space.saturating_sub(size);
            turns.push_back(backlog);
        }
    }
    Ok(space)
}
