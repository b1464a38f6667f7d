//! Who votes in a room: showing them, naming them, and what a departure means for them.

mod other_nodes;
mod report;

use std::time::{Duration, Instant};

pub use other_nodes::{mark_whether_voting, start_other_nodes};
use parlor_api::{
    Result,
    claims::{SetVoters, Voters, Voting},
    fail,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Agreement, Role, RoomId,
    claims::{MAX_VOTERS, Op, Outcome, Refusal, Register, Roster},
};

use super::{ClaimsState, call::ClaimCall, refusals};
use crate::core::{Context, Node, Room};

/// How long leaving and removing wait for the voters to change.
const DEPARTURE_WAIT: Duration = Duration::from_secs(3);
/// How long showing the voters waits for a change that is due, so as to show its result.
const SHOW_WAIT: Duration = Duration::from_secs(1);

pub fn agreement(room: &Room) -> Agreement {
    room.founding
        .map(|founding| founding.agreement)
        .unwrap_or_default()
}

pub fn show(cx: &Context, request: Voters) -> Result<Voting> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &request.room)?.id;
    ClaimsState::of(&cx.node).update_room(&mut state, room)?;
    drop(state);
    wait_until(&cx.node, room, SHOW_WAIT, |register, roster| {
        !roster.has(cx.node.me) || !is_change_due(register)
    });
    report::voting(&cx.node, room)
}

/// Whether the voters are changing, or a connected member is about to become one.
fn is_change_due(register: &Register) -> bool {
    let voters = register.decided().voters();
    let is_missing = |node: PublicKey| register.is_online(node) && !voters.includes(node);
    voters.next.is_some()
        || register
            .pick_voters(voters.named(), voters)
            .into_iter()
            .any(is_missing)
}

pub fn set(cx: &Context, request: SetVoters) -> Result<Voting> {
    let call = ClaimCall::new(cx, &request.room, Role::Admin, request.timeout)?;
    let state = cx.node.lock();
    let mut named = Vec::new();
    for who in &request.named {
        let (member, _session) = state.resolve_member(state.room(call.room)?, who)?;
        named.push(member);
    }
    drop(state);
    match call
        .ask(Op::Voters {
            named,
            force: request.force,
        })?
        .outcome
    {
        Outcome::Done => report::voting(&cx.node, call.room),
        Outcome::Refused(Refusal::TooLarge) => {
            fail!(TooLarge, "a room can have {MAX_VOTERS} voters. Name fewer.")
        }
        other => Err(refusals::not_done(&call, other, Hash::default(), "")),
    }
}

/// What the operator must do for claims to go on, now that `member` has left or was removed.
pub fn after_departure(node: &Node, room: RoomId, member: PublicKey) -> Option<String> {
    let claims = ClaimsState::of(node);
    claims.update_room(&mut node.lock(), room).ok()?;
    let is_out = |register: &Register, roster: &Roster| {
        let decided = register.decided();
        let votes = decided.voters().includes(member);
        let holds = member != node.me && decided.claims().any(|claim| claim.node == member);
        roster.members.is_empty() || !(votes || holds)
    };
    if wait_until(node, room, DEPARTURE_WAIT, is_out) {
        return None;
    }
    // If the others are a majority without it, they replace it when they next meet.
    let decided = claims.decided(room).ok()?;
    if decided.voters().is_quorum(|voter| voter.node != member) {
        return None;
    }
    Some(advice_on_needed_voter(node, room, member))
}

fn advice_on_needed_voter(node: &Node, room: RoomId, member: PublicKey) -> String {
    let room = room.short();
    if member == node.me {
        return format!(
            "The room's claims still need this node's vote. Keep it running until another member \
             has connected, or have an admin there run `parlor room voters {room} --force`."
        );
    }
    format!(
        "The room's claims still need the vote of {}. If it does not connect again, run \
         `{} room voters {room} --force`.",
        node.lock().who(member),
        node.dir.command()
    )
}

/// Gives up at once if no majority is connected. Returns whether `is_done` came true.
fn wait_until(
    node: &Node,
    room: RoomId,
    limit: Duration,
    is_done: impl Fn(&Register, &Roster) -> bool,
) -> bool {
    let outcome = node.wait(Instant::now().checked_add(limit), |_| {
        let registers = ClaimsState::of(node).registers.lock();
        let room = registers.room(room).ok()?;
        let register = room.register().ok()?;
        if is_done(register, &room.roster) {
            Some(true)
        } else if register.can_reach_majority() {
            None
        } else {
            Some(false)
        }
    });
    outcome == Some(true)
}
