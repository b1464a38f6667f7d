//! `parlor room` as a workplace: tasks, notes, questions, search and export.

mod export;
mod markdown;
mod note;
mod search;
pub mod task;
mod task_text;

use std::{fmt::Display, time::Duration};

use clap::Subcommand;
use parlor_api::{
    Result,
    text::count,
    workplace::{Ack, Adopt, Adopted, Ask, Inbox, Needs, Owed, OwedMessage, Redact},
};
use parlor_sync::ShortId;
use serde_json::json;

use crate::{
    app::App,
    input,
    messages::{Handling, describe, unwoken_sentences, warn_of},
    output::{BOLD, paint},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// The room's tasks: what is ready, who has what
    #[command(subcommand)]
    Task(task::Command),
    /// The room's shared memory
    #[command(subcommand)]
    Note(note::Command),
    /// Ask a member, and wait for the answer
    #[command(
        after_help = "Example:\n  parlor room ask launch 'Which port?' --to builder",
        override_usage = "parlor room ask [OPTIONS] --to <WHO> <ROOM> <TEXT>"
    )]
    Ask {
        room: String,
        /// The question, or `-` for standard input
        text: String,
        #[command(flatten)]
        handling: Handling,
        /// How long to wait. After that the question stays open, and counts as overdue
        #[arg(long, default_value = "120", value_parser = input::duration)]
        timeout: Duration,
    },
    /// Acknowledge a message
    Ack { room: String, id: ShortId },
    /// List what is addressed here and still unread, unanswered or unacknowledged
    Inbox {
        room: Option<String>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Find the messages, tasks and notes that hold every one of some words
    #[command(
        after_help = "Example:\n  parlor room search launch 'rate limit' --author builder --since 2d"
    )]
    Search(search::Arguments),
    /// Print all that this node can read of a room
    Export(export::Arguments),
    /// Erase one of your own messages, here and on every member that hears of it
    Redact { room: String, id: ShortId },
    /// Publish a departed member's open tasks and notes again, so that later members can read them
    Adopt { room: String, who: String },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Task(command) => command.run(app),
            Self::Note(command) => command.run(app),
            Self::Ask {
                room,
                text,
                handling,
                timeout,
            } => {
                let call = Ask {
                    room,
                    draft: handling.draft(text)?,
                    timeout,
                    final_types: Vec::new(),
                };
                ask(app, &call)
            }
            Self::Ack { room, id } => {
                app.answer(&Ack { room, id }, |_| format!("Acknowledged {id}."))
            }
            Self::Inbox { room, limit } => {
                app.answer(&Inbox { room, limit }, |owed| inbox(&app.parlor(), owed))
            }
            Self::Search(arguments) => arguments.run(app),
            Self::Export(arguments) => arguments.run(app),
            Self::Redact { room, id } => app.answer(&Redact { room, id }, |_| erased(id)),
            Self::Adopt { room, who } => app.answer(&Adopt { room, who }, adopted),
        }
    }
}

fn ask(app: &App, call: &Ask) -> Result<()> {
    let mut unreached = None;
    let answered = app.client()?.stream(call, |reported| {
        warn_of(app, &reported);
        unreached = Some(reported);
        Ok(())
    });
    let answer = answered.map_err(|mut error| {
        if let (Some(data), Some(unreached)) = (&mut error.data, &unreached) {
            data["absent"] = json!(unreached.absent);
            data["unwoken"] = json!(unwoken_sentences(unreached));
        }
        error
    })?;
    app.out.done(&answer, |answer| describe(&answer.message))
}

fn erased(what: impl Display) -> String {
    format!(
        "Erased {what} here, and on each member as it hears of this.\nThat does not take back what a person or an \
         agent has already read, nor copies in transcripts, exports and backups, nor what a removed or altered \
         node keeps. If it held a secret, replace the secret."
    )
}

fn adopted(adopted: &Adopted) -> String {
    let member = &adopted.member;
    let tasks = count(adopted.tasks, "task");
    let notes = count(adopted.notes, "note");
    let mut text = format!(
        "Adopted what {member} wrote in {tasks} and {notes}. All whom this node trusts can read it."
    );
    if adopted.unreadable > 0 {
        let edits = count(adopted.unreadable, "more edit");
        text += &format!(" This node cannot read {edits}: ask a member that it trusted.");
    }
    text
}

fn inbox(parlor: &str, Owed { messages, more }: &Owed) -> String {
    let mut entries: Vec<String> = messages
        .iter()
        .map(|item| inbox_entry(parlor, item))
        .collect();
    if *more {
        entries.push("There is more: raise --limit.".to_owned());
    }
    if entries.is_empty() {
        return "Nothing is owed.".to_owned();
    }
    entries.join("\n")
}

/// A message, and the command that takes it out of the inbox.
fn inbox_entry(parlor: &str, OwedMessage { message, owed }: &OwedMessage) -> String {
    let room = message.room.short();
    let id = message.id;
    let next_step = match owed {
        Needs::Answer => format!("To answer: {parlor} room post {room} --re {id} TEXT"),
        Needs::Ack => format!("To acknowledge: {parlor} room ack {room} {id}"),
        Needs::Read => format!("Unread, until: {parlor} room read {room}"),
    };
    format!("{}\n  {}", describe(message), paint(BOLD, next_step))
}
