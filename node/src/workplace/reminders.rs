//! What the hook tells a session about answers that it owes and tasks that need it.

use std::{cell::LazyCell, time::Duration};

use parlor_api::{sessions::Notice, text::quote_within, time::roughly, workplace::TaskState};
use parlor_sync::{Message, Role, RoomId};

use super::{
    board::{self, View},
    task::Summary,
};
use crate::{
    core::{Delivery, List, Node, Room, Row, State, Visibility},
    sessions::Session,
};

/// An answer is overdue after this long, unless its asker said when.
const USUAL_DUE: Duration = Duration::from_secs(600);
/// A reminder comes at each of these multiples of that time, and then no more.
const REMINDERS: [u32; 3] = [1, 4, 16];
/// A task that is in progress has stalled when nothing was written to it for this long.
const STALLED: Duration = Duration::from_secs(4 * 3600);
/// How many reminders, and how many notices about tasks, one hook gets from a room. The rest come next.
const AT_ONCE: usize = 20;

/// Whether the session has had the notice with this key.
pub type WasTold<'a> = &'a dyn Fn(&State, &str) -> bool;

/// Why a task needs attention. The session's own work comes before what an admin oversees.
#[derive(Clone, Copy, PartialEq)]
enum Concern {
    Ready,
    Blocked,
    Dropped,
    Silent,
}

pub fn notices(node: &Node, session: &Session, rooms: &[RoomId], was_told: WasTold) -> Vec<Notice> {
    let state = node.lock();
    let mut notices: Vec<Notice> = rooms
        .iter()
        .filter_map(|id| state.find_room(*id))
        .flat_map(|room| overdue(&state, room, session, was_told))
        .collect();
    let busy: Vec<RoomId> = rooms
        .iter()
        .copied()
        .filter(|room| !board::is_quiet(&state, *room))
        .collect();
    drop(state);
    for room in busy {
        let about_tasks = board::with_board(node, room, |view| Ok(about_tasks(view, was_told)));
        notices.append(&mut about_tasks.unwrap_or_default());
    }
    notices
}

fn overdue(state: &State, room: &Room, session: &Session, was_told: WasTold) -> Vec<Notice> {
    let rows = state.rows(room);
    let addressee = LazyCell::new(|| session.addressee(state));
    let remind = |delivery: Delivery| {
        let row = rows.get(delivery.seq);
        let asker = room.replica.author(row.slot.origin);
        if row.visibility != Visibility::Shown || room.role_of(&asker).is_none() {
            return None;
        }
        // A question from before the session began was in its briefing, and is timed from there.
        let waited = row.time.max(session.started).elapsed();
        let due = delivery.due.map_or(USUAL_DUE, Duration::from_millis);
        let number = REMINDERS
            .iter()
            .rposition(|times| waited > due.saturating_mul(*times))?;
        let key = format!("overdue {} {number}", delivery.id);
        if was_told(state, &key) {
            return None;
        }
        Some(Notice {
            key,
            text: reminder(state, room, &row)?,
        })
    };
    let owed = rows
        .list(List::Owed)
        .filter(|delivery| addressee.is_addressed(delivery));
    owed.filter_map(remind).take(AT_ONCE).collect()
}

fn reminder(state: &State, room: &Room, row: &Row) -> Option<String> {
    let (message, asked) = state.message(room, row).ok()?;
    let (id, short, parlor) = (row.id.short(), room.id.short(), state.dir.command());
    let asker = state.who(room.replica.author(row.slot.origin));
    let (what, how) = match message.kind.as_str() {
        Message::ASK => ("an answer", format!("post {short} --re {id} 'text'")),
        _ => ("an acknowledgement", format!("ack {short} {id}")),
    };
    let waited = roughly(asked.elapsed());
    let text = quote_within(&message.text, 160).0;
    Some(format!(
        "{asker} has waited {waited} for {what} to {text}. Run `{parlor} room {how}`."
    ))
}

fn about_tasks(view: &View, was_told: WasTold) -> Vec<Notice> {
    let mut concerns: Vec<(&Summary, Concern)> = view
        .watched()
        .filter_map(|task| Some((task, concern(view, task)?)))
        .collect();
    concerns.sort_by_key(|(_, concern)| *concern != Concern::Ready);
    let notice = |(task, concern): (&Summary, Concern)| {
        let key = format!("task {} {} {}", concern.name(), task.id, task.updated.0);
        if was_told(view.state, &key) {
            return None;
        }
        Some(Notice {
            key,
            text: about(view, task, concern)?,
        })
    };
    concerns
        .into_iter()
        .filter_map(notice)
        .take(AT_ONCE)
        .collect()
}

fn concern(view: &View, task: &Summary) -> Option<Concern> {
    let is_assignee = view.assignee(task) == Some(view.state.me);
    match view.state_of(task) {
        TaskState::Pending if is_assignee && view.is_ready(task) => Some(Concern::Ready),
        _ if view.room.role() < Some(Role::Admin) => None,
        TaskState::Blocked => Some(Concern::Blocked),
        TaskState::Pending if task.was_started && view.is_ready(task) => Some(Concern::Dropped),
        TaskState::InProgress if task.updated.elapsed() > STALLED => Some(Concern::Silent),
        _ => None,
    }
}

fn about(view: &View, task: &Summary, concern: Concern) -> Option<String> {
    let news = match concern {
        Concern::Ready => "is assigned to you, and ready".to_owned(),
        Concern::Blocked => format!("has stalled: {}", view.obstacle(task)?),
        Concern::Dropped => "has stalled: it was started, and nobody holds it now".to_owned(),
        Concern::Silent => {
            let holder = view.claims.view(view.claim(task)?).holder;
            format!(
                "may have stalled: {holder} has had it for {}",
                roughly(task.updated.elapsed())
            )
        }
    };
    let verb = if concern == Concern::Ready {
        "claim"
    } else {
        "show"
    };
    let title = quote_within(task.title.as_ref()?, 160).0;
    let (parlor, short) = (view.state.dir.command(), view.room.id.short());
    Some(format!(
        "Task {title} {news}. Run `{parlor} room task {verb} {short} {}`.",
        task.id
    ))
}

impl Concern {
    /// Part of a notice's key, which is stored.
    fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Blocked => "blocked",
            Self::Dropped => "dropped",
            Self::Silent => "silent",
        }
    }
}
