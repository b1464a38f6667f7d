//! The sessions of a node: what each has yet to be told, which are alive, and which to wake.

mod backlog;
mod delivery;
mod lease;
mod listing;
mod names;
mod notices;
mod ping;
mod reader;
mod recipients;
mod session;
mod urgent;
mod wakes;

use std::sync::Arc;

pub use reader::cursor;
pub use recipients::Recipients;
pub use session::{Session, working_folder};

use crate::core::{Node, Routes};

/// What is known of sessions only while the daemon runs.
#[derive(Default)]
pub struct SessionsState {
    leases: Arc<lease::Leases>,
    wakes: wakes::Wakes,
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(delivery::fetch);
    routes.add(delivery::commit);
    routes.add(listing::list);
    routes.add(listing::rename);
    routes.add(ping::ping);
    routes.add(wakes::listen);
    node.runtime.spawn(ping::answer_pings(
        node.clone(),
        node.net.accept(ping::PROTOCOL),
    ));
    node.runtime
        .spawn(urgent::watch(node.clone(), node.lock().mark()));
}
