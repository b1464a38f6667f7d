//! The arguments of the tool for searching.

use schemars::JsonSchema;
use serde::Deserialize;

/// Find the messages, tasks and notes that hold every one of some words.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub room: Option<String>,
    pub text: String,
    pub author: Option<String>,
    /// A message's type, or `task` or `note`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub work: Option<String>,
    /// Only what is at most this old, such as `2d`.
    pub since: Option<String>,
    /// For the next page: the id of the first message on the last.
    pub before: Option<String>,
    /// How many of each. 20 by default.
    pub limit: Option<usize>,
}
