//! The room as a workplace: tasks, notes, questions that are owed an answer, and search.

mod adopt;
mod board;
mod editing;
mod notes;
mod questions;
mod redacting;
mod reminders;
mod search;
mod starting;
mod task;
mod tasks;

use std::sync::Arc;

pub use board::Board;
pub use reminders::notices;

use crate::core::{Node, Routes};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(tasks::add);
    routes.add(tasks::act);
    routes.add(tasks::list);
    routes.add(starting::next);
    routes.add(notes::get);
    routes.add(notes::put);
    routes.add(notes::list);
    routes.add(redacting::note);
    routes.add(adopt::adopt);
    routes.add(questions::ask);
    routes.add(questions::ack);
    routes.add(questions::inbox);
    routes.add(questions::open);
    routes.add(search::search);
}
