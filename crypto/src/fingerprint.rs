use std::{fmt, str::FromStr};

use bech32::{Bech32m, Hrp, primitives::decode::CheckedHrpstring};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Hash;

const PREFIX: Hrp = Hrp::parse_unchecked("parlor");
const PRINTED_LEN: usize = 65;

/// The SHA-256 of a node's public key. It prints as Bech32m, so a typing mistake is caught.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct Fingerprint(pub Hash);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FingerprintError {
    #[error("a fingerprint starts with `parlor1`")]
    Prefix,
    #[error("a fingerprint has {PRINTED_LEN} characters and this has {0}")]
    Length(usize),
    #[error("the fingerprint's checksum does not match, so a character is wrong")]
    Checksum,
}

impl Fingerprint {
    /// Enough to tell members apart on a screen. Never enough to decide on trust.
    pub fn short(&self) -> String {
        self.to_string()[..19].to_owned()
    }
}

impl FromStr for Fingerprint {
    type Err = FingerprintError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        if !text.starts_with("parlor1") {
            return Err(FingerprintError::Prefix);
        }
        if text.chars().count() != PRINTED_LEN {
            return Err(FingerprintError::Length(text.chars().count()));
        }
        let checked =
            CheckedHrpstring::new::<Bech32m>(&text).map_err(|_| FingerprintError::Checksum)?;
        let bytes: Vec<u8> = checked.byte_iter().collect();
        bytes
            .try_into()
            .map(|bytes| Self(Hash(bytes)))
            .map_err(|_| FingerprintError::Checksum)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bech32::encode_lower_to_fmt::<Bech32m, _>(f, PREFIX, &self.0.0).map_err(|_| fmt::Error)
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.short())
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.serialize_str(&self.to_string())
        } else {
            self.0.serialize(out)
        }
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            String::deserialize(input)?
                .parse()
                .map_err(serde::de::Error::custom)
        } else {
            Hash::deserialize(input).map(Self)
        }
    }
}
