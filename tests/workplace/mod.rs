//! The room as a workplace.

mod erasing;
mod limits;
mod notes;
mod overlaps;
mod questions;
mod search;
mod tasks;
