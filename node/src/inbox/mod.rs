//! Questions and acknowledgements, and what this node still owes for them.

mod listing;
mod questions;
mod reminders;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use reminders::reminders;

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(questions::ask);
    routes.add(questions::ack);
    routes.add(listing::inbox);
    routes.add(listing::open_questions);
}
