//! The room as a workplace.

mod copies;
mod erasing;
mod limits;
mod notes;
mod overlaps;
mod questions;
mod redacting;
mod search;
mod tasks;
