//! What brings a room into a coding agent's turn, and lets the agent act in it.
//!
//! A [`Harness`] runs [`hook::run`] at the start of a turn, between tool calls and at the turn's end. That
//! asks the daemon what is waiting for the session, fits it into a bounded [`context`], prints it, and only
//! then moves the session's cursor. Each message is one line, with its text quoted. [`identity`] makes the agent's own
//! commands and MCP calls act as the same node and session as its hook. [`mcp`] serves the [`tools`], and
//! [`install`] puts all this into a harness's settings.

pub mod context;
pub mod event;
pub mod harness;
pub mod hook;
pub mod identity;
pub mod install;
pub mod listen;
pub mod mcp;
mod message_line;
mod session_files;
pub mod tools;

pub use harness::Harness;
