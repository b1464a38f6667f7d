//! `room tail`: reports each message as it becomes readable.

use std::time::Duration;

use itertools::Itertools;
use parlor_api::{
    Caller, DeliveryPosition, Result,
    messages::{Tail, Tailed},
};
use parlor_sync::RoomId;

use crate::{
    core::{Context, Delivery, Room, State, Visibility},
    store::Order,
};

/// How many messages a tail takes from the state at once.
const BATCH_SIZE: usize = 256;

pub fn tail(cx: &Context, Tail { room, after }: Tail) -> Result<()> {
    let state = cx.node.lock();
    let only_room = match room {
        Some(name) => Some(state.resolve(&cx.caller, &name)?.id),
        None => None,
    };
    let mut position = after.unwrap_or(state.delivery_position());
    drop(state);
    cx.progress::<Tail>(Tailed {
        position,
        message: None,
    })?;
    loop {
        let batch = cx.wait(Duration::MAX, |state| {
            next_batch(state, &cx.caller, only_room, position)
        })?;
        for tailed in batch.unwrap_or_default() {
            let tailed = tailed?;
            position = tailed.position;
            if tailed.message.is_some() {
                cx.progress::<Tail>(tailed)?;
            }
        }
    }
}

/// The next messages of all the rooms, in the order that they became readable. `None` if there is none.
fn next_batch(
    state: &State,
    caller: &Caller,
    only_room: Option<RoomId>,
    after: DeliveryPosition,
) -> Option<Vec<Result<Tailed>>> {
    // A room can be bound elsewhere while it is being followed, so this is asked each time.
    let rooms = state
        .rooms()
        .filter(|room| only_room.is_none_or(|id| id == room.id))
        .filter(|room| !caller.agent || state.reaches(room, caller));
    let deliveries_by_room = rooms.map(|room| {
        let deliveries = state.rows(room).deliveries(after, false, Order::Forward);
        deliveries.map(move |delivery| (room, delivery))
    });
    let batch: Vec<Result<Tailed>> = deliveries_by_room
        .kmerge_by(|a, b| a.1.position < b.1.position)
        .take(BATCH_SIZE)
        .map(|(room, delivery)| tailed(state, room, &delivery))
        .collect();
    (!batch.is_empty()).then_some(batch)
}

/// It has no message if that is no longer readable.
fn tailed(state: &State, room: &Room, delivery: &Delivery) -> Result<Tailed> {
    let row = state.rows(room).get(delivery.seq);
    let message = match row.visibility {
        Visibility::Shown => Some(state.listed(room, &row)?),
        _ => None,
    };
    Ok(Tailed {
        position: delivery.position,
        message,
    })
}
