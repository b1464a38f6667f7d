//! `room read`, `show` and `tail`.

use std::{collections::BTreeMap, time::Duration};

use itertools::{Either, Itertools};
use parlor_api::{
    Result, Who,
    messages::{MAX_PAGE, MessageView, Page, Read, Show, Shown, Tail, Tailed},
};
use parlor_sync::ShortId;

use crate::{
    core::{Context, List, LocalRecord, Room, Row, State, Visibility},
    store::Order,
};

/// How many messages a tail takes from the state at once.
const TAIL_STRIDE: usize = 256;

pub fn read(
    cx: &Context,
    Read {
        room,
        limit,
        after,
        from,
        before,
        thread,
        glance,
    }: Read,
) -> Result<Page> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let rows = state.rows(room);
    [after, before]
        .into_iter()
        .flatten()
        .try_for_each(|id| state.find_message(room, id).map(drop))?;
    let order = if after.or(from).is_some() {
        Order::Forward
    } else {
        Order::Backward
    };
    let after = after.or(from.and_then(|from| {
        Some(
            rows.timeline(None, Some(from), Order::Backward)
                .next()?
                .id
                .short(),
        )
    }));
    let mut found = match thread {
        None => Either::Left(rows.timeline(after, before, order)),
        Some(id) => {
            let mut thread = conversation(&state, room, id)?;
            thread.retain(|row| {
                after < Some(row.id.short()) && before.is_none_or(|before| row.id.short() < before)
            });
            if order == Order::Backward {
                thread.reverse();
            }
            Either::Right(thread.into_iter())
        }
    };
    let messages = found
        .by_ref()
        .take(limit.min(MAX_PAGE))
        .map(|row| state.listed(room, &row));
    let mut messages = messages.collect::<Result<Vec<_>>>()?;
    if order == Order::Backward {
        messages.reverse();
    }
    let read = unread_among(&state, room, &messages).filter(|_| !glance);
    let gaps = state.gaps_hiding_messages(room);
    let page = Page {
        messages,
        more: found.next().is_some(),
        total: room.readable,
        unreadable: room.unreadable(),
        gaps,
    };
    drop(found);
    note_read(&mut state, read);
    Ok(page)
}

fn unread_among(state: &State, room: &Room, messages: &[MessageView]) -> Option<LocalRecord> {
    let addressed = messages
        .iter()
        .filter(|message| message.to.iter().any(Who::is_self))
        .map(|message| message.id);
    let unread: Vec<ShortId> = addressed
        .filter(|id| state.rows(room).is_on(List::Unread, *id))
        .collect();
    (!unread.is_empty()).then_some(LocalRecord::Read(room.id, unread))
}

/// Reading works on a full disk too; the inbox then just does not hear of it.
fn note_read(state: &mut State, read: Option<LocalRecord>) {
    _ = read.map(|read| state.commit_unsynced(vec![read]));
}

/// Every readable message that replies lead to from `id`, either way, in timeline order.
fn conversation(state: &State, room: &Room, id: ShortId) -> Result<Vec<Row>> {
    let rows = state.rows(room);
    let (mut found, mut unvisited) = (BTreeMap::new(), vec![state.find_message(room, id)?]);
    while let Some(row) = unvisited.pop() {
        if found.insert(row.id, row).is_none() {
            unvisited.extend(
                state
                    .message(room, &row)?
                    .0
                    .re
                    .and_then(|question| rows.message(question)),
            );
            unvisited.extend(rows.replies(row.id.short()));
        }
    }
    Ok(found.into_values().collect())
}

pub fn show(cx: &Context, Show { room, id }: Show) -> Result<Shown> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let message = state.view(room, &state.find_message(room, id)?, usize::MAX)?;
    let read = unread_among(&state, room, std::slice::from_ref(&message));
    note_read(&mut state, read);
    Ok(Shown { message })
}

pub fn tail(cx: &Context, Tail { room, after }: Tail) -> Result<()> {
    let state = cx.node.lock();
    let only = room
        .map(|room| state.resolve(&cx.caller, &room).map(|room| room.id))
        .transpose()?;
    let mut mark = after.unwrap_or(state.mark());
    drop(state);
    cx.progress::<Tail>(Tailed {
        mark,
        message: None,
    })?;
    loop {
        let news = cx.wait(Duration::MAX, |state| {
            let wanted = |room: &&Room| {
                // A room can be bound elsewhere while it is being followed.
                only.is_none_or(|id| id == room.id)
                    && (!cx.caller.agent || state.reaches(room, &cx.caller))
            };
            let each = state.rooms().filter(wanted).map(|room| {
                state
                    .rows(room)
                    .deliveries(mark, false, Order::Forward)
                    .map(move |found| (room, found))
            });
            let tailed = each
                .kmerge_by(|a, b| a.1.mark < b.1.mark)
                .take(TAIL_STRIDE)
                .map(|(room, delivery)| {
                    let row = Some(state.rows(room).get(delivery.seq))
                        .filter(|row| row.visibility == Visibility::Shown);
                    Ok(Tailed {
                        mark: delivery.mark,
                        message: row.map(|row| state.listed(room, &row)).transpose()?,
                    })
                });
            Some(tailed.collect::<Vec<Result<_>>>()).filter(|news| !news.is_empty())
        })?;
        for tailed in news.into_iter().flatten() {
            let tailed = tailed?;
            mark = tailed.mark;
            if tailed.message.is_some() {
                cx.progress::<Tail>(tailed)?;
            }
        }
    }
}
