//! Adding and listing tasks, and acting on one.

use std::time::Duration;

use parlor_api::{
    Result, fail,
    workplace::{AddTask, ListTasks, OnTask, TaskAction, TaskEdit, TaskReply, Tasks},
};
use parlor_sync::{RoomId, TaskId};

use super::{
    agreement::Agreement,
    detail,
    redact::redact,
    revision::Revision,
    room_tasks::{RoomTasks, with_tasks},
    summary::{BLOCKED, TaskSummary},
};
use crate::core::Context;

/// For a reason or completion notes, in bytes.
const MAX_FIELD: usize = 16 * 1024;

/// The task that a call acts on.
struct Target<'a> {
    cx: &'a Context,
    room: RoomId,
    task: TaskId,
    /// How long the members have to agree, where the action takes that.
    timeout: Duration,
}

pub fn resolve_room(cx: &Context, name: &str) -> Result<RoomId> {
    cx.node.lock().resolve(&cx.caller, name).map(|room| room.id)
}

pub fn add(cx: &Context, AddTask { room, mut edit, to }: AddTask) -> Result<TaskReply> {
    let room = resolve_room(cx, &room)?;
    let task = TaskId(parlor_crypto::random());
    // A missing title is refused as an empty one is.
    edit.title.get_or_insert_default();
    let mut revision = Revision::new(task, "added");
    revision.edit_paths(cx, &edit)?;
    with_tasks(&cx.node, room, |tasks| {
        revision.edit_the_rest(tasks, edit)?;
        revision.assign(tasks, to)
    })?;
    revision.commit(cx, room)?;
    detail::glance(cx, room, task)
}

pub fn list(cx: &Context, call: ListTasks) -> Result<Tasks> {
    with_tasks(&cx.node, resolve_room(cx, &call.room)?, |tasks| {
        // They are collected first and judged after, so that the processor can look up many at once.
        let mut wanted: Vec<&TaskSummary> = if call.open || call.ready {
            tasks.open().collect()
        } else {
            tasks.all().collect()
        };
        if call.ready {
            wanted.retain(|task| tasks.is_ready_here(task));
        }
        if call.mine {
            wanted.retain(|task| tasks.responsible(task).is_some_and(|who| who.is_self()));
        }
        let total = wanted.len();
        wanted.truncate(call.limit.unwrap_or(total));
        Ok(Tasks {
            total,
            tasks: wanted.iter().map(|task| tasks.view(task)).collect(),
        })
    })
}

pub fn act(cx: &Context, call: OnTask) -> Result<TaskReply> {
    let room = resolve_room(cx, &call.room)?;
    let task = with_tasks(&cx.node, room, |tasks| Ok(tasks.find(&call.task)?.id))?;
    let shows_description = call.action.shows_description();
    Target {
        cx,
        room,
        task,
        timeout: call.timeout,
    }
    .perform(call.action)?;
    if shows_description {
        detail::read(cx, room, task)
    } else {
        detail::glance(cx, room, task)
    }
}

impl Target<'_> {
    fn perform(&self, action: TaskAction) -> Result<()> {
        match action {
            TaskAction::Show | TaskAction::Glance => Ok(()),
            TaskAction::Edit(edit) => self.edit(edit),
            TaskAction::Assign(to) => self.assign(to),
            TaskAction::Block(reason) => self.block(reason),
            TaskAction::Unblock => self.unblock(),
            TaskAction::Claim { ttl } => self.agreement()?.start(self.task, ttl, false),
            TaskAction::Adopt { ttl } => self.agreement()?.start(self.task, ttl, true),
            TaskAction::Abandon => self.agreement()?.abandon(self.task),
            TaskAction::Complete { notes } => self.complete(notes),
            TaskAction::Cancel => self.agreement()?.cancel(self.task),
            TaskAction::Redact => redact(self.cx, self.room, self.task),
        }
    }

    fn edit(&self, edit: TaskEdit) -> Result<()> {
        let mut revision = Revision::new(self.task, "edited");
        revision.edit_paths(self.cx, &edit)?;
        self.if_open(|tasks, _| revision.edit_the_rest(tasks, edit))?;
        revision.commit(self.cx, self.room)
    }

    fn assign(&self, to: Option<String>) -> Result<()> {
        let name = if to.is_some() {
            "assigned"
        } else {
            "unassigned"
        };
        let mut revision = Revision::new(self.task, name);
        self.if_open(|tasks, task| {
            tasks.require_authority(task)?;
            revision.assign(tasks, to)
        })?;
        revision.commit(self.cx, self.room)
    }

    /// If the session holds the task, it also gives up the claim.
    fn block(&self, reason: String) -> Result<()> {
        let is_held = self.if_open(|tasks, task| {
            let is_held = tasks.is_held_by(task, &self.cx.caller.session);
            if !is_held {
                tasks.require_authority(task)?;
            }
            Ok(is_held)
        })?;
        check_field("a reason", &reason)?;
        let mut revision = Revision::new(self.task, "blocked");
        revision.set(BLOCKED, reason);
        revision.commit(self.cx, self.room)?;
        if is_held {
            self.agreement()?.release(self.task)?;
        }
        Ok(())
    }

    fn unblock(&self) -> Result<()> {
        let is_blocked = self.if_open(|_, task| Ok(task.blocked.is_some()))?;
        if !is_blocked {
            fail!(
                Refused,
                "task {} is not blocked, so there is nothing to do.",
                self.task
            );
        }
        let mut revision = Revision::new(self.task, "unblocked");
        revision.clear(BLOCKED);
        revision.commit(self.cx, self.room)
    }

    fn complete(&self, notes: Option<String>) -> Result<()> {
        let agreement = self.agreement()?;
        if let Some(notes) = &notes {
            check_field("the notes", notes)?;
        }
        agreement.complete(self.task, notes)
    }

    /// Runs `work` on the task, or fails if that is finished.
    fn if_open<T>(&self, work: impl FnOnce(&RoomTasks, &TaskSummary) -> Result<T>) -> Result<T> {
        with_tasks(&self.cx.node, self.room, |tasks| {
            let task = tasks.require(self.task)?;
            tasks.require_open(task)?;
            work(tasks, task)
        })
    }

    fn agreement(&self) -> Result<Agreement<'_>> {
        Agreement::new(self.cx, self.room, self.timeout)
    }
}

fn check_field(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() > MAX_FIELD {
        fail!(
            Usage,
            "{what} takes 1 to {MAX_FIELD} bytes. Put more in a note or a file."
        );
    }
    Ok(())
}
