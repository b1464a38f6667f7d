use std::{fmt, marker::PhantomData};

use parlor_crypto::PublicKey;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_bytes::ByteBuf;

use crate::{EntryId, MAX_GROUP_ENTRIES, RoomId};

/// The largest frame that a peer may send, in bytes.
pub const MAX_FRAME: usize = 8 * 1024 * 1024;
/// How many grants one frame may send ahead.
pub const MAX_EARLY_GRANTS: usize = 64;

/// What two nodes say on their replication stream. The order of the variants is part of the wire format.
#[derive(Debug, Serialize, Deserialize)]
pub enum Frame {
    /// "I would send you this room; these are my tips." `proof` is for a peer that has not yet heard of
    /// the sender's admission: see [`Replica::introduces`](crate::Replica::introduces).
    Offer {
        room: RoomId,
        tips: Vec<EntryId>,
        #[serde(deserialize_with = "at_most::<2, _, _>")]
        proof: Vec<ByteBuf>,
    },
    /// See [`Link::answer`](crate::Link::answer).
    Answer { room: RoomId, holds: Vec<EntryId> },
    /// One group, in causal order. An entry that the peer has already may come again to carry its body.
    Entries {
        room: RoomId,
        #[serde(deserialize_with = "at_most::<MAX_GROUP_ENTRIES, _, _>")]
        items: Vec<Item>,
    },
    /// "These are on my disk."
    Holds { room: RoomId, ids: Vec<EntryId> },
    /// "Send me the bodies of these, if you have them."
    Want { room: RoomId, ids: Vec<EntryId> },
    /// "You are no longer a member, by this entry."
    Dismissed { room: RoomId, entry: ByteBuf },
    /// "I hear these members of the room directly, so do not hurry to pass on what they write."
    Linked {
        room: RoomId,
        members: Vec<PublicKey>,
    },
    /// "These grants to you lie far ahead. With them you can open what comes before them as it arrives."
    EarlyGrants {
        room: RoomId,
        #[serde(deserialize_with = "at_most::<MAX_EARLY_GRANTS, _, _>")]
        grants: Vec<ByteBuf>,
    },
    /// "This is the date here", in microseconds since 1970. It needs version 2 of the protocol.
    Clock { room: RoomId, time: u64 },
    /// Every later kind of frame, which this version passes over. It needs version 2 of the protocol.
    Extension { room: RoomId, content: ByteBuf },
}

/// An entry, with its body if it has one and the sender holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Item {
    pub entry: ByteBuf,
    pub body: Option<ByteBuf>,
}

impl Frame {
    pub fn room(&self) -> RoomId {
        match self {
            Self::Offer { room, .. }
            | Self::Answer { room, .. }
            | Self::Entries { room, .. }
            | Self::Holds { room, .. }
            | Self::Want { room, .. }
            | Self::Dismissed { room, .. }
            | Self::Linked { room, .. }
            | Self::EarlyGrants { room, .. }
            | Self::Clock { room, .. }
            | Self::Extension { room, .. } => *room,
        }
    }
}

/// An empty item takes a byte on the wire and dozens in memory, so their number is checked as they are decoded.
fn at_most<'de, const LIMIT: usize, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    struct Limited<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Limited<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "at most {} items", self.0)
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut input: A) -> Result<Vec<T>, A::Error> {
            let items = std::iter::from_fn(|| input.next_element().transpose()).take(self.0 + 1);
            let items = items.collect::<Result<Vec<T>, _>>()?;
            if items.len() > self.0 {
                Err(de::Error::invalid_length(items.len(), &self))
            } else {
                Ok(items)
            }
        }
    }

    input.deserialize_seq(Limited(LIMIT, PhantomData))
}
