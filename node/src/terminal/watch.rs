//! Tells the client when to look again.

use std::{thread, time::Duration};

use parlor_api::{
    Caller, DeliveryPosition, Result, Who,
    rooms::RoomName,
    terminal::{Changed, Watch},
};
use parlor_sync::Message;

use crate::{
    core::{Context, State},
    sessions::Session,
    store::Order,
};

/// The shortest time between two reports.
const PACE: Duration = Duration::from_millis(30);

pub fn watch(cx: &Context, _: Watch) -> Result<()> {
    let events = cx.node.events.follow(|_| true);
    let mut since = cx.node.lock().mark();
    loop {
        let state = cx.node.lock();
        // This report covers them.
        events.take();
        let caller = last_to_address(&state, &cx.caller, since);
        since = state.mark();
        drop(state);
        cx.progress::<Watch>(Changed { caller })?;
        thread::sleep(PACE);
        cx.wait(Duration::MAX, |_| events.take().pop_first())?;
    }
}

fn last_to_address(
    state: &State,
    caller: &Caller,
    since: DeliveryPosition,
) -> Option<(Who, RoomName)> {
    let session = Session::of(state, caller)
        .inspect_err(|error| tracing::warn!(%error))
        .ok()?
        .addressee(state);
    state.rooms().find_map(|room| {
        let rows = state.rows(room);
        let message = rows
            .deliveries(since, true, Order::Backward)
            .filter(|delivery| session.is_addressed(delivery))
            .filter_map(|delivery| state.view(room, &rows.message(delivery.id)?, 0).ok())
            .find(|message| message.kind != Message::ACK)?;
        Some((message.from(), state.name(room)))
    })
}
