//! Reads all that a node can read of a room: its messages, then its tasks, then its notes.
//!
//! No later edit of a task or a note is taken to be based on what an export has read.

use std::time::Duration;

use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Client, Result,
    messages::{MAX_PAGE, MessageView, Read, Show},
    rooms::Status,
    workplace::{GetNote, ListNotes, ListTasks, NoteView, OnTask, TaskAction, TaskDetail},
};

/// Sorts before every message's id.
const START: ShortId = ShortId([0; 15]);

/// One part of an export. In JSON it is an object whose one key is the variant's name.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    Room {
        id: RoomId,
        title: String,
        description: String,
    },
    Message(Box<MessageView>),
    Task(Box<TaskDetail>),
    Note(NoteView),
}

/// How many of each kind an export had.
#[derive(Serialize, JsonSchema)]
pub struct Totals {
    pub messages: usize,
    pub tasks: usize,
    pub notes: usize,
    /// The messages that were left out, because this node cannot read them.
    pub unreadable: u64,
}

/// Hands `each` one item at a time, so that a large room takes little memory.
pub fn export(
    client: &mut Client,
    room: String,
    mut each: impl FnMut(Item) -> Result<()>,
) -> Result<Totals> {
    let status = client.call(&Status { room })?;
    let id = status.summary.name.room;
    each(Item::Room {
        id,
        title: status.summary.name.title,
        description: status.description,
    })?;
    let room = id.to_string();
    Ok(Totals {
        messages: export_messages(client, &room, &mut each)?,
        tasks: export_tasks(client, &room, &mut each)?,
        notes: export_notes(client, &room, &mut each)?,
        unreadable: status.summary.unreadable,
    })
}

fn export_messages(
    client: &mut Client,
    room: &str,
    each: &mut impl FnMut(Item) -> Result<()>,
) -> Result<usize> {
    let mut read = Read {
        room: room.to_owned(),
        limit: MAX_PAGE,
        glance: true,
        from: Some(START),
        ..Read::default()
    };
    let mut total = 0;
    loop {
        let page = client.call(&read)?;
        read.from = None;
        read.after = page.messages.last().map(|last| last.id);
        total += page.messages.len();
        for listed in page.messages {
            each(Item::Message(Box::new(whole_message(client, listed)?)))?;
        }
        if !page.more {
            return Ok(total);
        }
    }
}

/// A list has only the start of a long message.
fn whole_message(client: &mut Client, listed: MessageView) -> Result<MessageView> {
    let Some(id) = listed.artifact else {
        return Ok(listed);
    };
    let room = listed.room.to_string();
    Ok(client.call(&Show { room, id })?.message)
}

fn export_tasks(
    client: &mut Client,
    room: &str,
    each: &mut impl FnMut(Item) -> Result<()>,
) -> Result<usize> {
    let listed = client.call(&ListTasks {
        room: room.to_owned(),
        ..ListTasks::default()
    })?;
    for task in &listed.tasks {
        let reply = client.call(&OnTask {
            room: room.to_owned(),
            task: task.id.to_string(),
            action: TaskAction::Glance,
            timeout: Duration::ZERO,
        })?;
        each(Item::Task(Box::new(reply.task)))?;
    }
    Ok(listed.tasks.len())
}

fn export_notes(
    client: &mut Client,
    room: &str,
    each: &mut impl FnMut(Item) -> Result<()>,
) -> Result<usize> {
    let listed = client.call(&ListNotes {
        room: room.to_owned(),
    })?;
    for note in &listed.notes {
        let note = client.call(&GetNote {
            room: room.to_owned(),
            name: note.name.clone(),
            glance: true,
        })?;
        each(Item::Note(note))?;
    }
    Ok(listed.notes.len())
}
