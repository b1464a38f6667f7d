//! What is waiting for a session in each room, and how far it has read.

use std::time::Duration;

use parlor_sync::Role;

use super::{Session, notices, reader::Reader, session::Addressee};
use crate::{
    Result,
    api::{
        Caller,
        messages::MessageView,
        sessions::{Briefing, Commit, Cursor, FETCHED_TEXT, Fetch, Moment, RoomNews, Waiting},
    },
    daemon::Context,
    state::{Delivery, Mark, Room, Sight, State},
    store::Order,
};

/// More messages of one kind than fit in a hook's output.
const ENOUGH: usize = 80;
/// A briefing has this many unanswered messages, of the last so many and so recent, and this many others.
const BRIEFED_ADDRESSED: usize = 10;
const BRIEFING_LOOKBACK: usize = 200;
const BRIEFING_AGE: Duration = Duration::from_secs(7 * 86_400);
const BRIEFED_OTHERS: usize = 3;

pub fn fetch(cx: &Context, fetch: Fetch) -> Result<Waiting> {
    cx.held.take();
    let lease = cx.node.sessions.leases.take(&cx.caller.session);
    let (mut state, moment) = (cx.node.lock(), fetch.moment);
    let mut session = Session::touch(&mut state, &cx.caller, fetch);
    let mut waiting = Waiting { session_name: session.name().to_owned(), ..Waiting::default() };
    cx.node.sessions.wakes.hook_fired(&session.id, moment);
    if matches!(moment, Moment::Open | Moment::Close) {
        return Ok(waiting);
    }
    let reader = Reader::new(&state, &session.id, moment == Moment::Glimpse);
    let (addressee, everything) =
        (session.addressee(&state), matches!(moment, Moment::Prompt | Moment::Woken));
    let mut heard = Vec::new();
    for room in state.rooms().filter(|room| state.delivers(room, &cx.caller)) {
        heard.push(room.id);
        waiting.rooms.extend(match reader.cursor(&state, room.id) {
            Some(cursor) => news(&state, room, &addressee, cursor, everything)?,
            None => Some(briefing(&state, room, &addressee)?)
                .filter(|news| everything || !news.addressed.is_empty()),
        });
    }
    if moment == Moment::End && !cx.node.sessions.wakes.continues(&mut state, &mut session, &waiting.rooms) {
        return Ok(Waiting { rooms: Vec::new(), ..waiting });
    }
    drop(state);
    waiting.notices = notices::untold(&cx.node, &session, &reader, &heard, everything);
    if !(waiting.rooms.is_empty() && waiting.notices.is_empty()) {
        cx.held.replace(Some(Box::new(lease)));
    }
    Ok(waiting)
}

pub fn commit(cx: &Context, Commit { cursors, told, glimpsed }: Commit) -> Result<()> {
    let _lease = cx.held.take();
    let mut state = cx.node.lock();
    let reader = Reader::new(&state, &cx.caller.session, glimpsed);
    let told = told.iter().map(|notice| reader.tell(&state, notice));
    let notes = told.chain(cursors.into_iter().map(|(room, to)| reader.advance(&state, room, to))).collect();
    cx.node.sessions.wakes.note_served(&cx.caller.session);
    state.jot(notes)
}

impl State {
    /// Whether the hook of an agent that works where `caller` does speaks of `room`.
    pub(super) fn delivers(&self, room: &Room, caller: &Caller) -> bool {
        room.role() > Some(Role::Relay) && self.reaches(room, caller)
    }
}

/// `None` for a message that no longer counts.
fn open(state: &State, room: &Room, delivery: &Delivery) -> Option<Result<MessageView>> {
    let row = state.rows(room).get(delivery.seq);
    (row.sight == Sight::Shown).then(|| state.view(room, &row, FETCHED_TEXT))
}

fn blank(state: &State, room: &Room, cursor: Cursor) -> RoomNews {
    RoomNews {
        name: state.name(room),
        briefing: None,
        addressed: Vec::new(),
        more_addressed: 0,
        others: Vec::new(),
        more_others: 0,
        first_other: None,
        cursor,
        end: Cursor { addressed: state.mark(), others: state.mark() },
    }
}

/// Without `everything`, only what is addressed to the session.
fn news(
    state: &State,
    room: &Room,
    session: &Addressee,
    cursor: Cursor,
    everything: bool,
) -> Result<Option<RoomNews>> {
    let rows = state.rows(room);
    let since = if everything { cursor.addressed.min(cursor.others) } else { cursor.addressed };
    if rows.deliveries(since, !everything, Order::Forward).next().is_none() {
        return Ok(None);
    }
    // Even if all of it is the session's own, the cursor moves on, so that it is not gone through again.
    let mut news = blank(state, room, cursor);
    for delivery in
        rows.deliveries(cursor.addressed, true, Order::Forward).filter(|found| session.is_addressed(found))
    {
        if news.addressed.len() == ENOUGH {
            news.more_addressed += 1;
        } else if let Some(message) = open(state, room, &delivery) {
            news.addressed.push((delivery.mark, message?));
        }
    }
    if !everything {
        news.end.others = cursor.others;
        return Ok(Some(news));
    }
    let others = rows.deliveries(cursor.others, false, Order::Backward);
    for delivery in others.filter(|found| !session.is_addressed(found) && !session.wrote(found)) {
        news.first_other = Some(news.first_other.map_or(delivery.id, |first| first.min(delivery.id)));
        if news.others.len() == ENOUGH {
            news.more_others += 1;
        } else {
            news.others.extend(open(state, room, &delivery).transpose()?);
        }
    }
    news.others.sort_by_key(|message| message.id);
    Ok(Some(news))
}

fn briefing(state: &State, room: &Room, session: &Addressee) -> Result<RoomNews> {
    let rows = state.rows(room);
    let mut news = blank(state, room, Cursor::default());
    let members =
        room.members().iter().filter(|(key, member)| **key != state.me && member.role > Role::Relay);
    let members = members.map(|(key, _)| state.who(*key)).collect();
    news.briefing = room.role().map(|role| Briefing { role, members });
    for delivery in rows.deliveries(Mark::default(), true, Order::Backward).take(BRIEFING_LOOKBACK) {
        let unanswered = session.is_addressed(&delivery) && rows.replies(delivery.id).next().is_none();
        if unanswered && news.addressed.len() < BRIEFED_ADDRESSED {
            let message = open(state, room, &delivery)
                .transpose()?
                .filter(|message| message.ts.elapsed() < BRIEFING_AGE);
            news.addressed.splice(..0, message.map(|message| (delivery.mark, message)));
        }
    }
    let is_listed = |id| news.addressed.iter().any(|(_, message)| message.id == id);
    let last = rows
        .timeline(None, None, Order::Backward)
        .filter(|row| !is_listed(row.id.short()))
        .take(BRIEFED_OTHERS);
    let last = last.map(|row| state.view(room, &row, FETCHED_TEXT)).collect::<Result<Vec<_>>>()?;
    news.others = last.into_iter().rev().collect();
    news.more_others = room.readable.saturating_sub((news.addressed.len() + news.others.len()) as u64);
    Ok(news)
}
