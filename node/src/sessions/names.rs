//! What a session is called, here and in each room. No two that are open share a name.

use std::path::{Path, PathBuf};

use parlor_api::{Caller, Result, events::Event, fail, git, repository::Repository, text};
use parlor_crypto::Hash;

use super::Session;
use crate::core::{LocalRecord, Room, State, Table};

const MAX_NAME: usize = 64;
/// By session: the folder that its first name is taken from.
const NAMED_AFTER: Table<PathBuf> = Table::new("session named after");
/// The branch in the `HEAD` file of a repository that keeps its references in a reftable.
const REFTABLE_PLACEHOLDER: &str = ".invalid";

/// `repo@branch`, or outside a repository the folder's name.
pub struct FolderName {
    name: String,
    folder: PathBuf,
}

impl FolderName {
    /// It may run git, so do not hold the state's lock.
    pub fn of(folder: &Path) -> Option<Self> {
        let repository = Repository::around(folder);
        let root = match &repository {
            Some(repository) => &repository.root,
            None => folder,
        };
        let mut name = root.file_name()?.to_string_lossy().into_owned();
        if let Some(branch) = repository.as_ref().and_then(branch) {
            name = format!("{name}@{branch}");
        }
        Some(Self {
            name: text::clip(&name, MAX_NAME).to_owned(),
            folder: folder.to_owned(),
        })
    }
}

fn branch(repository: &Repository) -> Option<String> {
    let branch = repository.branch()?;
    if branch != REFTABLE_PLACEHOLDER {
        return Some(branch);
    }
    let output = git::at(&repository.root)
        .args(["symbolic-ref", "--quiet", "HEAD"])
        .output()
        .ok()?;
    String::from_utf8_lossy(&output.stdout)
        .trim()
        .strip_prefix("refs/heads/")
        .map(str::to_owned)
}

impl Session {
    /// What it is called on this machine. For what goes into a room, use [`name_in`](Self::name_in).
    pub fn name(&self) -> &str {
        self.names.last().map_or(&self.id, |(_, name)| name)
    }

    /// What `room` is told that it is called. Only a room that is bound to a repository learns its name.
    pub fn name_in(&self, state: &State, room: &Room) -> String {
        let reveals_no_folder = self.was_renamed() || self.name() == self.id;
        if reveals_no_folder {
            return self.name().to_owned();
        }
        match self.is_named_after_a_folder_of(state, room) {
            Ok(true) => self.name().to_owned(),
            Ok(false) => self.neutral_name(),
            Err(error) => {
                tracing::warn!(%error, "keeping a session's name from a room");
                self.neutral_name()
            }
        }
    }

    fn is_named_after_a_folder_of(&self, state: &State, room: &Room) -> Result<bool> {
        let named_after = NAMED_AFTER.get(state, &state.blind(&self.id))?;
        match named_after.as_ref().or(self.folder.as_ref()) {
            Some(folder) => state.is_bound_to(room, folder),
            None => Ok(false),
        }
    }

    /// Such as `claude-3fa9c1d2`. Messages to it always reach the session.
    pub(super) fn neutral_name(&self) -> String {
        let harness = text::clip(self.harness.as_deref().unwrap_or("session"), MAX_NAME / 2);
        let hash = Hash::of(self.id.as_bytes()).to_string();
        format!("{harness}-{}", &hash[..8])
    }

    /// Whether a message to `name` reaches it.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.id == name
            || self.names.iter().any(|(_, own)| own == name)
            || self.neutral_name() == name
    }

    fn was_renamed(&self) -> bool {
        self.names.len() > 1
    }

    /// Gives a new session its first name. Returns the record of which folder that name reveals.
    pub(super) fn name_after_folder(
        &mut self,
        state: &State,
        named: FolderName,
    ) -> Option<LocalRecord> {
        let [(_, only_name)] = &mut self.names[..] else {
            return None;
        };
        *only_name = named.name;
        Some(NAMED_AFTER.put(state, &state.blind(&self.id), &named.folder))
    }

    /// For a session that opens: leaves to `others` the names that they have. Its present one gets a number.
    pub(super) fn avoid_names_of(&mut self, others: &[Self]) {
        let id = self.id.clone();
        let is_taken = |name: &str| {
            name != id
                && (name == Caller::TERMINAL || others.iter().any(|other| other.answers_to(name)))
        };
        let Some(((_, present), former)) = self.names.split_last_mut() else {
            return;
        };
        for (_, name) in former {
            if is_taken(name) {
                name.clone_from(&id);
            }
        }
        let wanted = present.clone();
        let mut number = 1;
        while is_taken(present) {
            number += 1;
            *present = numbered(&wanted, number);
        }
    }

    /// Messages to its earlier names still reach it, until another session takes one.
    pub(super) fn rename(&mut self, state: &mut State, name: &str) -> Result<()> {
        if name.is_empty() || name.len() > MAX_NAME || text::printable(name) != name {
            fail!(
                Usage,
                "a session's name is one line of up to {MAX_NAME} bytes, such as `reviewer`."
            );
        }
        let mut records = self.take_name_from_others(state, name)?;
        if name != self.name() || !self.was_renamed() {
            self.names
                .push((state.delivery_position(), name.to_owned()));
        }
        self.last_active = state.clock.date();
        records.extend(self.records(state));
        state.commit(records.into())?;
        state.events.emit(Event::Sessions);
        Ok(())
    }

    /// The records by which other sessions give up `name`. It is an error if one still uses it.
    fn take_name_from_others(&self, state: &mut State, name: &str) -> Result<Vec<LocalRecord>> {
        let is_anothers_id =
            name != self.id && (name == Caller::TERMINAL || Self::find(state, name)?.is_some());
        let mut holders = Self::holding_names(state)?;
        holders.retain(|other| other.id != self.id && other.answers_to(name));
        if is_anothers_id || holders.iter().any(|holder| holder.is_using(state, name)) {
            fail!(
                Exists,
                "another session of this node is called {}. Choose another name.",
                text::quote(name)
            );
        }
        let mut records = Vec::new();
        for mut holder in holders {
            holder.give_up(name);
            records.extend(holder.records(state));
        }
        Ok(records)
    }

    /// A session with no hook never says that it has ended, so its name is free once it has long been silent.
    fn is_using(&self, state: &State, name: &str) -> bool {
        let is_present_name = self.name() == name || self.neutral_name() == name;
        is_present_name && (self.has_hook() || !self.is_presumed_ended(state))
    }

    fn give_up(&mut self, name: &str) {
        for (_, own) in self.names.iter_mut().filter(|(_, own)| own == name) {
            own.clone_from(&self.id);
        }
    }
}

/// Such as `shop@main-2`, cut so that the number fits.
fn numbered(name: &str, number: usize) -> String {
    let suffix = format!("-{number}");
    text::clip(name, MAX_NAME - suffix.len()).to_owned() + &suffix
}
