use parlor_api::{
    reasons::{Elsewhere, RoomReason},
    rooms::RoomName,
};
use serde_json::json;

use super::call;

pub fn remedy(reason: &RoomReason) -> Option<String> {
    Some(match reason {
        RoomReason::NoneBoundHere { rooms, .. } => {
            let rooms = RoomName::list(rooms);
            format!("Name one ({rooms}), or ask your operator to bind one.")
        }
        RoomReason::UnknownRoom { .. } => Elsewhere::OTHER_REPOSITORY.to_owned(),
        RoomReason::StillJoining { room } => {
            let members = call("members", json!({ "room": room.short() }));
            format!("{members} shows how far it is.")
        }
        // No tool changes a room's settings, members or tickets.
        _ => "Ask your operator.".to_owned(),
    })
}
