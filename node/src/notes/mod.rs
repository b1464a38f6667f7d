//! Notes: the room's shared memory. A note with no text is one that was removed.

mod calls;
mod names;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use summary::{NoteSummary, summaries};

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(calls::get);
    routes.add(calls::put);
    routes.add(calls::list);
    routes.add(calls::redact);
}
