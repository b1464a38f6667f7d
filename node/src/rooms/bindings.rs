//! A room that is bound to repositories or folders reaches agents only there.

use std::path::{Path, PathBuf};

use crate::{
    Code, Explain, Result,
    api::{
        Caller,
        rooms::{Bind, Bound},
    },
    daemon::Context,
    fail,
    repository::Repository,
    state::{Room, State, Table},
    text,
};

/// By room: the git folder that a repository's worktrees share, or a plain folder.
const BINDINGS: Table<Vec<PathBuf>> = Table::new("binding");

pub fn bind(cx: &Context, Bind { room, folder, bound }: Bind) -> Result<Bound> {
    let mut state = cx.node.lock();
    let name = state.name(state.resolve(&cx.caller, &room)?);
    let mut places = BINDINGS.try_get(&state, &name.room.0.0)?.unwrap_or_default();
    let real = folder.canonicalize();
    // A folder that is gone can still be unbound.
    let real = if bound {
        real.explain(Code::NotFound, format_args!("cannot bind to {}", folder.display()))?
    } else {
        real.unwrap_or(folder)
    };
    let place = Repository::around(&real).map_or(real, |repository| repository.common);
    if place.to_str().is_none() {
        fail!(Usage, "{} is not UTF-8. Rename it, or bind another folder.", place.display());
    }
    let before = places.len();
    places.retain(|known| shown(known) != shown(&place));
    if bound {
        places.push(place);
    } else if places.len() == before {
        let places = text::listed(places.iter().map(|place| shown(place).display().to_string()));
        fail!(NotFound, "{name} is not bound to {}. It is bound to: {places}.", shown(&place).display());
    }
    let note = BINDINGS.put(&state, &name.room.0.0, &places);
    state.commit(vec![note].into())?;
    Ok(Bound { name, folders: places.iter().map(|place| shown(place).to_owned()).collect() })
}

fn shown(place: &Path) -> &Path {
    place.parent().filter(|_| place.ends_with(".git")).unwrap_or(place)
}

fn is_within(places: &[PathBuf], folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    if places.iter().any(|place| folder.starts_with(place)) {
        return true;
    }
    Repository::around(&folder).is_some_and(|repository| places.contains(&repository.common))
}

impl State {
    /// Whether an agent that works where `caller` does gets this room.
    pub fn try_reaches(&self, room: &Room, caller: &Caller) -> Result<bool> {
        let places = self.places(room)?;
        Ok(places.is_empty() || self.works_within(&places, caller)?)
    }

    /// As [`try_reaches`](Self::try_reaches), for a filter. A room whose binding cannot be read reaches no agent.
    pub fn reaches(&self, room: &Room, caller: &Caller) -> bool {
        self.try_reaches(room, caller).inspect_err(|error| tracing::warn!(%error)).unwrap_or(false)
    }

    /// Whether the room is known to be bound to the place where `caller` works.
    pub fn is_bound_here(&self, room: &Room, caller: &Caller) -> bool {
        let found = self
            .places(room)
            .and_then(|places| Ok(!places.is_empty() && self.works_within(&places, caller)?));
        found.inspect_err(|error| tracing::warn!(%error)).unwrap_or(false)
    }

    /// For a room that was not found: it is an error if that may be for a row that cannot be read.
    pub(super) fn check_bindings(&self, caller: &Caller) -> Result<()> {
        self.rooms().try_for_each(|room| self.try_reaches(room, caller).map(drop))
    }

    pub fn is_bound_to(&self, room: &Room, folder: &Path) -> Result<bool> {
        let places = self.places(room)?;
        Ok(!places.is_empty() && is_within(&places, folder))
    }

    fn places(&self, room: &Room) -> Result<Vec<PathBuf>> {
        Ok(BINDINGS.try_get(self, &room.id.0.0)?.unwrap_or_default())
    }

    fn works_within(&self, places: &[PathBuf], caller: &Caller) -> Result<bool> {
        Ok(self.working_folder(caller)?.is_some_and(|folder| is_within(places, &folder)))
    }
}
