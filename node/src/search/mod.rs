//! Search opens and reads every body: an index of words would put them on disk.

mod query;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parlor_api::{
    Result,
    messages::MAX_PAGE,
    workplace::{Found, Search},
};
use parlor_sync::{RoomId, ShortId, decode};
use query::Query;

use crate::{
    core::{Context, Node, Routes, State},
    notes,
    tasks::with_tasks,
};

/// How many messages are read before the state is let go, so that a search holds up nothing else.
const BATCH: usize = 2048;

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(search);
}

fn search(cx: &Context, call: Search) -> Result<Found> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let query = Query::new(&state, room, call)?;
    let room = room.id;
    drop(state);

    let mut found = Found::default();
    if query.covers_documents("task") {
        find_tasks(&cx.node, room, &query, &mut found)?;
    }
    if query.covers_documents("note") {
        find_notes(&mut cx.node.lock(), room, &query, &mut found)?;
    }
    find_messages(&cx.node, room, &query, &mut found)?;
    Ok(found)
}

fn find_tasks(node: &Node, room: RoomId, query: &Query, found: &mut Found) -> Result<()> {
    with_tasks(node, room, |tasks| {
        let mut newest = tasks.all().rev().filter(|task| query.matches_task(task));
        for task in newest.by_ref().take(query.call.limit) {
            found.tasks.push(tasks.view(task));
        }
        found.more_tasks = newest.count();
        Ok(())
    })
}

fn find_notes(state: &mut State, room: RoomId, query: &Query, found: &mut Found) -> Result<()> {
    for (_, note) in notes::summaries(state, room)? {
        if query.matches_note(&note)
            && let Some(line) = query.best_line(&note.text)
        {
            found.notes.extend(note.view(state, line));
        }
    }
    found.more_notes = found.notes.len().saturating_sub(query.call.limit);
    found.notes.truncate(query.call.limit);
    Ok(())
}

/// Goes back from the newest message, until it has more than enough or reaches the first.
fn find_messages(node: &Node, room: RoomId, query: &Query, found: &mut Found) -> Result<()> {
    let mut before = query.call.before;
    loop {
        let state = node.lock();
        before = search_batch(&state, room, query, before, found)?;
        state.yield_to_others();
        if found.more || before.is_none() {
            break;
        }
    }
    found.messages.reverse();
    Ok(())
}

/// Returns where to go on from, unless it reached the first message.
fn search_batch(
    state: &State,
    room: RoomId,
    query: &Query,
    before: Option<ShortId>,
    found: &mut Found,
) -> Result<Option<ShortId>> {
    let room = state.room(room)?;
    let mut rows = state.rows(room).stretch(before, BATCH);
    let last_of_full_batch = rows.get(BATCH - 1).map(|row| row.id.short());
    rows.retain(|row| query.admits(room.replica.author(row.slot.origin), row.time));
    let is_match =
        |plain: &[u8]| decode(plain).is_ok_and(|message| query.matches_message(&message));
    let hits = state.filter_bodies(room, &rows, is_match)?;

    let wanted = query.call.limit.min(MAX_PAGE) - found.messages.len();
    found.more = hits.len() > wanted;
    for row in hits.iter().take(wanted) {
        found.messages.push(state.listed(room, row)?);
    }
    Ok(last_of_full_batch)
}
