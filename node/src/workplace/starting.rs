//! What takes the members' agreement: starting a task, giving it up, and finishing it.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use parlor_api::{
    Code, Result, fail, text,
    time::{LONGEST, Time},
    workplace::{NextTask, TaskReply},
};
use parlor_sync::{EntryId, Finished, Record, RoomId, TaskId, encode};

use super::{
    board::{View, with_board},
    task::{ASSIGNEE, NOTES, STARTED, Summary},
    tasks::{Revision, detail, room_of},
};
use crate::{
    claims::tasks::{Finish, TaskWish, Tasks},
    core::{Context, Table},
};

/// By session, room and task: a claim or a finish that was proposed, and whose outcome the session has
/// not been told. It may have taken effect, so a repeat of the command picks it up.
const UNSETTLED: Table<(TaskId, Step)> = Table::new("task-unsettled");

#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
enum Step {
    Start,
    Complete,
    Cancel,
}

/// One command's dealings with the register.
pub struct Job<'a> {
    cx: &'a Context,
    room: RoomId,
    register: Tasks<'a>,
    deadline: Instant,
}

/// Keeps other calls of this daemon off a task.
struct Busy<'a>(&'a Job<'a>, TaskId);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0
            .cx
            .node
            .lock()
            .boards
            .entry(self.0.room)
            .and_modify(|board| _ = board.busy.remove(&self.1));
    }
}

pub fn next(cx: &Context, NextTask { room, ttl, timeout }: NextTask) -> Result<TaskReply> {
    let room = room_of(cx, &room)?;
    let job = Job::new(cx, room, timeout)?;
    let (mut refused, mut refreshed) = (HashSet::new(), false);
    loop {
        let chosen = job.board(|view| {
            let is_free = |task: &&Summary| {
                !refused.contains(&task.id) && !view.board.busy.contains(&task.id)
            };
            let is_handed_here = |task: &&Summary| view.reservation(task) == Some(view.state.me);
            let unsettled = UNSETTLED
                .list(view.state, &job.key(view, None))?
                .into_iter()
                .filter(|(_, step)| *step == Step::Start);
            let unsettled = unsettled.filter_map(|(id, _)| view.get(id));
            let mut unsettled =
                unsettled.filter(|task| view.is_held_by(task, cx) || view.is_ready_here(task));
            let chosen = unsettled
                .find(is_free)
                .or_else(|| view.watched().filter(is_free).find(is_handed_here))
                .or_else(|| {
                    view.open()
                        .filter(is_free)
                        .find(|task| view.is_ready_here(task))
                })
                .map(|task| task.id);
            view.board.busy.extend(chosen);
            Ok(chosen)
        })?;
        match chosen.map(|id| Busy(&job, id)) {
            Some(busy) => match job.claim(busy.1, ttl, false) {
                Err(error) if error.code == Code::Refused => _ = refused.insert(busy.1),
                claimed => return claimed.and_then(|()| detail(cx, room, busy.1)),
            },
            // "There is none" is said only of a board that the voters have just confirmed.
            None if !std::mem::replace(&mut refreshed, true) => job.register.refresh()?,
            None => return job.board(|view| none_ready(view, cx)),
        }
    }
}

fn none_ready(view: &View, cx: &Context) -> Result<TaskReply> {
    let held: Vec<TaskId> = view
        .open()
        .filter(|task| view.is_held_by(task, cx))
        .map(|task| task.id)
        .collect();
    let yours = (!held.is_empty()).then(|| {
        format!(
            " This session is working on {}.",
            text::listed(held.iter().map(ToString::to_string))
        )
    });
    let (open, parlor, room) = (
        view.open().count(),
        view.state.dir.command(),
        view.room.id.short(),
    );
    let why = match open {
        0 => "no task is open.".to_owned(),
        _ => format!(
            "none of {} is ready for this node. `{parlor} room task list {room}` says what each waits for.",
            text::count(open, "open task")
        ),
    };
    Err(Code::Refused
        .error(why + &yours.unwrap_or_default())
        .with_data(&serde_json::json!({ "open": open, "held": held })))
}

impl<'a> Job<'a> {
    pub fn new(cx: &'a Context, room: RoomId, timeout: Duration) -> Result<Self> {
        let deadline = Instant::now() + timeout.min(LONGEST);
        Ok(Self {
            cx,
            room,
            register: Tasks::new(cx, room, timeout)?,
            deadline,
        })
    }

    fn board<T>(&self, work: impl FnOnce(&mut View) -> Result<T>) -> Result<T> {
        with_board(&self.cx.node, self.room, work)
    }

    fn key(&self, view: &View, task: Option<TaskId>) -> Vec<u8> {
        [
            &view.state.blind(&self.cx.caller.session)[..],
            &self.room.0.0,
            task.as_ref().map_or(&[], |task| &task.0),
        ]
        .concat()
    }

    /// Runs `plan` on a board that has read the whole chain of finished tasks, and gives it the chain's end.
    /// Without that, a node that is behind would start finished work.
    fn caught_up<T>(&self, plan: impl Fn(&View, Option<EntryId>) -> Result<T>) -> Result<T> {
        loop {
            let (planned, had) = self.board(|view| {
                Ok((
                    view.chain().map(|end| plan(view, end)),
                    view.room.replica.accepted(),
                ))
            })?;
            let arrived = |state: &crate::core::State| {
                state
                    .find_room(self.room)
                    .filter(|room| room.replica.accepted() > had)
                    .map(drop)
            };
            match planned {
                Some(planned) => return planned,
                None if self
                    .cx
                    .wait(
                        self.deadline.saturating_duration_since(Instant::now()),
                        arrived,
                    )?
                    .is_some() => {}
                None => fail!(
                    Timeout,
                    "tasks have been finished that this node has not heard of yet. Try again once it has caught up with the room."
                ),
            }
        }
    }

    /// Refuses by `check`, but only once the voters have confirmed what it is judged on.
    fn confirmed<T>(&self, check: impl Fn(&View, Option<EntryId>) -> Result<T>) -> Result<T> {
        match self.caught_up(&check) {
            Err(error) if error.code == Code::Refused => self
                .register
                .refresh()
                .and_then(|()| self.caught_up(&check)),
            checked => checked,
        }
    }

    fn mark_unsettled(&self, key: &[u8], id: TaskId, step: Step) -> Result<()> {
        let mut state = self.cx.node.lock();
        let note = UNSETTLED.put(&state, key, &(id, step));
        state.commit_unsynced(vec![note])
    }

    /// A refusal settles it.
    fn settled<T>(&self, key: &[u8], outcome: Result<T>) -> Result<T> {
        if outcome
            .as_ref()
            .is_err_and(|error| error.code == Code::Refused)
        {
            self.cx
                .node
                .lock()
                .commit_unsynced(vec![UNSETTLED.remove(key)])?;
        }
        outcome
    }

    pub fn claim(&self, id: TaskId, ttl: Option<Duration>, adopt: bool) -> Result<()> {
        let name = id.to_string();
        loop {
            let (paths, read, key) = self.confirmed(|view, read| {
                let task = view.find(&name)?;
                view.require_open(task)?;
                if let Some(obstacle) = view.obstacle(task) {
                    fail!(
                        Refused,
                        "task {id} is not ready: {obstacle}. Take another with `task next`."
                    );
                }
                // A handoff outranks the assignee. Another's claim does not: it may have ended unheard of.
                let is_ours = view
                    .claim(task)
                    .is_some_and(|claim| claim.node == view.state.me);
                if let Some(other) = view
                    .assignee(task)
                    .filter(|other| *other != view.state.me && !is_ours)
                {
                    view.require_unclaimed(task)?;
                    fail!(
                        Refused,
                        "task {id} is assigned to {}. Have it assigned to you, or take another.",
                        view.state.who(other)
                    );
                }
                Ok((task.paths.clone(), read, self.key(view, Some(id))))
            })?;
            self.mark_unsettled(&key, id, Step::Start)?;
            if self
                .settled(
                    &key,
                    self.register.claim(
                        &TaskWish {
                            task: &name,
                            paths: &paths,
                            ttl,
                            read,
                        },
                        adopt,
                    ),
                )?
                .is_ok()
            {
                let started = Revision {
                    notes: vec![UNSETTLED.remove(&key)],
                    ..Revision::new("started")
                };
                return started
                    .set(STARTED, Some(Time::now().0.to_string()))
                    .commit(self.cx, self.room, id);
            }
        }
    }

    pub fn release(&self, id: TaskId) -> Result<()> {
        self.register.release(&id.to_string(), false).map(drop)
    }

    /// Gives up the session's claim, and the node's reservation.
    pub fn abandon(&self, id: TaskId) -> Result<()> {
        let (held, assigned) = self.confirmed(|view, _| {
            let task = view.find(&id.to_string())?;
            let (held, assigned) = (view.is_held_by(task, self.cx), view.assignee(task) == Some(view.state.me));
            view.require_open(task)?;
            if !held {
                view.require_unclaimed(task)?;
            }
            if !held && !assigned {
                fail!(Refused, "task {id} is neither started by this session nor assigned to this node, so there is nothing to give up.");
            }
            Ok((held, assigned))
        })?;
        if held {
            self.release(id)?;
        }
        let abandoned = Revision::new("abandoned").set(STARTED, None);
        if assigned {
            abandoned.set(ASSIGNEE, None)
        } else {
            abandoned
        }
        .commit(self.cx, self.room, id)
    }

    pub fn finish(&self, id: TaskId, canceled: bool, notes: Option<String>) -> Result<()> {
        let (name, step) = (
            id.to_string(),
            if canceled {
                Step::Cancel
            } else {
                Step::Complete
            },
        );
        loop {
            let (end, decided, key, unrecorded) = self.confirmed(|view, previous| {
                let (task, key, by) = (view.find(&name)?, self.key(view, Some(id)), view.state.me);
                let unsettled = UNSETTLED.get(view.state, &key)?;
                let earlier = view.end(id).filter(|end| {
                    end.by == by && end.canceled == canceled && unsettled == Some((id, step))
                });
                if earlier.is_none() {
                    self.may_finish(view, task, canceled)?;
                }
                let end = earlier.copied().unwrap_or(Finished {
                    task: id,
                    canceled,
                    by,
                    time: Time::now().0,
                    previous,
                });
                Ok((end, earlier.is_some(), key, view.unrecorded()))
            })?;
            if !decided {
                self.mark_unsettled(&key, id, step)?;
                let finish = Finish {
                    id: end.id(),
                    previous: end.previous,
                    entry: encode(&end),
                };
                if self
                    .settled(&key, self.register.finish(&name, finish, canceled))?
                    .is_err()
                {
                    continue;
                }
            }
            let said = format!(
                "{} task {id}.{}",
                if canceled { "Canceled" } else { "Completed" },
                notes
                    .as_ref()
                    .map(|notes| format!("\n{notes}"))
                    .unwrap_or_default()
            );
            let records = unrecorded
                .into_iter()
                .chain([end])
                .map(Record::Finished)
                .collect();
            let revision = Revision {
                records,
                notes: vec![UNSETTLED.remove(&key)],
                message: Some((said, None)),
                ..Revision::new("wrote notes")
            };
            return revision.set(NOTES, notes).commit(self.cx, self.room, id);
        }
    }

    fn may_finish(&self, view: &View, task: &Summary, canceled: bool) -> Result<()> {
        view.require_open(task)?;
        if view.is_held_by(task, self.cx) || (canceled && view.oversees(task)) {
            return Ok(());
        }
        view.require_unclaimed(task)?;
        match canceled {
            true if view.assignee(task) == Some(view.state.me) => Ok(()),
            true => {
                fail!(
                    Refused,
                    "task {} is not this node's to cancel. Ask its author or an admin.",
                    task.id
                )
            }
            false => fail!(
                Refused,
                "task {} is {}, and not started by this session. Claim it first.",
                task.id,
                view.state_of(task)
            ),
        }
    }
}
