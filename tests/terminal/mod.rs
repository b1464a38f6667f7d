//! The terminal client, the panes, completions and man pages.

mod client;
mod panes;
mod picture;
mod pty;
mod scene;
mod shell;
mod steering;
mod views;
