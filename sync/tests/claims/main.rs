//! The claims register as shipped, on a virtual network and clock.
#![cfg(test)]

mod agreement;
mod aliases;
mod model;
mod oracle;
mod rules;
mod simulation;
mod voters;
mod wire;
mod world;
