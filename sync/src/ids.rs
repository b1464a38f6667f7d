use std::{fmt, str::FromStr};

use data_encoding::BASE32_DNSSEC as BASE32;
use parlor_crypto::Hash;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Names an entry. The order of ids is a causal order, and while clocks agree it is also the timeline.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct EntryId {
    /// The author's clock in microseconds, or one more than the latest entry it names if that is later.
    pub stamp: u64,
    /// Of the whole entry, signature included.
    pub hash: Hash,
}

/// The hash of a room's founding entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct RoomId(pub Hash);

/// An entry's id as people see it: the stamp and 64 bits of the hash. It sorts as the full id does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct ShortId(pub [u8; 15]);

/// Chosen at random by whoever adds the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct TaskId(pub [u8; 10]);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not an id")]
pub struct BadId(String);

impl EntryId {
    /// Bytes that sort as the id does, and start with those of its [`ShortId`].
    pub fn to_bytes(&self) -> [u8; 39] {
        let mut bytes = [0; 39];
        bytes[..7].copy_from_slice(&self.stamp.to_be_bytes()[1..]);
        bytes[7..].copy_from_slice(&self.hash.0);
        bytes
    }

    pub fn short(&self) -> ShortId {
        let bytes = self.to_bytes();
        ShortId(std::array::from_fn(|index| bytes[index]))
    }
}

impl ShortId {
    pub fn stamp(&self) -> u64 {
        self.0[..7]
            .iter()
            .fold(0, |stamp, byte| stamp << 8 | u64::from(*byte))
    }

    /// The start of the entry's hash.
    pub fn hash(&self) -> [u8; 8] {
        std::array::from_fn(|index| self.0[7 + index])
    }
}

/// Base 32 for people and JSON, bytes on the wire.
macro_rules! printed_id {
    ($id:ident, $len:literal, |$this:ident| $bytes:expr, $from_bytes:expr) => {
        impl fmt::Display for $id {
            fn fmt(&$this, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(BASE32.encode_mut_str(&$bytes, &mut [0; ($len * 8usize).div_ceil(5)]))
            }
        }

        impl FromStr for $id {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                let digits = text.trim().as_bytes();
                let mut bytes = [0; $len];
                let whole = BASE32.decode_len(digits.len()) == Ok($len) && BASE32.decode_mut(digits, &mut bytes).is_ok();
                whole.then_some(bytes).map($from_bytes).ok_or_else(|| BadId(text.to_owned()))
            }
        }

        impl Serialize for $id {
            fn serialize<S: Serializer>(&$this, out: S) -> Result<S::Ok, S::Error> {
                if out.is_human_readable() { out.collect_str($this) } else { $bytes.serialize(out) }
            }
        }

        impl<'de> Deserialize<'de> for $id {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                if input.is_human_readable() {
                    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
                } else {
                    <[u8; $len]>::deserialize(input).map($from_bytes)
                }
            }
        }
    };
}

printed_id!(RoomId, 32, |self| self.0.0, |bytes| RoomId(Hash(bytes)));
printed_id!(ShortId, 15, |self| self.0, ShortId);
printed_id!(TaskId, 10, |self| self.0, TaskId);

impl RoomId {
    /// A prefix that commands accept in place of the id.
    pub fn short(&self) -> String {
        self.to_string()[..10].to_owned()
    }
}
