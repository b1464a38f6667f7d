//! `parlor room status`: a room on one screen.

use std::time::Duration;

use parlor_api::{
    Call, Client, Code, Result,
    claims::{Board, ClaimView, Voters, Voting},
    messages::{MessageView, Read},
    rooms::{RoomStatus, Status},
    text::{count, listed, printable_lines, quote_within},
    time::roughly,
    workplace::{ListTasks, OpenQuestions, Task},
};
use serde::Serialize;

use crate::{
    app::App,
    output::{ALERT, BOLD, DIM, paint},
    rooms::roster,
    workplace::task,
};

/// How many of each kind of thing the screen has room for.
const SHOWN: usize = 5;
const QUESTIONS_COUNTED: usize = 100;

#[derive(Serialize)]
struct Overview {
    #[serde(flatten)]
    room: RoomStatus,
    /// None for a node that is not a member.
    voting: Option<Voting>,
    claims: Vec<ClaimView>,
    /// The first few that are open, and how many are open and in all.
    tasks: Vec<Task>,
    open_tasks: usize,
    all_tasks: usize,
    questions: Vec<MessageView>,
    messages: Vec<MessageView>,
}

pub fn run(app: &App, room: String) -> Result<()> {
    let mut client = app.client()?;
    let status = client.call(&Status { room })?;
    let (id, is_member) = (status.summary.name.room, status.summary.role.is_some());
    let room = || id.to_string();
    let mut tasks = |open, limit| {
        if_member(
            &mut client,
            is_member,
            &ListTasks {
                room: room(),
                open,
                limit: Some(limit),
                ..ListTasks::default()
            },
        )
    };
    let (open, all) = (tasks(true, SHOWN)?, tasks(false, 0)?);
    let overview = Overview {
        room: status,
        voting: if_member(&mut client, is_member, &Voters { room: room() })?,
        claims: if_member(
            &mut client,
            is_member,
            &Board {
                room: room(),
                local: true,
            },
        )?
        .unwrap_or_default()
        .claims,
        open_tasks: open.as_ref().map_or(0, |open| open.total),
        all_tasks: all.map_or(0, |all| all.total),
        tasks: open.map(|open| open.tasks).unwrap_or_default(),
        questions: client.call(&OpenQuestions {
            room: room(),
            limit: QUESTIONS_COUNTED,
        })?,
        messages: client
            .call(&Read {
                room: room(),
                limit: SHOWN,
                glance: true,
                ..Read::default()
            })?
            .messages,
    };
    app.out.done(&overview, describe)
}

/// `None` for what is closed to a relay, or to a node that has just heard of its removal.
fn if_member<C: Call>(client: &mut Client, is_member: bool, call: &C) -> Result<Option<C::Reply>> {
    match is_member.then(|| client.call(call)).transpose() {
        Err(error) if error.code == Code::Forbidden => Ok(None),
        reply => reply,
    }
}

fn describe(
    Overview {
        room,
        voting,
        claims,
        tasks,
        open_tasks,
        all_tasks,
        questions,
        messages,
    }: &Overview,
) -> String {
    let summary = &room.summary;
    let mut about = vec![count(summary.total, "message")];
    about.extend((summary.unreadable > 0).then(|| format!("{} unreadable", summary.unreadable)));
    about.extend(
        room.retention
            .map(|seconds| format!("kept for {}", roughly(Duration::from_secs(seconds)))),
    );
    let mut lines = vec![format!(
        "{}: {}",
        paint(BOLD, format_args!("Room {}", summary.name)),
        listed(about)
    )];
    lines.extend(printable_lines(&room.description).map(|line| format!("  | {line}")));
    lines.extend(room.problems.iter().map(|problem| paint(ALERT, problem)));
    lines.extend([String::new(), roster(&room.members)]);

    let mut section = |heading: String, rows: Vec<String>| {
        lines.extend(
            (!rows.is_empty()).then(|| format!("\n{}\n{}", paint(BOLD, heading), rows.join("\n"))),
        );
    };
    let held = claims
        .iter()
        .take(SHOWN)
        .map(|claim| format!("{} is {}", claim.quoted(), claim.standing()));
    section(
        count(claims.len(), "claim"),
        held.chain(voting.iter().flat_map(|voting| voting.summary.clone()))
            .collect(),
    );
    section(
        format!("Tasks, {open_tasks} open of {all_tasks}"),
        Vec::from_iter((!tasks.is_empty()).then(|| task::listing(tasks))),
    );
    let or_more = if questions.len() == QUESTIONS_COUNTED {
        " or more"
    } else {
        ""
    };
    section(
        count(questions.len(), "open question") + or_more,
        questions
            .iter()
            .rev()
            .take(SHOWN)
            .rev()
            .map(one_line)
            .collect(),
    );
    section("Latest".to_owned(), messages.iter().map(one_line).collect());
    lines.join("\n")
}

fn one_line(message: &MessageView) -> String {
    let to = (!message.to.is_empty())
        .then(|| format!(" to {}", listed(message.to.iter().map(|who| who.name()))));
    let (text, whole) = quote_within(&message.text, 56);
    let when = paint(DIM, format_args!("{:>8}", message.ts.relative()));
    format!(
        "{when}  {}{}: {text}{}",
        message.from().name(),
        to.unwrap_or_default(),
        if whole { "" } else { "..." }
    )
}
