//! The arguments of the tools that a model is given, by the MCP server or as a spawned agent.
//!
//! Their JSON Schemas and doc comments are what the model is told. They are simpler than the calls that they
//! lead to: ids and durations are text, and most arguments may be left out.

pub mod claims;
pub mod files;
pub mod inbox;
pub mod members;
pub mod messages;
pub mod note;
pub mod search;
pub mod task;
