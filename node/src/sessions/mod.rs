//! The sessions of a node: what each has yet to be shown, which are alive, and which to wake.

mod addressee;
mod backlog;
mod delivery;
mod delivery_lock;
mod hook_report;
mod listing;
mod liveness;
mod names;
mod notices;
mod ping;
mod ping_protocol;
mod progress;
mod recipients;
mod session;
#[cfg(test)]
mod tests;
mod urgent;
mod wakes;

use std::sync::Arc;

pub use notices::NoticeSources;
pub use progress::cursor;
pub use recipients::Recipients;
pub use session::{Session, working_folder};

use crate::core::{Node, Routes};

/// What is known of sessions only while the daemon runs.
pub struct SessionsState {
    delivery_locks: Arc<delivery_lock::DeliveryLocks>,
    wakes: wakes::Wakes,
    notice_sources: NoticeSources,
}

impl SessionsState {
    pub fn new(notice_sources: NoticeSources) -> Self {
        Self {
            delivery_locks: Arc::default(),
            wakes: wakes::Wakes::default(),
            notice_sources,
        }
    }
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(delivery::fetch);
    routes.add(delivery::commit);
    routes.add(listing::list);
    routes.add(listing::rename);
    routes.add(ping::ping);
    routes.add(wakes::listen);

    let pings = node.net.accept(ping_protocol::PROTOCOL);
    node.background
        .spawn(ping_protocol::answer_pings(node.clone(), pings));
    let start = node.lock().delivery_position();
    node.background.spawn(urgent::watch(node.clone(), start));
}
