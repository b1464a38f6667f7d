//! What a node keeps on disk: a [`Log`] that is the truth, and an [`Index`] that can be rebuilt from it.

mod index;
mod key;
mod log;
mod origin;
mod overlay;
mod pages;
mod reserve;
mod shelf;

pub use index::{Index, Order};
pub use key::Key;
pub use log::{Durability, Log, Step};
pub use origin::{COPIED, Provenance};
pub use pages::boot_id;
pub use reserve::{Priority, Reserve, Space};
