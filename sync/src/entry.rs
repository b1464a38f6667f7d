use parlor_crypto::{Hash, Identity, PublicKey, Signature};
use serde::{Deserialize, Serialize};

use crate::{EntryId, MAX_BODY, Record, Refusal, decode, encode};

/// The largest entry, in bytes, not counting its body.
pub const MAX_ENTRY: usize = 64 * 1024;
/// Clocks stop in the year 2112, which leaves the stamps above that for entries that must follow one.
const MAX_TIME: u64 = 1 << 52;
const MAX_STAMP: u64 = 1 << 56;
const PURPOSE: &str = "entry/1";

/// What an author signs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub author: PublicKey,
    /// The author's clock, in microseconds since 1970.
    pub time: u64,
    /// The assignment that gives the author its role, which also ties the entry to one room.
    /// Only a founding entry has none.
    pub authority: Option<EntryId>,
    /// The author's previous entry.
    pub previous: Option<EntryId>,
    /// The latest entries of others that the author had.
    pub heads: Vec<EntryId>,
    pub record: Record,
}

/// A header and its signature, with the bytes that they came as. The signature is not yet checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: EntryId,
    pub header: Header,
    bytes: Vec<u8>,
}

impl Header {
    pub fn sign(mut self, identity: &Identity) -> Result<Entry, Refusal> {
        self.time = self.time.min(MAX_TIME);
        let mut bytes = encode(&self);
        bytes.extend(identity.sign(PURPOSE, &bytes).0);
        Entry::decode(bytes)
    }

    /// Every entry that this one names.
    pub fn links(&self) -> impl Iterator<Item = &EntryId> {
        self.authority
            .iter()
            .chain(&self.previous)
            .chain(&self.heads)
            .chain(self.record.links())
    }
}

impl Entry {
    pub fn decode(bytes: Vec<u8>) -> Result<Self, Refusal> {
        if bytes.len() > MAX_ENTRY {
            return Err(Refusal::Oversized(bytes.len()));
        }
        let header = Self::header_of(&bytes)?;
        if let Some(sealed) = header
            .record
            .sealed()
            .filter(|sealed| sealed.len as usize > MAX_BODY)
        {
            return Err(Refusal::OversizedBody(sealed.len));
        }
        let stamp = header
            .links()
            .map(|link| link.stamp.saturating_add(1))
            .fold(header.time, u64::max);
        if header.time > MAX_TIME || stamp >= MAX_STAMP {
            return Err(Refusal::Malformed);
        }
        Ok(Self {
            id: EntryId {
                stamp,
                hash: Hash::of(&bytes),
            },
            header,
            bytes,
        })
    }

    pub fn header_of(bytes: &[u8]) -> Result<Header, Refusal> {
        decode(bytes.split_last_chunk::<64>().ok_or(Refusal::Malformed)?.0)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn verify(&self) -> Result<(), Refusal> {
        let (signed, signature) = self.bytes.split_last_chunk().ok_or(Refusal::Malformed)?;
        let genuine = self
            .header
            .author
            .signed(PURPOSE, signed, &Signature(*signature));
        genuine.then_some(()).ok_or(Refusal::Forged)
    }
}
