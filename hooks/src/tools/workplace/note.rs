//! The tool `note`.

use parlor_api::{
    Client, Result, fail,
    workplace::{GetNote, ListNotes, PutNote},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::wording::note_in_full;
use crate::tools::{Arguments, QUOTED, room};

/// The room's shared memory. With no name it lists the notes, with a name it reads one, and with a text it
/// writes one. Read before you write: what others changed in between is then merged, or shown to you if it overlaps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Note {
    room: Option<String>,
    name: Option<String>,
    /// The whole new text.
    text: Option<String>,
    #[serde(default)]
    remove: bool,
}

impl Arguments for Note {
    const NAME: &str = "note";

    fn run(self, client: &mut Client) -> Result<String> {
        let room = room(client, self.room)?;
        let notes = match (self.name, self.text, self.remove) {
            (None, None, false) => client.call(&ListNotes { room })?.notes,
            (Some(name), None, false) => {
                let get = GetNote {
                    room,
                    name,
                    glance: false,
                };
                vec![client.call(&get)?]
            }
            (Some(name), text @ Some(_), false) | (Some(name), text @ None, true) => {
                vec![client.call(&PutNote { room, name, text })?]
            }
            _ => fail!(Usage, "give `name`, and either `text` or `remove`."),
        };
        if notes.is_empty() {
            return Ok("No notes.".to_owned());
        }
        let notes: String = notes.iter().map(note_in_full).collect();
        Ok(format!("{QUOTED}\n{notes}"))
    }
}
