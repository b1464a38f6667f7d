//! Spawning agents, finding them and asking them things.
//!
//! A spawned agent is a process of its own, and one more session on a node. Its [`Spec`] says what it is and
//! may do. [`spawn::create`] finds it a node and a room and records it, [`Agent::start`] starts its process,
//! and [`Address::ask`] gives it work. The process itself is the `parlor` program.

mod asking;
mod engine;
pub mod process;
pub mod registry;
pub mod retrying;
pub mod spawn;
mod spec;
mod totals;

pub use asking::{
    ANSWER, Address, Asked, BLOCKED, MAIN_CONVERSATION, conversation_of, work_reference,
};
pub use engine::{Engine, Llm, Provider};
pub use registry::{Agent, Status};
pub use spec::{JoinedRoom, Limits, Member, Mode, OVERSEER, Permissions, Spec, check_word};
pub use totals::{Totals, Usage};
