//! The words of a claim, sealed, and the hashes that travel beside them in the clear.

use parlor_crypto::{Hash, PublicKey};
use serde::{Deserialize, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::Alias;
use crate::{KeyId, decode, encode};

/// Starts the blocks of an envelope if they hold aliases.
const ALIASES: [u8; 8] = *b"aliases1";

/// An encoded [`Envelope`]. Only the members trusted by its writer can open the words in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "ByteBuf")]
pub struct Label {
    bytes: Vec<u8>,
    /// Read from `bytes` once, since every claim is compared with every other.
    aliases: Vec<Alias>,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub author: PublicKey,
    pub key: KeyId,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    /// On a session's label, the worktrees that it claimed from. On any other, its aliases: version
    /// 0.1.0 writes none there, and keeps those of others without reading them.
    pub blocks: Vec<Hash>,
}

impl Envelope {
    pub fn blocks_of(aliases: &[Alias]) -> Vec<Hash> {
        let padded = |chunk: &[u8]| {
            let mut block = Hash::default();
            block.0[..chunk.len()].copy_from_slice(chunk);
            block
        };
        encode(&(ALIASES, aliases))
            .chunks(size_of::<Hash>())
            .map(padded)
            .collect()
    }

    fn aliases(&self) -> Option<Vec<Alias>> {
        let bytes: Vec<u8> = self.blocks.iter().flat_map(|block| block.0).collect();
        let (aliases, _padding) = postcard::take_from_bytes(bytes.strip_prefix(&ALIASES)?).ok()?;
        Some(aliases)
    }
}

impl Label {
    pub fn new(bytes: Vec<u8>) -> Self {
        let aliases = decode::<Envelope>(&bytes)
            .ok()
            .and_then(|envelope| envelope.aliases());
        Self {
            bytes,
            aliases: aliases.unwrap_or_default(),
        }
    }

    pub fn envelope(&self) -> Option<Envelope> {
        decode(&self.bytes).ok()
    }

    pub fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }
}

impl From<Envelope> for Label {
    fn from(envelope: Envelope) -> Self {
        Self::new(encode(&envelope))
    }
}

impl From<ByteBuf> for Label {
    fn from(bytes: ByteBuf) -> Self {
        Self::new(bytes.into_vec())
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.bytes)
    }
}
