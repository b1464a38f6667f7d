//! Tasks, and what each waits for.

use parlor_api::workplace::{Task, TaskState};
use ratatui::{
    layout::{
        Constraint::{Fill, Length},
        Rect,
    },
    style::Style,
};

use super::{canvas::Canvas, list::List};
use crate::{
    dialogs::tasks::title,
    overview::is_finished,
    state::UiState,
    styling::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, Row, WARN, name, prefixed, prose, row, span},
};

/// As much of an id as is shown. Commands take the start of one.
const ID_WIDTH: usize = 4;

fn standing(task: &Task) -> (&'static str, &'static str, Style) {
    match task.state {
        TaskState::InProgress => ("◐", "working", ACCENT),
        TaskState::Reserved => ("◔", "reserved", ACCENT),
        TaskState::Pending if task.ready => ("○", "ready", PLAIN),
        TaskState::Pending => ("◌", "waiting", DIM),
        TaskState::Blocked => ("■", "blocked", BAD),
        TaskState::Completed => ("✓", "done", GOOD),
        TaskState::Canceled => ("✗", "canceled", DIM),
    }
}

fn short(id: impl ToString) -> String {
    id.to_string()[..ID_WIDTH].to_owned()
}

pub fn titled(task: &Task) -> Row {
    let (sign, _, style) = standing(task);
    prefixed(
        span(format!("{sign} "), style),
        row(title(task), if is_finished(task) { DIM } else { PLAIN }),
    )
}

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let detail = ui
        .task()
        .map(|task| detail(task, &ui.overview.tasks, area.width.into()))
        .unwrap_or_default();
    let columns = [
        ("ID", Length(ID_WIDTH as u16)),
        ("TASK", Fill(4)),
        ("STATE", Length(8)),
        ("WITH", Length(8)),
        ("AFTER", Fill(1)),
    ];
    let empty = "There are no tasks. Press a to add one.";
    List {
        items: &ui.overview.tasks,
        columns,
        empty,
        detail,
    }
    .draw(ui, canvas, area, |task, _| {
        let (_, state, style) = standing(task);
        let after = row(
            task.depends_on
                .iter()
                .map(short)
                .collect::<Vec<_>>()
                .join(" "),
            DIM,
        );
        [
            row(short(task.id), DIM),
            titled(task),
            row(state, style),
            task.assignee.iter().map(name).collect(),
            after,
        ]
    });
}

fn detail(task: &Task, all: &[Task], width: usize) -> Vec<Row> {
    let mut rows = prose(title(task), BOLD, width);
    let needs = all
        .iter()
        .filter(|other| task.depends_on.contains(&other.id));
    let is_explained =
        task.state != TaskState::Blocked && needs.clone().any(|other| !is_finished(other));
    rows.extend(needs.map(|other| prefixed(span("after   ", DIM), titled(other))));
    let frees = all
        .iter()
        .filter(|other| other.depends_on.contains(&task.id));
    rows.extend(frees.map(|other| prefixed(span("before  ", DIM), titled(other))));
    if let Some(why) = &task.waits_for
        && !is_explained
    {
        rows.extend(prose(why, WARN, width));
    }
    rows
}
