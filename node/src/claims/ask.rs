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
    claims::{Answer, Claim, Op, Outcome, Register, Value},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    ClaimsState,
    board::Viewer,
    boot_clock,
    driver::Event,
    names::{self, Names},
};
use crate::{
    core::{Context, LocalRecord, State},
    messages::Operation,
    sessions::Session,
};

pub struct Asker<'a> {
    pub cx: &'a Context,
    pub room: RoomId,
    pub names: Names,
    pub session: Session,
    /// What this room may know the session as.
    pub session_name: String,
    pub session_id: Hash,
    pub timeout: Duration,
    operation: Option<Operation>,
}

impl<'a> Asker<'a> {
    pub fn new(cx: &'a Context, room: &str, needs: Role, timeout: Duration) -> Result<Self> {
        let mut state = cx.node.lock();
        let room = state.resolve(&cx.caller, room)?;
        state.require(room, needs)?;
        let session = Session::of(&state, &cx.caller)?;
        let session_name = session.name_in(&state, room);
        let (names, room) = (Names::of(&state, room)?, room.id);
        cx.node.feature::<ClaimsState>().follow(&mut state, room)?;
        let session_id = names::session_id(&state, &session.id);
        Ok(Self {
            cx,
            room,
            names,
            session,
            session_name,
            session_id,
            timeout,
            operation: None,
        })
    }

    /// For a request that changes claims. Also gives the first result, if `--op` shows it to be a repeat.
    pub fn begin<T: DeserializeOwned>(
        cx: &'a Context,
        room: &str,
        attempt: &Attempt,
        request: impl Serialize,
    ) -> Result<(Self, Option<T>)> {
        let mut asker = Self::new(cx, room, Role::Member, attempt.timeout())?;
        let Some(op) = &attempt.op else {
            return Ok((asker, None));
        };
        let state = cx.node.lock();
        let session = &asker.session.id;
        let operation = Operation::of_session(&state, session, op, &(asker.room, session, request));
        let first = operation
            .recall::<String>(&state)?
            .map(|json| serde_json::from_str(&json));
        asker.operation = Some(operation);
        Ok((
            asker,
            first
                .transpose()
                .explain(Code::Storage, "cannot read the first result")?,
        ))
    }

    /// Stores what follows from a decision. The decision stands even if the disk refuses this.
    pub fn conclude(
        &self,
        state: &mut State,
        mut notes: Vec<LocalRecord>,
        result: &impl Serialize,
    ) {
        let json = |operation: &Operation| {
            Some(operation.record(state, &serde_json::to_string(result).ok()?))
        };
        let first = self.operation.as_ref().and_then(json);
        let stored = match first {
            Some(first) => {
                notes.push(first);
                state.commit(notes.into())
            }
            None => state.commit_unsynced(notes),
        };
        if let Err(error) = stored {
            tracing::warn!(%error, "cannot note a claim");
        }
    }

    pub fn look<T>(&self, look: impl FnOnce(&Register) -> T) -> Result<T> {
        self.cx
            .node
            .feature::<ClaimsState>()
            .registers
            .lock()
            .seat(self.room)?
            .register()
            .map(look)
    }

    pub fn decided(&self) -> Result<Arc<Value>> {
        self.look(|register| register.decided().clone())
    }

    pub fn holds(&self, claim: &Claim) -> bool {
        claim.is_held_by(self.cx.node.me, self.session_id)
    }

    pub fn view(&self, state: &State, claim: &Claim) -> Result<ClaimView> {
        Ok(Viewer::new(&self.cx.node, state, self.room)?.view(claim))
    }

    /// Waits for the answer, with the state unlocked. An operation that was not confirmed is an error.
    pub fn ask(&self, op: Op) -> Result<Answer> {
        if !matches!(op, Op::Voters { force: true, .. } | Op::Read) {
            self.check_protocols(None)?;
        }
        let answer = self.submit(op, self.timeout)?;
        let Outcome::Unconfirmed { silent } = &answer.outcome else {
            return Ok(answer);
        };
        self.check_protocols(Some(silent))?;
        Err(self.unconfirmed(silent))
    }

    pub fn submit(&self, op: Op, timeout: Duration) -> Result<Answer> {
        let claims = &self.cx.node.feature::<ClaimsState>();
        let mut registers = claims.registers.lock();
        let seat = registers.seat(self.room)?;
        let op = seat.act(|register, now| register.submit(op, boot_clock::millis(timeout), now))?;
        let answer = seat.answer_to(op);
        drop(registers);
        claims.tell(Event::Wake);
        answer.recv().or_else(|_| {
            self.look(|_| ())?;
            fail!(
                Storage,
                "this node could not store its votes, so that is not confirmed. Run it again."
            )
        })
    }

    /// Fails if members of another protocol are among the `silent`, or beforehand, if they alone stop claims.
    fn check_protocols(&self, silent: Option<&[PublicKey]>) -> Result<()> {
        let mut registers = self.cx.node.feature::<ClaimsState>().registers.lock();
        let mut foreign = registers.foreign.clone();
        if foreign.is_empty() {
            return Ok(());
        }
        let seat = registers.seat(self.room)?;
        let voters = seat.register()?.decided().voters();
        let stopped = seat.roster.wait_for_all
            || !voters.is_quorum(|voter| !foreign.contains_key(&voter.node));
        foreign.retain(|node, _| {
            silent.map_or(stopped && seat.roster.has(*node), |silent| {
                silent.contains(node)
            })
        });
        drop(registers);
        let Some((node, clause)) = foreign.pop_first() else {
            return Ok(());
        };
        let who = self.cx.node.lock().who(node);
        let error =
            format!("claims need {who}, but {clause}. Run the same version of Parlor on both.");
        Err(Code::Version
            .error(error)
            .with_data(&serde_json::json!({ "member": who })))
    }

    /// `room VERB ROOM`, to be followed by arguments.
    pub fn command(&self, verb: &str) -> String {
        format!(
            "{} room {verb} {}",
            self.cx.node.dir.command(),
            self.room.short()
        )
    }
}
