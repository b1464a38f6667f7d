//! Records that were added after the first format.
//!
//! Whether an [`Extension`] is accepted depends only on its outer fields, so every version accepts, stores
//! and forwards the same ones. What it means is in its content, which an older version may not know.

use serde::{Deserialize, Serialize};

use crate::{DocumentId, EntryId, Record, Role, Sealed, decode_prefix, encode};

/// The format of rooms that this version writes. Format 1 has no extensions.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    /// The least role that may write it.
    pub needs: Role,
    /// The entries that it refers to.
    pub links: Vec<EntryId>,
    /// An encoded [`Known`], or what a later version has in its place.
    #[serde(with = "serde_bytes")]
    pub content: Vec<u8>,
    pub body: Option<Sealed>,
}

/// The extensions that this version understands. New variants, and new fields of one, go at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Known {
    /// The room moves to this format, although some members have not announced support for it.
    Upgrade { format: u32 },
    /// The author had counted the linked removals before it heard that their admin had lost its role.
    Uphold,
    /// The bodies of the linked edits to this task or note are to be erased, whoever wrote them.
    RedactEdits(DocumentId),
    /// As `RedactEdits`, for the author's own edits only.
    RedactOwnEdits(DocumentId),
}

impl Known {
    fn needs(&self) -> Role {
        match self {
            Self::Upgrade { .. } | Self::RedactEdits(_) => Role::Admin,
            Self::Uphold | Self::RedactOwnEdits(_) => Role::Member,
        }
    }

    pub fn into_record(self, links: Vec<EntryId>) -> Record {
        Record::Extension(Extension {
            needs: self.needs(),
            links,
            content: encode(&self),
            body: None,
        })
    }
}

impl Extension {
    /// What it says, unless this version does not know its kind, or it claims a lesser role than that takes.
    pub fn known(&self) -> Option<Known> {
        let (known, _newer_fields) = decode_prefix::<Known>(&self.content).ok()?;
        (self.needs >= known.needs()).then_some(known)
    }
}
