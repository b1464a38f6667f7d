//! Hands each [`Event`] to those who follow it.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use parlor_api::events::Event;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Events {
    followers: Mutex<Vec<Weak<Follower>>>,
}

/// The events that one follower has yet to take. Dropping it ends the following.
pub struct Subscription(Arc<Follower>);

struct Follower {
    wants: fn(&Event) -> bool,
    /// A set, so that it cannot grow beyond the number of things that there are to look at.
    waiting: Mutex<BTreeSet<Event>>,
    arrived: Notify,
}

impl Events {
    /// Follows, from now on, the events that `wants` picks.
    pub fn follow(&self, wants: fn(&Event) -> bool) -> Subscription {
        let follower = Arc::new(Follower {
            wants,
            waiting: Mutex::default(),
            arrived: Notify::new(),
        });
        self.followers.lock().push(Arc::downgrade(&follower));
        Subscription(follower)
    }

    /// A commit's events are emitted before the state's lock is let go. So whoever holds that lock and
    /// [takes](Subscription::take) its events has all that the state reflects.
    pub fn emit(&self, event: Event) {
        self.followers.lock().retain(|follower| {
            let Some(follower) = follower.upgrade() else {
                return false;
            };
            if (follower.wants)(&event) && follower.waiting.lock().insert(event) {
                follower.arrived.notify_one();
            }
            true
        });
    }
}

impl Subscription {
    /// The events since the last were taken, which may be none.
    pub fn take(&self) -> BTreeSet<Event> {
        std::mem::take(&mut self.0.waiting.lock())
    }

    /// Waits for at least one event. If the wait is given up, none is lost.
    pub async fn next(&self) -> BTreeSet<Event> {
        loop {
            let events = self.take();
            if !events.is_empty() {
                return events;
            }
            self.0.arrived.notified().await;
        }
    }
}
