//! The tools for tasks, notes, the inbox and search.

mod inbox;
mod note;
mod search;
mod task;
mod wording;

use parlor_api::tools::{inbox::Inbox, note::Note, search::Search, task::Task};

use super::{Tool, tool};

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<Task>(),
        tool::<Note>(),
        tool::<Inbox>(),
        tool::<Search>(),
    ]
}
