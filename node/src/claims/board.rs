//! The live claims, as this node can read them.

use std::{sync::Arc, time::Duration};

use parlor_api::{
    Result,
    claims::{Board, ClaimState, ClaimView, Claims, Idle},
    time::Time,
};
use parlor_sync::{
    Role, RoomId,
    claims::{Claim, Holder, Millis, Op, Outcome, Value},
};

use super::{ClaimsState, ask::Asker, boot_clock, names};
use crate::{
    core::{Context, Node, Room, State},
    sessions::Session,
};

/// How long a look at the board waits for the voters, and a daemon that has just started for connections.
const GLANCE: Duration = Duration::from_secs(1);

pub struct Viewer<'a> {
    node: &'a Node,
    pub state: &'a State,
    pub room: &'a Room,
    pub decided: Arc<Value>,
}

impl super::ClaimsState {
    /// The last decision heard, unless the register is not open.
    pub(super) fn decided(&self, room: RoomId) -> Option<Arc<Value>> {
        Some(
            self.registers
                .lock()
                .rooms
                .get(&room)?
                .register()
                .ok()?
                .decided()
                .clone(),
        )
    }
}

impl<'a> Viewer<'a> {
    pub fn new(node: &'a Node, state: &'a State, room: RoomId) -> Result<Self> {
        let decided = node
            .feature::<ClaimsState>()
            .registers
            .lock()
            .seat(room)?
            .register()?
            .decided()
            .clone();
        Ok(Self {
            node,
            state,
            room: state.room(room)?,
            decided,
        })
    }

    /// For a claim of this node's own, by its holder's count, which ends a little before the voters'.
    pub fn time_left(&self, claim: &Claim) -> Option<Millis> {
        claim.lease?;
        let registers = self.node.feature::<ClaimsState>().registers.lock();
        let (register, now) = (
            registers.rooms.get(&self.room.id)?.register().ok()?,
            boot_clock::now(),
        );
        let holding = register
            .holding(claim.name)
            .filter(|holding| holding.claim.lease == claim.lease);
        let own = holding.and_then(|holding| holding.until?.checked_sub(now));
        register
            .time_left(claim, now)
            .map(|left| own.map_or(left, |own| own.min(left)))
    }

    /// Oldest first, without those whose time is up.
    pub fn live(&self) -> Vec<&Claim> {
        let claims = self.decided.claims().map(Arc::as_ref);
        let mut claims: Vec<_> = claims
            .filter(|claim| self.time_left(claim) != Some(0))
            .collect();
        claims.sort_by_key(|claim| claim.token);
        claims
    }

    pub fn idle(&self, claim: &Claim) -> Option<Idle> {
        if claim.node == self.state.me {
            let id = names::open_session(self.state, self.room, claim)?.id;
            return Session::idle(self.state, &id);
        }
        let registers = self.node.feature::<ClaimsState>().registers.lock();
        if !registers.links.contains_key(&claim.node) {
            return Some(Idle::Away);
        }
        registers
            .rooms
            .get(&self.room.id)?
            .idle
            .get(&claim.node)?
            .get(&claim.session()?.id)
            .copied()
    }

    pub fn view(&self, claim: &Claim) -> ClaimView {
        let (state, room) = (self.state, self.room);
        let text = |label, name| {
            names::open_text(state, room, label).unwrap_or_else(|| names::sealed_name(name))
        };
        let (session_id, session) = names::open_session(state, room, claim)
            .map(|label| (label.id, label.name))
            .unzip();
        let from = match claim.holder {
            Holder::Reserved { by } => Some(state.who(by)),
            Holder::Session(_) => None,
        };
        ClaimView {
            work: text(&claim.label, claim.name),
            paths: claim
                .paths
                .iter()
                .map(|path| text(&path.label, path.item))
                .collect(),
            state: if from.is_some() {
                ClaimState::Reserved
            } else {
                ClaimState::Held
            },
            holder: state.who_is(claim.node.fingerprint(), session),
            session_id,
            from,
            token: claim.token.0,
            expires: self
                .time_left(claim)
                .map(|left| Time::now().plus(Duration::from_millis(left))),
            idle: self.idle(claim),
        }
    }
}

/// Asks the voters for anything newer, if that can be quick. Returns whether they answered.
pub fn glance(asker: &Asker) -> Result<bool> {
    let reachable = asker.look(|register| {
        register
            .decided()
            .voters()
            .is_quorum(|voter| register.can_reach(voter))
    })?;
    let wait = if reachable {
        GLANCE
    } else {
        GLANCE.saturating_sub(asker.cx.node.feature::<ClaimsState>().started.elapsed())
    };
    Ok(!wait.is_zero() && asker.submit(Op::Read, wait)?.outcome == Outcome::Done)
}

pub fn board(cx: &Context, Board { room, local }: Board) -> Result<Claims> {
    let asker = Asker::new(cx, &room, Role::Observer, GLANCE)?;
    let confirmed = !local && glance(&asker)?;
    let state = cx.node.lock();
    let viewer = Viewer::new(&cx.node, &state, asker.room)?;
    Ok(Claims {
        claims: viewer
            .live()
            .into_iter()
            .map(|claim| viewer.view(claim))
            .collect(),
        confirmed,
    })
}
