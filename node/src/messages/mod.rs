//! Messages: posting them, and reading them back.

mod artifacts;
mod erase;
mod operations;
mod post;
mod read;

use std::sync::Arc;

pub use artifacts::drop_artifacts;
pub use operations::Operation;
pub use post::gaps;

use crate::core::{Node, Routes};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    tokio::spawn(erase::expire_in_time(node.clone()));
    // The last daemon may have ended between erasing a text and dropping its copies.
    if let Err(error) = drop_artifacts(&node.dir) {
        tracing::warn!(%error, "cannot drop the stored results");
    }
    routes.add(erase::redact);
    routes.add(artifacts::stash);
    routes.add(artifacts::fetch);
    routes.add(post::post);
    routes.add(read::read);
    routes.add(read::show);
    routes.add(read::tail);
}
