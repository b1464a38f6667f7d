//! One node's daemon, and the local API by which everything else reaches it.
//!
//! Outside the daemon only [`api`], [`Home`] and the small helpers matter: an [`api::Client`] makes a
//! short blocking exchange over the node's socket, and starts the daemon if there is none.
//!
//! Inside it, every change takes one way. It is checked, appended to the `store`'s log and synced, and
//! only then applied to the `state` and its index; a restart applies the same log again. `replication`
//! feeds that state from peers over `net`, and each feature (`trust`, `rooms`, `messages`, ...)
//! answers its own calls of the API.

mod adoption;
pub mod backup;
mod claims;
mod core;
pub mod daemon;
mod documents;
mod files;
mod following;
mod inbox;
mod journals;
mod messages;
pub mod moving;
mod net;
mod notes;
mod replication;
mod rooms;
mod search;
mod sessions;
mod store;
mod tasks;
mod terminal;
#[cfg(test)]
mod testing;
mod trust;

pub use rooms::Ticket;
