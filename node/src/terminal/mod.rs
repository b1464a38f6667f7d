//! What the terminal client needs.

mod saved;
#[cfg(test)]
mod tests;
mod timeline;
mod unseen;
mod watch;

use std::sync::Arc;

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(saved::save);
    routes.add(saved::load);
    routes.add(timeline::page);
    routes.add(timeline::speakers);
    routes.add(unseen::count);
    routes.add(unseen::mark_seen);
    routes.add(watch::watch);
}
