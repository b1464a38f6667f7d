//! `parlor room status`: a room on one screen.

use std::time::Duration;

use parlor_api::{
    Result,
    messages::MessageView,
    rooms::RoomStatus,
    text::{count, listed, printable_lines, quote_within},
    time::roughly,
    workflows::overview::{MAX_QUESTIONS, Overview, overview},
};

use crate::{
    app::App,
    output::{ALERT, BOLD, DIM, paint},
    rooms::roster,
    workplace::task,
};

/// How many of each kind of thing the screen has room for.
const SHOWN: usize = 5;
/// How much of a message's text fits on its line.
const TEXT_SHOWN: usize = 56;

pub fn run(app: &App, room: String) -> Result<()> {
    let overview = overview(&mut app.client()?, room, SHOWN)?;
    app.out.done(&overview, describe)
}

fn describe(overview: &Overview) -> String {
    let room = &overview.room;
    let mut lines = vec![heading(room)];
    lines.extend(printable_lines(&room.description).map(|line| format!("  | {line}")));
    lines.extend(room.problems.iter().map(|problem| paint(ALERT, problem)));
    lines.push(String::new());
    lines.push(roster(&room.members));
    lines.extend(claims(overview));
    lines.extend(tasks(overview));
    lines.extend(questions(&overview.questions));
    lines.extend(section(
        "Latest",
        overview.messages.iter().map(one_line).collect(),
    ));
    lines.join("\n")
}

fn heading(room: &RoomStatus) -> String {
    let summary = &room.summary;
    let mut facts = vec![count(summary.total, "message")];
    if summary.unreadable > 0 {
        facts.push(format!("{} unreadable", summary.unreadable));
    }
    if let Some(seconds) = room.retention {
        let retention = roughly(Duration::from_secs(seconds));
        facts.push(format!("kept for {retention}"));
    }
    let name = paint(BOLD, format_args!("Room {}", summary.name));
    format!("{name}: {}", listed(facts))
}

/// `None` if there are no rows.
fn section(heading: &str, rows: Vec<String>) -> Option<String> {
    if rows.is_empty() {
        return None;
    }
    Some(format!("\n{}\n{}", paint(BOLD, heading), rows.join("\n")))
}

fn claims(overview: &Overview) -> Option<String> {
    let mut rows = Vec::new();
    for claim in overview.claims.iter().take(SHOWN) {
        rows.push(format!("{} is {}", claim.quoted(), claim.standing()));
    }
    if let Some(voting) = &overview.voting {
        rows.extend(voting.summary.clone());
    }
    section(&count(overview.claims.len(), "claim"), rows)
}

fn tasks(overview: &Overview) -> Option<String> {
    if overview.tasks.is_empty() {
        return None;
    }
    let heading = format!(
        "Tasks, {} open of {}",
        overview.open_tasks, overview.all_tasks
    );
    section(&heading, vec![task::listing(&overview.tasks)])
}

fn questions(questions: &[MessageView]) -> Option<String> {
    let mut heading = count(questions.len(), "open question");
    if questions.len() == MAX_QUESTIONS {
        heading += " or more";
    }
    let latest = &questions[questions.len().saturating_sub(SHOWN)..];
    section(&heading, latest.iter().map(one_line).collect())
}

fn one_line(message: &MessageView) -> String {
    let when = paint(DIM, format_args!("{:>8}", message.ts.relative()));
    let mut line = format!("{when}  {}", message.from().name());
    if !message.to.is_empty() {
        let recipients = listed(message.to.iter().map(|who| who.name()));
        line += &format!(" to {recipients}");
    }
    let (text, is_whole) = quote_within(&message.text, TEXT_SHOWN);
    let ellipsis = if is_whole { "" } else { "..." };
    format!("{line}: {text}{ellipsis}")
}
