//! Leaving, removing, and changing a role.

use parlor_api::{
    Result, fail,
    rooms::{Leave, RemoveMember, RemovedMember, RoleChanged, SetRole},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};

use super::{
    invitations::{self, giver_of},
    machines,
};
use crate::core::{Change, Context, Room, State};

pub fn leave(cx: &Context, Leave { room }: Leave) -> Result<RoleChanged> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let (id, me) = (room.id, state.me);
    let admins = room
        .members()
        .values()
        .filter(|member| member.role >= Role::Admin)
        .count();
    if state.require(room, Role::Relay)? == Role::Founder && admins == 1 && room.members().len() > 1
    {
        let (parlor, id) = (state.dir.command(), id.short());
        fail!(
            Forbidden,
            "nobody could invite or remove anyone after you. First run `{parlor} room role {id} WHO admin`."
        );
    }
    if room.unsynced && room.members().len() > 1 {
        fail!(
            Forbidden,
            "this node was restored, and may not know all that it did in the room. Leave once it has reached a member."
        );
    }
    let assignment = room.replica.assign_role(me, None);
    state.write(id, (assignment, None), Vec::new())?;
    drop(state);
    report_departure(cx, id, me, &[])
}

pub fn set_role(cx: &Context, SetRole { room, who, role }: SetRole) -> Result<RoleChanged> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let (member, _) = state.resolve_member(room, &who)?;
    let before = room.role_of(&member);
    require_authority(&state, room, before.max(Some(role)))?;
    let name = state.name(room);
    if before != Some(role) {
        if before == Some(Role::Relay) || role == Role::Relay {
            fail!(
                Forbidden,
                "a relay is a node that never had the room's secret. Remove it, and invite a node in the new role."
            );
        }
        let assignment = room
            .replica
            .assign_role(member, Some((role, state.card(room, &member)?)));
        state.write(name.room, (assignment, None), Vec::new())?;
    }
    Ok(RoleChanged {
        name,
        member: state.who(member),
        role: Some(role),
        advice: None,
    })
}

pub fn remove(
    cx: &Context,
    RemoveMember {
        room,
        who,
        with_agents,
    }: RemoveMember,
) -> Result<RemovedMember> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = room.id;
    let (member, _) = state.resolve_member(room, &who)?;
    if member == state.me {
        fail!(
            Usage,
            "that is this node. To leave, run `{} room leave {}`.",
            state.dir.command(),
            id.short()
        );
    }
    require_authority(&state, room, room.role_of(&member))?;
    let agents = machines::agents_to_remove(&state, room, member, with_agents)?;
    let mut staying = room.neighbours(member);
    if staying.contains(&state.me) {
        staying.clear();
    }
    staying.retain(|neighbour| !agents.contains(neighbour));
    // A ticket that cannot be read admits nobody, and must not hold up a removal.
    let voided_tickets = invitations::standing(&state, room).map_or(0, |tickets| tickets.len());

    // One group, so that no member ever sees the person gone and their agents still in.
    let assignments = std::iter::once(&member)
        .chain(&agents)
        .map(|node| (room.replica.assign_role(*node, None), None));
    let group = state.sign(room, assignments.collect())?;
    state.commit(Change {
        notes: Vec::new(),
        group: Some(group),
    })?;
    drop(state);

    let removal = report_departure(cx, id, member, &agents)?;
    let state = cx.node.lock();
    let named = |nodes: Vec<PublicKey>| nodes.into_iter().map(|node| state.who(node)).collect();
    Ok(RemovedMember {
        removal,
        agents: named(agents),
        staying: named(staying),
        voided_tickets,
    })
}

/// Checks that this node may give or take away `role`.
fn require_authority(state: &State, room: &Room, role: Option<Role>) -> Result<()> {
    if role == Some(Role::Founder) {
        fail!(
            Forbidden,
            "a room has one founder, who cannot be removed or given another role."
        );
    }
    state
        .require(room, giver_of(role.unwrap_or(Role::Member)))
        .map(drop)
}

fn report_departure(
    cx: &Context,
    id: RoomId,
    member: PublicKey,
    agents: &[PublicKey],
) -> Result<RoleChanged> {
    let mut departed = std::iter::once(&member).chain(agents);
    let advice = departed.find_map(|node| crate::claims::after_departure(&cx.node, id, *node));
    let state = cx.node.lock();
    Ok(RoleChanged {
        name: state.name(state.room(id)?),
        member: state.who(member),
        role: None,
        advice,
    })
}
