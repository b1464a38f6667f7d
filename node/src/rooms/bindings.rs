//! `room bind` and `room unbind`.

use std::path::Path;

use parlor_api::{
    Code, Explain, Result, fail,
    repository::Repository,
    rooms::{Bind, Bound},
    text,
};

use crate::core::{BINDINGS, Context};

pub fn bind(
    cx: &Context,
    Bind {
        room,
        folder,
        bound,
    }: Bind,
) -> Result<Bound> {
    let mut state = cx.node.lock();
    let name = state.name(state.resolve(&cx.caller, &room)?);
    let mut places = BINDINGS.get(&state, &name.room.0.0)?.unwrap_or_default();
    let real = folder.canonicalize();
    // A folder that is gone can still be unbound.
    let real = if bound {
        real.explain(
            Code::NotFound,
            format_args!("cannot bind to {}", folder.display()),
        )?
    } else {
        real.unwrap_or(folder)
    };
    let place = Repository::around(&real).map_or(real, |repository| repository.common);
    if place.to_str().is_none() {
        fail!(
            Usage,
            "{} is not UTF-8. Rename it, or bind another folder.",
            place.display()
        );
    }
    let before = places.len();
    places.retain(|known| shown(known) != shown(&place));
    if bound {
        places.push(place);
    } else if places.len() == before {
        let places = text::listed(
            places
                .iter()
                .map(|place| shown(place).display().to_string()),
        );
        fail!(
            NotFound,
            "{name} is not bound to {}. It is bound to: {places}.",
            shown(&place).display()
        );
    }
    let note = BINDINGS.put(&state, &name.room.0.0, &places);
    state.commit(vec![note].into())?;
    Ok(Bound {
        name,
        folders: places.iter().map(|place| shown(place).to_owned()).collect(),
    })
}

fn shown(place: &Path) -> &Path {
    place
        .parent()
        .filter(|_| place.ends_with(".git"))
        .unwrap_or(place)
}
