//! Unsent drafts and the last room, between two runs of the client.

use parlor_api::{
    Result,
    terminal::{LoadState, SaveState, SavedState},
};

use crate::core::{Context, Table};

/// One row.
const SAVED: Table<SavedState> = Table::new("desk");

pub fn save(cx: &Context, SaveState(SavedState { room, mut drafts }): SaveState) -> Result<()> {
    let mut state = cx.node.lock();
    let mut earlier = SAVED.get(&state, &[])?.unwrap_or_default().drafts;
    earlier.retain(|(room, _)| drafts.iter().all(|(replaced, _)| replaced != room));
    drafts.retain(|(_, text)| !text.is_empty());
    drafts.extend(earlier);
    let record = SAVED.put(&state, &[], &SavedState { room, drafts });
    state.commit(vec![record].into())
}

pub fn load(cx: &Context, _: LoadState) -> Result<SavedState> {
    Ok(SAVED.get(&cx.node.lock(), &[])?.unwrap_or_default())
}
