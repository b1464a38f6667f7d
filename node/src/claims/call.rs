//! One call's dealings with one room's register: asking, and waiting.

use std::{sync::Arc, time::Duration};

use parlor_api::{
    Code, Explain, Result,
    claims::{Attempt, ClaimView},
    fail,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Role, RoomId,
    claims::{Answer, Claim, Op, Outcome, Value},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    ClaimsState,
    agreement::Input,
    board::RoomClaims,
    names::{self, Names, paths::Located},
    refusals,
};
use crate::{
    core::{Context, LocalRecord, State},
    messages::Operation,
    sessions::Session,
};

/// How long a look at the claims waits for the voters, and a daemon that has just started for
/// connections.
pub const BRIEF_WAIT: Duration = Duration::from_secs(1);

pub struct ClaimCall<'a> {
    pub cx: &'a Context,
    pub room: RoomId,
    pub names: Names,
    pub session: Session,
    /// What this room may know the session as.
    pub session_name: String,
    /// What the register knows the session as.
    pub session_id: Hash,
    pub timeout: Duration,
    /// If the caller gave an id, by which a repeat gets the first result.
    operation: Option<Operation>,
}

impl<'a> ClaimCall<'a> {
    pub fn new(cx: &'a Context, room: &str, needs: Role, timeout: Duration) -> Result<Self> {
        let mut state = cx.node.lock();
        let room = state.resolve(&cx.caller, room)?;
        state.require(room, needs)?;
        let session = Session::of(&state, &cx.caller)?;
        let call = Self {
            cx,
            room: room.id,
            names: Names::of(&state, room)?,
            session_name: session.name_in(&state, room),
            session_id: names::session_id(&state, &session.id),
            session,
            timeout,
            operation: None,
        };
        call.claims().update_room(&mut state, call.room)?;
        Ok(call)
    }

    /// For a call that changes claims. `request` is all that it asks, by which a repeat is known.
    pub fn for_change(
        cx: &'a Context,
        room: &str,
        attempt: &Attempt,
        request: impl Serialize,
    ) -> Result<Self> {
        let mut call = Self::new(cx, room, Role::Member, attempt.timeout())?;
        if let Some(id) = &attempt.op {
            let state = cx.node.lock();
            let session = &call.session.id;
            let request = (call.room, session, request);
            call.operation = Some(Operation::of_session(&state, session, id, &request));
        }
        Ok(call)
    }

    /// `None` unless this call repeats one that succeeded.
    pub fn first_result<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(operation) = &self.operation else {
            return Ok(None);
        };
        let Some(json) = operation.recall::<String>(&self.cx.node.lock())? else {
            return Ok(None);
        };
        let first = serde_json::from_str(&json).map(Some);
        first.explain(Code::Storage, "cannot read the first result")
    }

    /// Stores what follows from a decision. The decision stands even if the disk refuses this.
    pub fn store_result(
        &self,
        state: &mut State,
        mut records: Vec<LocalRecord>,
        result: &impl Serialize,
    ) {
        let stored = if let Some(operation) = &self.operation
            && let Ok(json) = serde_json::to_string(result)
        {
            records.push(operation.record(state, &json));
            state.commit(records.into())
        } else {
            state.commit_unsynced(records)
        };
        if let Err(error) = stored {
            tracing::warn!(%error, "cannot note a claim");
        }
    }

    pub fn claims(&self) -> &'a ClaimsState {
        ClaimsState::of(&self.cx.node)
    }

    pub fn decided(&self) -> Result<Arc<Value>> {
        self.claims().decided(self.room)
    }

    pub fn room_claims<'b>(&'b self, state: &'b State) -> Result<RoomClaims<'b>> {
        RoomClaims::new(&self.cx.node, state, self.room)
    }

    pub fn view(&self, state: &State, claim: &Claim) -> Result<ClaimView> {
        Ok(self.room_claims(state)?.view(claim))
    }

    /// Whether the calling session holds it.
    pub fn holds(&self, claim: &Claim) -> bool {
        claim.is_held_by(self.cx.node.me, self.session_id)
    }

    /// It may run git, so call it with the state unlocked.
    pub fn locate(&self, typed: &str) -> Result<Located> {
        self.claims().repositories.locate(&self.cx.caller, typed)
    }

    /// Waits for the answer, with the state unlocked. An operation that was not confirmed is an
    /// error.
    pub fn ask(&self, op: Op) -> Result<Answer> {
        if !matches!(op, Op::Voters { force: true, .. } | Op::Read) {
            self.check_compatible_majority()?;
        }
        let answer = self.submit(op, self.timeout)?;
        let Outcome::Unconfirmed { silent } = &answer.outcome else {
            return Ok(answer);
        };
        self.check_compatible(|member| silent.contains(&member))?;
        Err(refusals::unconfirmed(self, silent))
    }

    /// Asks the voters for anything newer, if that can be quick. Returns whether they answered.
    pub fn try_to_refresh(&self) -> Result<bool> {
        let registers = self.claims().registers.lock();
        let can_reach_majority = registers.room(self.room)?.register()?.can_reach_majority();
        drop(registers);
        let wait = if can_reach_majority {
            BRIEF_WAIT
        } else {
            BRIEF_WAIT.saturating_sub(self.claims().started.elapsed())
        };
        Ok(!wait.is_zero() && self.submit(Op::Read, wait)?.outcome == Outcome::Done)
    }

    fn submit(&self, op: Op, timeout: Duration) -> Result<Answer> {
        let mut registers = self.claims().registers.lock();
        let answer = registers.room_mut(self.room)?.submit(op, timeout)?;
        drop(registers);
        self.claims().inputs.send(Input::Wake);
        if let Ok(answer) = answer.recv() {
            return Ok(answer);
        }
        // If the register is still stopped, its own error names the cause.
        self.decided()?;
        fail!(
            Storage,
            "this node could not store its votes, so that is not confirmed. Run it again."
        )
    }

    /// Fails at once if members that speak another protocol are enough to stop claims.
    fn check_compatible_majority(&self) -> Result<()> {
        let registers = self.claims().registers.lock();
        if registers.incompatible.is_empty() {
            return Ok(());
        }
        let room = registers.room(self.room)?;
        let voters = room.register()?.decided().voters();
        let has_majority =
            voters.is_quorum(|voter| !registers.incompatible.contains_key(&voter.node));
        if has_majority && !room.roster.wait_for_all {
            return Ok(());
        }
        let roster = room.roster.clone();
        drop(registers);
        self.check_compatible(|member| roster.has(member))
    }

    /// Fails if a member that `is_needed` speaks another protocol.
    fn check_compatible(&self, is_needed: impl Fn(PublicKey) -> bool) -> Result<()> {
        let incompatible = self.claims().registers.lock().incompatible.clone();
        match incompatible
            .into_iter()
            .find(|(member, _)| is_needed(*member))
        {
            Some((member, clause)) => Err(refusals::incompatible(self, member, clause)),
            None => Ok(()),
        }
    }
}
