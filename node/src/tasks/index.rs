//! Each room's tasks in memory. An index is built when it is first needed, and then follows events.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, MutexGuard};
use parlor_api::{Result, events::Event};
use parlor_sync::{DocumentId, EntryId, Finished, RoomId, TaskId, claims::Value, decode};

use super::summary::TaskSummary;
use crate::{
    claims::tasks::TaskClaims,
    core::{Node, State, Subscription},
};

/// What a node keeps in memory for tasks. Its locks are taken after the state's, never before.
pub struct TasksState {
    edits: Subscription,
    indexes: Mutex<BTreeMap<RoomId, TaskIndex>>,
    /// The tasks that calls for the next task are claiming right now.
    pub(super) being_claimed: Mutex<HashSet<(RoomId, TaskId)>>,
}

#[derive(Default)]
pub struct TaskIndex {
    pub tasks: HashMap<TaskId, TaskSummary>,
    /// The tasks that have been edited since their summary was read.
    outdated: BTreeSet<TaskId>,
    /// Every task, in order of creation.
    pub all: BTreeMap<EntryId, TaskId>,
    /// Those that are not finished.
    pub open: BTreeMap<EntryId, TaskId>,
    /// Those open ones that somebody has blocked, started or been assigned.
    pub watched: BTreeMap<EntryId, TaskId>,
    /// The tasks that another depends on, or once did.
    pub depended_on: HashSet<TaskId>,
    pub ends: HashMap<TaskId, Finished>,
    /// The chain of finished tasks. A link comes from the room or from the register, whichever has it first.
    pub links: HashMap<EntryId, Link>,
    /// No link is missing up to this one.
    pub complete_to: Option<EntryId>,
    /// The room's rows before this one have been looked at for links.
    next_row: u64,
}

pub struct Link {
    previous: Option<EntryId>,
    pub is_in_room: bool,
}

impl TasksState {
    pub fn new(state: &State) -> Self {
        let is_task_edit = |event: &Event| {
            matches!(
                event,
                Event::Document {
                    document: DocumentId::Task(_),
                    ..
                }
            )
        };
        Self {
            edits: state.events.follow(is_task_edit),
            indexes: Mutex::default(),
            being_claimed: Mutex::default(),
        }
    }

    /// The indexes, each knowing which of its tasks are out of date. That holds while `_locked` is.
    pub(super) fn indexes(&self, _locked: &State) -> MutexGuard<'_, BTreeMap<RoomId, TaskIndex>> {
        let mut indexes = self.indexes.lock();
        for event in self.edits.take() {
            if let Event::Document {
                room,
                document: DocumentId::Task(task),
            } = event
                && let Some(index) = indexes.get_mut(&room)
            {
                index.outdated.insert(task);
            }
        }
        indexes
    }
}

impl TaskIndex {
    /// An index that has yet to read every task of the room.
    pub fn unread(state: &State, room: RoomId) -> Result<Self> {
        let mut index = Self::default();
        for document in state.rows(state.room(room)?).tasks() {
            if let DocumentId::Task(task) = document {
                index.outdated.insert(task);
            }
        }
        Ok(index)
    }

    /// Whether it is certain that no task needs anyone's attention.
    pub fn has_nothing_to_watch(&self) -> bool {
        self.outdated.is_empty() && self.watched.is_empty()
    }

    /// Reads the tasks that are out of date, and the links that have arrived in the room.
    pub fn read_room(&mut self, node: &Node, state: &mut State, room: RoomId) -> Result<()> {
        // A task stays listed until it has been read, so that an error loses no change.
        while let Some(&id) = self.outdated.first() {
            let summary = state.summary(room, DocumentId::Task(id), |state, room| {
                let claim_name = TaskClaims::local(node, state, room.id)?.name(&id.to_string());
                TaskSummary::read(state, room, id, claim_name)
            })?;
            self.remove(id);
            if let Some(summary) = summary {
                self.insert(summary);
            }
            self.outdated.remove(&id);
        }
        let room = state.room(room)?;
        for (_, end) in state.rows(room).finished(self.next_row) {
            self.add_link(end).is_in_room = true;
        }
        self.next_row = room.replica.accepted();
        Ok(())
    }

    /// Reads the links that the register has decided and the room does not have yet.
    pub fn read_register(&mut self, decided: &Value) {
        let last = decided.last_finished();
        if self.complete_to == last {
            return;
        }
        for finish in decided.finished() {
            if !self.links.contains_key(&finish.id)
                && let Ok(end) = decode(&finish.entry)
            {
                self.add_link(end);
            }
        }
        if self.has_every_link_before(last) {
            self.complete_to = last;
        }
    }

    fn has_every_link_before(&self, mut next: Option<EntryId>) -> bool {
        while next != self.complete_to
            && let Some(id) = next
        {
            let Some(link) = self.links.get(&id) else {
                return false;
            };
            next = link.previous;
        }
        true
    }

    fn add_link(&mut self, end: Finished) -> &mut Link {
        // Of two ends, which only a forced change of voters can give, every node shows the same.
        let first = self.ends.entry(end.task).or_insert(end);
        if end.id() < first.id() {
            *first = end;
        }
        if let Some(task) = self.tasks.get(&end.task) {
            self.open.remove(&task.created);
            self.watched.remove(&task.created);
        }
        self.links.entry(end.id()).or_insert(Link {
            previous: end.previous,
            is_in_room: false,
        })
    }

    fn insert(&mut self, task: TaskSummary) {
        self.all.insert(task.created, task.id);
        if !self.ends.contains_key(&task.id) {
            self.open.insert(task.created, task.id);
            if task.was_started || task.blocked.is_some() || task.assignee.is_some() {
                self.watched.insert(task.created, task.id);
            }
        }
        self.depended_on.extend(&task.depends_on);
        self.tasks.insert(task.id, task);
    }

    fn remove(&mut self, id: TaskId) {
        if let Some(task) = self.tasks.remove(&id) {
            self.all.remove(&task.created);
            self.open.remove(&task.created);
            self.watched.remove(&task.created);
        }
    }
}
