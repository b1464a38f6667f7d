use parlor_crypto::{Fingerprint, Hash};
use serde::{Deserialize, Serialize};

use crate::{Refusal, ShortId, decode_prefix};

/// The longest text of a message, in bytes.
pub const MAX_TEXT: usize = 4 * 1024 * 1024;

/// What the sealed body of a message holds. Every field is its author's word, and no more than that.
/// Later versions add fields at the end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The id of the session that wrote it, and what that session was called then.
    pub session: String,
    pub session_name: String,
    pub kind: String,
    pub to: Vec<Recipient>,
    pub urgent: bool,
    /// The recipients are asked to acknowledge it.
    pub ack: bool,
    /// After how many milliseconds an answer is overdue, if the author says.
    pub due: Option<u64>,
    pub re: Option<ShortId>,
    pub work: Option<String>,
    /// How many wakes in a row led to it with no person's prompt between.
    pub hops: u8,
    pub text: String,
    pub attachment: Option<Attachment>,
}

impl Message {
    /// The types that Parlor acts on: a question, and the reply that only says "seen".
    pub const ASK: &str = "ask";
    pub const ACK: &str = "ack";

    /// Reads an opened body, and passes over the fields that this version does not know.
    pub fn decode(plain: &[u8]) -> Result<Self, Refusal> {
        decode_prefix(plain).map(|(message, _)| message)
    }

    /// As [`decode`](Self::decode), and says whether there were such fields.
    pub fn decode_noting_newer(plain: &[u8]) -> Result<(Self, bool), Refusal> {
        decode_prefix(plain).map(|(message, newer_fields)| (message, !newer_fields.is_empty()))
    }
}

/// By fingerprint, since an alias means something only on the node that chose it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    pub fingerprint: Fingerprint,
    /// A session's id or name.
    pub session: Option<String>,
}

/// Announces a file or folder whose bytes travel beside the room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub size: u64,
    pub sha256: Hash,
    pub folder: bool,
    /// Seconds since 1970, by the sender's clock.
    pub expires: u64,
}
