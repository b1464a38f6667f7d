//! `room upgrade`: going on to the present format without the members that lack it.

use parlor_api::{
    Result,
    rooms::{Upgrade, Upgraded},
};
use parlor_sync::{FORMAT, Known, Role};

use crate::core::Context;

pub fn upgrade(cx: &Context, Upgrade { room, force }: Upgrade) -> Result<Upgraded> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let left_behind = room.left_behind().map(|member| state.who(member)).collect();
    let upgraded = Upgraded {
        name: state.name(room),
        format: FORMAT,
        left_behind,
    };
    if !force {
        state.require_upgraded(room, "the room's next format")?;
    } else if !room.may_extend() {
        state.require(room, Role::Admin)?;
        let id = room.id;
        let record = Known::Upgrade { format: FORMAT }.into_record(Vec::new());
        state.write(id, (record, None), Vec::new())?;
    }
    Ok(upgraded)
}
