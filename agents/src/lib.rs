//! The process of an agent that the operator spawns.
//!
//! [`parlor_api::agents`] makes an agent and starts this process, which is [`run`]. It sleeps on its `mailbox`
//! until a message comes from someone that it takes work from, and answers in a `turn`: calls to a `model` and
//! to `tools`, or one run of a `harness`.
//!
//! Each [`Step`] goes to the `journal`, which the daemon keeps sealed, before anything depends on it. All that
//! the agent knows is those steps added up, so a new process carries on where the last one stopped. The daemon
//! erases a step when the room text in it is redacted or expires, and the agent then adds them up anew.

mod address;
pub mod choice;
pub mod control;
pub mod harness;
mod journal;
mod keys;
mod mailbox;
mod memory;
mod model;
mod prompt;
mod runner;
mod subprocess;
mod tools;
mod turn;

pub use journal::{Outline, Step, TimedStep};
pub use runner::{run, run_in_background};
