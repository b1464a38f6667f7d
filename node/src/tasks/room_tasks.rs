//! A room's tasks as they are now, and where each stands.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, btree_map::Entry},
};

use foldhash::HashSet;
use parlor_api::{
    Result, Who, fail,
    reasons::WorkReason,
    text,
    workplace::{Task, TaskState},
};
use parlor_crypto::PublicKey;
use parlor_sync::{EntryId, Finished, RoomId, TaskId, claims::Claim, decode};

use super::{
    index::{TaskIndex, TasksState},
    summary::TaskSummary,
};
use crate::{
    claims::tasks::TaskClaims,
    core::{Node, Room, State},
};

/// How many candidates the error for an ambiguous id names.
const MAX_CANDIDATES: usize = 20;
/// So many of the latest links are taken to be on their way to the room.
const LINKS_IN_TRANSIT: usize = 8;
/// How many bytes of a reason for blocking are quoted.
const QUOTED_REASON: usize = 200;

pub struct RoomTasks<'a> {
    pub(super) state: &'a State,
    pub(super) room: &'a Room,
    pub(super) claims: TaskClaims<'a>,
    pub(super) index: &'a TaskIndex,
    /// The tasks that are in a cycle of dependencies, once that has been asked.
    pub(super) in_cycles: OnceCell<HashSet<TaskId>>,
}

/// Locks the state, brings the room's index up to date, and runs `work` on it.
pub fn with_tasks<T>(
    node: &Node,
    room: RoomId,
    work: impl FnOnce(&RoomTasks) -> Result<T>,
) -> Result<T> {
    let mut state = node.lock();
    let mut indexes = node.feature::<TasksState>().indexes(&state);
    let index = match indexes.entry(room) {
        Entry::Occupied(index) => index.into_mut(),
        Entry::Vacant(place) => place.insert(TaskIndex::unread(&state, room)?),
    };
    index.read_room(node, &mut state, room)?;
    let claims = TaskClaims::local(node, &state, room)?;
    index.read_register(claims.decided());
    work(&RoomTasks {
        state: &state,
        room: state.room(room)?,
        claims,
        index,
        in_cycles: OnceCell::new(),
    })
}

impl RoomTasks<'_> {
    /// Oldest first, as are the lists that follow.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &TaskSummary> {
        self.summaries(&self.index.all)
    }

    pub fn open(&self) -> impl DoubleEndedIterator<Item = &TaskSummary> {
        self.summaries(&self.index.open)
    }

    /// The open tasks that somebody has blocked, started or been assigned.
    pub fn watched(&self) -> impl DoubleEndedIterator<Item = &TaskSummary> {
        self.summaries(&self.index.watched)
    }

    fn summaries<'a>(
        &'a self,
        list: &'a BTreeMap<EntryId, TaskId>,
    ) -> impl DoubleEndedIterator<Item = &'a TaskSummary> {
        list.values().filter_map(|id| self.get(*id))
    }

    pub fn get(&self, id: TaskId) -> Option<&TaskSummary> {
        self.index.tasks.get(&id)
    }

    /// As [`get`](Self::get), for a task that must be there.
    pub fn require(&self, id: TaskId) -> Result<&TaskSummary> {
        self.find(&id.to_string())
    }

    /// The task with this id, or this start of one.
    pub fn find(&self, typed: &str) -> Result<&TaskSummary> {
        let name = typed.trim().trim_start_matches("task:").to_lowercase();
        if let Ok(id) = name.parse()
            && let Some(task) = self.get(id)
        {
            return Ok(task);
        }
        let starts_so =
            |task: &&TaskSummary| !name.is_empty() && task.id.to_string().starts_with(&name);
        let candidates: Vec<&TaskSummary> =
            self.all().filter(starts_so).take(MAX_CANDIDATES).collect();
        match candidates[..] {
            [task] => Ok(task),
            [] => fail!(WorkReason::NoSuchTask {
                room: self.room.id,
                name
            }),
            _ => {
                let ids = text::listed(candidates.iter().map(|task| task.id.to_string()));
                fail!(Ambiguous, "{name} could be {ids}. Give more of the id.")
            }
        }
    }

    /// The last link of the chain of finished tasks, as the register has it.
    pub fn last_link(&self) -> Option<EntryId> {
        self.claims.decided().last_finished()
    }

    pub fn has_whole_chain(&self) -> bool {
        self.index.complete_to == self.last_link()
    }

    /// The links that the register is about to forget and the room lacks, because their writer stopped.
    pub fn links_missing_from_room(&self) -> Vec<Finished> {
        let older = self
            .claims
            .decided()
            .finished()
            .rev()
            .skip(LINKS_IN_TRANSIT);
        older
            .filter(|finish| {
                self.index
                    .links
                    .get(&finish.id)
                    .is_some_and(|link| !link.is_in_room)
            })
            .filter_map(|finish| decode(&finish.entry).ok())
            .collect()
    }

    /// How a task ended, if it has.
    pub fn end(&self, task: TaskId) -> Option<&Finished> {
        self.index.ends.get(&task)
    }

    pub fn claim(&self, task: &TaskSummary) -> Option<&Claim> {
        self.claims.named(task.claim_name)
    }

    pub fn is_held_by(&self, task: &TaskSummary, session: &str) -> bool {
        self.claim(task)
            .is_some_and(|claim| self.claims.is_held_by(claim, session))
    }

    /// The member that it has been handed off to, until that takes it up.
    pub fn handed_to(&self, task: &TaskSummary) -> Option<PublicKey> {
        let claim = self.claim(task)?;
        claim.session().is_none().then_some(claim.node)
    }

    /// An assignee that has left reserves nothing.
    pub fn assignee(&self, task: &TaskSummary) -> Option<PublicKey> {
        self.room.member(task.assignee?)
    }

    pub fn is_assigned_here(&self, task: &TaskSummary) -> bool {
        self.assignee(task) == Some(self.state.me)
    }

    pub fn state_of(&self, task: &TaskSummary) -> TaskState {
        match self.end(task.id) {
            Some(Finished { canceled: true, .. }) => TaskState::Canceled,
            Some(_) => TaskState::Completed,
            None if self.handed_to(task).is_some() => TaskState::Reserved,
            None if self.claim(task).is_some() => TaskState::InProgress,
            None if task.blocked.is_some() => TaskState::Blocked,
            None => TaskState::Pending,
        }
    }

    pub fn is_ready(&self, task: &TaskSummary) -> bool {
        task.title.is_some()
            && task.unreadable.is_none()
            && self.unmet_dependencies(task).next().is_none()
            && self.state_of(task) == TaskState::Pending
    }

    /// Whether it is ready, and not assigned to another node.
    pub fn is_ready_here(&self, task: &TaskSummary) -> bool {
        self.is_ready(task)
            && self
                .assignee(task)
                .is_none_or(|assignee| assignee == self.state.me)
    }

    /// Why a task that nobody has started cannot be.
    pub fn obstacle(&self, task: &TaskSummary) -> Option<String> {
        if self.end(task.id).is_some() || self.claim(task).is_some() {
            return None;
        }
        if let Some(writer) = task.unreadable {
            return Some(format!(
                "an edit by {} cannot be read here",
                self.state.who(writer)
            ));
        }
        if let Some(reason) = &task.blocked {
            let (reason, _) = text::quote_within(reason, QUOTED_REASON);
            return Some(format!("blocked by {reason}"));
        }
        if task.title.is_none() {
            return Some("it has no title".to_owned());
        }
        self.describe_unmet_dependencies(task)
    }

    /// Who finished it, or else who holds it, or else whom it is assigned to.
    pub fn responsible(&self, task: &TaskSummary) -> Option<Who> {
        if let Some(end) = self.end(task.id) {
            return Some(self.state.who(end.by));
        }
        if let Some(claim) = self.claim(task) {
            return Some(self.claims.view(claim).holder);
        }
        self.assignee(task).map(|assignee| self.state.who(assignee))
    }

    pub fn view(&self, task: &TaskSummary) -> Task {
        Task {
            id: task.id,
            title: task.title.clone(),
            state: self.state_of(task),
            ready: self.is_ready(task),
            assignee: self.responsible(task),
            depends_on: task.depends_on.clone(),
            waits_for: self.obstacle(task),
        }
    }
}
