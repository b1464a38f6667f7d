//! Claims on tasks. Call these with the state unlocked, except [`TaskClaims::local`].
//!
//! A refusal, a time-out and a member of another protocol are errors, worded as for any claim.

use std::time::Duration;

use parlor_api::{
    Result,
    claims::{ClaimView, Claimed},
    repository::Repository,
};
use parlor_crypto::Hash;
pub use parlor_sync::claims::Finish;
use parlor_sync::{
    EntryId, Role, RoomId,
    claims::{Claim, Op, Outcome, Refusal, Value},
};

pub use super::paths::Place as TaskPath;
use super::{
    ClaimsState,
    ask::Asker,
    board::Viewer,
    calls::{self, Wish},
    names::{self, Names, TASK},
    paths::Located,
    stakes,
};
use crate::core::{Context, Node, State};

/// One caller's requests about the tasks of one room.
pub struct Tasks<'a>(Asker<'a>);

/// Tasks have been finished that the caller has not read. Read the chain on to its end, and ask again.
pub struct Behind;

pub struct TaskWish<'a> {
    pub task: &'a str,
    pub paths: &'a [TaskPath],
    pub ttl: Option<Duration>,
    /// The last finishing entry that the caller has read.
    pub read: Option<EntryId>,
}

/// The claims on tasks in the last decision heard. It asks nobody.
pub struct TaskClaims<'a> {
    viewer: Viewer<'a>,
    names: Names,
}

impl<'a> TaskClaims<'a> {
    pub fn local(node: &'a Node, state: &'a State, room: RoomId) -> Result<Self> {
        Ok(Self {
            viewer: Viewer::new(node, state, room)?,
            names: Names::of(state, state.room(room)?)?,
        })
    }

    /// Its `finished()` and `last_finished()` give the chain of finished tasks.
    pub fn decided(&self) -> &Value {
        &self.viewer.decided
    }

    /// What the register calls a task. It never changes.
    pub fn name(&self, task: &str) -> Hash {
        self.names.task(task)
    }

    /// The claim or reservation of that name, unless its time is up.
    pub fn named(&self, name: Hash) -> Option<&Claim> {
        let claim = self.viewer.decided.claim(name)?;
        (self.viewer.time_left(claim) != Some(0)).then_some(claim)
    }

    pub fn is_held_by(&self, claim: &Claim, session: &str) -> bool {
        claim.is_held_by(
            self.viewer.state.me,
            names::session_id(self.viewer.state, session),
        )
    }

    pub fn view(&self, claim: &Claim) -> ClaimView {
        self.viewer.view(claim)
    }
}

impl<'a> Tasks<'a> {
    pub fn new(cx: &'a Context, room: RoomId, timeout: Duration) -> Result<Self> {
        Asker::new(cx, &room.to_string(), Role::Member, timeout).map(Self)
    }

    /// A path as typed, in the form that a task keeps it. If it leads into a submodule or another nested
    /// repository, that is once for each repository. It may run git.
    pub fn locate(cx: &Context, typed: &str) -> Result<Vec<TaskPath>> {
        let located = cx
            .node
            .feature::<ClaimsState>()
            .repositories
            .locate(&cx.caller, typed)?;
        let here = cx.caller.folder.as_deref().and_then(Repository::around);
        let stays_here = |here: &Repository| {
            located.worktree.as_ref() == Some(&here.root)
                && here
                    .enclosing()
                    .is_none_or(|outer| !here.is_submodule_of(&outer))
        };
        // What merely lies around the project, such as a repository of dotfiles, is no part of the task.
        if here.as_ref().is_some_and(stays_here) {
            return Ok(vec![located.place]);
        }
        Ok(located.places().cloned().collect())
    }

    /// Brings the last decision heard up to date.
    pub fn refresh(&self) -> Result<()> {
        self.0.ask(Op::Read).map(drop)
    }

    /// If another has the task or one of its paths, the error's code is `Refused`.
    pub fn claim(&self, wish: &TaskWish, adopt: bool) -> Result<Result<Claimed, Behind>> {
        let (name, work) = (self.0.names.task(wish.task), work(wish.task));
        let paths: Vec<_> = wish.paths.iter().cloned().map(Located::from).collect();
        let wish = Wish {
            name,
            work: &work,
            paths: &paths,
            ttl: wish.ttl,
            adopt,
            task_after: Some(wish.read),
        };
        match calls::take(&self.0, &wish)? {
            Ok(claimed) => Ok(Ok(claimed)),
            Err(refusal) => self.behind(Outcome::Refused(refusal), &work, name),
        }
    }

    /// Frees the session's claim or a reservation that this node made, or with `force` anyone's.
    pub fn release(&self, task: &str, force: bool) -> Result<ClaimView> {
        calls::let_go(&self.0, self.0.names.task(task), &work(task), force)
    }

    /// Frees the task and makes `finish` the end of the chain, whose `previous` must be the end now.
    /// Without `cancel` the session must hold the task. Repeating a finish that took effect succeeds.
    pub fn finish(&self, task: &str, finish: Finish, cancel: bool) -> Result<Result<(), Behind>> {
        let (asker, name) = (&self.0, self.0.names.task(task));
        let stake = stakes::give_up(asker, name);
        let outcome = asker
            .ask(Op::Finish {
                name,
                session: asker.session_id,
                finish: finish.into(),
                cancel,
            })?
            .outcome;
        if let (Outcome::Refused(Refusal::Behind { .. }), Some(stake)) = (&outcome, stake) {
            _ = asker.cx.node.lock().commit_unsynced(vec![stake]);
        }
        if outcome == Outcome::Done {
            Ok(Ok(()))
        } else {
            self.behind(outcome, &work(task), name)
        }
    }

    fn behind<T>(&self, outcome: Outcome, work: &str, name: Hash) -> Result<Result<T, Behind>> {
        match outcome {
            Outcome::Refused(Refusal::Behind { .. }) => Ok(Err(Behind)),
            other => Err(self.0.refusal(other, name, work)),
        }
    }
}

fn work(task: &str) -> String {
    format!("{TASK}{task}")
}
