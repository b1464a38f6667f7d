//! `cargo bench [-- PART...]` drives the release binary, and prints each figure beside its peer's from
//! the same run. Peers are looked for on `PATH`, and `PARLOR_PROGRAM` names another binary to drive.

#![cfg(test)]

mod claims;
mod commands;
mod files;
mod harness;
mod messages;
mod network;
mod prose;
pub mod report;
mod scale;
mod spawned;
#[path = "../tests/support/mod.rs"]
pub mod support;
mod terminal;
mod workplace;

const PARTS: &[(&str, fn())] = &[
    ("commands", commands::run),
    ("messages", messages::run),
    ("claims", claims::run),
    ("files", files::run),
    ("harness", harness::run),
    ("network", network::run),
    ("workplace", workplace::run),
    ("terminal", terminal::run),
    ("spawned", spawned::run),
    ("scale", scale::run),
];

fn main() {
    // `cargo test --all-targets` runs this too, and without the flag.
    if !std::env::args().any(|word| word == "--bench") {
        return;
    }
    let asked: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for (name, run) in PARTS
        .iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|word| word == name))
    {
        println!(
            "\n## {name}\n\n| What | Parlor | Beside | Target | |\n| --- | --- | --- | --- | --- |"
        );
        run();
    }
}
