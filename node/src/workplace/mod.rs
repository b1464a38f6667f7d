//! Tasks, notes and questions.

use std::sync::Arc;

use crate::{daemon::Routes, node::Node};

pub fn start(_node: &Arc<Node>, _routes: &mut Routes) {}

pub fn notices(
    _node: &Node,
    _session: &crate::sessions::Session,
    _rooms: &[parlor_sync::RoomId],
) -> Vec<crate::api::sessions::Notice> {
    Vec::new()
}
