//! The arguments of the tools for files.

use schemars::JsonSchema;
use serde::Deserialize;

/// Offer the room a file or folder from your workspace. A folder goes without what git ignores, and
/// credentials never go.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendFile {
    /// Needed unless a room is bound to your folder.
    pub room: Option<String>,
    pub path: String,
    /// Members whose nodes should fetch it at once.
    #[serde(default)]
    pub to: Vec<String>,
    /// What to say with it.
    pub text: Option<String>,
}

/// Fetch an offered file or folder into your download folder, and get its path. It never overwrites
/// anything, and makes nothing under a hidden name or as a harness's instructions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFile {
    pub room: Option<String>,
    /// The offer's id or name.
    pub offer: String,
    /// A folder of your workspace to put it in instead.
    pub dir: Option<String>,
    /// Another name to give it.
    pub name: Option<String>,
}

/// List the files that are on offer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Files {
    pub room: Option<String>,
}
