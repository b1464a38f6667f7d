//! Tasks: the work of a room, and who is doing which part of it.
//!
//! Three things make a task's state: its document, its claim, and the chain of finished tasks. The
//! [`index`] holds the first and the last in memory, and [`room_tasks`] reads all three together.
//!
//! Adding, editing and assigning change only the document, and work offline. Starting and finishing go
//! through the claims register, and take the members' [`agreement`].

mod agreement;
mod calls;
mod checks;
mod dependencies;
mod detail;
mod index;
mod next;
mod notices;
mod redact;
mod revision;
mod room_tasks;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use index::TasksState;
pub use notices::notices;
pub use room_tasks::with_tasks;
pub use summary::TaskSummary;

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(calls::add);
    routes.add(calls::act);
    routes.add(calls::list);
    routes.add(next::next);
}
