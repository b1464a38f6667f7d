//! The words of a claim, sealed so that only those who read the writer's messages can open them.

use parlor_api::Result;
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    RoomId, Sealed,
    claims::{Alias, Claim, Envelope, Label, Path},
    decode, encode,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Names, paths::Located, sealed_name};
use crate::core::{Room, State};

#[derive(Serialize, Deserialize)]
pub struct SessionLabel {
    pub id: String,
    pub name: String,
}

type Seal = Box<dyn Fn(&[u8]) -> (Sealed, Vec<u8>)>;

/// Seals labels for one room. Use it before the state's lock is let go.
pub struct LabelSealer {
    seal: Seal,
    author: PublicKey,
}

impl LabelSealer {
    pub fn new(state: &mut State, room: RoomId) -> Result<Self> {
        Ok(Self {
            seal: Box::new(state.sealer(room)?),
            author: state.me,
        })
    }

    pub fn work(&self, work: &str, aliases: &[Alias]) -> Label {
        self.label(&work, Envelope::blocks_of(aliases))
    }

    /// The path as the register holds it.
    pub fn path(&self, names: &Names, located: &Located) -> Path {
        let aliases = names.path_aliases(located);
        Path {
            label: self.label(&located.shown(), Envelope::blocks_of(&aliases)),
            ..names.path(&located.place.repository, &located.place.path)
        }
    }

    pub fn session(&self, session: &SessionLabel, worktrees: Vec<Hash>) -> Label {
        self.label(session, worktrees)
    }

    fn label(&self, words: &impl Serialize, blocks: Vec<Hash>) -> Label {
        let (sealed, body) = (self.seal)(&encode(words));
        Label::from(Envelope {
            author: self.author,
            key: sealed.key,
            body,
            blocks,
        })
    }
}

fn open<T: DeserializeOwned>(state: &State, room: &Room, envelope: Envelope) -> Option<T> {
    let plain = state.unseal(room, envelope.author, envelope.key, &envelope.body)?;
    decode(&plain).ok()
}

pub fn open_text(state: &State, room: &Room, label: &Label) -> Option<String> {
    open(state, room, label.envelope()?)
}

/// The words of the work or path that the register knows as `name`, or else its sealed name.
pub fn shown(state: &State, room: &Room, label: &Label, name: Hash) -> String {
    open_text(state, room, label).unwrap_or_else(|| sealed_name(name))
}

pub fn open_session(state: &State, room: &Room, claim: &Claim) -> Option<SessionLabel> {
    let envelope = claim.session()?.label.envelope()?;
    // Only the holder's node may say which session that is.
    if envelope.author != claim.node {
        return None;
    }
    open(state, room, envelope)
}

/// Where the holder claimed it from. Every member can read these hashes.
pub fn worktrees(claim: &Claim) -> Vec<Hash> {
    let envelope = claim.session().and_then(|session| session.label.envelope());
    envelope.map(|envelope| envelope.blocks).unwrap_or_default()
}
