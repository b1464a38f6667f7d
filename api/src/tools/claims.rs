//! The arguments of the tools for claims.

use schemars::JsonSchema;
use serde::Deserialize;

/// Claim work before you start on it, so that nobody else does. Start only if this succeeds. If the members
/// did not confirm in time, call it again. It also accepts a handoff.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub room: Option<String>,
    /// The work, spelled as the others would, such as `gh:owner/repo#12`.
    pub work: Option<String>,
    /// Files or folders of this repository that you will change.
    #[serde(default)]
    pub paths: Vec<String>,
    /// How long until it lapses unless renewed, such as `30m`.
    pub ttl: Option<String>,
    /// Take it over from a session of your own node that has ended or gone silent.
    #[serde(default)]
    pub adopt: bool,
}

/// Start your claim's time afresh. One that has lapsed must be claimed again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Renew {
    pub room: Option<String>,
    pub work: String,
    /// For how long, such as `30m`. As long as before by default.
    pub ttl: Option<String>,
}

/// Give up your claim, when the work is done or you stop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub room: Option<String>,
    pub work: String,
}

/// Pass your claim to another member. It is reserved for that member, who is told.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    pub room: Option<String>,
    pub work: String,
    /// `alias` or `alias/session`.
    pub to: String,
    /// What the member should know.
    pub note: Option<String>,
    /// Wake the member if it is idle.
    #[serde(default)]
    pub urgent: bool,
    /// How long it stays reserved. `1h` by default.
    pub ttl: Option<String>,
}

/// Turn down work that was handed to you, which frees it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decline {
    pub room: Option<String>,
    pub work: String,
}

/// See who has claimed what.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Board {
    pub room: Option<String>,
}
