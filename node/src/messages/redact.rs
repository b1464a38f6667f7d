//! `room redact`.

use parlor_api::{
    Result, fail,
    workplace::{Receipt, Redact},
};
use parlor_sync::{Record, Role};

use crate::core::Context;

pub fn redact(cx: &Context, Redact { room, id }: Redact) -> Result<Receipt> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Observer)?;
    let row = state.find_message(room, id)?;
    let author = room.replica.author(row.slot.origin);
    if author != state.me {
        fail!(
            Forbidden,
            "{id} was written by {}, and only its author can redact it. Ask that member.",
            state.who(author)
        );
    }
    let room = room.id;
    state.write(room, (Record::Redact(row.id), None), Vec::new())?;
    if !state.is_scrubbed() {
        fail!(
            Storage,
            "{id} is redacted, but its sealed text is still on this disk. Free some space, and it goes by itself."
        );
    }
    Ok(Receipt { id })
}
