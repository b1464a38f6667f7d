//! The arguments of the tool for tasks.

use schemars::JsonSchema;
use serde::Deserialize;

/// The room's shared tasks. `next` starts the first that is ready for you, and `claim` a given one; then
/// nobody else works on it until you `complete`, `block` or `abandon` it. `adopt` takes one over from an
/// earlier session of your node. `list` shows the open ones.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub room: Option<String>,
    pub action: Verb,
    /// The task's id, for every action but list, add and next.
    pub task: Option<String>,
    /// For add and edit.
    pub title: Option<String>,
    /// For add and edit.
    pub description: Option<String>,
    /// For add and edit: tasks that must be completed first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// For add and edit: files or folders that its worker claims with it.
    #[serde(default)]
    pub paths: Vec<String>,
    /// For add and assign: the member to reserve it for.
    pub to: Option<String>,
    /// For block, the reason. For complete, what was done.
    pub notes: Option<String>,
    /// For next and claim: how long until the claim lapses, such as `2h`.
    pub ttl: Option<String>,
    /// For list: only those that you could start now.
    #[serde(default)]
    pub ready: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    List,
    Show,
    Add,
    Edit,
    Next,
    Claim,
    Adopt,
    Complete,
    Abandon,
    Block,
    Unblock,
    Assign,
    Cancel,
}
