//! What the terminal client needs.

mod desk;
mod timeline;
mod unseen;
mod watch;

use std::sync::Arc;

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(desk::keep);
    routes.add(desk::recall);
    routes.add(timeline::stretch);
    routes.add(timeline::voices);
    routes.add(unseen::count);
    routes.add(unseen::see);
    routes.add(watch::watch);
}
