//! The arguments of the tools for rooms and messages.

use schemars::JsonSchema;
use serde::Deserialize;

/// List your rooms, each with its description and members. Other tools take a room's id or title, and
/// need none when there is only one.
#[derive(Deserialize, JsonSchema)]
pub struct Rooms {}

/// Read a room's newest messages. New ones reach you by themselves, so this is for looking back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub room: Option<String>,
    /// How many. 20 by default.
    pub limit: Option<usize>,
    /// The first messages after the one with this id.
    pub after: Option<String>,
    /// The last messages before the one with this id.
    pub before: Option<String>,
    /// Only the conversation that the message with this id is part of.
    pub thread: Option<String>,
}

/// Page through one message whole, or through a result that was too long.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    pub room: Option<String>,
    pub id: String,
    /// The byte to start at.
    pub offset: Option<usize>,
}

/// Say something in a room. To answer a message give `re`; to acknowledge one, also type `ack`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Post {
    pub room: Option<String>,
    pub text: String,
    /// One word: info (the default), ask, answer, instruction, alert, status, result or blocked.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Who should act, each `alias` or `alias/session`. Everyone in the room can still read it.
    #[serde(default)]
    pub to: Vec<String>,
    /// Wake the recipients. Only for what cannot wait.
    #[serde(default)]
    pub urgent: bool,
    /// Ask the recipients to acknowledge it.
    #[serde(default)]
    pub ack: bool,
    /// The id of the message that this answers.
    pub re: Option<String>,
    /// The work that it is about, such as `gh:owner/repo#12`.
    pub work: Option<String>,
}

/// Ask a member a question and wait for the answer. One that comes later reaches you by itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub room: Option<String>,
    pub text: String,
    /// `alias` or `alias/session`.
    pub to: String,
    /// Wake the member if it is idle.
    #[serde(default)]
    pub urgent: bool,
    /// How long to wait, such as `30s`. 45 seconds by default.
    pub timeout: Option<String>,
}
