//! The sessions of a node, and what each has yet to be told.

mod delivery;
mod lease;
mod notices;
mod session;

use std::sync::Arc;

pub use session::Session;

use crate::{daemon::Routes, node::Node};

/// What is known of sessions only while the daemon runs.
#[derive(Default)]
pub struct Sessions {
    leases: Arc<lease::Leases>,
}

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(delivery::fetch);
    routes.add(delivery::commit);
}
