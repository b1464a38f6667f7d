//! Messages: posting them, reading them back, and erasing them.

mod artifacts;
mod compose;
mod operations;
mod post;
mod read;
mod receipt;
mod redact;
mod retention;
mod tail;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use artifacts::drop_artifacts;
pub use compose::compose;
pub use operations::Operation;
pub use post::gaps;

use crate::core::{Node, Routes};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    node.background
        .spawn(retention::expire_on_time(node.clone()));
    // The last daemon may have ended between erasing a text and dropping its copies.
    if let Err(error) = drop_artifacts(&node.dir) {
        tracing::warn!(%error, "cannot drop the stored results");
    }
    routes.add(artifacts::keep);
    routes.add(artifacts::fetch);
    routes.add(post::post);
    routes.add(read::read);
    routes.add(read::show);
    routes.add(redact::redact);
    routes.add(tail::tail);
}
