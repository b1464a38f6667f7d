//! A node's rooms and their members, as a caller sees them.

use std::cmp::Reverse;

use parlor_api::{
    Result,
    rooms::{List, Member, Members, RoomStatus, RoomSummary, Rooms, Roster, Status},
};
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use super::problems;
use crate::{
    core::{Context, Node, Room, State},
    documents::read_description,
};

pub fn list(cx: &Context, List { all }: List) -> Result<Rooms> {
    let state = cx.node.lock();
    let mut rooms: Vec<RoomSummary> = state
        .rooms()
        .filter(|room| all || room.role().is_some() || room.joining.is_some())
        .filter(|room| state.is_visible_to(room, &cx.caller))
        .map(|room| summary(&state, room))
        .collect();
    rooms.sort_by_key(|room| room.name.title.to_lowercase());
    Ok(Rooms { rooms })
}

pub fn roster(cx: &Context, Roster { room }: Roster) -> Result<Members> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    Ok(members(&cx.node, &state, room))
}

pub fn status(cx: &Context, Status { room }: Status) -> Result<RoomStatus> {
    let mut state = cx.node.lock();
    let id = state.resolve(&cx.caller, &room)?.id;
    let description = read_description(&mut state, &cx.caller, id)?;
    let room = state.room(id)?;
    let other_versions = description
        .other_versions
        .iter()
        .map(|version| version.problem(usize::MAX));
    let in_description = description.problems.iter().cloned().chain(other_versions);
    let problems = in_description
        .map(|problem| format!("In the description, {problem}."))
        .chain(problems::of(&cx.node, &state, room));
    Ok(RoomStatus {
        summary: summary(&state, room),
        description: description.document.content().text.clone(),
        agreement: room
            .founding
            .map(|founding| founding.agreement)
            .unwrap_or_default(),
        retention: room.retention().map(|retention| retention.as_secs()),
        members: members(&cx.node, &state, room),
        problems: problems.collect(),
    })
}

fn is_online(state: &State, room: &Room, member: &PublicKey) -> bool {
    *member == state.me || state.peers.is_online(room.id, member)
}

fn summary(state: &State, room: &Room) -> RoomSummary {
    let online = room
        .members()
        .keys()
        .filter(|member| is_online(state, room, member));
    RoomSummary {
        name: state.name(room),
        role: room.role(),
        joining: room.joining.is_some(),
        member_count: room.members().len(),
        online: online.count(),
        total: room.readable,
        unreadable: room.unreadable(),
    }
}

/// By role, and then by when they got it.
fn members(node: &Node, state: &State, room: &Room) -> Members {
    let mut members: Vec<_> = room.members().iter().collect();
    // This node may have been told of its removal before the entry has arrived.
    members.retain(|(key, _)| **key != state.me || room.role().is_some());
    members.sort_by_key(|(_, member)| (Reverse(member.role), member.assignment));
    let members = members
        .into_iter()
        .map(|(key, member)| describe_member(node, state, room, key, member.role));
    Members {
        members: members.collect(),
        gaps: state.gaps(room),
    }
}

fn describe_member(node: &Node, state: &State, room: &Room, key: &PublicKey, role: Role) -> Member {
    let is_self = *key == state.me;
    let link = state.peers.link(room.id, key);
    let in_step = link.is_some_and(|link| link.in_step(&room.replica, &state.rows(room)));
    Member {
        who: state.who(*key),
        role,
        online: is_online(state, room, key),
        in_step: is_self || in_step,
        trusted: state.is_trusted(key),
        trusts_me: is_self || room.trusts(*key, state.me),
        reach: node.net.reach(key),
    }
}
