//! How far the operator has followed each room.

use parlor_api::{
    Caller, DeliveryPosition, Result,
    events::Event,
    terminal::{CountUnseen, MANY_UNREAD, MarkSeen},
};
use parlor_sync::{RoomId, ShortId};

use crate::{
    core::{Context, Delivery, List, LocalRecord, Room, State, Table},
    store::Order,
};

/// By room.
const SEEN: Table<DeliveryPosition> = Table::new("seen");

fn seen(state: &State, room: RoomId) -> Result<DeliveryPosition> {
    Ok(SEEN.get(state, &room.0.0)?.unwrap_or_default())
}

fn unseen(
    state: &State,
    room: &Room,
    caller: &Caller,
    order: Order,
) -> Result<impl Iterator<Item = Delivery>> {
    let own = Some(state.blind(&caller.session));
    let since = state
        .rows(room)
        .deliveries(seen(state, room.id)?, false, order);
    Ok(since.filter(move |delivery| delivery.by != own))
}

pub(super) fn first(state: &State, room: &Room, caller: &Caller) -> Result<Option<ShortId>> {
    Ok(unseen(state, room, caller, Order::Forward)?
        .next()
        .map(|delivery| delivery.id))
}

pub fn count(cx: &Context, _: CountUnseen) -> Result<Vec<(RoomId, usize)>> {
    let state = cx.node.lock();
    let mut counts = Vec::new();
    for room in state.rooms() {
        let unseen = unseen(&state, room, &cx.caller, Order::Backward)?;
        counts.push((room.id, unseen.take(MANY_UNREAD).count()));
    }
    Ok(counts)
}

pub fn mark_seen(
    cx: &Context,
    MarkSeen {
        room,
        upto,
        mut read,
    }: MarkSeen,
) -> Result<()> {
    let mut state = cx.node.lock();
    let rows = state.rows(state.room(room)?);
    read.retain(|id| rows.is_on(List::Unread, *id));
    let seen = seen(&state, room)?;
    let further = upto.filter(|upto| *upto > seen);
    let mut records = Vec::from_iter(further.map(|upto| SEEN.put(&state, &room.0.0, &upto)));
    if !read.is_empty() {
        records.push(LocalRecord::Read(room, read));
    }
    // The event has the client look again, so with nothing new there must be none.
    if !records.is_empty() {
        state.commit_unsynced(records)?;
        state.events.emit(Event::Messages { room });
    }
    Ok(())
}
