//! `parlor room export`: messages, then tasks, then notes, a page at a time.

use std::time::Duration;

use clap::{Args, ValueEnum};
use parlor_api::{
    Result,
    messages::{MAX_PAGE, MessageView, Read, Show},
    rooms::Status,
    text::{count, listed, printable, printable_lines},
    workplace::{
        GetNote, ListNotes, ListTasks, NoteView, OnTask, OtherVersion, TaskAction, TaskDetail,
    },
};
use parlor_sync::ShortId;
use serde::Serialize;
use serde_json::json;

use crate::app::App;

#[derive(Args)]
#[group(id = "export")]
pub struct Arguments {
    room: String,
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// One JSON object a line, whose one key is `room`, `message`, `task` or `note`
    Jsonl,
    #[value(alias = "md")]
    Markdown,
}

impl Arguments {
    pub fn run(self, app: &App) -> Result<()> {
        let mut client = app.client()?;
        let status = client.call(&Status { room: self.room })?;
        let room = status.summary.name.room.to_string();
        let emit = |kind: &str, item: serde_json::Value, markdown: String| {
            // JSON leaves the rarer control characters raw, and they are as good escaped.
            app.out.progress(&json!({ kind: item }), |line| {
                if self.format == Format::Jsonl {
                    printable(&line.to_string())
                } else {
                    markdown
                }
            })
        };
        let about = json!({ "id": room, "title": status.summary.name.title, "description": status.description });
        emit(
            "room",
            about,
            format!(
                "# {}\n\n{}\n## Messages\n",
                inline(&status.summary.name.title),
                fenced(&status.description)
            ),
        )?;

        let mut read = Read {
            room: room.clone(),
            limit: MAX_PAGE,
            glance: true,
            from: Some(ShortId([0; 15])),
            ..Read::default()
        };
        let mut messages = 0;
        loop {
            let page = client.call(&read)?;
            (read.from, read.after) = (None, page.messages.last().map(|last| last.id));
            for listed in page.messages {
                let whole = listed
                    .artifact
                    .map(|id| {
                        client.call(&Show {
                            room: room.clone(),
                            id,
                        })
                    })
                    .transpose()?;
                let message = whole.map_or(listed, |whole| whole.message);
                emit("message", value(&message), markdown_message(&message))?;
                messages += 1;
            }
            if !page.more {
                break;
            }
        }
        let tasks = client
            .call(&ListTasks {
                room: room.clone(),
                ..ListTasks::default()
            })?
            .tasks;
        for task in &tasks {
            let task = client
                .call(&OnTask {
                    room: room.clone(),
                    task: task.id.to_string(),
                    action: TaskAction::Glance,
                    timeout: Duration::ZERO,
                })?
                .task;
            emit("task", value(&task), markdown_task(&task))?;
        }
        let notes = client.call(&ListNotes { room: room.clone() })?.notes;
        for NoteView { name, .. } in &notes {
            let note = client.call(&GetNote {
                room: room.clone(),
                name: name.clone(),
                glance: true,
            })?;
            let others = markdown_versions(&note.other_versions);
            emit(
                "note",
                value(&note),
                format!(
                    "## Note: {}\n\n{}{others}",
                    inline(name),
                    fenced(&note.text)
                ),
            )?;
        }
        let unreadable = status.summary.unreadable;
        if unreadable > 0 {
            app.out.hint(format!(
                "{} cannot be read here, and are left out.",
                count(unreadable, "message")
            ));
        }
        app.out.done(&json!({ "messages": messages, "tasks": tasks.len(), "notes": notes.len(), "unreadable": unreadable }), |_| String::new())
    }
}

fn value(item: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(item).unwrap_or_default()
}

fn markdown_message(message: &MessageView) -> String {
    let mut about = vec![
        message.kind.clone(),
        message.ts.to_string(),
        message.id.to_string(),
    ];
    about.extend(
        (!message.to.is_empty())
            .then(|| format!("to {}", listed(message.to.iter().map(ToString::to_string)))),
    );
    about.extend(message.re.map(|re| format!("re {re}")));
    about.extend(message.work.clone());
    about.extend(
        message
            .file
            .as_ref()
            .map(|file| format!("offers {}", file.name)),
    );
    format!(
        "**{}** ({})\n\n{}",
        inline(&message.from().to_string()),
        inline(&about.join(", ")),
        fenced(&message.text)
    )
}

fn markdown_task(
    TaskDetail {
        task,
        description,
        notes,
        other_versions,
        ..
    }: &TaskDetail,
) -> String {
    let mut about = vec![task.id.to_string(), task.state.to_string()];
    about.extend(task.assignee.as_ref().map(ToString::to_string));
    about.extend(task.depends_on.iter().map(|on| format!("after {on}")));
    let (title, notes) = (
        inline(task.title.as_deref().unwrap_or("(unreadable)")),
        fenced(notes.as_deref().unwrap_or_default()),
    );
    let others = markdown_versions(other_versions);
    format!(
        "## Task: {title}\n\n{}\n\n{}{others}{notes}",
        inline(&about.join(", ")),
        fenced(description)
    )
}

fn markdown_versions(versions: &[OtherVersion]) -> String {
    let version = |version: &OtherVersion| {
        format!(
            "\nAnother version, by {}:\n\n{}",
            inline(&version.by.to_string()),
            fenced(&version.text)
        )
    };
    versions
        .iter()
        .filter(|version| !version.text.is_empty())
        .map(version)
        .collect()
}

/// A peer's words on one line, with no markup left in them.
fn inline(text: &str) -> String {
    printable(text)
        .chars()
        .flat_map(|c| {
            "\\`*_[]<>&~|#!:@"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// A peer's text in a code block that nothing in it can close.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(
        text.split(|c| c != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            .max(2)
            + 1,
    );
    let lines: String = printable_lines(text).map(|line| line + "\n").collect();
    if text.is_empty() {
        String::new()
    } else {
        format!("{fence}text\n{lines}{fence}\n")
    }
}
