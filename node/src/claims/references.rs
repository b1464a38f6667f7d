//! Which claim a command's words refer to: work in any spelling, a path, a task's id, or a sealed name.

use parlor_api::{Result, fail, text::listed};
use parlor_crypto::Hash;
use parlor_sync::{
    DocumentId, TaskId,
    claims::{Claim, Op},
};

use super::{
    ClaimsState,
    ask::Asker,
    board::{Viewer, glance},
    matching::{Matcher, TypedPath, TypedWork},
    names::{self, TASK},
    paths::Located,
};

/// A shorter word is likelier to be other work than the start of a task's id.
const SHORTEST_ID: usize = 4;

/// What a claim is to be called.
pub struct Title {
    pub name: Hash,
    pub work: String,
    pub is_task: bool,
}

impl Asker<'_> {
    /// The name of the live claim that `work` refers to, this session's or this node's if there is a choice.
    pub fn find(&self, work: &str) -> Result<Hash> {
        let work = work.trim();
        let named = self.names.work(work);
        if self
            .decided()?
            .claim(named)
            .is_some_and(|claim| self.holds(claim))
        {
            return Ok(named);
        }
        let located = self
            .cx
            .node
            .feature::<ClaimsState>()
            .repositories
            .locate(&self.cx.caller, work)
            .ok();
        if let Some(found) = self.search(work, located.as_slice())? {
            return Ok(found);
        }
        self.ask(Op::Read)?;
        Ok(self.search(work, located.as_slice())?.unwrap_or(named))
    }

    fn search(&self, work: &str, as_path: &[Located]) -> Result<Option<Hash>> {
        let task = self
            .task_called(work)?
            .map(|task| self.names.task(&task.to_string()));
        let typed_work = TypedWork::new(&self.names, work);
        let typed_path = as_path
            .first()
            .map(|located| TypedPath::new(&self.names, located));
        let decided = self.decided()?;
        let state = self.cx.node.lock();
        let room = state.room(self.room)?;
        let closeness = |claim: &Claim| {
            let matcher = Matcher::new(&state, room, &self.names, claim, as_path);
            let by_name = Some(claim.name) == task
                || names::sealed_name(claim.name) == work
                || matcher.is_work(&typed_work)
                || typed_path
                    .as_ref()
                    .is_some_and(|path| matcher.is_named_after(path));
            let by_path = typed_path
                .as_ref()
                .is_some_and(|path| matcher.has_path(path));
            let by_label =
                names::open_text(&state, room, &claim.label).is_some_and(|label| label == work);
            (by_name || by_path || by_label)
                .then(|| (self.holds(claim), claim.node == state.me, by_name, by_label))
        };
        let found = decided
            .claims()
            .filter_map(|claim| Some((closeness(claim)?, claim.name)));
        Ok(found.max().map(|(_, name)| name))
    }

    /// The task with this id or this start of one, with or without `task:` before it.
    fn task_called(&self, work: &str) -> Result<Option<TaskId>> {
        let lowered = work.to_lowercase();
        let start = lowered.strip_prefix(TASK).unwrap_or(&lowered);
        if let Ok(task) = start.parse::<TaskId>() {
            // Its claim can arrive before the task does.
            let is_claimed = self.decided()?.claim(self.names.task(start)).is_some();
            if is_claimed || lowered.starts_with(TASK) {
                return Ok(Some(task));
            }
        }
        if start.len() < SHORTEST_ID || !could_start_a_task_id(start) {
            return Ok(None);
        }
        let state = self.cx.node.lock();
        let tasks =
            state
                .rows(state.room(self.room)?)
                .tasks()
                .filter_map(|document| match document {
                    DocumentId::Task(task) if task.to_string().starts_with(start) => Some(task),
                    _ => None,
                });
        match tasks.take(20).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [task] => Ok(Some(task)),
            ref tasks => fail!(
                Ambiguous,
                "{start} could be the tasks {}. Give more of the id.",
                listed(tasks.iter().map(ToString::to_string))
            ),
        }
    }

    /// For `claim --work`. A claim that this node has already keeps its name and its spelling. To take up
    /// a handoff or adopt, `work` may also be whatever the board shows for it.
    pub fn title_of_work(&self, work: &str, adopt: bool) -> Result<Title> {
        let typed = Title {
            name: self.names.work(work),
            work: work.to_owned(),
            is_task: false,
        };
        if self.decided()?.claim(typed.name).is_some() {
            return Ok(typed);
        }
        if let Some(task) = self.task_called(work)? {
            return self.title_of_task(task, adopt);
        }
        let typed_work = TypedWork::new(&self.names, work);
        let own = self.own_title(&[], |claim, matcher, shown| {
            let is_takeable = adopt || claim.session().is_none();
            let is_shown_so =
                || names::sealed_name(claim.name) == work || shown().as_deref() == Some(work);
            matcher.is_work(&typed_work) || (is_takeable && is_shown_so())
        })?;
        Ok(own.unwrap_or(typed))
    }

    /// For a claim of paths alone, which is called after the first.
    pub fn title_of_path(&self, first: &Located) -> Result<Title> {
        let name = self
            .names
            .path(&first.place.repository, &first.place.path)
            .item;
        let typed = Title {
            name,
            work: first.shown().to_owned(),
            is_task: false,
        };
        if self.decided()?.claim(name).is_some() {
            return Ok(typed);
        }
        let typed_path = TypedPath::new(&self.names, first);
        let own = self.own_title(std::slice::from_ref(first), |_, matcher, _| {
            matcher.is_named_after(&typed_path)
        })?;
        Ok(own.unwrap_or(typed))
    }

    /// The title of the first of this node's claims that `is_meant`, which is also given a way to read its work.
    fn own_title(
        &self,
        near: &[Located],
        is_meant: impl Fn(&Claim, &Matcher, &dyn Fn() -> Option<String>) -> bool,
    ) -> Result<Option<Title>> {
        let decided = self.decided()?;
        let state = self.cx.node.lock();
        let room = state.room(self.room)?;
        let shown = |claim: &Claim| names::open_text(&state, room, &claim.label);
        let mut own = decided.claims().filter(|claim| claim.node == state.me);
        let found = own.find(|claim| {
            is_meant(
                claim,
                &Matcher::new(&state, room, &self.names, claim, near),
                &|| shown(claim),
            )
        });
        Ok(found.map(|claim| Title {
            name: claim.name,
            work: shown(claim).unwrap_or_else(|| names::sealed_name(claim.name)),
            is_task: false,
        }))
    }

    /// Only `task claim` starts a task, since it checks that the task is ready and claims its paths.
    fn title_of_task(&self, task: TaskId, adopt: bool) -> Result<Title> {
        let (name, work) = (self.names.task(&task.to_string()), format!("{TASK}{task}"));
        glance(self)?;
        let state = self.cx.node.lock();
        let viewer = Viewer::new(&self.cx.node, &state, self.room)?;
        let live = viewer
            .decided
            .claim(name)
            .filter(|claim| viewer.time_left(claim) != Some(0));
        let is_takeable =
            |claim: &Claim| claim.node == state.me && (adopt || claim.session().is_none());
        if !live.is_some_and(|claim| is_takeable(claim) || self.holds(claim)) {
            fail!(
                Usage,
                "{work} is a task. Start it with `{} {task}`.",
                self.command("task claim")
            );
        }
        Ok(Title {
            name,
            work,
            is_task: true,
        })
    }
}

fn could_start_a_task_id(start: &str) -> bool {
    let zeros = TaskId([0; 10]).to_string();
    zeros
        .get(start.len()..)
        .is_some_and(|rest| format!("{start}{rest}").parse::<TaskId>().is_ok())
}
