//! A room's description.

use parlor_api::{Caller, Result};
use parlor_sync::{DocumentId, Role, RoomId, documents::Edit};

use super::{Loaded, load, prepare_edit, record_reading};
use crate::core::State;

pub fn read_description(state: &mut State, caller: &Caller, room: RoomId) -> Result<Loaded> {
    let room = state.room(room)?;
    let description = load(state, room, DocumentId::Description)?;
    let may_edit = !caller.agent && room.role() >= Some(Role::Admin);
    if may_edit {
        record_reading(state, &caller.session, &description);
    }
    Ok(description)
}

pub fn describe_room(state: &mut State, session: &str, room: RoomId, text: &str) -> Result<()> {
    let current = load(state, state.room(room)?, DocumentId::Description)?;
    prepare_edit(state, session, &current, Edit::text(text))?.commit(state)
}
