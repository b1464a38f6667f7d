//! Binding a room to a repository or a folder, and unbinding it.

use std::path::{Path, PathBuf};

use parlor_api::{
    Code, Explain, Result, fail,
    repository::Repository,
    rooms::{Bind, Bound},
    text::listed,
};

use crate::core::{BINDINGS, Context};

pub fn bind(cx: &Context, call: Bind) -> Result<Bound> {
    let mut state = cx.node.lock();
    let name = state.name(state.resolve(&cx.caller, &call.room)?);
    let key = name.room.0.0;
    let mut places = BINDINGS.get(&state, &key)?.unwrap_or_default();
    let place = place_of(&call)?;
    let is_same = |known: &PathBuf| as_shown(known) == as_shown(&place);
    if !call.bound && !places.iter().any(is_same) {
        let known = places
            .iter()
            .map(|known| as_shown(known).display().to_string());
        fail!(
            NotFound,
            "{name} is not bound to {}. It is bound to: {}.",
            as_shown(&place).display(),
            listed(known)
        );
    }
    places.retain(|known| !is_same(known));
    if call.bound {
        places.push(place);
    }
    let record = BINDINGS.put(&state, &key, &places);
    state.commit(vec![record].into())?;
    let folders = places.iter().map(|place| as_shown(place).to_owned());
    Ok(Bound {
        name,
        folders: folders.collect(),
    })
}

/// What a binding stores: a repository's `.git`, which its worktrees share, or else the folder.
fn place_of(call: &Bind) -> Result<PathBuf> {
    let folder = match call.folder.canonicalize() {
        // A folder that is gone can still be unbound.
        Err(_) if !call.bound => call.folder.clone(),
        real => real.explain(
            Code::NotFound,
            format_args!("cannot bind to {}", call.folder.display()),
        )?,
    };
    let place = Repository::around(&folder).map_or(folder, |repository| repository.common);
    if place.to_str().is_none() {
        fail!(
            Usage,
            "{} is not UTF-8. Rename it, or bind another folder.",
            place.display()
        );
    }
    Ok(place)
}

/// A repository is shown as the folder above its `.git`.
fn as_shown(place: &Path) -> &Path {
    match place.parent() {
        Some(parent) if place.ends_with(".git") => parent,
        _ => place,
    }
}
