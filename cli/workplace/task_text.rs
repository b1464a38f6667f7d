//! Tasks as a person reads them.

use parlor_api::{
    text::{listed, printable, printable_lines, quote},
    workplace::{Task, TaskDetail, TaskState},
};

use super::note::warnings;
use crate::{
    output::{BOLD, DIM, paint},
    table::table,
};

pub fn listing(tasks: &[Task]) -> String {
    table(["TASK", "STATE", "WHO", "TITLE", ""], tasks.iter().map(row))
}

fn row(task: &Task) -> [String; 5] {
    let who = task.assignee.as_ref().map(ToString::to_string);
    [
        task.id.to_string(),
        state(task),
        who.unwrap_or_default(),
        title(task).to_owned(),
        task.waits_for.clone().unwrap_or_default(),
    ]
}

/// A task on one line.
pub fn heading(task: &Task) -> String {
    let title = paint(BOLD, quote(title(task)));
    let mut line = format!("Task {} {title}: {}", task.id, state(task));
    if let Some(who) = &task.assignee {
        let relation = match task.state {
            TaskState::Pending | TaskState::Reserved | TaskState::Blocked => "for",
            TaskState::InProgress | TaskState::Completed | TaskState::Canceled => "by",
        };
        line += &format!(", {relation} {who}");
    }
    if let Some(obstacle) = &task.waits_for {
        line += &format!(" ({obstacle})");
    }
    line
}

pub fn in_full(detail: &TaskDetail) -> String {
    let mut lines = vec![heading(&detail.task)];
    lines.extend(indented(&detail.description));
    if !detail.task.depends_on.is_empty() {
        let ids = detail.task.depends_on.iter().map(ToString::to_string);
        lines.push(format!("Depends on: {}", listed(ids)));
    }
    if !detail.paths.is_empty() {
        lines.push(format!("Paths: {}", printable(&detail.paths.join(", "))));
    }
    if let Some(token) = detail.token {
        lines.push(format!("Fencing token: {token}"));
    }
    if let Some(notes) = &detail.notes {
        lines.push("Notes:".to_owned());
        lines.extend(indented(notes));
    }
    lines.extend(warnings(&detail.problems, &detail.other_versions));
    for entry in &detail.history {
        let line = format!("{:>9}  {}: {}", entry.ts.relative(), entry.by, entry.what);
        lines.push(paint(DIM, line));
    }
    lines.join("\n")
}

fn indented(text: &str) -> impl Iterator<Item = String> {
    printable_lines(text).map(|line| format!("  {} {line}", paint(DIM, "|")))
}

fn state(task: &Task) -> String {
    if task.ready {
        "ready".to_owned()
    } else {
        task.state.to_string()
    }
}

fn title(task: &Task) -> &str {
    task.title.as_deref().unwrap_or("(unreadable)")
}
