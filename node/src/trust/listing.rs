//! The keyring as a caller sees it.

use parlor_api::{
    Result,
    rooms::RoomName,
    trust::{Keyring, List, Removed, Trusted},
};
use parlor_crypto::Fingerprint;
use parlor_sync::Role;

use crate::core::{Context, State};

pub fn list(cx: &Context, _: List) -> Result<Keyring> {
    let state = cx.node.lock();
    let is_visible = |name: &RoomName| {
        let room = state.find_room(name.room);
        room.is_some_and(|room| state.is_visible_to(room, &cx.caller))
    };
    let mut trusted = Vec::new();
    for (fingerprint, entry) in state.keyring.entries() {
        let mut node = describe(&state, entry.alias.clone(), *fingerprint);
        node.rooms.retain(is_visible);
        trusted.push(node);
    }
    trusted.sort_by(|one, other| one.alias.cmp(&other.alias));
    let removed = state.keyring.removals().map(|(node, removal)| Removed {
        alias: removal.alias.clone(),
        fingerprint: *node,
    });
    Ok(Keyring {
        trusted,
        removed: removed.collect(),
    })
}

pub fn describe(state: &State, alias: String, fingerprint: Fingerprint) -> Trusted {
    let mut rooms = Vec::new();
    let mut trusts_me = false;
    for room in state.rooms().filter(|room| room.role().is_some()) {
        // Trust opens nothing to a relay.
        if let Some(member) = room.member(fingerprint)
            && room.role_of(&member) > Some(Role::Relay)
        {
            rooms.push(state.name(room));
            trusts_me |= room.trusts(member, state.me);
        }
    }
    let entry = state.keyring.entry(&fingerprint);
    Trusted {
        alias,
        fingerprint,
        rooms,
        trusts_me,
        on_hold: entry.is_some_and(|entry| entry.on_hold),
    }
}
