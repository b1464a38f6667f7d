//! Every commit erases the messages that have expired. This timer does so for a room in which nothing happens.

use std::{sync::Arc, time::Duration};

use parlor_api::events::Event;

use crate::core::{Node, Room, State};

const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// The date may be set, or the machine may sleep, during a wait.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub async fn expire_on_time(node: Arc<Node>) {
    let room_changes = node
        .events
        .follow(|event| matches!(event, Event::Room { .. }));
    loop {
        let wait = match node.with(expire).await {
            Some(wait) => wait.clamp(SHORTEST_WAIT, LONGEST_WAIT),
            None => Duration::MAX,
        };
        _ = tokio::time::timeout(wait, room_changes.next()).await;
    }
}

/// Erases what has expired. Returns how long until more may, if any room has a retention.
fn expire(state: &mut State) -> Option<Duration> {
    state.write_pending_records();
    state
        .rooms()
        .filter_map(|room| time_to_next_expiry(state, room))
        .min()
}

fn time_to_next_expiry(state: &State, room: &Room) -> Option<Duration> {
    let retention = room.retention()?;
    Some(match room.next_expiry() {
        Some(expiry) => state.clock.until(expiry).min(retention),
        None => retention,
    })
}
