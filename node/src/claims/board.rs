//! The live claims, as this node can read them.

use std::{sync::Arc, time::Duration};

use itertools::Itertools;
use parlor_api::{
    Result,
    claims::{Board, ClaimState, ClaimView, Claims, Idle},
};
use parlor_sync::{
    Role, RoomId,
    claims::{Claim, Holder, Millis, Value, millis},
};

use super::{
    ClaimsState,
    call::{BRIEF_WAIT, ClaimCall},
    names::labels,
};
use crate::{
    core::{Context, Node, Room, State},
    sessions::Session,
};

pub fn board(cx: &Context, request: Board) -> Result<Claims> {
    let call = ClaimCall::new(cx, &request.room, Role::Observer, BRIEF_WAIT)?;
    let confirmed = !request.local && call.try_to_refresh()?;
    let state = cx.node.lock();
    let claims = call.room_claims(&state)?;
    let views = claims.live().into_iter().map(|claim| claims.view(claim));
    Ok(Claims {
        claims: views.collect(),
        confirmed,
    })
}

/// One room's last decision, with what it takes to read the claims in it.
pub struct RoomClaims<'a> {
    claims: &'a ClaimsState,
    pub state: &'a State,
    pub room: &'a Room,
    pub decided: Arc<Value>,
}

impl<'a> RoomClaims<'a> {
    pub fn new(node: &'a Node, state: &'a State, room: RoomId) -> Result<Self> {
        let claims = ClaimsState::of(node);
        let decided = claims.decided(room)?;
        Ok(Self {
            claims,
            state,
            room: state.room(room)?,
            decided,
        })
    }

    /// `None` if it does not expire. A claim of this node's own goes by its holder's count, which
    /// ends a little before the voters'.
    pub fn time_left(&self, claim: &Claim) -> Option<Millis> {
        claim.lease?;
        let registers = self.claims.registers.lock();
        let register = registers.rooms.get(&self.room.id)?.register().ok()?;
        let now = millis(self.state.clock.uptime());
        let by_voters = register.time_left(claim, now)?;
        let by_holder = register
            .holding(claim.name)
            .filter(|holding| holding.claim.lease == claim.lease)
            .and_then(|holding| holding.until?.checked_sub(now));
        Some(by_holder.map_or(by_voters, |by_holder| by_holder.min(by_voters)))
    }

    /// A claim whose time is up stays in the register until the next decision.
    pub fn is_live(&self, claim: &Claim) -> bool {
        self.time_left(claim) != Some(0)
    }

    /// Oldest first.
    pub fn live(&self) -> Vec<&Claim> {
        let claims = self.decided.claims().map(Arc::as_ref);
        let live = claims.filter(|claim| self.is_live(claim));
        live.sorted_by_key(|claim| claim.token).collect()
    }

    /// Those that this node's sessions hold or that are reserved for it, live or not.
    pub fn on_this_node(&self) -> impl Iterator<Item = &Claim> {
        let claims = self.decided.claims().map(Arc::as_ref);
        claims.filter(|claim| claim.node == self.state.me)
    }

    /// Why nobody may be working on it.
    pub fn idle(&self, claim: &Claim) -> Option<Idle> {
        if claim.node == self.state.me {
            let session = labels::open_session(self.state, self.room, claim)?;
            return Session::idle(self.state, &session.id);
        }
        let registers = self.claims.registers.lock();
        if !registers.links.contains_key(&claim.node) {
            return Some(Idle::Away);
        }
        let reported = registers.rooms.get(&self.room.id)?.idle.get(&claim.node)?;
        reported.get(&claim.session()?.id).copied()
    }

    pub fn view(&self, claim: &Claim) -> ClaimView {
        let shown = |label, name| labels::shown(self.state, self.room, label, name);
        let paths = claim.paths.iter().map(|path| shown(&path.label, path.item));
        let session = labels::open_session(self.state, self.room, claim);
        let (session_id, session_name) = session.map(|label| (label.id, label.name)).unzip();
        let (state, from) = match claim.holder {
            Holder::Reserved { by } => (ClaimState::Reserved, Some(self.state.who(by))),
            Holder::Session(_) => (ClaimState::Held, None),
        };
        let time_left = self.time_left(claim).map(Duration::from_millis);
        ClaimView {
            work: shown(&claim.label, claim.name),
            paths: paths.collect(),
            state,
            holder: self.state.who_is(claim.node.fingerprint(), session_name),
            session_id,
            from,
            token: claim.token.0,
            expires: time_left.map(|left| self.state.clock.date().plus(left)),
            idle: self.idle(claim),
        }
    }
}
