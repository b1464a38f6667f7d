use std::fmt;

use parlor_crypto::{Card, Hash, PublicKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Extension, Known, MAX_TEXT, Presence, TaskId, encode};

/// The largest sealed body: the longest text, and room for the fields around it.
pub const MAX_BODY: usize = MAX_TEXT + 64 * 1024;

/// What an entry says. The order of the variants is part of the wire and store formats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// Starts a room. `title` is sealed with the room secret; `voter` names the first store of votes.
    Found {
        card: Card,
        title: Vec<u8>,
        agreement: Agreement,
        voter: u64,
    },
    /// An admission, a change of role, or (with no role) a removal or departure.
    AssignRole {
        member: PublicKey,
        role: Option<(Role, Card)>,
        /// The assignments of `member` that this one ends.
        replaces: Vec<EntryId>,
        /// The last entries of `member` that the author had. What they do not lead to loses the old role.
        seen: Vec<EntryId>,
    },
    /// The author had these entries, and those before them, before it heard of a removal that cuts them off.
    Witness {
        seen: Vec<EntryId>,
    },
    /// The author trusts `reader`, and wraps sender keys for it.
    Grant {
        reader: PublicKey,
        serial: u64,
        keys: Vec<KeyId>,
        #[serde(with = "serde_bytes")]
        wrapped: Vec<u8>,
    },
    /// The author has withdrawn the trust that its keyring knew by `serial`.
    Revoke {
        reader: PublicKey,
        serial: u64,
    },
    Presence(Presence),
    /// Sealed with the room secret.
    Title(Vec<u8>),
    Message(Sealed),
    Edit {
        document: DocumentId,
        change: Sealed,
    },
    /// The change in the entry `original`, sealed again for members that its author never trusted.
    Adopt {
        document: DocumentId,
        change: Sealed,
        original: EntryId,
    },
    /// The author takes back one of its messages, whose body is to be erased.
    Redact(EntryId),
    /// For how many seconds messages are kept, if not for ever.
    Retention(Option<u64>),
    Finished(Finished),
    /// Every later kind of record. A node of format 1 cannot decode it, and so is never sent one.
    Extension(Extension),
}

/// The end of a task, as the claims register decided it. Any member that has read it there may write it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub task: TaskId,
    pub canceled: bool,
    pub by: PublicKey,
    /// Microseconds since 1970, by the clock of `by`.
    pub time: u64,
    /// The id of the one decided before it. The chain lets a node know that it has missed none.
    pub previous: Option<EntryId>,
}

impl Finished {
    /// Its position in the chain, and its hash.
    pub fn id(&self) -> EntryId {
        let stamp = self
            .previous
            .map_or(0, |previous| previous.stamp.saturating_add(1));
        EntryId {
            stamp,
            hash: Hash::of(&encode(self)),
        }
    }
}

/// Stands in an entry for the body that travels beside it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sealed {
    pub key: KeyId,
    pub len: u32,
    pub hash: Hash,
}

/// Names one of an author's sender keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KeyId(pub [u8; 8]);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum DocumentId {
    Description,
    Task(TaskId),
    /// By the keyed hash of its name.
    Note([u8; 16]),
}

/// Each role may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Relay,
    Observer,
    Member,
    Admin,
    Founder,
}

/// Whose answer a claim waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    #[default]
    Majority,
    All,
}

impl Record {
    /// The least role that may write this. Anyone may also write its own departure.
    pub fn needs(&self) -> Role {
        match self {
            Self::Presence(_) => Role::Relay,
            Self::Grant { .. } | Self::Revoke { .. } | Self::Redact(_) => Role::Observer,
            Self::AssignRole {
                role: Some((Role::Admin, _)),
                ..
            }
            | Self::Found { .. } => Role::Founder,
            Self::AssignRole { .. } | Self::Title(_) | Self::Retention(_) => Role::Admin,
            Self::Edit {
                document: DocumentId::Description,
                ..
            }
            | Self::Adopt {
                document: DocumentId::Description,
                ..
            } => Role::Admin,
            Self::Edit { .. } | Self::Adopt { .. } | Self::Finished(_) => Role::Member,
            Self::Message(_) | Self::Witness { .. } => Role::Member,
            Self::Extension(extension) => extension.needs,
        }
    }

    /// What it says, if it is an extension that this version understands.
    pub fn known(&self) -> Option<Known> {
        match self {
            Self::Extension(extension) => extension.known(),
            _ => None,
        }
    }

    pub fn sealed(&self) -> Option<&Sealed> {
        match self {
            Self::Message(sealed)
            | Self::Edit { change: sealed, .. }
            | Self::Adopt { change: sealed, .. } => Some(sealed),
            Self::Extension(extension) => extension.body.as_ref(),
            _ => None,
        }
    }

    /// Whether it is about the room and its members, and not something that is said or done in it.
    pub fn shapes_room(&self) -> bool {
        self.sealed().is_none() && !matches!(self, Self::Redact(_) | Self::Finished(_))
    }

    /// The entries that this record refers to, which are therefore among its ancestors.
    pub fn links(&self) -> impl Iterator<Item = &EntryId> {
        let (first, second): (&[EntryId], &[EntryId]) = match self {
            Self::AssignRole { replaces, seen, .. } => (replaces, seen),
            Self::Witness { seen } => (seen, &[]),
            Self::Extension(extension) => (&extension.links, &[]),
            Self::Redact(target)
            | Self::Adopt {
                original: target, ..
            } => (std::slice::from_ref(target), &[]),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }
}

impl Sealed {
    pub fn describe(key: KeyId, body: &[u8]) -> Self {
        Self {
            key,
            len: body.len().try_into().unwrap_or(u32::MAX),
            hash: Hash::of(body),
        }
    }

    pub fn matches(&self, body: &[u8]) -> bool {
        *self == Self::describe(self.key, body)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
