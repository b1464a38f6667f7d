//! How a node's rooms stand.

use parlor_api::{
    Result,
    rooms::{List, Member, Members, RoomStatus, RoomSummary, Rooms, Roster, Status},
};

use crate::{
    core::{Context, Node, Room, State},
    replication::CutOff,
};

pub fn list(cx: &Context, List { all }: List) -> Result<Rooms> {
    let state = cx.node.lock();
    let current = state
        .rooms()
        .filter(|room| all || room.role().is_some() || room.joining.is_some());
    let visible = current.filter(|room| !cx.caller.agent || state.reaches(room, &cx.caller));
    let mut rooms: Vec<RoomSummary> = visible.map(|room| summary(&state, room)).collect();
    rooms.sort_by_key(|room| room.name.title.to_lowercase());
    Ok(Rooms { rooms })
}

pub fn roster(cx: &Context, Roster { room }: Roster) -> Result<Members> {
    let state = cx.node.lock();
    Ok(members(&cx.node, &state, state.resolve(&cx.caller, &room)?))
}

pub fn status(cx: &Context, Status { room }: Status) -> Result<RoomStatus> {
    let mut state = cx.node.lock();
    let id = state.resolve(&cx.caller, &room)?.id;
    let description = crate::documents::read_description(&mut state, &cx.caller, id)?;
    let room = state.room(id)?;
    let versions = description
        .other_versions
        .iter()
        .map(|version| version.problem(usize::MAX));
    let problems = description.problems.iter().cloned().chain(versions);
    let mut problems: Vec<String> = problems
        .map(|problem| format!("In the description, {problem}."))
        .collect();
    if room.joining.is_some() {
        problems.push(format!(
            "This node is still joining: {} entries have arrived.",
            room.replica.accepted()
        ));
    } else if room.role().is_none() {
        problems
            .push("This node is no longer a member. What it could read stays readable.".to_owned());
    } else if room.unsynced && room.members().len() > 1 {
        problems.push(
            "This node was restored from a copy, and shares no new key until it has caught up with a member."
                .to_owned(),
        );
    }
    if state.orphans(room.id) > 0 {
        problems.push("Damage to the store has taken entries that others follow. They show again once a member that has them connects.".to_owned());
    }
    problems.extend(state.format_problems(room));
    problems.extend(member_problems(&state, room));
    problems.extend(state.clock_problem());
    problems.extend(CutOff::of(&cx.node, &state, room).map(|cut_off| cut_off.to_string()));
    Ok(RoomStatus {
        summary: summary(&state, room),
        description: description.document.content().text.clone(),
        agreement: room
            .founding
            .map(|founding| founding.agreement)
            .unwrap_or_default(),
        retention: room.retention().map(|retention| retention.as_secs()),
        members: members(&cx.node, &state, room),
        problems,
    })
}

/// The members to which this node gives, or from which it takes, less than their role would suggest.
fn member_problems(state: &State, room: &Room) -> Vec<String> {
    let mut problems = Vec::new();
    for member in room
        .replica
        .shut_out()
        .iter()
        .filter(|member| **member != state.me)
    {
        problems.push(format!(
            "{} was removed, and is back only because of a change of roles that was made meanwhile. This node \
             gives it no keys. Have an admin remove it again, and give it a new ticket if it is to stay.",
            state.who(*member)
        ));
    }
    for member in state
        .over_quota(room)
        .into_iter()
        .filter(|member| room.role_of(member).is_some())
    {
        problems.push(format!(
            "{} is not trusted and has used up its share of this disk, so the text of what it writes is no \
             longer stored here. It is fetched if you trust that member.",
            state.who(member)
        ));
    }
    problems
}

fn summary(state: &State, room: &Room) -> RoomSummary {
    let online = room
        .members()
        .keys()
        .filter(|member| **member == state.me || state.peers.is_online(room.id, member));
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

fn members(node: &Node, state: &State, room: &Room) -> Members {
    let mut members: Vec<_> = room
        .members()
        .iter()
        .filter(|(key, _)| **key != state.me || room.role().is_some())
        .collect();
    members.sort_by_key(|(_, member)| (std::cmp::Reverse(member.role), member.assignment));
    let member = |(key, member): (&_, &parlor_sync::Member)| {
        let (who, own, link) = (
            state.who(*key),
            *key == state.me,
            state.peers.link(room.id, key),
        );
        Member {
            role: member.role,
            online: own || state.peers.is_online(room.id, key),
            in_step: own || link.is_some_and(|link| link.in_step(&room.replica, &state.rows(room))),
            trusted: state.is_trusted(key),
            trusts_me: own || room.trusts(*key, state.me),
            reach: node.net.reach(key),
            who,
        }
    };
    Members {
        members: members.into_iter().map(member).collect(),
        gaps: state.gaps(room),
    }
}
