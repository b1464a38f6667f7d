//! What is said on a stream for files: one [`Request`], and then its answer.

use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};

use crate::net::StreamProtocol;

pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/files/1");
/// The longest frame. A file's bytes travel between frames, not in them.
pub const MAX_FRAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OfferId {
    pub room: RoomId,
    pub id: ShortId,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Asks an offer's sender for its bytes from this offset on. Answered with [`Part`]s.
    Bytes(OfferId, u64),
    /// The sender asks a recipient how far it is. Answered with a [`Holding`].
    Holding(OfferId),
}

#[derive(Serialize, Deserialize)]
pub enum Part {
    /// So many bytes follow this frame.
    Bytes(u32),
    /// That was all. A stream that ends without this was cut.
    End,
    /// It may come at any point, since trust and offers end at any time.
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Refusal {
    /// The only answer that a stranger gets, whether or not the room and the offer exist.
    Untrusted,
    Gone,
    Damaged,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Holding {
    /// So many bytes: none if the offer itself has yet to arrive.
    Part(u64),
    Whole,
    Declined(Declined),
}

/// Why a recipient does not fetch an offer until it is told to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Declined {
    TooLarge,
    OverQuota,
    Disk,
    /// The sender did not give the bytes that it announced.
    Mismatch,
}
