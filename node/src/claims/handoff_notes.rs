//! Keeps the text of a handoff's message until it is posted, where it can be overwritten afterwards.
//! In a table it would outlast the message's redaction.

use crate::{
    Result,
    state::{Erasable, Note, State, Table},
    store::Durability,
};

/// By the key of the handoff.
const TEXTS: Table<Erasable> = Table::new("handoff text");

/// Stores `text` together with `handoff`, in place of any that was kept under `key`.
pub fn keep(state: &mut State, key: &[u8], text: &str, handoff: Note) -> Result<()> {
    let earlier = TEXTS.try_get(state, key)?;
    state.store_erasable(text, Durability::Synced, |state, place| {
        vec![handoff, TEXTS.put(state, key, &place)]
    })?;
    state.overwrite_erasables(earlier.into_iter())
}

pub fn read(state: &State, key: &[u8]) -> Result<Option<String>> {
    match TEXTS.try_get(state, key)? {
        Some(place) => state.read_erasable(place),
        None => Ok(None),
    }
}

/// Overwrites every text whose handoff no longer waits.
pub fn drop_unless(state: &mut State, waits: impl Fn(&State, &[u8]) -> Result<bool>) -> Result<()> {
    for (key, place) in TEXTS.try_entries(state)? {
        if !waits(state, &key)? {
            state.overwrite_erasables([place].into_iter())?;
            state.jot(vec![TEXTS.remove(&key)])?;
        }
    }
    Ok(())
}
