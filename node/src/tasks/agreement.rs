//! What takes the members' agreement: starting a task, giving it up, and finishing it.

use std::time::{Duration, Instant};

use parlor_api::{Code, Result, fail, time::LONGEST};
use parlor_sync::{Finished, RoomId, TaskId, encode};
use serde::{Deserialize, Serialize};

use super::{
    revision::Revision,
    room_tasks::{RoomTasks, with_tasks},
    summary::{ASSIGNEE, NOTES, STARTED},
};
use crate::{
    claims::tasks::{Finish, TaskRequest, Tasks},
    core::{Context, LocalRecord, State, Table},
};

/// By session, room and task: a step that was proposed, and whose outcome the session has not been told.
/// It may have taken effect, so a repeat of the call picks it up.
const UNCONFIRMED: Table<(TaskId, Step)> = Table::new("task-unsettled");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Step {
    Start,
    Complete,
    Cancel,
}

/// One call's dealings with the register.
pub struct Agreement<'a> {
    cx: &'a Context,
    room: RoomId,
    register: Tasks<'a>,
    deadline: Instant,
}

/// How a task is to end.
struct Ending {
    end: Finished,
    /// An earlier call of this session proposed it, and it took effect.
    is_decided: bool,
    /// Links of other tasks that the room lacks, to be written with this one.
    missing_links: Vec<Finished>,
}

impl<'a> Agreement<'a> {
    pub fn new(cx: &'a Context, room: RoomId, timeout: Duration) -> Result<Self> {
        let deadline = Instant::now() + timeout.min(LONGEST);
        Ok(Self {
            cx,
            room,
            register: Tasks::new(cx, room, timeout)?,
            deadline,
        })
    }

    /// Asks the voters what they have decided.
    pub fn refresh(&self) -> Result<()> {
        self.register.refresh()
    }

    /// With `adopt`, it takes the task over from another session of this node.
    pub fn start(&self, task: TaskId, ttl: Option<Duration>, adopt: bool) -> Result<()> {
        while !self.try_to_claim(task, ttl, adopt)? {}
        let mut revision = Revision::new(task, "started");
        revision.set(STARTED, self.cx.node.clock.date().0.to_string());
        revision.local_records.push(self.confirmation(task));
        revision.commit(self.cx, self.room)
    }

    /// Returns false if tasks have been finished meanwhile, which must be read first.
    fn try_to_claim(&self, id: TaskId, ttl: Option<Duration>, adopt: bool) -> Result<bool> {
        let (paths, read) = self.check(|tasks| {
            let task = tasks.require(id)?;
            tasks.require_startable(task)?;
            Ok((task.paths.clone(), tasks.last_link()))
        })?;
        let request = TaskRequest {
            task: &id.to_string(),
            paths: &paths,
            ttl,
            read,
        };
        let outcome = self.propose(id, Step::Start, || self.register.claim(&request, adopt))?;
        Ok(outcome.is_ok())
    }

    pub fn release(&self, task: TaskId) -> Result<()> {
        self.register.release(&task.to_string(), false).map(drop)
    }

    /// Gives up the session's claim, and the node's assignment.
    pub fn abandon(&self, id: TaskId) -> Result<()> {
        let session = &self.cx.caller.session;
        let (is_held, is_assigned) = self.check(|tasks| {
            let task = tasks.require(id)?;
            tasks.require_abandonable(task, session)?;
            Ok((
                tasks.is_held_by(task, session),
                tasks.is_assigned_here(task),
            ))
        })?;
        if is_held {
            self.release(id)?;
        }
        let mut revision = Revision::new(id, "abandoned");
        revision.clear(STARTED);
        if is_assigned {
            revision.clear(ASSIGNEE);
        }
        revision.commit(self.cx, self.room)
    }

    pub fn complete(&self, task: TaskId, notes: Option<String>) -> Result<()> {
        let mut revision = self.finish(task, Step::Complete)?;
        let mut announcement = format!("Completed task {task}.");
        if let Some(notes) = notes {
            announcement += &format!("\n{notes}");
            revision.set(NOTES, notes);
        }
        revision.announce(announcement, None);
        revision.commit(self.cx, self.room)
    }

    pub fn cancel(&self, task: TaskId) -> Result<()> {
        let mut revision = self.finish(task, Step::Cancel)?;
        revision.announce(format!("Canceled task {task}."), None);
        revision.commit(self.cx, self.room)
    }

    /// Has the register decide the task's end. The result writes that end to the room.
    fn finish(&self, task: TaskId, step: Step) -> Result<Revision> {
        let ending = loop {
            let ending = self.check(|tasks| self.plan_ending(tasks, task, step))?;
            if ending.is_decided || self.try_to_finish(ending.end, step)? {
                break ending;
            }
        };
        let mut revision = Revision::new(task, "wrote notes");
        // Only whoever finishes a task gives it notes.
        revision.clear(NOTES);
        revision.links = ending.missing_links;
        revision.links.push(ending.end);
        revision.local_records.push(self.confirmation(task));
        Ok(revision)
    }

    fn plan_ending(&self, tasks: &RoomTasks, id: TaskId, step: Step) -> Result<Ending> {
        let task = tasks.require(id)?;
        let canceled = step == Step::Cancel;
        let by = tasks.state.me;
        let missing_links = tasks.links_missing_from_room();

        let was_proposed =
            UNCONFIRMED.get(tasks.state, &self.key(tasks.state, id))? == Some((id, step));
        if let Some(&end) = tasks.end(id)
            && was_proposed
            && end.by == by
            && end.canceled == canceled
        {
            return Ok(Ending {
                end,
                is_decided: true,
                missing_links,
            });
        }
        if canceled {
            tasks.require_cancelable(task, &self.cx.caller.session)?;
        } else {
            tasks.require_completable(task, &self.cx.caller.session)?;
        }
        let end = Finished {
            task: id,
            canceled,
            by,
            time: self.cx.node.clock.date().0,
            previous: tasks.last_link(),
        };
        Ok(Ending {
            end,
            is_decided: false,
            missing_links,
        })
    }

    /// Returns false if other tasks have been finished meanwhile, which must be read first.
    fn try_to_finish(&self, end: Finished, step: Step) -> Result<bool> {
        let finish = Finish {
            id: end.id(),
            previous: end.previous,
            entry: encode(&end),
        };
        let ask = || {
            self.register
                .finish(&end.task.to_string(), finish, end.canceled)
        };
        Ok(self.propose(end.task, step, ask)?.is_ok())
    }

    /// The tasks that this session has tried to start, and was not told the outcome.
    pub fn unconfirmed_starts(&self, state: &State) -> Result<Vec<TaskId>> {
        let mut steps = UNCONFIRMED.list(state, &self.key_prefix(state))?;
        steps.retain(|(_, step)| *step == Step::Start);
        Ok(steps.into_iter().map(|(task, _)| task).collect())
    }

    /// Records the step as unconfirmed, and then runs `ask`. A refusal takes the record back.
    fn propose<T>(&self, task: TaskId, step: Step, ask: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut state = self.cx.node.lock();
        let record = UNCONFIRMED.put(&state, &self.key(&state, task), &(task, step));
        state.commit_unsynced(vec![record])?;
        drop(state);

        let outcome = ask();
        if outcome
            .as_ref()
            .is_err_and(|error| error.code == Code::Refused)
        {
            let confirmation = self.confirmation(task);
            self.cx.node.lock().commit_unsynced(vec![confirmation])?;
        }
        outcome
    }

    /// What to commit once the session knows the outcome of its step.
    fn confirmation(&self, task: TaskId) -> LocalRecord {
        UNCONFIRMED.remove(&self.key(&self.cx.node.lock(), task))
    }

    fn key_prefix(&self, state: &State) -> Vec<u8> {
        [&state.blind(&self.cx.caller.session)[..], &self.room.0.0].concat()
    }

    fn key(&self, state: &State, task: TaskId) -> Vec<u8> {
        [&self.key_prefix(state)[..], &task.0].concat()
    }

    /// Runs `check`, and refuses by it only once the voters have confirmed what it is judged on.
    fn check<T>(&self, check: impl Fn(&RoomTasks) -> Result<T>) -> Result<T> {
        match self.with_whole_chain(&check) {
            Err(error) if error.code == Code::Refused => {
                self.refresh()?;
                self.with_whole_chain(&check)
            }
            checked => checked,
        }
    }

    /// Runs `work` once this node has the whole chain of finished tasks. Without that, a node that is
    /// behind would start finished work.
    fn with_whole_chain<T>(&self, work: impl Fn(&RoomTasks) -> Result<T>) -> Result<T> {
        loop {
            let mut entries = 0;
            let result = with_tasks(&self.cx.node, self.room, |tasks| {
                entries = tasks.room.replica.accepted();
                if tasks.has_whole_chain() {
                    work(tasks).map(Some)
                } else {
                    Ok(None)
                }
            })?;
            match result {
                Some(result) => return Ok(result),
                None => self.wait_for_more_than(entries)?,
            }
        }
    }

    fn wait_for_more_than(&self, entries: u64) -> Result<()> {
        let has_more = |state: &State| {
            (state.find_room(self.room)?.replica.accepted() > entries).then_some(())
        };
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        if self.cx.wait(time_left, has_more)?.is_none() {
            fail!(
                Timeout,
                "tasks have been finished that this node has not heard of yet. Try again once it has \
                 caught up with the room."
            );
        }
        Ok(())
    }
}
