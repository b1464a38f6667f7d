//! `room redact`, and the timer that retention needs.

use std::{sync::Arc, time::Duration};

use parlor_api::{
    Result, fail,
    workplace::{Receipt, Redact},
};
use parlor_sync::{Record, Role};

use crate::core::{Context, Node, Room, State};

pub fn redact(cx: &Context, Redact { room, id }: Redact) -> Result<Receipt> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Observer)?;
    let (room, row, author) = state
        .find_message(room, id)
        .map(|row| (room.id, row, room.replica.author(row.slot.origin)))?;
    if author != state.me {
        fail!(
            Forbidden,
            "{id} was written by {}, and only its author can redact it. Ask that member.",
            state.who(author)
        );
    }
    state.write(room, (Record::Redact(row.id), None), Vec::new())?;
    if !state.is_scrubbed() {
        fail!(
            Storage,
            "{id} is redacted, but its sealed text is still on this disk. Free some space, and it goes by itself."
        );
    }
    Ok(Receipt { id })
}

/// Every commit enforces retention. This is for a room in which nothing happens.
pub async fn expire_in_time(node: Arc<Node>) {
    let mut settings = node.with(|state| state.peers.contacts()).await;
    loop {
        let wait = node.with(|state| {
            state.write_pending_records();
            next_look(state)
        });
        let wait = wait.await.map_or(Duration::MAX, |wait| {
            wait.clamp(Duration::from_millis(100), Duration::from_secs(60))
        });
        _ = tokio::time::timeout(wait, settings.changed()).await;
    }
}

fn next_look(state: &State) -> Option<Duration> {
    let look = |room: &Room| {
        room.retention().map(|retention| {
            room.next_expiry()
                .map_or(retention, |expiry| expiry.remaining().min(retention))
        })
    };
    state.rooms().filter_map(look).min()
}
