//! `room read` and `room show`.

use std::collections::BTreeMap;

use itertools::Either;
use parlor_api::{
    Result, Who,
    messages::{MAX_PAGE, MessageView, Page, Read, Show, Shown},
};
use parlor_sync::{RoomId, ShortId};

use crate::{
    core::{Context, List, LocalRecord, Room, Row, State},
    store::Order,
};

pub fn read(cx: &Context, read: Read) -> Result<Page> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &read.room)?;
    let page = page(&state, room, &read)?;
    if !read.glance {
        let room = room.id;
        mark_read(&mut state, room, &page.messages);
    }
    Ok(page)
}

pub fn show(cx: &Context, Show { room, id }: Show) -> Result<Shown> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let row = state.find_message(room, id)?;
    let message = state.view(room, &row, usize::MAX)?;
    let untrusted = !state.is_trusted(&room.replica.author(row.slot.origin));
    mark_read(&mut state, message.room, std::slice::from_ref(&message));
    Ok(Shown { message, untrusted })
}

fn page(state: &State, room: &Room, read: &Read) -> Result<Page> {
    // A bound that is no readable message is an error, and not an empty page.
    for bound in [read.after, read.before].into_iter().flatten() {
        state.find_message(room, bound)?;
    }
    let order = if read.goes_forward() {
        Order::Forward
    } else {
        Order::Backward
    };
    let after = read
        .after
        .or_else(|| message_before(state, room, read.from?));
    let mut rows = match read.thread {
        None => Either::Left(state.rows(room).timeline(after, read.before, order)),
        Some(id) => {
            let mut thread = thread_of(state, room, id)?;
            thread.retain(|row| is_between(row.id.short(), after, read.before));
            if order == Order::Backward {
                thread.reverse();
            }
            Either::Right(thread.into_iter())
        }
    };
    let mut messages = Vec::new();
    for row in rows.by_ref().take(read.limit.min(MAX_PAGE)) {
        messages.push(state.listed(room, &row)?);
    }
    if order == Order::Backward {
        messages.reverse();
    }
    Ok(Page {
        messages,
        more: rows.next().is_some(),
        total: room.readable,
        unreadable: room.unreadable(),
        gaps: state.gaps_hiding_messages(room),
    })
}

fn message_before(state: &State, room: &Room, id: ShortId) -> Option<ShortId> {
    let mut earlier = state.rows(room).timeline(None, Some(id), Order::Backward);
    Some(earlier.next()?.id.short())
}

fn is_between(id: ShortId, after: Option<ShortId>, before: Option<ShortId>) -> bool {
    after.is_none_or(|after| after < id) && before.is_none_or(|before| id < before)
}

/// Every readable message that replies lead to from `id`, either way, in timeline order.
fn thread_of(state: &State, room: &Room, id: ShortId) -> Result<Vec<Row>> {
    let rows = state.rows(room);
    let mut found = BTreeMap::new();
    let mut unvisited = vec![state.find_message(room, id)?];
    while let Some(row) = unvisited.pop() {
        if found.insert(row.id, row).is_none() {
            let (message, _) = state.message(room, &row)?;
            unvisited.extend(message.re.and_then(|question| rows.message(question)));
            unvisited.extend(rows.replies(row.id.short()));
        }
    }
    Ok(found.into_values().collect())
}

/// Takes `messages` off the inbox's list of unread ones.
fn mark_read(state: &mut State, room: RoomId, messages: &[MessageView]) {
    let Some(rows) = state.find_room(room).map(|room| state.rows(room)) else {
        return;
    };
    let unread: Vec<ShortId> = messages
        .iter()
        .filter(|message| message.to.iter().any(Who::is_self))
        .map(|message| message.id)
        .filter(|id| rows.is_on(List::Unread, *id))
        .collect();
    if !unread.is_empty() {
        // Reading works on a full disk too. The messages then stay in the inbox.
        _ = state.commit_unsynced(vec![LocalRecord::Read(room, unread)]);
    }
}
