//! Unsent drafts and the last room, between two runs of the client.

use parlor_api::{
    Result,
    seat::{Desk, Keep, Recall},
};

use crate::core::{Context, Table};

/// One row.
const DESK: Table<Desk> = Table::new("desk");

pub fn keep(cx: &Context, Keep(Desk { room, mut drafts }): Keep) -> Result<()> {
    let mut state = cx.node.lock();
    let mut kept = DESK.get(&state, &[])?.unwrap_or_default().drafts;
    kept.retain(|(room, _)| drafts.iter().all(|(replaced, _)| replaced != room));
    drafts.retain(|(_, text)| !text.is_empty());
    drafts.extend(kept);
    let note = DESK.put(&state, &[], &Desk { room, drafts });
    state.commit(vec![note].into())
}

pub fn recall(cx: &Context, _: Recall) -> Result<Desk> {
    Ok(DESK.get(&cx.node.lock(), &[])?.unwrap_or_default())
}
