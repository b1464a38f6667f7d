//! Adding tasks, and moving them along.

use parlor_api::{
    claims::TIMEOUT,
    rooms::Member,
    text::quote_within,
    workplace::{AddTask, OnTask, Task, TaskAction, TaskEdit, TaskReply, TaskState},
};
use parlor_sync::{RoomId, TaskId};

use super::{
    Form,
    form::{Field, given, items, names},
};
use crate::jobs::Job;

pub fn title(task: &Task) -> &str {
    task.title.as_deref().unwrap_or("(cannot be read here)")
}

fn quoted(task: &Task) -> String {
    quote_within(title(task), 120).0
}

pub fn call(room: RoomId, task: TaskId, action: TaskAction) -> OnTask {
    OnTask {
        room: room.to_string(),
        task: task.to_string(),
        action,
        timeout: TIMEOUT,
    }
}

pub fn act(room: RoomId, task: TaskId, action: TaskAction) -> Job {
    Job::say(call(room, task, action), standing)
}

fn standing(reply: TaskReply) -> String {
    let task = reply.task.task;
    let with = task
        .assignee
        .as_ref()
        .map(|who| format!(", with {}", who.name()))
        .unwrap_or_default();
    format!(
        "{} is {}{with}.",
        quoted(&task),
        task.state.to_string().replace('_', " ")
    )
}

pub fn add(room: RoomId, members: &[Member]) -> Form {
    let fields = [
        Field::required("Title", ""),
        Field::optional("Details", "optional"),
        Field::optional("After", "ids of tasks, with commas"),
        Field::optional("For", names(members)),
    ];
    Form::new(
        "New task",
        fields,
        move |[title, description, after, to]| {
            let title = Some(title);
            let description = given(description);
            let edit = TaskEdit {
                title,
                description,
                depends_on: items(&after),
                ..TaskEdit::default()
            };
            Ok(Job::say(
                AddTask {
                    room: room.to_string(),
                    edit,
                    to: given(to),
                },
                standing,
            ))
        },
    )
}

fn about<const N: usize>(
    title: &'static str,
    (room, task): (RoomId, &Task),
    fields: [Field; N],
    action: fn([String; N]) -> TaskAction,
) -> Form {
    let id = task.id;
    Form::new(title, fields, move |answers| {
        Ok(act(room, id, action(answers)))
    })
    .saying(quoted(task))
}

pub fn assign(room: RoomId, task: &Task, members: &[Member]) -> Form {
    let fields = [Field::optional("To", names(members))];
    about("Assign", (room, task), fields, |[to]| {
        TaskAction::Assign(given(to))
    })
    .saying("With no name, anyone may take it.")
}

pub fn finish(room: RoomId, task: &Task) -> Form {
    let fields = [Field::optional("Notes", "optional")];
    about("Complete", (room, task), fields, |[notes]| {
        TaskAction::Complete {
            notes: given(notes),
        }
    })
}

pub fn block(room: RoomId, task: &Task) -> Form {
    if task.state == TaskState::Blocked {
        about("Unblock", (room, task), [], |[]| TaskAction::Unblock)
    } else {
        about(
            "Block",
            (room, task),
            [Field::required("Reason", "")],
            |[reason]| TaskAction::Block(reason),
        )
    }
}

pub fn cancel(room: RoomId, task: &Task) -> Form {
    about("Cancel the task", (room, task), [], |[]| TaskAction::Cancel)
        .saying("This cannot be undone.")
}
