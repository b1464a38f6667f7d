//! From what a session wants to claim to the operation that the register is given.

use std::time::{Duration, Instant};

use itertools::Itertools;
use parlor_api::{Result, claims::Claimed, fail, reasons::ClaimReason, repository::Repository};
use parlor_crypto::Hash;
use parlor_sync::{
    EntryId,
    claims::{Adopt, Alias, Millis, Op, Outcome, Refusal, Session, Value, Want, millis},
};

use super::{
    call::ClaimCall,
    grant,
    idle::idle_sessions,
    names::{
        aliases,
        labels::{self, LabelSealer, SessionLabel},
        matching,
        paths::Located,
    },
    refusals,
};
use crate::core::State;

const MAX_WORKTREES: usize = 16;
const SHORTEST_TTL: Duration = Duration::from_millis(100);

/// What is asked for, with its words still in the clear.
pub struct ClaimRequest<'a> {
    pub name: Hash,
    pub work: &'a str,
    pub paths: &'a [Located],
    pub ttl: Option<Duration>,
    pub adopt: bool,
    /// For a task: the last entry of the chain of finished tasks that the caller has read.
    pub task_after: Option<Option<EntryId>>,
}

pub fn lease_length(ttl: Option<Duration>) -> Result<Option<Millis>> {
    if ttl.is_some_and(|ttl| ttl < SHORTEST_TTL) {
        fail!(ClaimReason::TtlTooShort);
    }
    Ok(ttl.map(millis))
}

impl ClaimRequest<'_> {
    /// Waits for the register to grant or refuse it.
    pub fn submit(&self, call: &ClaimCall) -> Result<Result<Claimed, Refusal>> {
        let started = Instant::now();
        loop {
            let before = call.decided()?;
            let answer = call.ask(self.operation(call, &before)?)?;
            // Such a refusal brings the claim that was not examined, so the next try sees it.
            if answer.outcome != Outcome::Refused(Refusal::Unexamined) {
                return grant::record(call, answer, &before);
            }
            if started.elapsed() >= call.timeout {
                return Err(refusals::unconfirmed(call, &[]));
            }
        }
    }

    fn operation(&self, call: &ClaimCall, decided: &Value) -> Result<Op> {
        let aliases = self.aliases(call, decided);
        let worktrees = self.worktrees(call, decided);
        let mut state = call.cx.node.lock();
        let sealer = LabelSealer::new(&mut state, call.room)?;
        let room = state.room(call.room)?;
        let work = self.work_reference(call);
        let examined = matching::examine(&state, room, &call.names, decided, work, self.paths);
        let paths = self.paths.iter().map(|path| sealer.path(&call.names, path));
        let want = Want {
            name: self.name,
            label: sealer.work(self.work, &aliases),
            paths: paths.collect(),
            ttl: lease_length(self.ttl)?,
            task_after: self.task_after,
            examined: Some(examined),
        };
        let label = SessionLabel {
            id: call.session.id.clone(),
            name: call.session_name.clone(),
        };
        let session = Session {
            id: call.session_id,
            label: sealer.session(&label, worktrees),
        };
        Ok(Op::Claim {
            want,
            session,
            adopt: self.adopt_from(call, &state)?,
        })
    }

    /// `None` if the claim is named after something else: a task, a path, or a claim that is there.
    fn work_reference(&self, call: &ClaimCall) -> Option<&str> {
        let is_named_after_work = call.names.work(self.work) == self.name;
        is_named_after_work.then_some(self.work)
    }

    fn aliases(&self, call: &ClaimCall, decided: &Value) -> Vec<Alias> {
        if let Some(work) = self.work_reference(call) {
            return call.names.work_aliases(work);
        }
        match decided.claim(self.name) {
            // Its words may be sealed against this node.
            Some(standing) => standing.label.aliases().to_vec(),
            None => aliases::of_name(self.name),
        }
    }

    /// Where the session works on the claim, for the guard.
    fn worktrees(&self, call: &ClaimCall, decided: &Value) -> Vec<Hash> {
        let here = call
            .cx
            .caller
            .folder
            .as_deref()
            .and_then(Repository::around);
        let of_paths = self.paths.iter().filter_map(|path| path.worktree.as_ref());
        let roots = of_paths.chain(here.as_ref().map(|repository| &repository.root));
        let mut worktrees = roots.map(|root| call.names.worktree(root)).collect_vec();
        if let Some(standing) = decided.claim(self.name)
            && call.holds(standing)
        {
            worktrees.extend(labels::worktrees(standing));
        }
        worktrees.into_iter().unique().take(MAX_WORKTREES).collect()
    }

    /// The operator may take work from any session of the node, and an agent only from an idle one.
    fn adopt_from(&self, call: &ClaimCall, state: &State) -> Result<Adopt> {
        if !self.adopt {
            return Ok(Adopt::Nobody);
        }
        if !call.cx.caller.agent {
            return Ok(Adopt::Anybody);
        }
        let idle = idle_sessions(&call.room_claims(state)?);
        Ok(Adopt::Sessions(
            idle.into_iter().map(|(session, _)| session).collect(),
        ))
    }
}
