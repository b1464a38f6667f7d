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

pub use super::names::paths::Place as TaskPath;
use super::{
    ClaimsState,
    board::RoomClaims,
    call::ClaimCall,
    held,
    names::{self, Names, TASK, paths::Located},
    refusals, release,
    request::ClaimRequest,
};
use crate::core::{Context, Node, State};

/// One caller's requests about the tasks of one room.
pub struct Tasks<'a> {
    call: ClaimCall<'a>,
}

/// Tasks have been finished that the caller has not read. Read the chain on to its end, and ask again.
pub struct Behind;

pub struct TaskRequest<'a> {
    pub task: &'a str,
    pub paths: &'a [TaskPath],
    pub ttl: Option<Duration>,
    /// The last finishing entry that the caller has read.
    pub read: Option<EntryId>,
}

/// The claims on tasks in the last decision heard. It asks nobody.
pub struct TaskClaims<'a> {
    claims: RoomClaims<'a>,
    names: Names,
}

impl<'a> TaskClaims<'a> {
    pub fn local(node: &'a Node, state: &'a State, room: RoomId) -> Result<Self> {
        Ok(Self {
            claims: RoomClaims::new(node, state, room)?,
            names: Names::of(state, state.room(room)?)?,
        })
    }

    /// Its `finished()` and `last_finished()` give the chain of finished tasks.
    pub fn decided(&self) -> &Value {
        &self.claims.decided
    }

    /// What the register calls a task. It never changes.
    pub fn name(&self, task: &str) -> Hash {
        self.names.task(task)
    }

    /// The claim or reservation of that name, unless its time is up.
    pub fn named(&self, name: Hash) -> Option<&Claim> {
        let claim = self.claims.decided.claim(name)?;
        self.claims.is_live(claim).then_some(claim)
    }

    pub fn is_held_by(&self, claim: &Claim, session: &str) -> bool {
        claim.is_held_by(
            self.claims.state.me,
            names::session_id(self.claims.state, session),
        )
    }

    pub fn view(&self, claim: &Claim) -> ClaimView {
        self.claims.view(claim)
    }
}

impl<'a> Tasks<'a> {
    pub fn new(cx: &'a Context, room: RoomId, timeout: Duration) -> Result<Self> {
        let call = ClaimCall::new(cx, &room.to_string(), Role::Member, timeout)?;
        Ok(Self { call })
    }

    /// A path as typed, in the form that a task keeps it. If it leads into a submodule or another
    /// nested repository, that is once for each repository. It may run git.
    pub fn locate(cx: &Context, typed: &str) -> Result<Vec<TaskPath>> {
        let repositories = &ClaimsState::of(&cx.node).repositories;
        let located = repositories.locate(&cx.caller, typed)?;
        // What merely lies around the project, such as a repository of dotfiles, is no part of the task.
        if let Some(here) = cx.caller.folder.as_deref().and_then(Repository::around)
            && located.worktree.as_ref() == Some(&here.root)
            && !here
                .enclosing()
                .is_some_and(|outer| here.is_submodule_of(&outer))
        {
            return Ok(vec![located.place]);
        }
        Ok(located.places().cloned().collect())
    }

    /// Brings the last decision heard up to date.
    pub fn refresh(&self) -> Result<()> {
        self.call.ask(Op::Read).map(drop)
    }

    /// If another has the task or one of its paths, the error's code is `Refused`.
    pub fn claim(&self, task: &TaskRequest, adopt: bool) -> Result<Result<Claimed, Behind>> {
        let paths: Vec<_> = task.paths.iter().cloned().map(Located::from).collect();
        let request = ClaimRequest {
            name: self.call.names.task(task.task),
            work: &work(task.task),
            paths: &paths,
            ttl: task.ttl,
            adopt,
            task_after: Some(task.read),
        };
        match request.submit(&self.call)? {
            Ok(claimed) => Ok(Ok(claimed)),
            Err(Refusal::Behind { .. }) => Ok(Err(Behind)),
            Err(refusal) => Err(refusals::refused(
                &self.call,
                refusal,
                request.name,
                request.work,
            )),
        }
    }

    /// Frees the session's claim or a reservation that this node made, or with `force` anyone's.
    pub fn release(&self, task: &str, force: bool) -> Result<ClaimView> {
        let name = self.call.names.task(task);
        release::release_named(&self.call, name, &work(task), force)
    }

    /// Frees the task and makes `finish` the end of the chain, whose `previous` must be the end now.
    /// Without `cancel` the session must hold the task. Repeating a finish that took effect succeeds.
    pub fn finish(&self, task: &str, finish: Finish, cancel: bool) -> Result<Result<(), Behind>> {
        let call = &self.call;
        let name = call.names.task(task);
        let undo_forgetting = held::forget(call, name);
        let op = Op::Finish {
            name,
            session: call.session_id,
            finish: finish.into(),
            cancel,
        };
        match call.ask(op)?.outcome {
            Outcome::Done => Ok(Ok(())),
            Outcome::Refused(Refusal::Behind { .. }) => {
                if let Some(record) = undo_forgetting {
                    _ = call.cx.node.lock().commit_unsynced(vec![record]);
                }
                Ok(Err(Behind))
            }
            other => Err(refusals::not_done(call, other, name, &work(task))),
        }
    }
}

fn work(task: &str) -> String {
    format!("{TASK}{task}")
}
