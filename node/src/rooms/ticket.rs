//! A ticket as it is printed and pasted.

use std::{fmt, str::FromStr};

use data_encoding::BASE32_DNSSEC as BASE32;
use libp2p::Multiaddr;
use parlor_api::{Error, fail, reasons::RoomReason, time::Time};
use parlor_crypto::PublicKey;
use parlor_sync::{RoomId, decode, encode};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "ticket1";

/// The secret by which an issuer knows its ticket.
pub type Token = [u8; 16];

/// Printed as the prefix, then in base 32 these fields and their CRC-32.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub room: RoomId,
    pub issuer: PublicKey,
    pub token: Token,
    pub expires: Time,
    /// The issuer's own, and circuits to it through members that may be easier to reach.
    pub addresses: Vec<Multiaddr>,
    /// Where the issuer dials the joiner, as it was typed.
    pub at: Option<String>,
}

impl Ticket {
    pub(super) fn addresses_as_text(&self) -> Vec<String> {
        self.addresses.iter().map(ToString::to_string).collect()
    }

    /// `None` unless `text` is the fields of a ticket and their checksum.
    fn from_base32(text: &str) -> Option<Self> {
        let bytes = BASE32.decode(text.as_bytes()).ok()?;
        let (fields, checksum) = bytes.split_last_chunk()?;
        if crc32fast::hash(fields).to_be_bytes() != *checksum {
            return None;
        }
        decode(fields).ok()
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = encode(self);
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        write!(f, "{PREFIX}{}", BASE32.encode(&bytes))
    }
}

impl FromStr for Ticket {
    type Err = Error;

    /// Mail and chat wrap long lines and add quotes, so only letters and digits count.
    fn from_str(text: &str) -> Result<Self, Error> {
        let text: String = text
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect();
        let Some(body) = text.strip_prefix(PREFIX) else {
            if text.starts_with("ticket") {
                fail!(
                    Version,
                    "that ticket is from another version of Parlor. Use the same version on both sides."
                );
            }
            fail!(RoomReason::NotATicket {
                prefix: PREFIX.to_owned()
            })
        };
        let Some(ticket) = Self::from_base32(body) else {
            fail!(
                Usage,
                "the ticket is cut off or mistyped: its checksum does not match. Copy all of it again."
            )
        };
        Ok(ticket)
    }
}

#[cfg(test)]
mod tests {
    use parlor_crypto::Hash;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn ticket_survives_wrapping_and_no_cut_goes_unnoticed(key: [u8; 32], token: [u8; 16], at: prop::sample::Index) {
            let addresses = vec!["/ip4/192.0.2.1/tcp/1".parse().unwrap()];
            let ticket = Ticket { room: RoomId(Hash(key)), issuer: PublicKey(key), token, expires: Time(7), addresses, at: None };
            let text = ticket.to_string();
            let (head, tail) = text.split_at(at.index(text.len()));
            prop_assert!(head.parse::<Ticket>().is_err());
            prop_assert_eq!(format!("\u{feff}`{head}\r\n> {}`\n", tail.to_uppercase()).parse::<Ticket>().unwrap(), ticket);
        }
    }
}
