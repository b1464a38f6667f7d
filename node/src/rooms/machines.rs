//! Which members share a machine, and which of them go when its owner is removed.

use parlor_api::{NodeDir, Result, fail, text};
use parlor_crypto::PublicKey;
use parlor_sync::{Presence, Role};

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
    match presence.and_then(|presence: &Presence| presence.fact(KIND)) {
        Some(OPERATOR) => Kind::Operator,
        Some(AGENT) => Kind::Agent,
        _ => Kind::Unknown,
    }
}

/// The agents' nodes that are removed together with `member`. `with_agents` is the operator's word on that.
pub fn agents_to_remove(
    state: &State,
    room: &Room,
    member: PublicKey,
    with_agents: Option<bool>,
) -> Result<Vec<PublicKey>> {
    let (operators, mut agents): (Vec<_>, Vec<_>) = room
        .neighbours(member)
        .into_iter()
        .partition(|other| kind_of(state, room, *other) == Kind::Operator);
    agents.retain(|agent| {
        *agent != state.me && matches!(room.role_of(agent), Some(Role::Observer | Role::Member))
    });
    if agents.is_empty() {
        return Ok(agents);
    }
    let is_theirs = match (
        with_agents,
        kind_of(state, room, member),
        operators.is_empty(),
    ) {
        (Some(said), ..) => said,
        (None, Kind::Operator, true) => true,
        (None, Kind::Agent, _) | (None, Kind::Unknown, false) => false,
        (None, Kind::Unknown, true) => {
            return ask(
                state,
                member,
                &agents,
                "it is too old a Parlor to say whether it is their operator's node",
            );
        }
        // Machines that were cloned from one image look like one, and a member can name any machine.
        (None, Kind::Operator, false) => {
            return ask(
                state,
                member,
                &agents,
                "another member also says that it is their operator's node",
            );
        }
    };
    Ok(if is_theirs { agents } else { Vec::new() })
}

fn ask<T>(state: &State, member: PublicKey, agents: &[PublicKey], doubt: &str) -> Result<T> {
    fail!(
        Refused,
        "{} shares a machine with {}, and {doubt}. Nobody was removed. Add --with-agents to remove them too, or \
         --only to leave them.",
        state.who(member),
        text::listed(agents.iter().map(|agent| state.who(*agent).name()))
    )
}
