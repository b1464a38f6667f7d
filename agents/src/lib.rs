//! Agents that the operator spawns.
//!
//! A spawned agent is a process of its own, and one more session on a node. Its [`Spec`] says what it
//! is and may do; [`spawn`] finds it a node and a room, and [`control`] is what the operator does to it
//! afterwards.
//!
//! The process is [`run`]. It sleeps on its `mailbox` until a message comes from someone that it takes
//! work from, and answers in a `turn`: calls to a `model` and to `tools`, or one run of a `harness`. Each
//! [`Step`] goes to the `journal`, which the daemon keeps sealed, before anything depends on it. All that
//! the agent knows is those steps added up, so a new process carries on where the last one stopped.
//! The daemon erases a step when the room text in it is redacted or expires, and the agent then adds them up anew.

pub mod choice;
pub mod control;
mod harness;
mod journal;
mod mailbox;
mod memory;
mod model;
mod process;
mod prompt;
mod provider;
pub mod registry;
mod runner;
pub mod spawn;
mod spec;
mod subprocess;
mod tools;
mod turn;

pub use harness::Harness;
pub use journal::{Outline, Step, Tally, Timed, Usage};
pub use provider::{Llm, Provider};
pub use runner::{run, run_in_background};
pub use spec::{Engine, Limits, Mode, OVERSEER, Permissions, Spec};
