//! The arguments of the tools for a room's members.

use schemars::JsonSchema;
use serde::Deserialize;

/// See a room's members, whose trust is missing and what else is wrong there. With `who`, see that member's
/// live sessions instead.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Members {
    pub room: Option<String>,
    /// A member's alias.
    pub who: Option<String>,
}
