//! The real Claude Code, Codex, OpenCode and Gemini CLI, with the test playing the model.
//!
//! This proves what reaches a model and what its calls do, not how a real one would react. Run it with
//! `.ci/harnesses`, which installs the programs.

#![cfg(test)]

mod agent;
mod dialects;
mod headless;
#[path = "../harness/ignored.rs"]
pub mod ignored;
mod interactive;
mod isolation;
mod model;
mod settings;
mod spawned;
#[path = "../support/mod.rs"]
pub mod support;
mod terminal;
