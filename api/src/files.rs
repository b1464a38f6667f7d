//! Files and folders that are offered beside a room. The daemon reads and writes the paths, and takes a
//! relative one from the caller's folder. It keeps an agent to its workspace.

use std::{path::PathBuf, time::Duration};

pub use parlor_platform::open_folder::OpenFolder;
use parlor_platform::this_process;
use parlor_sync::{Attachment, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Who, call,
    messages::{Draft, FileView, Unreached},
    time::Time,
    trust::Gap,
};

pub const DEFAULT_TTL: Duration = Duration::from_secs(7 * 86_400);
/// How long a sender may be away or silent before a [`Get`] gives up.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

impl From<Attachment> for FileView {
    fn from(
        Attachment {
            name,
            size,
            sha256,
            folder,
            expires,
        }: Attachment,
    ) -> Self {
        let expires = Time(0).plus(Duration::from_secs(expires));
        Self {
            name,
            size,
            sha256: sha256.to_string(),
            folder,
            expires,
        }
    }
}

/// Takes a snapshot of a file or folder, and offers it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SendFile {
    pub room: String,
    pub path: PathBuf,
    /// Also a folder's `.git` and ignored files. Only the operator may ask for them.
    pub all: bool,
    /// The message that carries the offer. Its text may be empty, and its recipients fetch at once.
    pub draft: Draft,
    pub ttl: Option<Duration>,
    /// How long to wait until every recipient's node holds all the bytes.
    pub wait: Option<Duration>,
}
// Syncing a large snapshot takes as long as the disk needs.
call!(SendFile, "room/send", Anyone => Sent, progress Progress, waits |_| Duration::MAX);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sent {
    pub id: ShortId,
    #[serde(flatten)]
    pub file: FileView,
    /// Recipients, or if nobody can read it all members, that cannot read it yet.
    pub gaps: Vec<Gap>,
    /// Empty unless the offer is urgent.
    #[serde(flatten)]
    pub unreached: Unreached,
    /// How many files and folders in it were left out. `None` if `--op` showed the call to be a repeat.
    pub left_out: Option<usize>,
}

/// Fetches an offer, checks it, and gives it a name that nothing had.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Get {
    pub room: String,
    /// A name or an id.
    pub offer: String,
    pub to: Destination,
    pub timeout: Duration,
    /// The permissions that new files are not to have.
    pub umask: u16,
}
call!(Get, "room/get", Anyone => Got, progress Progress, waits |_| Duration::MAX);

impl Get {
    /// Into the usual folder, with this process's umask.
    pub fn new(room: impl Into<String>, offer: impl Into<String>) -> Self {
        Self {
            room: room.into(),
            offer: offer.into(),
            to: Destination::Usual,
            timeout: DEFAULT_TIMEOUT,
            umask: this_process::umask() as u16,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub enum Destination {
    /// As `Dir`, into an agent's download folder or the operator's current one.
    Usual,
    /// As `Usual`, under this name in place of the offer's.
    Named(String),
    /// Into this folder under the offer's name, numbered if that is taken.
    Dir(PathBuf),
    /// At this path, which must not exist.
    Out(PathBuf),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Got {
    /// Absolute. Its last part may be the sender's choice, made harmless.
    pub path: PathBuf,
    #[serde(flatten)]
    pub offer: Offer,
    /// How many bytes an earlier attempt had left, and were not fetched again.
    pub resumed: u64,
    /// How many older offers of the same name were passed over.
    pub older: usize,
    /// How many entries of a folder got a `_` before their names, so that no program obeys them.
    pub renamed: usize,
}

impl Got {
    /// A sentence on the entries that were renamed, if any were.
    pub fn renaming(&self) -> Option<String> {
        let names = crate::text::count(self.renamed, "name");
        (self.renamed > 0)
            .then(|| format!("So that no program obeys them, `_` was put before {names} in it."))
    }
}

/// Comes about ten times a second, and not at all from a call that is over sooner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub phase: Phase,
    /// In bytes.
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Files {
    pub room: String,
    /// Also those that were withdrawn or have expired.
    pub all: bool,
}
call!(Files, "room/files", Anyone => Offers);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Offers {
    pub files: Vec<Offer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub id: ShortId,
    /// Its sender's word: print the name only by way of [`crate::text`].
    #[serde(flatten)]
    pub file: FileView,
    pub from: Who,
    pub to: Vec<Who>,
    pub state: OfferState,
    pub ts: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OfferState {
    /// The sender has to be online for a [`Get`].
    Offered,
    /// This node holds all its bytes.
    Stored,
    Withdrawn,
    Expired,
}

/// Withdraws an offer of this node's, or by name every one that has that name.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Unsend {
    pub room: String,
    pub offer: String,
}
call!(Unsend, "room/unsend", Anyone => Offers);

/// How long the daemon may take to go through a large workspace.
const WALK_TIME: Duration = Duration::from_secs(600);

/// The content of a text file.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadText {
    pub path: PathBuf,
}
call!(ReadText, "workspace/read", Anyone => String);

/// The files under `path` that git does not ignore, named from the working folder.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListFiles {
    pub path: PathBuf,
    /// The list ends once it is longer than this many bytes.
    pub limit: usize,
}
call!(ListFiles, "workspace/list", Anyone => Vec<String>, waits |_| WALK_TIME);

/// The lines in those files that match a regular expression, each as `FILE:NUMBER: TEXT`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SearchFiles {
    pub path: PathBuf,
    pub pattern: String,
    /// As for [`ListFiles`].
    pub limit: usize,
}
call!(SearchFiles, "workspace/search", Anyone => Vec<String>, waits |_| WALK_TIME);

/// Where `path` really is, if the caller may write there. The caller does the writing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Writable {
    pub path: PathBuf,
}
call!(Writable, "workspace/writable", Anyone => PathBuf);
