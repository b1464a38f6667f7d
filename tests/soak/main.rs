//! Real daemons under faults. It needs root: run it with `.ci/soak`.

#![cfg(test)]

mod checker;
mod clocks;
mod disks;
mod faults;
#[path = "../network/lab/mod.rs"]
#[expect(unused_imports, reason = "the soak uses only its networks")]
mod lab;
mod member;
mod soak;
#[path = "../support/mod.rs"]
pub mod support;
mod worker;
