//! What brings a room into a coding agent's turn.
//!
//! A harness runs [`hook::run`] at the start of each turn. That asks the daemon what is waiting for the
//! session, fits it into a bounded [`context`], prints it, and only then moves the session's cursor. Each
//! message is one quoted [`row`]. [`identity`] makes the agent's own commands act as the same node and
//! session as its hook.

pub mod context;
pub mod hook;
pub mod identity;
pub mod row;
pub mod tools;
