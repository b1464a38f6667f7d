//! Founding a room.

use parlor_api::{
    Code, Explain, Result,
    rooms::{Create, RoomName},
};
use parlor_crypto::SealingKey;
use parlor_sync::{Agreement, Header, Record, RoomId};

use super::settings::check_description;
use crate::{
    claims,
    core::{Change, Context, Group, LocalRecord, State, StoredEntry, seal_title},
    documents::describe_room,
};

pub fn create(cx: &Context, call: Create) -> Result<RoomName> {
    let secret = SealingKey::generate();
    let title = seal_title(&secret, &call.title)?;
    check_description(call.description.as_deref())?;
    let mut state = cx.node.lock();
    let room = commit_first_entry(&mut state, &secret, title, call.agreement)?;
    if let Some(description) = call.description {
        describe_room(&mut state, &cx.caller.session, room, &description)?;
    }
    // The first key is made and granted now, so that the first post is as quick as any.
    drop(state.sealer(room)?);
    // The caller's next command may read the claims, as every task command does.
    claims::open_room(&cx.node, &mut state, room);
    Ok(state.name(state.room(room)?))
}

/// The hash of a room's first entry is the room's id.
fn commit_first_entry(
    state: &mut State,
    secret: &SealingKey,
    sealed_title: Vec<u8>,
    agreement: Agreement,
) -> Result<RoomId> {
    let header = Header {
        author: state.me,
        time: state.clock.date().0,
        authority: None,
        previous: None,
        heads: Vec::new(),
        record: Record::Found {
            card: state.identity.card(),
            title: sealed_title,
            agreement,
            voter: state.presence.voter,
        },
    };
    let entry = header
        .sign(&state.identity)
        .explain(Code::Failed, "cannot found the room")?;
    let room = RoomId(entry.id.hash);
    let entered = LocalRecord::Entered {
        room,
        secret: Some(state.seal_room_secret(room, secret)),
        issuer: None,
    };
    let group = Group {
        room,
        local: true,
        items: vec![StoredEntry::new(entry, None, true)],
    };
    state.commit(Change {
        local_records: vec![entered],
        group: Some(group),
    })?;
    Ok(room)
}
