//! `parlor room status`: a room on one screen.

use parlor_node::{
    Result,
    api::rooms::{RoomStatus, Status},
    text::{count, printable_lines},
};

use crate::{
    app::App,
    output::{BOLD, paint},
    rooms::roster,
};

pub fn run(app: &App, room: String) -> Result<()> {
    app.answer(&Status { room }, describe)
}

fn describe(RoomStatus { summary, description, members, problems, .. }: &RoomStatus) -> String {
    let (messages, unreadable) = (count(summary.total, "message"), summary.unreadable);
    let mut lines = vec![format!(
        "{}: {messages}, {unreadable} unreadable",
        paint(BOLD, format_args!("Room {}", summary.name))
    )];
    lines.extend(printable_lines(description).map(|line| format!("  | {line}")));
    lines.extend(problems.iter().cloned());
    lines.extend([String::new(), roster(members)]);
    lines.join("\n")
}
