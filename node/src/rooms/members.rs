//! Leaving, removing, and changing a role.

use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};

use super::invite::giver_of;
use crate::{
    Result,
    api::rooms::{Leave, Reseat, Reseated},
    daemon::Context,
    fail,
};

pub fn leave(cx: &Context, Leave { room }: Leave) -> Result<Reseated> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let (id, me) = (room.id, state.me);
    let admins = room.members().values().filter(|member| member.role >= Role::Admin).count();
    if state.require(room, Role::Relay)? == Role::Founder && admins == 1 && room.members().len() > 1 {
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
    let seat = room.replica.seat(me, None);
    state.write(id, (seat, None), Vec::new())?;
    drop(state);
    report(cx, id, me, None)
}

pub fn reseat(cx: &Context, Reseat { room, who, role }: Reseat) -> Result<Reseated> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let (id, (member, _)) = (room.id, state.resolve_member(room, &who)?);
    let before = room.role_of(&member);
    if member == state.me && role.is_none() {
        fail!(Usage, "that is this node. To leave, run `{} room leave {}`.", state.dir.command(), id.short());
    }
    if [before, role].contains(&Some(Role::Founder)) {
        fail!(Forbidden, "a room has one founder, who cannot be removed or given another role.");
    }
    state.require(room, giver_of(before.max(role).unwrap_or(Role::Member)))?;
    if role != before {
        if role.is_some() && [before, role].contains(&Some(Role::Relay)) {
            fail!(
                Forbidden,
                "a relay is a node that never had the room's secret. Remove it, and invite a node in the new role."
            );
        }
        let card = state.card(room, &member)?;
        let seat = room.replica.seat(member, role.map(|role| (role, card)));
        state.write(id, (seat, None), Vec::new())?;
    }
    drop(state);
    report(cx, id, member, role)
}

fn report(cx: &Context, id: RoomId, member: PublicKey, role: Option<Role>) -> Result<Reseated> {
    let advice = role.is_none().then(|| crate::claims::after_departure(&cx.node, id, member)).flatten();
    let state = cx.node.lock();
    Ok(Reseated { name: state.name(state.room(id)?), member: state.who(member), role, advice })
}
