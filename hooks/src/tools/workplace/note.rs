//! The tool `note`.

use parlor_api::{
    Client, Result, fail,
    tools::note::Note,
    workplace::{GetNote, ListNotes, PutNote},
};

use super::wording::note_in_full;
use crate::tools::{Arguments, QUOTED, room};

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
