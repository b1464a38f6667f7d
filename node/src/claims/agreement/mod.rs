//! Connects the registers, which do no I/O, to the disk and the network.
//!
//! One thread, the [`driver`], feeds every register with what arrives over the [`links`], and writes
//! its votes to a [`store`].

mod driver;
mod links;
mod membership;
mod registers;
mod room_register;
mod store;

use std::sync::Arc;

pub use driver::{Input, Inputs};
pub use links::Frame;
pub use registers::Registers;

use crate::core::Node;

pub fn start(node: &Arc<Node>) {
    driver::start(node);
    links::start(node);
}
