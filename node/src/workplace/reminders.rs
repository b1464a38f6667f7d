//! What the hook tells a session about answers that it owes and tasks that need it.

use std::time::Duration;

use parlor_sync::{Message, Role, RoomId};

use super::{
    board::{self, View},
    task::Summary,
};
use crate::{
    api::{sessions::Notice, workplace::TaskState},
    clock::roughly,
    node::Node,
    sessions::Session,
    state::{List, Room, Sight, State},
    text::quote_within,
};

/// An answer is overdue after this long, unless its asker said when.
const USUAL_DUE: Duration = Duration::from_secs(600);
/// A reminder comes at each of these multiples of that time, and then no more.
const REMINDERS: [u32; 3] = [1, 4, 16];
/// A task that is in progress has stalled when nothing was written to it for this long.
const STALLED: Duration = Duration::from_secs(4 * 3600);
/// How many questions, and how many tasks, are looked at in each room.
const AT_ONCE: usize = 20;

pub fn notices(node: &Node, session: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let state = node.lock();
    let mut notices: Vec<Notice> = rooms
        .iter()
        .filter_map(|id| state.find_room(*id))
        .flat_map(|room| overdue(&state, room, session))
        .collect();
    let busy: Vec<RoomId> = rooms.iter().copied().filter(|room| !board::is_quiet(&state, *room)).collect();
    drop(state);
    for room in busy {
        let about_tasks = board::with_board(node, room, |view| {
            Ok(view.watched().rev().filter_map(|task| about(view, task)).take(AT_ONCE).collect())
        });
        notices.append(&mut about_tasks.unwrap_or_default());
    }
    notices
}

fn overdue(state: &State, room: &Room, session: &Session) -> Vec<Notice> {
    let (rows, addressee) = (state.rows(room), std::cell::LazyCell::new(|| session.addressee(state)));
    let owed = rows.list(List::Owed).take(AT_ONCE).filter(|delivery| addressee.is_addressed(delivery));
    let remind = |row: crate::state::Row| {
        let (message, asked) = state.message(room, &row).ok()?;
        // A question from before the session began was in its briefing, and is timed from there.
        let (waited, due) =
            (asked.max(session.started).elapsed(), message.due.map_or(USUAL_DUE, Duration::from_millis));
        let reminder = REMINDERS.iter().rposition(|times| waited > due.saturating_mul(*times))?;
        let (id, short, parlor, asker) = (
            row.id.short(),
            room.id.short(),
            state.dir.command(),
            state.who(room.replica.author(row.slot.origin)),
        );
        let (what, how) = match message.kind.as_str() {
            Message::ASK => ("an answer", format!("post {short} --re {id} 'text'")),
            _ => ("an acknowledgement", format!("ack {short} {id}")),
        };
        let (waited, text) = (roughly(asked.elapsed()), quote_within(&message.text, 160).0);
        Some(Notice {
            key: format!("overdue {id} {reminder}"),
            text: format!("{asker} has waited {waited} for {what} to {text}. Run `{parlor} room {how}`."),
        })
    };
    owed.map(|delivery| rows.get(delivery.seq))
        .filter(|row| row.sight == Sight::Shown)
        .filter_map(remind)
        .collect()
}

fn about(view: &View, task: &Summary) -> Option<Notice> {
    let (is_admin, id) = (view.room.role() >= Some(Role::Admin), task.id);
    let (kind, news, verb) = match view.state_of(task) {
        TaskState::Pending if view.assignee(task) == Some(view.state.me) && view.is_ready(task) => {
            ("ready", "is assigned to you, and ready".to_owned(), "claim")
        }
        _ if !is_admin => return None,
        TaskState::Blocked => ("blocked", format!("has stalled: {}", view.obstacle(task)?), "show"),
        TaskState::Pending if task.was_started && view.is_ready(task) => {
            ("dropped", "has stalled: it was started, and nobody holds it now".to_owned(), "show")
        }
        TaskState::InProgress if task.updated.elapsed() > STALLED => {
            let holder = view.claims.view(view.claim(task)?).holder;
            (
                "silent",
                format!("may have stalled: {holder} has had it for {}", roughly(task.updated.elapsed())),
                "show",
            )
        }
        _ => return None,
    };
    let (title, parlor, short) =
        (quote_within(task.title.as_ref()?, 160).0, view.state.dir.command(), view.room.id.short());
    Some(Notice {
        key: format!("task {kind} {id} {}", task.updated.0),
        text: format!("Task {title} {news}. Run `{parlor} room task {verb} {short} {id}`."),
    })
}
