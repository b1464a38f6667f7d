//! The arguments of the tool for notes.

use schemars::JsonSchema;
use serde::Deserialize;

/// The room's shared memory. With no name it lists the notes, with a name it reads one, and with a text it
/// writes one. Read before you write: what others changed in between is then merged, or shown to you if it overlaps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Note {
    pub room: Option<String>,
    pub name: Option<String>,
    /// The whole new text.
    pub text: Option<String>,
    #[serde(default)]
    pub remove: bool,
}
