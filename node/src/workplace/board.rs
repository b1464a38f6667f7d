//! A room's tasks in memory, and where each stands.
//!
//! Three things make a task's state: its document, its claim, and the chain of finished tasks. The
//! chain is read from the room and from the register, whichever has a link first.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::{HashMap, HashSet};
use parlor_api::{
    Result, fail, text,
    workplace::{Task, TaskState},
};
use parlor_crypto::PublicKey;
use parlor_sync::{DocumentId, EntryId, Finished, RoomId, TaskId, claims::Claim, decode};
use petgraph::{algo, graphmap::DiGraphMap};

use super::task::Summary;
use crate::{
    claims::tasks::TaskClaims,
    core::{Node, Room, State},
};

#[derive(Default)]
pub struct Board {
    tasks: HashMap<TaskId, Summary>,
    /// In order of creation: all tasks, those that are not finished, and those of them that somebody has
    /// blocked, started or been assigned.
    order: BTreeMap<EntryId, TaskId>,
    open: BTreeMap<EntryId, TaskId>,
    watched: BTreeMap<EntryId, TaskId>,
    depended_on: HashSet<TaskId>,
    finished: HashMap<TaskId, Finished>,
    /// Each link of the chain: the one before it, and whether the room has it.
    links: HashMap<EntryId, (Option<EntryId>, bool)>,
    /// No link is missing up to this one.
    read_to: Option<EntryId>,
    next_row: u64,
    /// Calls of this daemon are claiming or finishing these right now.
    pub busy: HashSet<TaskId>,
}

/// A board that is up to date, with what is needed to read it.
pub struct View<'a> {
    pub state: &'a State,
    pub room: &'a Room,
    pub claims: TaskClaims<'a>,
    pub board: &'a mut Board,
    in_cycles: OnceCell<HashSet<TaskId>>,
}

pub fn with_board<T>(
    node: &Node,
    room: RoomId,
    work: impl FnOnce(&mut View) -> Result<T>,
) -> Result<T> {
    let mut state = node.lock();
    let mut board = state.boards.remove(&room).unwrap_or_default();
    let result = board.refresh(node, &mut state, room).and_then(|()| {
        let claims = TaskClaims::local(node, &state, room)?;
        board.read_register(&claims);
        work(&mut View {
            state: &state,
            room: state.room(room)?,
            claims,
            board: &mut board,
            in_cycles: OnceCell::new(),
        })
    });
    state.boards.insert(room, board);
    result
}

/// Whether a hook can pass over the room's tasks without a look.
pub fn is_quiet(state: &State, room: RoomId) -> bool {
    state.touched.get(&room).is_some_and(BTreeSet::is_empty)
        && state
            .boards
            .get(&room)
            .is_some_and(|board| board.watched.is_empty())
}

impl Board {
    fn refresh(&mut self, node: &Node, state: &mut State, room: RoomId) -> Result<()> {
        if !state.touched.contains_key(&room) {
            let all = state.rows(state.room(room)?).tasks().collect();
            state.touched.insert(room, all);
        }
        while let Some(document) = state
            .touched
            .get(&room)
            .and_then(|touched| touched.first().copied())
        {
            if let DocumentId::Task(id) = document {
                let summary = state.summary(room, document, |state, found| {
                    Summary::read(
                        state,
                        found,
                        id,
                        TaskClaims::local(node, state, room)?.name(&id.to_string()),
                    )
                })?;
                self.replace(id, summary);
            }
            state.touched.entry(room).or_default().remove(&document);
        }
        let room = state.room(room)?;
        state
            .rows(room)
            .finished(self.next_row)
            .for_each(|(_, finished)| self.link(finished, true));
        self.next_row = room.replica.accepted();
        Ok(())
    }

    fn replace(&mut self, id: TaskId, summary: Option<Summary>) {
        if let Some(old) = self.tasks.remove(&id) {
            [&mut self.order, &mut self.open, &mut self.watched]
                .into_iter()
                .for_each(|list| _ = list.remove(&old.created));
        }
        let Some(task) = summary else { return };
        let open = !self.finished.contains_key(&id);
        let watched =
            open && (task.was_started || task.blocked.is_some() || task.assignee.is_some());
        for (list, belongs) in [
            (&mut self.order, true),
            (&mut self.open, open),
            (&mut self.watched, watched),
        ] {
            list.extend(belongs.then_some((task.created, id)));
        }
        self.depended_on.extend(&task.depends_on);
        self.tasks.insert(id, task);
    }

    fn link(&mut self, finished: Finished, in_room: bool) {
        self.links
            .entry(finished.id())
            .or_insert((finished.previous, false))
            .1 |= in_room;
        // Of two ends, which only a forced change of voters can give, every node shows the same.
        let first = self.finished.entry(finished.task).or_insert(finished);
        if finished.id() < first.id() {
            *first = finished;
        }
        let summary = self.tasks.get(&finished.task).cloned();
        self.replace(finished.task, summary);
    }

    fn read_register(&mut self, claims: &TaskClaims) {
        let decided = claims.decided();
        if self.read_to == decided.last_finished() {
            return;
        }
        for finish in decided.finished() {
            if !self.links.contains_key(&finish.id) {
                decode(&finish.entry)
                    .into_iter()
                    .for_each(|finished| self.link(finished, false));
            }
        }
        let mut at = decided.last_finished();
        while let Some(id) = at.filter(|_| at != self.read_to) {
            let Some((previous, _)) = self.links.get(&id) else {
                return;
            };
            at = *previous;
        }
        self.read_to = decided.last_finished();
    }
}

impl View<'_> {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.listed(&self.board.order)
    }

    pub fn open(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.listed(&self.board.open)
    }

    pub fn watched(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.listed(&self.board.watched)
    }

    fn listed<'a>(
        &'a self,
        list: &'a BTreeMap<EntryId, TaskId>,
    ) -> impl DoubleEndedIterator<Item = &'a Summary> {
        list.values().filter_map(|id| self.board.tasks.get(id))
    }

    pub fn get(&self, id: TaskId) -> Option<&Summary> {
        self.board.tasks.get(&id)
    }

    /// The task with this id, or this start of one.
    pub fn find(&self, name: &str) -> Result<&Summary> {
        let name = name.trim().trim_start_matches("task:").to_lowercase();
        if let Some(task) = name.parse().ok().and_then(|id| self.get(id)) {
            return Ok(task);
        }
        let found: Vec<&Summary> = self
            .all()
            .filter(|task| !name.is_empty() && task.id.to_string().starts_with(&name))
            .collect();
        let (parlor, room) = (self.state.dir.command(), self.room.id.short());
        match found[..] {
            [task] => Ok(task),
            [] => fail!(
                NotFound,
                "there is no task {} in this room. `{parlor} room task list {room}` lists them.",
                text::quote(&name)
            ),
            _ => fail!(
                Ambiguous,
                "{name} could be {}. Give more of the id.",
                text::listed(found.iter().take(20).map(|task| task.id.to_string()))
            ),
        }
    }

    /// The end of the chain of finished tasks, if this node has read all of it.
    pub fn chain(&self) -> Option<Option<EntryId>> {
        Some(self.board.read_to).filter(|read| *read == self.claims.decided().last_finished())
    }

    /// The links that the register is about to forget and the room lacks, because their writer stopped.
    pub fn unrecorded(&self) -> Vec<Finished> {
        // The latest few are most likely on their way.
        let older = self.claims.decided().finished().rev().skip(8);
        let lacking = older.filter(|finish| {
            self.board
                .links
                .get(&finish.id)
                .is_some_and(|(_, in_room)| !in_room)
        });
        lacking
            .filter_map(|finish| decode(&finish.entry).ok())
            .collect()
    }

    pub fn end(&self, task: TaskId) -> Option<&Finished> {
        self.board.finished.get(&task)
    }

    pub fn claim(&self, task: &Summary) -> Option<&Claim> {
        self.claims.named(task.claim)
    }

    /// The member that it has been handed off to, until that takes it up.
    pub fn reservation(&self, task: &Summary) -> Option<PublicKey> {
        self.claim(task)
            .filter(|claim| claim.session().is_none())
            .map(|claim| claim.node)
    }

    /// An assignee that has left reserves nothing.
    pub fn assignee(&self, task: &Summary) -> Option<PublicKey> {
        self.room.member(task.assignee?)
    }

    pub fn state_of(&self, task: &Summary) -> TaskState {
        match self.end(task.id) {
            Some(Finished { canceled: true, .. }) => TaskState::Canceled,
            Some(_) => TaskState::Completed,
            None if self.reservation(task).is_some() => TaskState::Reserved,
            None if self.claim(task).is_some() => TaskState::InProgress,
            None if task.blocked.is_some() => TaskState::Blocked,
            None => TaskState::Pending,
        }
    }

    fn unmet<'a>(&'a self, task: &'a Summary) -> impl Iterator<Item = TaskId> {
        task.depends_on
            .iter()
            .copied()
            .filter(|id| self.end(*id).is_none_or(|end| end.canceled))
    }

    pub fn is_ready(&self, task: &Summary) -> bool {
        task.title.is_some()
            && task.unreadable.is_none()
            && self.unmet(task).next().is_none()
            && self.state_of(task) == TaskState::Pending
    }

    pub fn is_ready_here(&self, task: &Summary) -> bool {
        self.is_ready(task)
            && self
                .assignee(task)
                .is_none_or(|assignee| assignee == self.state.me)
    }

    fn graph(&self) -> DiGraphMap<TaskId, ()> {
        self.open()
            .flat_map(|task| task.depends_on.iter().map(|on| (task.id, *on)))
            .collect()
    }

    /// Whether making `task` depend on `on` would close a cycle.
    pub fn would_loop(&self, task: TaskId, on: TaskId) -> bool {
        task == on
            || (self.board.depended_on.contains(&task)
                && algo::has_path_connecting(&self.graph(), on, task, None))
    }

    fn is_in_cycle(&self, task: &Summary) -> bool {
        let find = || {
            algo::kosaraju_scc(&self.graph())
                .into_iter()
                .filter(|cycle| cycle.len() > 1)
                .flatten()
                .collect()
        };
        task.depends_on.contains(&task.id)
            || (self.board.depended_on.contains(&task.id)
                && self.in_cycles.get_or_init(find).contains(&task.id))
    }

    /// Why a task that nobody has started cannot be.
    pub fn obstacle(&self, task: &Summary) -> Option<String> {
        let name = |id: TaskId| {
            format!(
                "{id}{}",
                if self.end(id).is_some() {
                    " (canceled)"
                } else {
                    ""
                }
            )
        };
        let unmet = || text::listed(self.unmet(task).map(name));
        match (task.unreadable, &task.blocked) {
            _ if self.end(task.id).is_some() || self.claim(task).is_some() => None,
            (Some(writer), _) => Some(format!(
                "an edit by {} cannot be read here",
                self.state.who(writer)
            )),
            (_, Some(reason)) => Some(format!("blocked by {}", text::quote_within(reason, 200).0)),
            _ if task.title.is_none() => Some("it has no title".to_owned()),
            _ if self.unmet(task).next().is_none() => None,
            _ if self.is_in_cycle(task) => {
                Some(format!("a cycle of dependencies, through {}", unmet()))
            }
            _ => Some(format!("waits for {}", unmet())),
        }
    }

    pub fn view(&self, task: &Summary) -> Task {
        let worker = || self.claim(task).map(|claim| self.claims.view(claim).holder);
        let finisher = self.end(task.id).map(|end| self.state.who(end.by));
        Task {
            id: task.id,
            title: task.title.clone(),
            state: self.state_of(task),
            ready: self.is_ready(task),
            assignee: finisher
                .or_else(worker)
                .or_else(|| self.assignee(task).map(|assignee| self.state.who(assignee))),
            depends_on: task.depends_on.clone(),
            waits_for: self.obstacle(task),
        }
    }
}
