//! What a session has yet to be given in each room, and which of that one hook gets.
//!
//! Gathering reads only the index. A message is opened only once it has been given space, so a hook's
//! work is bounded by what it prints.

mod briefing;
mod opening;

use std::collections::VecDeque;

use parlor_api::{
    DeliveryPosition, Result,
    sessions::{Cursor, MAX_OUTPUT, RoomNews, urgent_key},
};

use super::{addressee::Addressee, delivery::Scope, progress::Progress};
use crate::{
    core::{Delivery, Room, Row, State, Visibility},
    store::Order,
};

/// The fewest bytes that a message's line takes besides its text.
const LINE_OVERHEAD: usize = 80;
/// How many waiting messages of one kind are counted, in all rooms together.
const MAX_COUNTED: usize = 5000;

/// The messages of one room that wait for one session.
struct Backlog<'a> {
    state: &'a State,
    room: &'a Room,
    session: &'a Addressee,
    /// Oldest first. These are also among `addressed`, if that reaches so far.
    urgent: VecDeque<(DeliveryPosition, Row)>,
    /// Oldest first.
    addressed: VecDeque<(DeliveryPosition, Row)>,
    /// More are addressed to the session than were gathered.
    has_ungathered_addressed: bool,
    /// Newest first.
    others: VecDeque<Row>,
    /// The messages that have been opened so far.
    news: RoomNews,
}

/// The news of those of `rooms` that have any. The room that has waited longest comes first.
pub fn news(
    state: &State,
    rooms: &[&Room],
    progress: &Progress,
    session: &Addressee,
    scope: Scope,
) -> Result<Vec<RoomNews>> {
    let rooms = rooms_with_news(state, rooms, progress, scope)?;
    let most_that_fit = MAX_OUTPUT / LINE_OVERHEAD;
    let limit = (MAX_COUNTED / rooms.len().max(1)).max(most_that_fit);
    let mut backlogs = Vec::new();
    for (room, cursor) in rooms {
        let mut backlog = Backlog::new(state, room, session, cursor.unwrap_or_default());
        if cursor.is_some() {
            // Even if all of it is the session's own, the cursor moves on, so that it is gone through once.
            backlog.gather(progress, scope, limit);
        } else {
            backlog.gather_briefing();
            if scope == Scope::Pressing && backlog.addressed.is_empty() {
                continue;
            }
        }
        backlogs.push(backlog);
    }
    opening::open_what_fits(backlogs)
}

/// Each with the session's cursor. A room with none has yet to be introduced, which is news too.
fn rooms_with_news<'a>(
    state: &State,
    rooms: &[&'a Room],
    progress: &Progress,
    scope: Scope,
) -> Result<Vec<(&'a Room, Option<Cursor>)>> {
    let mut found = Vec::new();
    for room in rooms {
        let cursor = progress.cursor(state, room.id)?;
        if cursor.is_none_or(|cursor| has_messages_after(state, room, cursor, scope)) {
            found.push((*room, cursor));
        }
    }
    found.sort_by_key(|(_, cursor)| cursor.map(|cursor| cursor.addressed.max(cursor.others)));
    Ok(found)
}

fn has_messages_after(state: &State, room: &Room, cursor: Cursor, scope: Scope) -> bool {
    let since = match scope {
        Scope::Everything => cursor.addressed.min(cursor.others),
        Scope::Pressing => cursor.addressed,
    };
    let only_addressed = scope == Scope::Pressing;
    let mut deliveries = state
        .rows(room)
        .deliveries(since, only_addressed, Order::Forward);
    deliveries.next().is_some()
}

/// The first `limit` items, and whether there are more.
fn first_items<T>(mut items: impl Iterator<Item = T>, limit: usize) -> (VecDeque<T>, bool) {
    let first = items.by_ref().take(limit).collect();
    (first, items.next().is_some())
}

impl<'a> Backlog<'a> {
    fn new(state: &'a State, room: &'a Room, session: &'a Addressee, cursor: Cursor) -> Self {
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
                others: state.delivery_position(),
            },
        };
        Self {
            state,
            room,
            session,
            urgent: VecDeque::new(),
            addressed: VecDeque::new(),
            has_ungathered_addressed: false,
            others: VecDeque::new(),
            news,
        }
    }

    /// Gathers up to `limit` messages of each kind.
    fn gather(&mut self, progress: &Progress, scope: Scope, limit: usize) {
        self.gather_addressed(progress, limit);
        match scope {
            Scope::Everything => self.gather_others(limit),
            Scope::Pressing => self.news.end.others = self.news.cursor.others,
        }
    }

    fn gather_addressed(&mut self, progress: &Progress, limit: usize) {
        let rows = self.state.rows(self.room);
        let since = self.news.cursor.addressed;
        let unseen = |delivery: Delivery| {
            let row = self.addressed_row(&delivery)?;
            let was_shown_early = progress.was_told(self.state, &urgent_key(delivery.id));
            (!was_shown_early).then_some((delivery.position, row))
        };
        let urgent = rows.urgent(since).filter_map(&unseen).take(limit).collect();
        let all = rows
            .deliveries(since, true, Order::Forward)
            .filter_map(&unseen);
        let (addressed, has_more) = first_items(all, limit);
        self.urgent = urgent;
        self.addressed = addressed;
        self.has_ungathered_addressed = has_more;
        self.news.uncounted |= has_more;
    }

    fn gather_others(&mut self, limit: usize) {
        let rows = self.state.rows(self.room);
        let since = self.news.cursor.others;
        let others_in = |order| {
            let deliveries = rows.deliveries(since, false, order);
            deliveries.filter_map(|delivery| self.other_row(&delivery))
        };
        let (newest, has_more) = first_items(others_in(Order::Backward), limit);
        let mut first_to_arrive = None;
        if has_more {
            first_to_arrive = others_in(Order::Forward).next();
        }
        let first = newest
            .iter()
            .chain(&first_to_arrive)
            .min_by_key(|row| row.order());
        self.news.first_other = first.map(|row| row.id.short());
        self.news.uncounted |= has_more;
        self.others = newest;
    }

    /// `None` unless the session is to be given it as addressed to it.
    fn addressed_row(&self, delivery: &Delivery) -> Option<Row> {
        let rows = self.state.rows(self.room);
        if !self.session.is_addressed(delivery) || rows.is_about_finished_task(delivery) {
            return None;
        }
        self.readable_row(delivery)
    }

    /// `None` for a message to the session or by it.
    fn other_row(&self, delivery: &Delivery) -> Option<Row> {
        if self.session.is_addressed(delivery) || self.session.wrote(delivery) {
            return None;
        }
        self.readable_row(delivery)
    }

    fn readable_row(&self, delivery: &Delivery) -> Option<Row> {
        let row = self.state.rows(self.room).get(delivery.seq);
        (row.visibility == Visibility::Shown).then_some(row)
    }
}
