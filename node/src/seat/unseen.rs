//! How far the operator has followed each room.

use parlor_sync::{RoomId, ShortId};

use crate::{
    Result,
    api::{
        Caller,
        seat::{MANY_UNREAD, Seen, Unseen},
    },
    daemon::Context,
    state::{Delivery, List, Mark, Note, Room, State, Table},
    store::Order,
};

/// By room.
const SEEN: Table<Mark> = Table::new("seen");

fn seen(state: &State, room: RoomId) -> Mark {
    SEEN.get(state, &room.0.0).unwrap_or_default()
}

fn unseen(state: &State, room: &Room, caller: &Caller, order: Order) -> impl Iterator<Item = Delivery> {
    let own = Some(state.blind(&caller.session));
    let since = state.rows(room).deliveries(seen(state, room.id), false, order);
    since.filter(move |delivery| delivery.by != own)
}

pub(super) fn first(state: &State, room: &Room, caller: &Caller) -> Option<ShortId> {
    unseen(state, room, caller, Order::Forward).next().map(|delivery| delivery.id)
}

pub fn count(cx: &Context, _: Unseen) -> Result<Vec<(RoomId, usize)>> {
    let state = cx.node.lock();
    let count = |room| unseen(&state, room, &cx.caller, Order::Backward).take(MANY_UNREAD).count();
    Ok(state.rooms().map(|room| (room.id, count(room))).collect())
}

pub fn see(cx: &Context, Seen { room, upto, mut read }: Seen) -> Result<()> {
    let mut state = cx.node.lock();
    let rows = state.rows(state.room(room)?);
    read.retain(|id| rows.is_on(List::Unread, *id));
    let further = upto.filter(|upto| *upto > seen(&state, room));
    let mut notes = Vec::from_iter(further.map(|upto| SEEN.put(&state, &room.0.0, &upto)));
    notes.extend((!read.is_empty()).then_some(Note::Read(room, read)));
    // A write is a change, which has the client look again: with nothing new there must be none.
    if notes.is_empty() { Ok(()) } else { state.jot(notes) }
}
