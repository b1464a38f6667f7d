//! Trusting nodes, and naming them.

use parlor_api::{
    Code, Error, Result, fail,
    reasons::TrustReason,
    text::listed,
    trust::{Add, Import, Keyring, Removed, Rename, Trusted},
};
use parlor_crypto::KeyringError;
use serde_json::json;

use super::{listing::describe, removing::removed_nodes, replace_keyring};
use crate::core::{Context, State};

pub fn add(cx: &Context, Add { alias, fingerprint }: Add) -> Result<Trusted> {
    let mut state = cx.node.lock();
    if fingerprint == state.me.fingerprint() {
        fail!(TrustReason::OwnFingerprint);
    }
    let mut keyring = state.keyring.clone();
    keyring
        .add(&alias, fingerprint)
        .map_err(|cause| explain(&state, cause))?;
    replace_keyring(&mut state, keyring)?;
    Ok(describe(&state, alias, fingerprint))
}

pub fn import(cx: &Context, Import { entries }: Import) -> Result<Keyring> {
    let mut state = cx.node.lock();
    let removed = removed_nodes(&state)?;
    // A restored node may have yet to learn that it removed one of these.
    let on_hold = state.keyring.on_hold().next().is_some();
    let mut keyring = state.keyring.clone();
    let mut added = Vec::new();
    let mut left_out = Vec::new();
    for (index, Add { alias, fingerprint }) in entries.into_iter().enumerate() {
        if fingerprint == state.me.fingerprint() || keyring.entry(&fingerprint).is_some() {
            continue;
        }
        if removed.contains(&fingerprint) {
            let alias = Some(alias);
            left_out.push(Removed { alias, fingerprint });
            continue;
        }
        if let Err(cause) = keyring.add(&alias, fingerprint) {
            return Err(explain(&state, cause).with_data(&json!({ "index": index })));
        }
        keyring.set_on_hold(&fingerprint, on_hold);
        added.push((alias, fingerprint));
    }
    replace_keyring(&mut state, keyring)?;
    let trusted = added
        .into_iter()
        .map(|(alias, fingerprint)| describe(&state, alias, fingerprint));
    Ok(Keyring {
        trusted: trusted.collect(),
        removed: left_out,
    })
}

pub fn rename(cx: &Context, Rename { old, new }: Rename) -> Result<Trusted> {
    let mut state = cx.node.lock();
    let mut keyring = state.keyring.clone();
    let fingerprint = keyring
        .rename(&old, &new)
        .map_err(|cause| explain(&state, cause))?;
    replace_keyring(&mut state, keyring)?;
    Ok(describe(&state, new, fingerprint))
}

fn explain(state: &State, cause: KeyringError) -> Error {
    match cause {
        KeyringError::AliasTaken(alias, holder) => TrustReason::AliasTaken { alias, holder }.into(),
        KeyringError::AlreadyTrusted(alias) => TrustReason::AlreadyTrusted { alias }.into(),
        KeyringError::Unknown(_) => {
            let aliases = state
                .keyring
                .entries()
                .map(|(_, entry)| entry.alias.clone());
            Code::NotFound.error(format_args!("{cause}. Trusted: {}.", listed(aliases)))
        }
        _ => Code::Usage.error(format_args!("{cause}.")),
    }
}
