//! The room as a workplace.

mod erasing;
mod notes;
mod questions;
mod search;
mod tasks;
