//! The arguments of the tool for the inbox.

use schemars::JsonSchema;
use serde::Deserialize;

/// What is addressed to you and still unread, unanswered or unacknowledged.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    pub room: Option<String>,
    /// How many. 50 by default.
    pub limit: Option<usize>,
}
