//! Tells the client when to look again.

use std::{sync::Arc, thread, time::Duration};

use parlor_api::{
    Caller, DeliveryPosition, Result, Who,
    rooms::RoomName,
    terminal::{Changed, Watch},
};
use parlor_sync::Message;
use tokio::{
    task::{JoinSet, spawn_blocking},
    time::sleep,
};

use crate::{
    core::{Context, Node, State},
    sessions::Session,
    store::Order,
};

/// The shortest time between two reports.
const PACE: Duration = Duration::from_millis(30);

pub fn watch(cx: &Context, _: Watch) -> Result<()> {
    let events = cx.node.events.follow(|_| true);
    let _waking = wake_on_events(&cx.node);
    let mut since = cx.node.lock().delivery_position();
    loop {
        let state = cx.node.lock();
        // This report covers them.
        events.take();
        let caller = last_to_address(&state, &cx.caller, since);
        since = state.delivery_position();
        drop(state);
        cx.progress::<Watch>(Changed { caller })?;
        thread::sleep(PACE);
        cx.wait(Duration::MAX, |_| events.take().pop_first())?;
    }
}

/// A waiting call looks again only when the state changes, and some events, such as those of claims, come
/// with no such change. The task ends when the result is dropped.
fn wake_on_events(node: &Arc<Node>) -> JoinSet<()> {
    let events = node.events.follow(|_| true);
    let waking = node.clone();
    let task = async move {
        loop {
            events.next().await;
            let node = waking.clone();
            _ = spawn_blocking(move || node.notify_waiters()).await;
            sleep(PACE).await;
        }
    };
    let mut tasks = JoinSet::new();
    tasks.spawn_on(task, &node.runtime);
    tasks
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
