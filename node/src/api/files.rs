//! Files and folders that are offered beside a room. The daemon reads and writes the paths, and takes a
//! relative one from the caller's folder.

use std::{path::PathBuf, time::Duration};

use parlor_sync::{Attachment, ShortId};
use rustix::{fs::Mode, process::umask};
use serde::{Deserialize, Serialize};

use super::{
    Who, call,
    messages::{Draft, FileView},
    trust::Gap,
};
use crate::clock::Time;

pub const DEFAULT_TTL: Duration = Duration::from_secs(7 * 86_400);
/// How long a sender may be away or silent before a [`Get`] gives up.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

impl From<Attachment> for FileView {
    fn from(Attachment { name, size, sha256, folder, expires }: Attachment) -> Self {
        let expires = Time(0).plus(Duration::from_secs(expires));
        Self { name, size, sha256: sha256.to_string(), folder, expires }
    }
}

/// Takes a snapshot of a file or folder, and offers it.
#[derive(Default, Serialize, Deserialize)]
pub struct SendFile {
    pub room: String,
    pub path: PathBuf,
    /// If set, `path` is refused unless it lies in this folder once links are followed.
    pub within: Option<PathBuf>,
    /// The message that carries the offer. Its text may be empty, and its recipients fetch at once.
    pub draft: Draft,
    pub ttl: Option<Duration>,
    /// How long to wait until every recipient's node holds all the bytes.
    pub wait: Option<Duration>,
}
// Syncing a large snapshot takes as long as the disk needs.
call!(SendFile, "room/send", Anyone => Sent, progress Progress, waits |_| Duration::MAX);

#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub id: ShortId,
    #[serde(flatten)]
    pub file: FileView,
    /// Recipients, or if nobody can read it all members, that cannot read it yet.
    pub gaps: Vec<Gap>,
}

/// Fetches an offer, checks it, and gives it a name that nothing had.
#[derive(Serialize, Deserialize)]
pub struct Get {
    pub room: String,
    /// A name or an id.
    pub offer: String,
    pub to: Destination,
    /// If set, `to` is refused unless it lies in this folder once links are followed.
    pub within: Option<PathBuf>,
    pub timeout: Duration,
    /// The permissions that new files are not to have.
    pub umask: u16,
}
call!(Get, "room/get", Anyone => Got, progress Progress, waits |_| Duration::MAX);

impl Get {
    /// Into the caller's folder, with this process's umask.
    pub fn new(room: impl Into<String>, offer: impl Into<String>) -> Self {
        // The only way to read it is to set it. For that instant it is as strict as can be.
        let own = umask(Mode::RWXG | Mode::RWXO);
        umask(own);
        Self {
            room: room.into(),
            offer: offer.into(),
            to: Destination::Dir(".".into()),
            within: None,
            timeout: DEFAULT_TIMEOUT,
            umask: own.bits() as _,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Destination {
    /// Into this folder under the offer's name, numbered if that is taken.
    Dir(PathBuf),
    /// At this path, which must not exist.
    Out(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Got {
    /// Absolute. Its last part may be the sender's choice, made harmless.
    pub path: PathBuf,
    #[serde(flatten)]
    pub offer: Offer,
    /// How many bytes an earlier attempt had left, and were not fetched again.
    pub resumed: u64,
    /// How many older offers of the same name were passed over.
    pub older: usize,
}

/// Comes about ten times a second, and not at all from a call that is over sooner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    /// In bytes.
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// `send` is taking its snapshot.
    Copying,
    /// `send` is waiting for its recipients to fetch.
    Delivering,
    /// `get` is reading what an earlier attempt left.
    Checking,
    /// `get` is waiting for the sender, or for another `get` of the same bytes.
    Waiting,
    Fetching,
    Unpacking,
}

/// The offers in a room, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Files {
    pub room: String,
    /// Also those that were withdrawn or have expired.
    pub all: bool,
}
call!(Files, "room/files", Anyone => Offers);

#[derive(Serialize, Deserialize)]
pub struct Offers {
    pub files: Vec<Offer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub id: ShortId,
    /// Its sender's word: print the name only by way of [`crate::text`].
    #[serde(flatten)]
    pub file: FileView,
    pub from: Who,
    pub to: Vec<Who>,
    pub state: Standing,
    pub ts: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The sender has to be online for a [`Get`].
    Offered,
    /// This node holds all its bytes.
    Stored,
    Withdrawn,
    Expired,
}

/// Withdraws an offer of this node's, or by name every one that has that name.
#[derive(Serialize, Deserialize)]
pub struct Unsend {
    pub room: String,
    pub offer: String,
}
call!(Unsend, "room/unsend", Anyone => Offers);
