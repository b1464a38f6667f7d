//! Starts the first task that is ready for the caller.

use std::collections::HashSet;

use parlor_api::{
    Code, Error, Result,
    reasons::WorkReason,
    workplace::{NextTask, TaskReply},
};
use parlor_sync::{RoomId, TaskId};
use serde_json::json;

use super::{
    TasksState,
    agreement::Agreement,
    calls::resolve_room,
    detail,
    room_tasks::{RoomTasks, with_tasks},
    summary::TaskSummary,
};
use crate::core::Context;

/// A task that one call is about to claim. Until this is dropped, the node's other calls choose others.
struct Chosen<'a> {
    state: &'a TasksState,
    room: RoomId,
    task: TaskId,
}

impl Drop for Chosen<'_> {
    fn drop(&mut self) {
        self.state
            .being_claimed
            .lock()
            .remove(&(self.room, self.task));
    }
}

pub fn next(cx: &Context, NextTask { room, ttl, timeout }: NextTask) -> Result<TaskReply> {
    let room = resolve_room(cx, &room)?;
    let agreement = Agreement::new(cx, room, timeout)?;
    let mut refused = HashSet::new();
    let mut has_asked_voters = false;
    loop {
        match with_tasks(&cx.node, room, |tasks| {
            choose(cx, &agreement, tasks, &refused)
        })? {
            Some(chosen) => match agreement.start(chosen.task, ttl, false) {
                Ok(()) => return detail::read(cx, room, chosen.task),
                Err(error) if error.code == Code::Refused => {
                    refused.insert(chosen.task);
                }
                Err(error) => return Err(error),
            },
            // "There is none" is said only once the voters have confirmed it.
            None if !has_asked_voters => {
                agreement.refresh()?;
                has_asked_voters = true;
            }
            None => return with_tasks(&cx.node, room, |tasks| Err(none_ready(cx, tasks))),
        }
    }
}

/// First a task that the session may have got already, then one that was handed to this node, and then
/// the oldest that is ready.
fn choose<'a>(
    cx: &'a Context,
    agreement: &Agreement,
    tasks: &RoomTasks,
    refused: &HashSet<TaskId>,
) -> Result<Option<Chosen<'a>>> {
    let unconfirmed = agreement
        .unconfirmed_starts(tasks.state)?
        .into_iter()
        .filter_map(|id| tasks.get(id))
        .filter(|task| tasks.is_held_by(task, &cx.caller.session) || tasks.is_ready_here(task));
    let handed_here = tasks
        .watched()
        .filter(|task| tasks.handed_to(task) == Some(tasks.state.me));
    let ready = tasks.open().filter(|task| tasks.is_ready_here(task));

    let room = tasks.room.id;
    let state = cx.node.feature::<TasksState>();
    let mut being_claimed = state.being_claimed.lock();
    let is_free = |task: &&TaskSummary| {
        !refused.contains(&task.id) && !being_claimed.contains(&(room, task.id))
    };
    let Some(task) = unconfirmed.chain(handed_here).chain(ready).find(is_free) else {
        return Ok(None);
    };
    being_claimed.insert((room, task.id));
    Ok(Some(Chosen {
        state,
        room,
        task: task.id,
    }))
}

fn none_ready(cx: &Context, tasks: &RoomTasks) -> Error {
    let open = tasks.open().count();
    let held: Vec<TaskId> = tasks
        .open()
        .filter(|task| tasks.is_held_by(task, &cx.caller.session))
        .map(|task| task.id)
        .collect();
    let data = json!({ "open": open, "held": held });
    Error::from(WorkReason::NoTaskReady {
        room: tasks.room.id,
        open,
        held,
    })
    .with_data(&data)
}
