//! A room that is bound to repositories or folders reaches agents only there.

use std::path::{Path, PathBuf};

use parlor_api::{Caller, Result, repository::Repository};

use super::{Room, State, Table};

/// By room: the git folder that a repository's worktrees share, or a plain folder.
pub const BINDINGS: Table<Vec<PathBuf>> = Table::new("binding");

fn is_within(places: &[PathBuf], folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else {
        return false;
    };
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
        self.try_reaches(room, caller)
            .inspect_err(|error| tracing::warn!(%error))
            .unwrap_or(false)
    }

    /// Whether the room is known to be bound to the place where `caller` works.
    pub fn is_bound_here(&self, room: &Room, caller: &Caller) -> bool {
        self.try_is_bound_here(room, caller)
            .inspect_err(|error| tracing::warn!(%error))
            .unwrap_or(false)
    }

    fn try_is_bound_here(&self, room: &Room, caller: &Caller) -> Result<bool> {
        let places = self.places(room)?;
        Ok(!places.is_empty() && self.works_within(&places, caller)?)
    }

    /// It is an error if a binding cannot be read, which may be why a room was not found.
    pub(super) fn check_bindings(&self, caller: &Caller) -> Result<()> {
        self.rooms()
            .try_for_each(|room| self.try_reaches(room, caller).map(drop))
    }

    pub fn is_bound_to(&self, room: &Room, folder: &Path) -> Result<bool> {
        let places = self.places(room)?;
        Ok(!places.is_empty() && is_within(&places, folder))
    }

    /// Where the room is bound. Empty for a room that reaches agents everywhere.
    fn places(&self, room: &Room) -> Result<Vec<PathBuf>> {
        Ok(BINDINGS.get(self, &room.id.0.0)?.unwrap_or_default())
    }

    fn works_within(&self, places: &[PathBuf], caller: &Caller) -> Result<bool> {
        let folder = self.working_folder(caller)?;
        Ok(folder.is_some_and(|folder| is_within(places, &folder)))
    }
}
