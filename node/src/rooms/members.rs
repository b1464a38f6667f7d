//! Leaving, removing, and changing a role.

use std::iter::once;

use parlor_api::{
    Result, fail,
    reasons::RoomReason,
    rooms::{Leave, RemoveMember, RemovedMember, RoleChanged, SetRole},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};

use super::{invitations::open_tickets, machines};
use crate::core::{Change, Context, Room, State};

/// The least role that may give `role`, or take it away.
pub fn role_needed_to_give(role: Role) -> Role {
    if role >= Role::Admin {
        Role::Founder
    } else {
        Role::Admin
    }
}

pub fn leave(cx: &Context, Leave { room }: Leave) -> Result<RoleChanged> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let id = room.id;
    let role = state.require(room, Role::Relay)?;
    if room.members().len() > 1 {
        check_others_can_go_on(room, role)?;
    }
    end_memberships(&mut state, id, once(cx.node.me))?;
    drop(state);
    report_departure(cx, id, cx.node.me, &[])
}

fn check_others_can_go_on(room: &Room, own_role: Role) -> Result<()> {
    let has_admin = room
        .members()
        .values()
        .any(|member| member.role == Role::Admin);
    if own_role == Role::Founder && !has_admin {
        fail!(RoomReason::LastAdmin { room: room.id });
    }
    if room.unsynced {
        fail!(
            Forbidden,
            "this node was restored, and may not know all that it did in the room. Leave once it \
             has reached a member."
        );
    }
    Ok(())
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
                "a relay is a node that never had the room's secret. Remove it, and invite a node \
                 in the new role."
            );
        }
        let card = state.card(room, &member)?;
        let assignment = room.replica.assign_role(member, Some((role, card)));
        state.write(name.room, (assignment, None), Vec::new())?;
    }
    Ok(RoleChanged {
        name,
        member: state.who(member),
        role: Some(role),
        advice: None,
    })
}

pub fn remove(cx: &Context, call: RemoveMember) -> Result<RemovedMember> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let id = room.id;
    let (member, _) = state.resolve_member(room, &call.who)?;
    if member == state.me {
        fail!(RoomReason::RemovingSelf { room: id });
    }
    require_authority(&state, room, room.role_of(&member))?;
    let agents = machines::agents_to_remove(&state, room, member, call.with_agents)?;
    let staying = machines::staying_behind(&state, room, member, &agents);
    // A ticket that cannot be read admits nobody, and must not hold up a removal.
    let voided_tickets = open_tickets(&state, room).map_or(0, |tickets| tickets.len());
    end_memberships(&mut state, id, once(member).chain(agents.clone()))?;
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
    state.require(room, role_needed_to_give(role.unwrap_or(Role::Member)))?;
    Ok(())
}

/// Writes one group, so that no member ever sees a person gone and their agents still in.
fn end_memberships(
    state: &mut State,
    id: RoomId,
    members: impl Iterator<Item = PublicKey>,
) -> Result<()> {
    let room = state.room(id)?;
    let drafts = members.map(|member| (room.replica.assign_role(member, None), None));
    let group = state.sign(room, drafts.collect())?;
    state.commit(Change {
        local_records: Vec::new(),
        group: Some(group),
    })
}

fn report_departure(
    cx: &Context,
    id: RoomId,
    member: PublicKey,
    agents: &[PublicKey],
) -> Result<RoleChanged> {
    let mut departed = once(&member).chain(agents);
    let advice = departed.find_map(|node| crate::claims::after_departure(&cx.node, id, *node));
    let state = cx.node.lock();
    Ok(RoleChanged {
        name: state.name(state.room(id)?),
        member: state.who(member),
        role: None,
        advice,
    })
}
