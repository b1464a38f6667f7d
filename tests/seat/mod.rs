//! The terminal client, the panes, completions and man pages.

mod client;
mod panes;
mod picture;
mod scene;
mod shell;
mod steering;
mod terminal;
mod views;
