//! A ticket as it is pasted, and the exchange in which it is redeemed.

use std::{fmt, str::FromStr};

use data_encoding::BASE32_DNSSEC as BASE32;
use libp2p::Multiaddr;
use parlor_api::{Error, fail, time::Time};
use parlor_crypto::{Card, PublicKey, SealingKey};
use parlor_sync::{EntryId, MAX_MEMBERS, RoomId, decode, encode};
use serde::{Deserialize, Serialize};

use crate::net::StreamProtocol;

pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/join/1");
/// The longest frame of the exchange, in bytes.
pub const MAX_EXCHANGE: usize = 4096;
const PREFIX: &str = "ticket1";

/// Printed as the prefix, then in base 32 these fields and their CRC-32.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub room: RoomId,
    pub issuer: PublicKey,
    /// The secret by which the issuer knows the invitation.
    pub token: [u8; 16],
    pub expires: Time,
    /// The issuer's own, and circuits to it through members that may be easier to reach.
    pub addresses: Vec<Multiaddr>,
    /// Where the issuer dials the joiner, as it was typed.
    pub at: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Application {
    pub token: [u8; 16],
    pub card: Card,
}

#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub assignment: EntryId,
    /// A relay gets none.
    pub secret: Option<SealingKey>,
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the ticket is void: since it was made it was revoked, a member was removed, or its issuer was restored"
    )]
    Void,
    #[error("the ticket has expired")]
    Expired,
    #[error("the ticket is spent: it has been used as often as it may be")]
    Spent,
    #[error("this node has left or was removed since the ticket was issued")]
    Departed,
    #[error("its issuer may no longer admit anyone in that role")]
    Powerless,
    #[error("the room has {MAX_MEMBERS} members, which is the limit")]
    Full,
    #[error("its issuer could not record the admission")]
    Failed,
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
            fail!(
                Usage,
                "that is not a ticket, which starts with `{PREFIX}`. An admin makes one with `parlor room invite`."
            )
        };
        let bytes = BASE32.decode(body.as_bytes()).unwrap_or_default();
        let intact = bytes
            .split_last_chunk()
            .filter(|(fields, crc)| crc32fast::hash(fields).to_be_bytes() == **crc);
        let Some(ticket) = intact.and_then(|(fields, _)| decode(fields).ok()) else {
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
