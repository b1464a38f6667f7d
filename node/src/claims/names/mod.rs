//! From words to what the register holds, and back.
//!
//! Work and [`paths`] become keyed hashes that any member can compare: one of the words as typed,
//! and [`aliases`] that all their [`spelling`]s share. The words themselves travel in [`labels`].

pub mod aliases;
pub mod identities;
pub mod labels;
pub mod matching;
pub mod paths;
mod patterns;
mod spelling;

use parlor_api::Result;
use parlor_crypto::{Hash, SealingKey};
use parlor_sync::{
    claims::{Label, Path},
    encode,
};

use crate::core::{Room, State};

/// What a claim's work starts with when it is a task.
pub const TASK: &str = "task:";

/// Makes one room's keyed hashes.
pub struct Names {
    secret: SealingKey,
    home: u64,
}

impl Names {
    pub fn of(state: &State, room: &Room) -> Result<Self> {
        Ok(Self {
            secret: state.room_secret(room)?,
            home: state.presence.home,
        })
    }

    fn keyed(&self, purpose: &str, bytes: &[u8]) -> Hash {
        self.secret.keyed_hash(purpose, bytes)
    }

    pub fn work(&self, work: &str) -> Hash {
        self.keyed("claim work", work.as_bytes())
    }

    pub fn task(&self, task: &str) -> Hash {
        self.keyed("claim task", task.as_bytes())
    }

    /// With no label. The repository's root is the first ancestor.
    pub fn path(&self, repository: &str, path: &str) -> Path {
        let item = |path: &str| self.keyed("claim path", &encode(&(repository, path)));
        let mut ancestors = Vec::new();
        if !path.is_empty() {
            ancestors.push(item(""));
        }
        for (end, _) in path.match_indices('/') {
            ancestors.push(item(&path[..end]));
        }
        Path {
            item: item(path),
            ancestors,
            label: Label::default(),
        }
    }

    pub fn worktree(&self, root: &std::path::Path) -> Hash {
        let root = root.as_os_str().as_encoded_bytes();
        self.keyed("claim worktree", &encode(&(self.home, root)))
    }
}

/// Tells one of this node's sessions from the others, and says nothing of it to another node.
pub fn session_id(state: &State, session: &str) -> Hash {
    Hash::of(&state.blind(session))
}

/// What the board shows, and calls take, for a claim whose label does not open.
pub fn sealed_name(name: Hash) -> String {
    format!("#{name:?}")
}
