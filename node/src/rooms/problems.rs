//! What is wrong with a room, for its status.

use crate::{
    core::{Node, Room, State},
    replication::CutOff,
};

const DAMAGED: &str = "Damage to the store has taken entries that others follow. They show again \
                       once a member that has them connects.";
const FORMER_MEMBER: &str = "This node is no longer a member. What it could read stays readable.";
const RESTORED: &str = "This node was restored from a copy, and shares no new key until it has \
                        caught up with a member.";

pub fn of(node: &Node, state: &State, room: &Room) -> Vec<String> {
    let mut problems = Vec::new();
    problems.extend(with_own_membership(room));
    if state.orphans(room.id) > 0 {
        problems.push(DAMAGED.to_owned());
    }
    problems.extend(state.format_problems(room));
    problems.extend(with_other_members(state, room));
    problems.extend(state.clock_problem());
    problems.extend(CutOff::of(node, state, room).map(|cut_off| cut_off.to_string()));
    problems
}

fn with_own_membership(room: &Room) -> Option<String> {
    if room.joining.is_some() {
        let arrived = room.replica.accepted();
        Some(format!(
            "This node is still joining: {arrived} entries have arrived."
        ))
    } else if room.role().is_none() {
        Some(FORMER_MEMBER.to_owned())
    } else if room.unsynced && room.members().len() > 1 {
        Some(RESTORED.to_owned())
    } else {
        None
    }
}

/// The members to which this node gives, or from which it takes, less than their role suggests.
fn with_other_members(state: &State, room: &Room) -> Vec<String> {
    let mut problems = Vec::new();
    for member in room.replica.shut_out().iter() {
        if *member != state.me {
            problems.push(format!(
                "{} was removed, and is back only because of a change of roles that was made \
                 meanwhile. This node gives it no keys. Have an admin remove it again, and give it \
                 a new ticket if it is to stay.",
                state.who(*member)
            ));
        }
    }
    for member in state.over_quota(room) {
        if room.role_of(&member).is_some() {
            problems.push(format!(
                "{} is not trusted and has used up its share of this disk, so the text of what it \
                 writes is no longer stored here. It is fetched if you trust that member.",
                state.who(member)
            ));
        }
    }
    problems
}
