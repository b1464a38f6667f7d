//! Streams the node's events to a client.

use std::{sync::Arc, time::Duration};

use parlor_api::{Caller, Result, events::Event, following::Follow};

use crate::core::{Context, Node, Routes, State};

pub fn start(_node: &Arc<Node>, routes: &mut Routes) {
    routes.add(follow);
}

fn follow(cx: &Context, Follow: Follow) -> Result<()> {
    let subscription = cx.node.events.follow(|_| true);
    cx.progress::<Follow>(Vec::new())?;
    let new_events = |state: &State| {
        let mut events = Vec::from_iter(subscription.take());
        events.retain(|event| may_see(state, &cx.caller, event));
        (!events.is_empty()).then_some(events)
    };
    while let Some(events) = cx.wait(Duration::MAX, new_events)? {
        cx.progress::<Follow>(events)?;
    }
    Ok(())
}

fn may_see(state: &State, caller: &Caller, event: &Event) -> bool {
    match event.room() {
        Some(room) if caller.agent => state
            .find_room(room)
            .is_some_and(|room| state.reaches(room, caller)),
        _ => true,
    }
}
