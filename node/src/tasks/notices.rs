//! What the hook tells a session about tasks that need it.

use std::time::Duration;

use parlor_api::{sessions::Notice, text::quote_within, time::roughly, workplace::TaskState};
use parlor_sync::{Role, RoomId};

use super::{
    index::{TaskIndex, TasksState},
    room_tasks::{RoomTasks, with_tasks},
    summary::TaskSummary,
};
use crate::{
    core::{Node, State},
    sessions::Session,
};

/// A task that is in progress may have stalled when nothing was written to it for this long.
const STALLED_AFTER: Duration = Duration::from_secs(4 * 3600);
/// How many notices one hook gets from a room. The rest come with the next.
const MAX_PER_ROOM: usize = 20;
/// How many bytes of a title a notice quotes.
const QUOTED_TITLE: usize = 160;

/// Why a task needs attention. All but the first are for admins.
#[derive(Clone, Copy, PartialEq)]
enum Concern {
    /// It is assigned to this node, and can be started.
    Ready,
    Blocked,
    /// It was started, and nobody holds it now.
    Dropped,
    /// It is held, and has not been edited for long.
    Silent,
}

/// `was_told` says whether the session has had the notice with a key.
pub fn notices(
    node: &Node,
    _: &Session,
    rooms: &[RoomId],
    was_told: &dyn Fn(&State, &str) -> bool,
) -> Vec<Notice> {
    let mut notices = Vec::new();
    for room in rooms_to_look_at(node, rooms) {
        let about_room = with_tasks(node, room, |tasks| Ok(untold(tasks, was_told)));
        notices.extend(about_room.unwrap_or_default());
    }
    notices
}

/// Most rooms have nothing to watch, and cost a hook no more than this.
fn rooms_to_look_at(node: &Node, rooms: &[RoomId]) -> Vec<RoomId> {
    let state = node.lock();
    let indexes = node.feature::<TasksState>().indexes(&state);
    let is_quiet = |room: &RoomId| {
        indexes
            .get(room)
            .is_some_and(TaskIndex::has_nothing_to_watch)
    };
    rooms
        .iter()
        .copied()
        .filter(|room| !is_quiet(room))
        .collect()
}

fn untold(tasks: &RoomTasks, was_told: &dyn Fn(&State, &str) -> bool) -> Vec<Notice> {
    let mut concerns: Vec<(&TaskSummary, Concern)> = tasks
        .watched()
        .filter_map(|task| Some((task, concern(tasks, task)?)))
        .collect();
    // The session's own work comes before what an admin oversees.
    concerns.sort_by_key(|(_, concern)| *concern != Concern::Ready);
    let notice = |(task, concern): (&TaskSummary, Concern)| {
        let key = format!("task {} {} {}", concern.name(), task.id, task.updated.0);
        if was_told(tasks.state, &key) {
            return None;
        }
        let text = word(tasks, task, concern)?;
        Some(Notice { key, text })
    };
    concerns
        .into_iter()
        .filter_map(notice)
        .take(MAX_PER_ROOM)
        .collect()
}

fn concern(tasks: &RoomTasks, task: &TaskSummary) -> Option<Concern> {
    if tasks.is_assigned_here(task) && tasks.is_ready(task) {
        return Some(Concern::Ready);
    }
    if tasks.room.role() < Some(Role::Admin) {
        return None;
    }
    match tasks.state_of(task) {
        TaskState::Blocked => Some(Concern::Blocked),
        TaskState::Pending if task.was_started && tasks.is_ready(task) => Some(Concern::Dropped),
        TaskState::InProgress if tasks.state.clock.since(task.updated) > STALLED_AFTER => {
            Some(Concern::Silent)
        }
        _ => None,
    }
}

fn word(tasks: &RoomTasks, task: &TaskSummary, concern: Concern) -> Option<String> {
    let news = match concern {
        Concern::Ready => "is assigned to you, and ready".to_owned(),
        Concern::Blocked => format!("has stalled: {}", tasks.obstacle(task)?),
        Concern::Dropped => "has stalled: it was started, and nobody holds it now".to_owned(),
        Concern::Silent => {
            let holder = tasks.responsible(task)?;
            let silence = roughly(tasks.state.clock.since(task.updated));
            format!("may have stalled: {holder} has had it for {silence}")
        }
    };
    let verb = if concern == Concern::Ready {
        "claim"
    } else {
        "show"
    };
    let (title, _) = quote_within(task.title.as_ref()?, QUOTED_TITLE);
    let parlor = tasks.state.dir.command();
    let room = tasks.room.id.short();
    Some(format!(
        "Task {title} {news}. Run `{parlor} room task {verb} {room} {}`.",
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
