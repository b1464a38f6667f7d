//! The real binary, with default settings, on networks made of namespaces. Run it with `.ci/network`.

#![cfg(test)]

mod floods;
mod lab;
mod layouts;
mod punching;
mod quick_start;
mod relays;
mod roaming;
mod scene;
#[path = "../support/mod.rs"]
pub mod support;
