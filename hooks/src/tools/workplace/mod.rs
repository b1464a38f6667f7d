//! The tools for tasks, notes, the inbox and search.

mod inbox;
mod note;
mod search;
mod task;
mod wording;

use super::{Tool, tool};

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<task::Task>(),
        tool::<note::Note>(),
        tool::<inbox::Inbox>(),
        tool::<search::Search>(),
    ]
}
