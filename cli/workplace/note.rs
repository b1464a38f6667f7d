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
            Self::Put { room, name, text } => put(app, room, name, input::text(text)?),
            Self::Get { room, name } => get(app, room, name),
            Self::List { room } => list(app, room),
            Self::Remove { room, name } => remove(app, room, name),
            Self::Redact { room, name } => {
                let what = format!("note {}", quote(&name));
                app.answer(&RedactNote { room, name }, |_| super::erased(what))
            }
        }
    }
}

fn put(app: &App, room: String, name: String, text: String) -> Result<()> {
    let call = PutNote {
        room,
        name,
        text: Some(text.clone()),
    };
    app.answer(&call, |note| {
        let name = quote(&note.name);
        if note.text == text {
            format!("Wrote note {name}.")
        } else {
            format!("Wrote note {name}, merged with what others changed since you read it.")
        }
    })
}

fn get(app: &App, room: String, name: String) -> Result<()> {
    let call = GetNote {
        room,
        name,
        glance: false,
    };
    app.answer(&call, |note| {
        for warning in warnings(&note.problems, &note.other_versions) {
            app.out.hint(warning);
        }
        document(&note.text)
    })
}

fn list(app: &App, room: String) -> Result<()> {
    app.answer(&ListNotes { room }, |found| {
        if found.unreadable > 0 {
            let notes = count(found.unreadable, "note");
            app.out.hint(format!(
                "{notes} cannot be read here. `room roster` says whose trust is missing."
            ));
        }
        if found.notes.is_empty() {
            return "No notes.".to_owned();
        }
        listing(&found.notes)
    })
}

fn remove(app: &App, room: String, name: String) -> Result<()> {
    let call = PutNote {
        room,
        name,
        text: None,
    };
    app.answer(&call, |note| format!("Removed note {}.", quote(&note.name)))
}

/// A line for each problem of a note or a task, and then each other version of its text in full.
pub fn warnings(problems: &[String], other_versions: &[OtherVersion]) -> Vec<String> {
    let mut warnings = Vec::new();
    for problem in problems {
        warnings.push(format!("Warning: {problem}."));
    }
    for version in other_versions
        .iter()
        .filter(|version| !version.is_removal())
    {
        let lines: String = printable_lines(&version.text)
            .map(|line| format!("\n  | {line}"))
            .collect();
        warnings.push(format!(
            "The version by {}, which the next edit of the text drops:{lines}",
            version.by
        ));
    }
    warnings
}

pub fn listing(notes: &[NoteView]) -> String {
    table(["NOTE", "EDITED", "BY", "TEXT"], notes.iter().map(row))
}

fn row(note: &NoteView) -> [String; 4] {
    let last_edit = note.updated.as_ref();
    let when = last_edit.map(|edit| edit.ts.relative()).unwrap_or_default();
    let by = last_edit.map(|edit| edit.by.name()).unwrap_or_default();
    let mut text = note.text.clone();
    if !note.problems.is_empty() {
        text.insert_str(0, "(has a warning) ");
    }
    [note.name.clone(), when, by, text]
}
