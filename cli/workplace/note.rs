//! `parlor room note`.

use clap::Subcommand;
use parlor_api::{
    Result,
    text::{count, printable_lines, quote},
    workplace::{GetNote, ListNotes, NoteView, OtherVersion, PutNote, RedactNote},
};

use crate::{app::App, input, output::document, table::table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a note. What others have changed since this session read it is merged. Exit 1 if the two overlap
    #[command(
        after_help = "Examples:\n  parlor room note put launch ports 'The API is on 8080'\n  parlor room note put launch plan - < plan.md"
    )]
    Put {
        room: String,
        name: String,
        /// The whole text, or `-` for standard input
        text: String,
    },
    /// Print a note
    Get { room: String, name: String },
    /// List the notes
    List { room: String },
    /// Remove a note. Its earlier text stays on the members' disks, until `redact`
    Remove { room: String, name: String },
    /// Erase a note and all its earlier text, here and on every member that hears of it
    Redact { room: String, name: String },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Put { room, name, text } => {
                let text = input::text(text)?;
                app.answer(
                    &PutNote {
                        room,
                        name,
                        text: Some(text.clone()),
                    },
                    |note| {
                        let merged = if note.text == text {
                            ""
                        } else {
                            ", merged with what others changed since you read it"
                        };
                        format!("Wrote note {}{merged}.", quote(&note.name))
                    },
                )
            }
            Self::Get { room, name } => app.answer(
                &GetNote {
                    room,
                    name,
                    glance: false,
                },
                |note| {
                    note.problems
                        .iter()
                        .for_each(|problem| app.out.hint(format!("Warning: {problem}.")));
                    note.other_versions
                        .iter()
                        .filter_map(other_version)
                        .for_each(|text| app.out.hint(text));
                    document(&note.text)
                },
            ),
            Self::List { room } => app.answer(&ListNotes { room }, |found| {
                if found.unreadable > 0 {
                    app.out.hint(format!(
                        "{} cannot be read here. `room roster` says whose trust is missing.",
                        count(found.unreadable, "note")
                    ));
                }
                if found.notes.is_empty() {
                    "No notes.".to_owned()
                } else {
                    listing(&found.notes)
                }
            }),
            Self::Remove { room, name } => app.answer(
                &PutNote {
                    room,
                    name,
                    text: None,
                },
                |note| format!("Removed note {}.", quote(&note.name)),
            ),
            Self::Redact { room, name } => {
                let what = format!("note {}", quote(&name));
                app.answer(&RedactNote { room, name }, |_| super::erased(what))
            }
        }
    }
}

/// The whole of a version that is not the one shown, unless it is a removal.
pub fn other_version(version: &OtherVersion) -> Option<String> {
    if version.text.is_empty() {
        return None;
    }
    let lines: String = printable_lines(&version.text)
        .map(|line| format!("\n  | {line}"))
        .collect();
    Some(format!(
        "The version by {}, which the next edit of the text drops:{lines}",
        version.by
    ))
}

pub fn listing(notes: &[NoteView]) -> String {
    let row = |note: &NoteView| {
        let (when, by) = note
            .updated
            .as_ref()
            .map(|event| (event.ts.relative(), event.by.name()))
            .unwrap_or_default();
        let warning = if note.problems.is_empty() {
            ""
        } else {
            "(has a warning) "
        };
        [
            note.name.clone(),
            when,
            by,
            format!("{warning}{}", note.text),
        ]
    };
    table(["NOTE", "EDITED", "BY", "TEXT"], notes.iter().map(row))
}
