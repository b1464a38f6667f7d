//! The keyring's calls.
//!
//! A removal is remembered, so that only `trust add` undoes it. [`restored`] keeps an old copy of the
//! keyring from undoing one, and [`gaps`] says what to do when trust is missing.

mod restored;

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use parlor_api::{
    Code, Error, Result, Who, fail,
    rooms::RoomName,
    text,
    trust::{Add, Distrusted, Import, Keyring, List, Remove, Removed, Rename, Trusted},
};
use parlor_crypto::{Fingerprint, KeyringError, PublicKey, Scope};
use parlor_sync::Role;

use crate::core::{Context, Node, Routes, State};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(add);
    routes.add(import);
    routes.add(remove);
    routes.add(rename);
    routes.add(list);
    routes.add(restored::confirm);
    restored::start(node);
    if let Err(error) = parlor_api::key_copies::remove_stray_keys(&node.dir) {
        tracing::warn!(%error);
    }
}

fn add(cx: &Context, Add { alias, fingerprint }: Add) -> Result<Trusted> {
    let mut state = cx.node.lock();
    if fingerprint == state.me.fingerprint() {
        fail!(
            Usage,
            "that is this node's own fingerprint. Give the one that `parlor node id` prints on the other node."
        );
    }
    change(&mut state, |keyring| keyring.add(&alias, fingerprint))?;
    Ok(describe(&state, alias, fingerprint))
}

fn import(cx: &Context, Import { entries }: Import) -> Result<Keyring> {
    let mut state = cx.node.lock();
    let removed = removed_nodes(&state)?;
    // A restored node may have yet to learn that it removed one of these.
    let on_hold = state.keyring.on_hold().next().is_some();
    let mut keyring = state.keyring.clone();
    let mut added = Vec::new();
    let mut passed_over = Vec::new();
    for (index, Add { alias, fingerprint }) in entries.into_iter().enumerate() {
        if fingerprint == state.me.fingerprint() || keyring.entry(&fingerprint).is_some() {
            continue;
        }
        if removed.contains(&fingerprint) {
            passed_over.push(Removed {
                alias: Some(alias),
                fingerprint,
            });
            continue;
        }
        let which = serde_json::json!({ "index": index });
        keyring
            .add(&alias, fingerprint)
            .map_err(|cause| refusal(&state, &cause).with_data(&which))?;
        keyring.set_on_hold(&fingerprint, on_hold);
        added.push((alias, fingerprint));
    }
    replace(&mut state, keyring)?;
    let trusted = added
        .into_iter()
        .map(|(alias, fingerprint)| describe(&state, alias, fingerprint));
    Ok(Keyring {
        trusted: trusted.collect(),
        removed: passed_over,
    })
}

/// The nodes that nothing but `trust add` may trust: those that this node has removed, as its keyring or
/// one of its rooms records, and those that were removed for the whole machine.
fn removed_nodes(state: &State) -> Result<BTreeSet<Fingerprint>> {
    let mut removed: BTreeSet<Fingerprint> =
        state.keyring.removals().map(|(who, _)| *who).collect();
    for room in state.rooms() {
        let revoked = room
            .replica
            .membership()
            .ever()
            .filter(|member| room.has_revoked(*member));
        removed.extend(revoked.map(|member| member.fingerprint()));
    }
    for dir in state.dir.home.nodes() {
        let keyring = dir.keyring()?;
        let for_machine = keyring
            .removals()
            .filter(|(_, removal)| removal.scope == Scope::Machine);
        removed.extend(for_machine.map(|(who, _)| *who));
    }
    Ok(removed)
}

fn remove(cx: &Context, Remove { fingerprint, scope }: Remove) -> Result<Distrusted> {
    let mut state = cx.node.lock();
    let alias = change(&mut state, |keyring| {
        Ok(keyring.remove(fingerprint, scope).alias.clone())
    })?;
    Ok(Distrusted {
        former: describe(
            &state,
            alias.unwrap_or_else(|| fingerprint.short()),
            fingerprint,
        ),
        still_trusted: trusted_beside(&state, fingerprint),
    })
}

/// The trusted nodes on the same machine as `node`, unless that is this one.
fn trusted_beside(state: &State, node: Fingerprint) -> Vec<Who> {
    let beside = state
        .rooms()
        .filter_map(|room| Some(room.neighbours(room.member(node)?)));
    let beside: Vec<PublicKey> = beside.flatten().unique().collect();
    if beside.contains(&state.me) {
        return Vec::new();
    }
    beside
        .into_iter()
        .map(|key| state.who(key))
        .filter(|who| who.alias.is_some())
        .collect()
}

fn rename(cx: &Context, Rename { old, new }: Rename) -> Result<Trusted> {
    let mut state = cx.node.lock();
    let fingerprint = change(&mut state, |keyring| keyring.rename(&old, &new))?;
    Ok(describe(&state, new, fingerprint))
}

fn list(cx: &Context, _: List) -> Result<Keyring> {
    let state = cx.node.lock();
    let reaches_caller = |name: &RoomName| {
        !cx.caller.agent
            || state
                .find_room(name.room)
                .is_some_and(|room| state.reaches(room, &cx.caller))
    };
    let trusted = state.keyring.entries().map(|(who, trusted)| {
        let mut trusted = describe(&state, trusted.alias.clone(), *who);
        trusted.rooms.retain(reaches_caller);
        trusted
    });
    let removed = state.keyring.removals().map(|(who, removal)| Removed {
        alias: removal.alias.clone(),
        fingerprint: *who,
    });
    Ok(Keyring {
        trusted: trusted.sorted_by(|a, b| a.alias.cmp(&b.alias)).collect(),
        removed: removed.collect(),
    })
}

fn change<T>(
    state: &mut State,
    edit: impl FnOnce(&mut parlor_crypto::Keyring) -> Result<T, KeyringError>,
) -> Result<T> {
    let mut keyring = state.keyring.clone();
    let result = edit(&mut keyring).map_err(|cause| refusal(state, &cause))?;
    replace(state, keyring)?;
    Ok(result)
}

/// Puts `keyring` in force, and writes the grants and revocations that follow from it.
fn replace(state: &mut State, keyring: parlor_crypto::Keyring) -> Result<()> {
    state.set_keyring(keyring)?;
    state.write_pending_records();
    Ok(())
}

fn refusal(state: &State, cause: &KeyringError) -> Error {
    let (code, next) = match cause {
        KeyringError::Unknown(_) => (
            Code::NotFound,
            format!(
                " Trusted: {}.",
                text::listed(
                    state
                        .keyring
                        .entries()
                        .map(|(_, found)| found.alias.clone())
                )
            ),
        ),
        KeyringError::AliasTaken(..) => (
            Code::Exists,
            " Choose another alias, or remove that one first.".to_owned(),
        ),
        KeyringError::AlreadyTrusted(old) => (
            Code::Exists,
            format!(
                " To change the name: `{} trust rename {old} NEW`.",
                state.dir.command()
            ),
        ),
        _ => (Code::Usage, String::new()),
    };
    code.error(format_args!("{cause}.{next}"))
}

fn describe(state: &State, alias: String, fingerprint: Fingerprint) -> Trusted {
    let shared = state
        .rooms()
        .filter(|room| room.role().is_some())
        .filter_map(|room| Some((room, room.member(fingerprint)?)));
    let shared: Vec<_> = shared
        .filter(|(room, member)| room.role_of(member) > Some(Role::Relay))
        .collect();
    let trusts_me = shared
        .iter()
        .any(|(room, member)| room.trusts(*member, state.me));
    Trusted {
        alias,
        fingerprint,
        rooms: shared.iter().map(|(room, _)| state.name(room)).collect(),
        trusts_me,
        on_hold: state
            .keyring
            .entry(&fingerprint)
            .is_some_and(|trusted| trusted.on_hold),
    }
}
