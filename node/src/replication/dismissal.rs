//! Telling a former member that it is out of a room, whose entries it is no longer sent.

use parlor_crypto::PublicKey;
use parlor_sync::{Entry, Frame, History, Record, Role};
use serde_bytes::ByteBuf;

use crate::core::{Room, State};

/// What to tell a former member.
pub fn dismissal(state: &State, room: &Room, former: &PublicKey) -> Option<Frame> {
    let row = state
        .rows(room)
        .find(&room.replica.membership().departure(former)?)?;
    Some(Frame::Dismissed {
        room: room.id,
        entry: ByteBuf::from(state.read(&row).ok()?.entry.bytes()),
    })
}

/// Whether `entry` shows that this node is out of the room, and is not an old one from before it rejoined.
pub fn dismisses(state: &State, room: &Room, entry: &Entry) -> bool {
    let header = &entry.header;
    let Record::AssignRole {
        member,
        role: None,
        replaces,
        ..
    } = &header.record
    else {
        return false;
    };
    if *member != room.me || room.joining.is_some() || room.dismissed.is_some() {
        return false;
    }
    let rows = state.rows(room);
    let my_role = room.role_of(&room.me);
    if rows.origin(&entry.id).is_some() {
        return my_role.is_none();
    }
    let authors_role = room.role_of(&header.author);
    let may_remove =
        header.author == room.me || (authors_role >= Some(Role::Admin) && authors_role > my_role);
    let is_of_this_room = header
        .authority
        .iter()
        .chain(replaces)
        .any(|id| rows.origin(id).is_some());
    may_remove && is_of_this_room && entry.verify().is_ok()
}
