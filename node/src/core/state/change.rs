//! One frame of the log. The order of variants and fields here is part of the store format.

use std::{borrow::Borrow, cell::OnceCell};

use parlor_api::time::Time;
use parlor_crypto::{Fingerprint, PublicKey};
use parlor_sync::{Entry, EntryId, Item, Refusal, RoomId, ShortId, decode, encode};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::store::{Durability, Priority};

/// What is stored together or not at all. The local records apply first.
#[derive(Default)]
pub struct Change {
    pub local_records: Vec<LocalRecord>,
    pub group: Option<Group>,
}

/// A fact that only this node knows.
#[derive(Clone, Serialize, Deserialize)]
pub enum LocalRecord {
    /// It founded a room, or was admitted by `issuer`. The room secret is sealed with the local key.
    Entered {
        room: RoomId,
        secret: Option<ByteBuf>,
        issuer: Option<(PublicKey, Vec<String>, EntryId)>,
    },
    /// It has caught up with another member, for the first time since it joined or was restored.
    Synced(RoomId),
    /// A member has shown it the entry that removed it.
    Dismissed(RoomId, EntryId),
    /// Its folder is a copy, so it may not know all that it has done.
    Restored,
    /// Its keyring now holds these.
    Trusted(Vec<Fingerprint>),
    /// A row of a [`Table`](super::Table) is set or removed.
    Put {
        key: ByteBuf,
        value: Option<ByteBuf>,
    },
    /// The room's messages that were written before this time are past its retention.
    Expired(RoomId, Time),
    /// These messages, which are addressed to it, have been read.
    Read(RoomId, Vec<ShortId>),
    /// A signed grant to it has come ahead of the entries that it follows.
    EarlyGrant(RoomId, ByteBuf),
    /// What the room holds that is dated well after this time was written by this time.
    Redated(RoomId, Time),
}

/// Entries of one room that were checked together.
pub struct Group {
    pub room: RoomId,
    /// Written by this very store, and not by a peer or a copy of this node.
    pub local: bool,
    pub items: Vec<StoredEntry>,
}

pub struct StoredEntry {
    pub entry: Entry,
    body: Option<Vec<u8>>,
    /// If not, the entry is stored again only to carry a body that came late.
    pub new: bool,
    /// Whether the body is the one that the entry names, once it has been hashed.
    intact: OnceCell<bool>,
}

/// The payload is each entry followed by its body.
#[derive(Serialize, Deserialize)]
struct Summary {
    local_records: Vec<LocalRecord>,
    group: Option<(RoomId, bool, Vec<Extent>)>,
}

#[derive(Serialize, Deserialize)]
struct Extent {
    entry_len: u32,
    entry_crc: u32,
    body_len: Option<u32>,
    new: bool,
}

/// Why a frame whose header is intact does not decode.
pub enum Undecodable {
    LaterVersion,
    Broken,
}

impl From<Vec<LocalRecord>> for Change {
    fn from(local_records: Vec<LocalRecord>) -> Self {
        Self {
            local_records,
            group: None,
        }
    }
}

impl Change {
    pub(super) fn encode(&self) -> (Vec<u8>, Vec<u8>) {
        let mut payload = Vec::with_capacity(self.items().map(StoredEntry::stored_len).sum());
        let mut extent = |item: &StoredEntry| {
            let entry = item.entry.bytes();
            payload.extend_from_slice(entry);
            payload.extend_from_slice(item.body.as_deref().unwrap_or_default());
            let body_len = item.body.as_ref().map(|body| body.len() as u32);
            Extent {
                entry_len: entry.len() as u32,
                entry_crc: crc32fast::hash(entry),
                body_len,
                new: item.new,
            }
        };
        let group = self.group.as_ref().map(|group| {
            (
                group.room,
                group.local,
                group.items.iter().map(&mut extent).collect(),
            )
        });
        (
            encode(&Summary {
                local_records: self.local_records.clone(),
                group,
            }),
            payload,
        )
    }

    pub(super) fn decode(summary: &[u8], mut payload: &[u8]) -> Result<Self, Undecodable> {
        let Summary {
            local_records,
            group,
        } = decode(summary).map_err(|_| Undecodable::LaterVersion)?;
        let Some((room, local, extents)) = group else {
            return Ok(local_records.into());
        };
        let mut take = |len: u32| {
            payload
                .split_off(..len as usize)
                .map(<[u8]>::to_vec)
                .ok_or(Undecodable::Broken)
        };
        let item = |extent: Extent| {
            let entry = take(extent.entry_len)?;
            let body = extent.body_len.map(&mut take).transpose()?;
            if crc32fast::hash(&entry) != extent.entry_crc {
                return Err(Undecodable::Broken);
            }
            Ok(StoredEntry::new(
                Entry::decode(entry).map_err(|_| Undecodable::LaterVersion)?,
                body,
                extent.new,
            ))
        };
        let items = extents.into_iter().map(item).collect::<Result<_, _>>()?;
        Ok(Self {
            local_records,
            group: Some(Group { room, local, items }),
        })
    }

    /// How near to a full disk it may be stored.
    pub(super) fn priority(&self, durability: Durability) -> Priority {
        match &self.group {
            Some(_) if self.items().any(|item| item.body.is_some()) => Priority::Content,
            Some(Group { local: false, .. }) => Priority::Membership,
            None if durability == Durability::Buffered => Priority::Bookkeeping,
            _ => Priority::Essential,
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &StoredEntry> {
        self.group.iter().flat_map(|group| &group.items)
    }
}

impl StoredEntry {
    pub fn new(entry: Entry, body: Option<Vec<u8>>, new: bool) -> Self {
        Self {
            entry,
            body,
            new,
            intact: OnceCell::new(),
        }
    }

    /// It may not be the one that the entry names.
    pub fn body(&self) -> Option<&[u8]> {
        self.body.as_deref()
    }

    /// The body, if there is one and it is the one that the entry names.
    pub fn intact_body(&self) -> Option<&[u8]> {
        let matches = |body| {
            self.entry
                .header
                .record
                .sealed()
                .is_some_and(|sealed| sealed.matches(body))
        };
        self.body()
            .filter(|body| *self.intact.get_or_init(|| matches(body)))
    }

    pub fn has_wrong_body(&self) -> bool {
        self.body.is_some() && self.intact_body().is_none()
    }

    pub fn drop_wrong_body(&mut self) {
        if self.has_wrong_body() {
            self.drop_body();
        }
    }

    pub(super) fn drop_body(&mut self) {
        self.body = None;
    }

    /// How many bytes of the log the entry and its body take.
    pub(super) fn stored_len(&self) -> usize {
        self.entry.bytes().len() + self.body().map_or(0, <[u8]>::len)
    }
}

impl From<StoredEntry> for Item {
    fn from(mut held: StoredEntry) -> Self {
        held.drop_wrong_body();
        Self {
            entry: held.entry.into_bytes().into(),
            body: held.body.map(ByteBuf::from),
        }
    }
}

impl TryFrom<Item> for StoredEntry {
    type Error = Refusal;

    fn try_from(Item { entry, body }: Item) -> Result<Self, Refusal> {
        let held = Self::new(
            Entry::decode(entry.into_vec())?,
            body.map(ByteBuf::into_vec),
            true,
        );
        if held.has_wrong_body() {
            Err(Refusal::WrongBody)
        } else {
            Ok(held)
        }
    }
}

impl Borrow<Entry> for StoredEntry {
    fn borrow(&self) -> &Entry {
        &self.entry
    }
}
