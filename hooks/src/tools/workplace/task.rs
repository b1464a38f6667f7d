//! The tool `task`.

use std::time::Duration;

use parlor_api::{
    Client, Result,
    claims::TIMEOUT,
    fail,
    text::count,
    tools::task::{Task, Verb},
    workplace::{AddTask, ListTasks, NextTask, OnTask, TaskAction, TaskEdit},
};

use super::wording::{task_in_full, task_row};
use crate::tools::{Arguments, QUOTED, duration, room};

impl Arguments for Task {
    const NAME: &str = "task";

    fn run(self, client: &mut Client) -> Result<String> {
        let room = room(client, self.room)?;
        let ttl = duration(self.ttl)?;
        let edit = TaskEdit {
            title: self.title,
            description: self.description,
            depends_on: self.depends_on,
            paths: self.paths,
            ..TaskEdit::default()
        };
        let action = match self.action {
            Verb::List => return list(client, room, self.ready),
            Verb::Add => return add(client, room, edit, self.to),
            Verb::Next => return next(client, room, ttl),
            Verb::Show => TaskAction::Show,
            Verb::Edit => TaskAction::Edit(edit),
            Verb::Claim => TaskAction::Claim { ttl },
            Verb::Adopt => TaskAction::Adopt { ttl },
            Verb::Complete => TaskAction::Complete { notes: self.notes },
            Verb::Abandon => TaskAction::Abandon,
            Verb::Block => TaskAction::Block(self.notes.unwrap_or_default()),
            Verb::Unblock => TaskAction::Unblock,
            Verb::Assign => TaskAction::Assign(Some(required(self.to, "to")?)),
            Verb::Cancel => TaskAction::Cancel,
        };
        act(client, room, required(self.task, "task")?, action)
    }
}

fn list(client: &mut Client, room: String, ready: bool) -> Result<String> {
    let found = client.call(&ListTasks {
        room,
        open: true,
        ready,
        ..ListTasks::default()
    })?;
    let rows: String = found.tasks.iter().map(task_row).collect();
    let kind = if ready { "ready task" } else { "open task" };
    Ok(format!("{QUOTED}\n{rows}{}.", count(found.total, kind)))
}

fn add(client: &mut Client, room: String, edit: TaskEdit, to: Option<String>) -> Result<String> {
    let added = client.call(&AddTask { room, edit, to })?;
    Ok(task_in_full(&added.task))
}

fn next(client: &mut Client, room: String, ttl: Option<Duration>) -> Result<String> {
    let started = client.call(&NextTask {
        room,
        ttl,
        timeout: TIMEOUT,
    })?;
    Ok(task_in_full(&started.task))
}

fn act(client: &mut Client, room: String, task: String, action: TaskAction) -> Result<String> {
    let reply = client.call(&OnTask {
        room,
        task,
        action,
        timeout: TIMEOUT,
    })?;
    Ok(task_in_full(&reply.task))
}

fn required(argument: Option<String>, name: &str) -> Result<String> {
    let Some(argument) = argument else {
        fail!(Usage, "this action needs the argument `{name}`.")
    };
    Ok(argument)
}
