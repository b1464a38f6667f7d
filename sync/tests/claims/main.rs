//! The claims register as shipped, on a virtual network and clock.
#![cfg(test)]

mod agreement;
mod model;
mod oracle;
mod rules;
mod simulation;
mod voters;
mod wire;
mod world;
