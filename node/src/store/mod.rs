//! What a node keeps on disk: a [`Log`] that is the truth, and an [`Index`] that can be rebuilt from it.

mod index;
mod key;
mod log;
mod origin;
mod overlay;
mod page_file;
mod pages;
mod reserve;

pub use index::{Index, Order};
pub use key::Key;
pub use log::{Durability, Log, Step};
pub use origin::{COPIED, Provenance};
pub use reserve::{Priority, Reserve, Space};
