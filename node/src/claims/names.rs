//! From words to what the register holds, and back: keyed hashes that any member can compare, and
//! labels that only those who read the writer's messages can open.

use parlor_api::Result;
use parlor_crypto::{Hash, PublicKey, SealingKey};
use parlor_sync::{
    RoomId,
    claims::{self, Alias, Claim, Envelope, Label, Millis, Want},
    decode, encode,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::paths::Located;
use crate::core::{Room, State};

/// What a claim's work is called when it is a task.
pub const TASK: &str = "task:";

#[derive(Serialize, Deserialize)]
pub struct SessionLabel {
    pub id: String,
    pub name: String,
}

/// A room's keyed hashes.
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

    pub fn keyed(&self, purpose: &str, bytes: &[u8]) -> Hash {
        self.secret.keyed_hash(purpose, bytes)
    }

    pub fn work(&self, work: &str) -> Hash {
        self.secret.keyed_hash("claim work", work.as_bytes())
    }

    pub fn task(&self, task: &str) -> Hash {
        self.secret.keyed_hash("claim task", task.as_bytes())
    }

    /// Unlabelled. The repository's root is the first ancestor.
    pub fn path(&self, repository: &str, path: &str) -> claims::Path {
        let item = |path: &str| {
            self.secret
                .keyed_hash("claim path", &encode(&(repository, path)))
        };
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let ancestors = (!path.is_empty())
            .then_some("")
            .into_iter()
            .chain(folders)
            .map(item)
            .collect();
        claims::Path {
            item: item(path),
            ancestors,
            label: Label::default(),
        }
    }

    pub fn worktree(&self, root: &std::path::Path) -> Hash {
        self.secret.keyed_hash(
            "claim worktree",
            &encode(&(self.home, root.as_os_str().as_encoded_bytes())),
        )
    }
}

/// Tells one of this node's sessions from the others, and says nothing of it to another node.
pub fn session_id(state: &State, session: &str) -> Hash {
    Hash::of(&state.blind(session))
}

/// What the board shows, and commands take, for a claim whose label does not open.
pub fn sealed_name(name: Hash) -> String {
    format!("#{name:?}")
}

/// Seals labels for one room. Use it before the state's lock is let go.
pub struct Labeller<S> {
    seal: S,
    author: PublicKey,
}

pub fn labeller(state: &mut State, room: RoomId) -> Result<Labeller<impl Seal + use<>>> {
    Ok(Labeller {
        seal: state.sealer(room)?,
        author: state.me,
    })
}

pub trait Seal: Fn(&[u8]) -> (parlor_sync::Sealed, Vec<u8>) {}
impl<S: Fn(&[u8]) -> (parlor_sync::Sealed, Vec<u8>)> Seal for S {}

impl<S: Seal> Labeller<S> {
    fn label(&self, plain: &impl Serialize, blocks: Vec<Hash>) -> Label {
        let (sealed, body) = (self.seal)(&encode(plain));
        Envelope {
            author: self.author,
            key: sealed.key,
            body,
            blocks,
        }
        .into()
    }

    pub fn want(
        &self,
        names: &Names,
        name: Hash,
        work: &str,
        aliases: &[Alias],
        paths: &[Located],
        ttl: Option<Millis>,
    ) -> Want {
        let path = |path: &Located| claims::Path {
            label: self.label(
                &path.shown(),
                Envelope::blocks_of(&names.path_aliases(path)),
            ),
            ..names.path(&path.place.repository, &path.place.path)
        };
        let label = self.label(&work, Envelope::blocks_of(aliases));
        Want {
            name,
            label,
            paths: paths.iter().map(path).collect(),
            ttl,
            task_after: None,
            examined: None,
        }
    }

    pub fn session(
        &self,
        state: &State,
        label: &SessionLabel,
        worktrees: Vec<Hash>,
    ) -> claims::Session {
        claims::Session {
            id: session_id(state, &label.id),
            label: self.label(label, worktrees),
        }
    }
}

fn open<T: DeserializeOwned>(state: &State, room: &Room, envelope: Envelope) -> Option<T> {
    decode(&state.unseal(room, envelope.author, envelope.key, &envelope.body)?).ok()
}

pub fn open_text(state: &State, room: &Room, label: &Label) -> Option<String> {
    open(state, room, label.envelope()?)
}

pub fn open_session(state: &State, room: &Room, claim: &Claim) -> Option<SessionLabel> {
    open(
        state,
        room,
        claim
            .session()?
            .label
            .envelope()
            .filter(|envelope| envelope.author == claim.node)?,
    )
}

pub fn worktrees(claim: &Claim) -> Vec<Hash> {
    claim
        .session()
        .and_then(|session| session.label.envelope())
        .map(|found| found.blocks)
        .unwrap_or_default()
}
