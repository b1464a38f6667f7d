//! Which members share a machine, and which of them go when its owner is removed.

use parlor_api::{
    NodeDir, Result, fail,
    reasons::{Doubt, RoomReason},
};
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use crate::core::{Room, State};

/// The fact by which a member says whose node it is, and its two values.
const KIND: &str = "kind";
const OPERATOR: &str = "operator";
const AGENT: &str = "agent";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Operator,
    Agent,
    /// The member runs Parlor 0.1.0.
    Unknown,
}

/// A person's own node is `default`, as which no agent can act.
pub fn announce_kind(state: &mut State) {
    let kind = if state.dir.name == NodeDir::DEFAULT {
        OPERATOR
    } else {
        AGENT
    };
    state.presence.set_fact(KIND, kind);
}

fn kind_of(state: &State, room: &Room, member: PublicKey) -> Kind {
    let presence = if member == state.me {
        Some(&state.presence)
    } else {
        room.presence(&member)
    };
    match presence.and_then(|presence| presence.fact(KIND)) {
        Some(OPERATOR) => Kind::Operator,
        Some(AGENT) => Kind::Agent,
        _ => Kind::Unknown,
    }
}

/// The agents' nodes that are removed together with `member`. `with_agents` is the caller's word on that.
pub fn agents_to_remove(
    state: &State,
    room: &Room,
    member: PublicKey,
    with_agents: Option<bool>,
) -> Result<Vec<PublicKey>> {
    let mut agents = room.neighbours(member);
    agents.retain(|neighbour| is_removable_agent(state, room, *neighbour));
    if agents.is_empty() {
        return Ok(agents);
    }
    match with_agents.map_or_else(|| is_operator_of_machine(state, room, member), Ok) {
        Ok(true) => Ok(agents),
        Ok(false) => Ok(Vec::new()),
        Err(doubt) => fail!(RoomReason::UnclearWhoseAgents {
            member: state.who(member),
            agents: agents.iter().map(|agent| state.who(*agent)).collect(),
            doubt,
        }),
    }
}

fn is_removable_agent(state: &State, room: &Room, member: PublicKey) -> bool {
    member != state.me
        && kind_of(state, room, member) != Kind::Operator
        && matches!(room.role_of(&member), Some(Role::Observer | Role::Member))
}

fn is_operator_of_machine(state: &State, room: &Room, member: PublicKey) -> Result<bool, Doubt> {
    let mut neighbours = room.neighbours(member).into_iter();
    let has_other_operator = neighbours.any(|other| kind_of(state, room, other) == Kind::Operator);
    match kind_of(state, room, member) {
        Kind::Agent => Ok(false),
        // Machines that were cloned from one image look like one, and a member can name any machine.
        Kind::Operator if has_other_operator => Err(Doubt::TwoOperators),
        Kind::Operator => Ok(true),
        Kind::Unknown if has_other_operator => Ok(false),
        Kind::Unknown => Err(Doubt::OldVersion),
    }
}

/// The members that stay on the machine of `member` when it goes with `agents`. The caller knows
/// its own machine, so for that there are none.
pub fn staying_behind(
    state: &State,
    room: &Room,
    member: PublicKey,
    agents: &[PublicKey],
) -> Vec<PublicKey> {
    let mut staying = room.neighbours(member);
    if staying.contains(&state.me) {
        return Vec::new();
    }
    staying.retain(|neighbour| !agents.contains(neighbour));
    staying
}
