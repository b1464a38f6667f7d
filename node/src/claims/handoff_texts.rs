//! Keeps the text of a handoff's message until it is posted, where it can be overwritten afterwards.
//! In a table it would outlast the message's redaction.

use parlor_api::Result;

use crate::{
    core::{Erasable, LocalRecord, State, Table},
    store::Durability,
};

/// By the key of the handoff.
const TEXTS: Table<Erasable> = Table::new("handoff text");

/// Stores `text` together with `handoff`, in place of any that was kept under `key`.
pub fn keep(state: &mut State, key: &[u8], text: &str, handoff: LocalRecord) -> Result<()> {
    let earlier = TEXTS.get(state, key)?;
    state.store_erasable(text, Durability::Synced, |state, place| {
        vec![handoff, TEXTS.put(state, key, &place)]
    })?;
    state.overwrite_erasables(earlier.into_iter())
}

pub fn read(state: &State, key: &[u8]) -> Result<Option<String>> {
    match TEXTS.get(state, key)? {
        Some(place) => state.read_erasable(place),
        None => Ok(None),
    }
}

/// Overwrites every text whose handoff no longer waits.
pub fn drop_unless(state: &mut State, waits: impl Fn(&State, &[u8]) -> Result<bool>) -> Result<()> {
    for (key, place) in TEXTS.entries(state)? {
        if !waits(state, &key)? {
            state.overwrite_erasables([place].into_iter())?;
            state.commit_unsynced(vec![TEXTS.remove(&key)])?;
        }
    }
    Ok(())
}
