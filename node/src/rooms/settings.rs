//! Changing a room's title, description and retention.

use std::time::Duration;

use parlor_api::{
    Error, Result, fail,
    reasons::RoomReason,
    rooms::{RoomName, Set},
};
use parlor_sync::{Record, Role, documents::MAX_DOCUMENT};
use serde_json::json;

use crate::{
    core::{Body, Context, Kind, Room, Row, State, seal_title},
    documents::describe_room,
};

pub fn set(cx: &Context, call: Set) -> Result<RoomName> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    state.require(room, Role::Admin)?;
    check_description(call.description.as_deref())?;
    let retention = call.retention.map(whole_seconds);
    if let Some(Some(seconds)) = retention
        && !call.erase
    {
        check_nothing_expires(&state, room, Duration::from_secs(seconds))?;
    }
    let id = room.id;
    let secret = state.room_secret(room)?;
    let title = call
        .title
        .map(|title| seal_title(&secret, &title))
        .transpose()?;

    // The description comes first, so that nothing is changed if it is refused.
    if let Some(description) = call.description {
        describe_room(&mut state, &cx.caller.session, id, &description)?;
    }
    if let Some(title) = title {
        state.write(id, (Record::Title(title), None), Vec::new())?;
    }
    if let Some(seconds) = retention {
        state.write(id, (Record::Retention(seconds), None), Vec::new())?;
    }
    Ok(state.name(state.room(id)?))
}

/// `None` for a retention of zero, which keeps messages for ever.
fn whole_seconds(retention: Duration) -> Option<u64> {
    if retention.is_zero() {
        return None;
    }
    Some(retention.as_secs().max(1))
}

fn check_nothing_expires(state: &State, room: &Room, retention: Duration) -> Result<()> {
    let before = state.clock.date().minus(retention);
    let expires =
        |row: &Row| row.kind == Kind::Message && row.body != Body::Erased && row.time < before;
    let erases = state.rows(room).from(0).filter(expires).count();
    if erases == 0 {
        return Ok(());
    }
    let reason = RoomReason::RetentionWouldErase {
        room: state.name(room),
        retention,
        erases,
    };
    Err(Error::from(reason).with_data(&json!({ "erases": erases })))
}

pub fn check_description(description: Option<&str>) -> Result<()> {
    let len = description.map_or(0, str::len);
    if len > MAX_DOCUMENT {
        fail!(
            TooLarge,
            "the description has {len} bytes, and the limit is {MAX_DOCUMENT}. Shorten it."
        );
    }
    Ok(())
}
