//! Lists the messages that something is still to be done about.

use std::cmp::Reverse;

use parlor_api::{
    Caller, Result,
    messages::{MAX_PAGE, MessageView},
    workplace::{Inbox, Needs, OpenQuestions, Owed, OwedMessage},
};
use parlor_sync::Message;

use crate::{
    core::{Context, Delivery, List, Room, Row, State, Visibility},
    sessions::{self, Session},
};

/// A message in the inbox, which has not been opened yet.
struct Item<'a> {
    room: &'a Room,
    row: Row,
    /// If not, it is only unread.
    needs_reply: bool,
}

pub fn inbox(cx: &Context, Inbox { room, limit }: Inbox) -> Result<Owed> {
    let state = cx.node.lock();
    let rooms: Vec<&Room> = match room {
        Some(name) => vec![state.resolve(&cx.caller, &name)?],
        None => state
            .rooms()
            .filter(|room| is_listed_for(&state, room, &cx.caller))
            .collect(),
    };
    let session = Session::of(&state, &cx.caller)?.addressee(&state);
    // A person sees all that the node owes, whichever of its sessions was asked.
    let is_mine = |delivery: &Delivery| {
        if cx.caller.agent {
            session.is_addressed(delivery)
        } else {
            !session.wrote(delivery)
        }
    };
    let mut items = Vec::new();
    for room in rooms {
        // One more than fits shows whether there are more.
        items.extend(items_in(
            &state,
            room,
            &cx.caller,
            &is_mine,
            limit.saturating_add(1),
        )?);
    }
    // What needs a reply is kept before what is only unread, and the newer before the older.
    items.sort_by_key(|item| (!item.needs_reply, Reverse(item.row.id.short())));
    let more = items.len() > limit;
    items.truncate(limit);
    items.sort_by_key(|item| item.row.id.short());
    let messages = items
        .iter()
        .map(|item| item.open(&state))
        .collect::<Result<_>>()?;
    Ok(Owed { messages, more })
}

fn is_listed_for(state: &State, room: &Room, caller: &Caller) -> bool {
    room.role().is_some() && (!caller.agent || state.reaches(room, caller))
}

/// The newest `limit` that need a reply, and as many that are only unread.
fn items_in<'a>(
    state: &State,
    room: &'a Room,
    caller: &Caller,
    is_mine: &impl Fn(&Delivery) -> bool,
    limit: usize,
) -> Result<Vec<Item<'a>>> {
    let rows = state.rows(room);
    let cursor = sessions::cursor(state, &caller.session, room.id)?.unwrap_or_default();
    let is_only_unread = |delivery: &Delivery| {
        delivery.position > cursor.addressed
            && !rows.is_about_finished_task(delivery)
            && !rows.is_on(List::Owed, delivery.id)
    };
    let item = |delivery: Delivery, needs_reply| {
        let row = shown_row(state, room, &delivery)?;
        Some(Item {
            room,
            row,
            needs_reply,
        })
    };
    let owed = rows
        .list(List::Owed)
        .filter(is_mine)
        .filter_map(|delivery| item(delivery, true));
    let unread = rows
        .list(List::Unread)
        .filter(is_mine)
        .filter(is_only_unread)
        .filter_map(|delivery| item(delivery, false));
    Ok(owed.take(limit).chain(unread.take(limit)).collect())
}

impl Item<'_> {
    fn open(&self, state: &State) -> Result<OwedMessage> {
        let message = state.listed(self.room, &self.row)?;
        let owed = if !self.needs_reply {
            Needs::Read
        } else if message.kind == Message::ASK {
            Needs::Answer
        } else {
            Needs::Ack
        };
        Ok(OwedMessage { message, owed })
    }
}

pub fn open_questions(cx: &Context, call: OpenQuestions) -> Result<Vec<MessageView>> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let newest: Vec<Row> = state
        .rows(room)
        .list(List::Questions)
        .filter_map(|question| shown_row(&state, room, &question))
        .take(call.limit.min(MAX_PAGE))
        .collect();
    newest
        .iter()
        .rev()
        .map(|row| state.listed(room, row))
        .collect()
}

/// `None` for a message that no longer counts.
pub fn shown_row(state: &State, room: &Room, delivery: &Delivery) -> Option<Row> {
    let row = state.rows(room).get(delivery.seq);
    (row.visibility == Visibility::Shown).then_some(row)
}
