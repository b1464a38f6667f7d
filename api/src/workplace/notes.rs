//! Notes: the room's shared memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HistoryEntry, OtherVersion};
use crate::call;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoteView {
    pub name: String,
    pub text: String,
    pub updated: Option<HistoryEntry>,
    pub problems: Vec<String>,
    /// Empty in a list.
    pub other_versions: Vec<OtherVersion>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNote {
    pub room: String,
    pub name: String,
    /// A later `PutNote` is not taken to be based on this reading.
    #[serde(default)]
    pub glance: bool,
}
call!(GetNote, "note/get", Anyone => NoteView);

/// Replaces the text that the session last read, or with `None` removes the note. The reply has the
/// text as it is now, with whatever others have changed since. If that overlaps, the error is `Refused`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PutNote {
    pub room: String,
    pub name: String,
    pub text: Option<String>,
}
call!(PutNote, "note/put", Anyone => NoteView);

/// Erases a note with all its earlier versions, also one that was removed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RedactNote {
    pub room: String,
    pub name: String,
}
call!(RedactNote, "note/redact", Anyone => Redacted);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Redacted {
    pub edits: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListNotes {
    pub room: String,
}
call!(ListNotes, "note/list", Anyone => Notes);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    /// By name, each with only the first line of its text.
    pub notes: Vec<NoteView>,
    pub unreadable: usize,
}
