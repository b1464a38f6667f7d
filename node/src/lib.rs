//! One node's daemon, and the local API by which everything else reaches it.
//!
//! Outside the daemon only [`api`], [`Home`] and the small helpers matter: an [`api::Client`] makes a
//! short blocking exchange over the node's socket, and starts the daemon if there is none.
//!
//! Inside it, every change takes one way. It is checked, appended to the `store`'s log and synced, and
//! only then applied to the `state` and its index; a restart applies the same log again. `replication`
//! feeds that state from peers over `net`, and each feature (`trust`, `rooms`, `messages`, ...)
//! answers its own calls of the API.

pub mod api;
pub mod backup;
pub mod callers;
mod claims;
pub mod clock;
pub mod daemon;
mod error;
mod files;
pub mod git;
mod home;
mod journals;
mod messages;
pub mod moving;
mod net;
mod node;
mod pinned;
mod replication;
pub mod repository;
mod rooms;
mod seat;
mod sessions;
mod state;
mod store;
pub mod text;
mod trust;
mod workplace;

pub use error::{Code, Error, Explain, Result};
pub use home::{Home, NodeDir, write_atomically};
pub use rooms::Ticket;
