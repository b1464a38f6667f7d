//! Founding a room, and changing its settings.

use std::time::Duration;

use parlor_api::{
    Code, Explain, Result, fail,
    rooms::{Create, RoomName, Set},
    text::count,
    time::{Time, roughly},
};
use parlor_crypto::SealingKey;
use parlor_sync::{Header, Record, Role, RoomId, documents::MAX_DOCUMENT};

use crate::{
    claims::ClaimsState,
    core::{
        Body, Change, Context, Group, Kind, LocalRecord, Room, Row, State, StoredEntry, seal_title,
    },
};

pub fn create(
    cx: &Context,
    Create {
        title,
        description,
        agreement,
    }: Create,
) -> Result<RoomName> {
    let secret = SealingKey::generate();
    let title = seal_title(&secret, &title)?;
    check_description(description.as_deref())?;
    let mut state = cx.node.lock();
    let record = Record::Found {
        card: state.identity.card(),
        title,
        agreement,
        voter: state.presence.voter,
    };
    let header = Header {
        author: state.me,
        time: Time::now().0,
        authority: None,
        previous: None,
        heads: vec![],
        record,
    };
    let entry = header
        .sign(&state.identity)
        .explain(Code::Failed, "cannot found the room")?;
    let room = RoomId(entry.id.hash);
    let entered = LocalRecord::Entered {
        room,
        secret: Some(state.seal_room_secret(room, &secret)),
        issuer: None,
    };
    let items = vec![StoredEntry::new(entry, None, true)];
    state.commit(Change {
        notes: vec![entered],
        group: Some(Group {
            room,
            local: true,
            items,
        }),
    })?;
    if let Some(description) = description {
        crate::documents::describe_room(&mut state, &cx.caller.session, room, &description)?;
    }
    // The first key is made and granted now, so that the first post is as quick as any.
    drop(state.sealer(room)?);
    // The caller's next command may read the claims, as every task command does.
    cx.node
        .feature::<ClaimsState>()
        .follow_or_warn(&mut state, room);
    Ok(state.name(state.room(room)?))
}

pub fn set(
    cx: &Context,
    Set {
        room,
        title,
        description,
        retention,
        erase,
    }: Set,
) -> Result<RoomName> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Admin)?;
    check_description(description.as_deref())?;
    let retention =
        retention.map(|retention| (!retention.is_zero()).then(|| retention.as_secs().max(1)));
    if let Some(seconds) = retention.flatten().filter(|_| !erase) {
        check_nothing_expires(&state, room, Duration::from_secs(seconds))?;
    }
    let (id, secret) = (room.id, state.room_secret(room)?);
    let title = title.map(|title| seal_title(&secret, &title)).transpose()?;
    // First, so that nothing is changed if it is refused.
    if let Some(description) = description {
        crate::documents::describe_room(&mut state, &cx.caller.session, id, &description)?;
    }
    if let Some(title) = title {
        state.write(id, (Record::Title(title), None), Vec::new())?;
    }
    if let Some(seconds) = retention {
        state.write(id, (Record::Retention(seconds), None), Vec::new())?;
    }
    Ok(state.name(state.room(id)?))
}

fn check_nothing_expires(state: &State, room: &Room, retention: Duration) -> Result<()> {
    let before = Time::now().minus(retention);
    let expires =
        |row: &Row| row.kind == Kind::Message && row.body != Body::Erased && row.time < before;
    match state.rows(room).from(0).filter(expires).count() {
        0 => Ok(()),
        erases => Err(Code::Refused
            .error(format_args!(
                "a retention of {} would erase {} of room {} now, on every member and for good.",
                roughly(retention),
                count(erases, "message"),
                state.name(room)
            ))
            .with_data(&serde_json::json!({ "erases": erases }))),
    }
}

fn check_description(description: Option<&str>) -> Result<()> {
    match description.map_or(0, str::len) {
        ..=MAX_DOCUMENT => Ok(()),
        len => {
            fail!(
                TooLarge,
                "the description has {len} bytes, and the limit is {MAX_DOCUMENT}. Shorten it."
            )
        }
    }
}
