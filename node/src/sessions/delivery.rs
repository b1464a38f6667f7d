//! What is waiting for a session in each room, and how far it has read.

use std::time::Duration;

use parlor_sync::{Role, RoomId};

use super::{Session, notices, session::Addressee};
use crate::{
    Result,
    api::{
        messages::MessageView,
        sessions::{Briefing, Commit, Cursor, FETCHED_TEXT, Fetch, RoomNews, Waiting},
    },
    daemon::Context,
    state::{Delivery, Mark, Room, Sight, State, Table},
    store::Order,
};

/// By session and room.
const CURSORS: Table<Cursor> = Table::new("cursor");
/// More messages of one kind than fit in a hook's output.
const ENOUGH: usize = 80;
/// A briefing has this many unanswered messages, of the last so many and so recent, and this many others.
const BRIEFED_ADDRESSED: usize = 10;
const BRIEFING_LOOKBACK: usize = 200;
const BRIEFING_AGE: Duration = Duration::from_secs(7 * 86_400);
const BRIEFED_OTHERS: usize = 3;

pub fn fetch(cx: &Context, Fetch { harness }: Fetch) -> Result<Waiting> {
    cx.held.take();
    cx.held.replace(Some(Box::new(cx.node.sessions.leases.take(&cx.caller.session))));
    let mut state = cx.node.lock();
    let session = Session::touch(&mut state, &cx.caller, &harness);
    let addressee = session.addressee(&state);
    let (mut heard, mut rooms) = (Vec::new(), Vec::new());
    for room in
        state.rooms().filter(|room| room.role() > Some(Role::Relay) && state.reaches(room, &cx.caller))
    {
        heard.push(room.id);
        rooms.extend(match CURSORS.get(&state, &cursor_key(&state, &session.id, room.id)) {
            Some(cursor) => news(&state, room, &addressee, cursor)?,
            None => Some(briefing(&state, room, &addressee)?),
        });
    }
    drop(state);
    let notices = notices::untold(&cx.node, &session, &heard);
    Ok(Waiting { session_name: session.name().to_owned(), rooms, notices })
}

pub fn commit(cx: &Context, Commit { cursors, told }: Commit) -> Result<()> {
    let _lease = cx.held.take();
    let (mut state, session) = (cx.node.lock(), &cx.caller.session);
    let mut notes: Vec<_> = told.iter().map(|notice| notices::told(&state, session, notice)).collect();
    for (room, new) in cursors {
        let key = cursor_key(&state, session, room);
        let old = CURSORS.get(&state, &key).unwrap_or_default();
        let cursor =
            Cursor { addressed: new.addressed.max(old.addressed), others: new.others.max(old.others) };
        notes.push(CURSORS.put(&state, &key, &cursor));
    }
    state.jot(notes)
}

fn cursor_key(state: &State, session: &str, room: RoomId) -> Vec<u8> {
    [&state.blind(session)[..], &room.0.0].concat()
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
        end: state.mark(),
    }
}

fn news(state: &State, room: &Room, session: &Addressee, cursor: Cursor) -> Result<Option<RoomNews>> {
    let rows = state.rows(room);
    if rows.deliveries(cursor.addressed.min(cursor.others), false, Order::Forward).next().is_none() {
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
