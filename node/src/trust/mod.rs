//! The keyring's calls.
//!
//! A removal is remembered, so that only adding the node again undoes it. [`restored`] keeps an old
//! copy of the keyring from undoing one.

mod adding;
mod listing;
mod removing;
mod restored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parlor_api::Result;
use parlor_crypto::Keyring;

use crate::core::{Node, Routes, State};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(adding::add);
    routes.add(adding::import);
    routes.add(adding::rename);
    routes.add(removing::remove);
    routes.add(listing::list);
    routes.add(restored::confirm);
    restored::start(node);
    if let Err(error) = parlor_api::key_copies::remove_stray_keys(&node.dir) {
        tracing::warn!(%error);
    }
}

/// Puts `keyring` in force, and writes the grants and revocations that follow from it.
fn replace_keyring(state: &mut State, keyring: Keyring) -> Result<()> {
    state.set_keyring(keyring)?;
    state.write_pending_records();
    Ok(())
}
