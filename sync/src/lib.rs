//! A room as replicated data. Nothing here opens a socket or a file, or reads a clock.
//!
//! An [`Entry`] is one signed [`Record`] that names the entries before it. A [`Replica`] accepts an
//! entry if its own ancestors authorise it, so every replica accepts the same ones, and its
//! [`Membership`] says which of them count. The replica keeps only what does not grow with the
//! number of messages; the rest it looks up in a [`History`] that its owner provides.
//!
//! A [`Link`] works out what one peer lacks, and [`Frame`]s carry it there. Sealed bodies hold
//! either a [`Message`] or a change to a [`Document`](documents::Document).

mod chains;
pub mod claims;
pub mod documents;
mod entry;
mod extension;
mod frame;
mod ids;
mod link;
mod membership;
mod message;
mod position;
mod presence;
mod record;
mod refusal;
mod removals;
mod replica;

pub use chains::Place;
pub use entry::{Entry, Header, MAX_ENTRY};
pub use extension::{Extension, FORMAT, Known};
pub use frame::{Frame, Item, MAX_EARLY_GRANTS, MAX_FRAME};
pub use ids::{BadId, EntryId, RoomId, ShortId, TaskId};
pub use link::Link;
pub use membership::{MAX_MEMBERS, Member, Membership};
pub use message::{Attachment, MAX_TEXT, Message, Recipient};
pub use position::{CLOCK_TOLERANCE, Position};
pub use presence::Presence;
pub use record::{Agreement, DocumentId, Finished, KeyId, MAX_BODY, Record, Role, Sealed};
pub use refusal::Refusal;
pub use replica::{History, MAX_GROUP_BYTES, MAX_GROUP_ENTRIES, Origin, Replica, Slot};

/// The one binary encoding of the wire and the store: postcard.
pub fn encode<T: serde::Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(96);
    encode_onto(&mut bytes, value);
    bytes
}

/// Appends what [`encode`] would return.
pub fn encode_onto<T: serde::Serialize + ?Sized>(bytes: &mut Vec<u8>, value: &T) {
    postcard::to_io(value, bytes).expect("our types have no sequence of unknown length");
}

/// The inverse of [`encode`]. Bytes left over are an error.
pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Refusal> {
    match decode_prefix(bytes)? {
        (value, []) => Ok(value),
        _ => Err(Refusal::Malformed),
    }
}

/// For a value that a later version may have added fields to. It also returns their bytes.
fn decode_prefix<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), Refusal> {
    postcard::take_from_bytes(bytes).map_err(|_| Refusal::Malformed)
}
