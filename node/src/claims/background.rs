//! What follows, in the background, from a change of a room's members or a new decision.

use std::{sync::Arc, time::Duration};

use parlor_api::events::Event;
use parlor_sync::RoomId;

use super::{handoff_messages, idle::IdleReports, open_room, voters};
use crate::core::Node;

/// The least time between two rounds, so that a busy room does not get one after every event.
const PAUSE: Duration = Duration::from_millis(20);
/// Sessions fall silent without any event.
const LOOK_AGAIN: Duration = Duration::from_secs(300);

pub fn start(node: &Arc<Node>) {
    follow_members(node);
    follow_decisions(node);
}

/// Opens every room's register now, and tells it of each later change of the members.
fn follow_members(node: &Arc<Node>) {
    let room_events = node
        .events
        .follow(|event| matches!(event, Event::Room { .. }));
    let mut state = node.lock();
    let rooms: Vec<RoomId> = state.rooms().map(|room| room.id).collect();
    for room in rooms {
        open_room(node, &mut state, room);
    }
    drop(state);

    let follower = node.clone();
    node.background.spawn(async move {
        loop {
            let events = room_events.next().await;
            let node = follower.clone();
            let update = follower.with(move |state| {
                for room in events.iter().filter_map(Event::room) {
                    open_room(&node, state, room);
                }
            });
            update.await;
        }
    });
}

fn follow_decisions(node: &Arc<Node>) {
    // Any event may come with a session that has ended or is at work again.
    let all_events = node.events.follow(|_| true);
    let follower = node.clone();
    node.background.spawn(async move {
        let mut reports = IdleReports::default();
        let mut claims_changed = true;
        loop {
            reports = run_round(&follower, reports, claims_changed).await;
            tokio::time::sleep(PAUSE).await;
            claims_changed = match tokio::time::timeout(LOOK_AGAIN, all_events.next()).await {
                Ok(events) => events
                    .iter()
                    .any(|event| matches!(event, Event::Claims { .. })),
                Err(_) => true,
            };
        }
    });
}

async fn run_round(
    node: &Arc<Node>,
    mut reports: IdleReports,
    claims_changed: bool,
) -> IdleReports {
    let worker = node.clone();
    let round = node.with(move |state| {
        if claims_changed {
            // Calls wait for decisions too, though those are no change of the state.
            state.has_changed = true;
            handoff_messages::post_due(&worker, state);
            voters::mark_whether_voting(&worker, state);
        }
        reports.send_changes(&worker, state);
        reports
    });
    round.await
}
