//! Builds a document from the entries of its room.

use std::collections::{BTreeMap, BTreeSet};

use parlor_api::{
    Result, text,
    workplace::{HistoryEntry, OtherVersion},
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    DocumentId, Record, RoomId,
    documents::{self, BadChange, Document},
};

use crate::core::{Body, Room, Row, State, Visibility};

/// How many bytes of another version a warning quotes.
const QUOTED_VERSION: usize = 200;
/// How many bytes are shown of what a writer calls its edit.
const MAX_EDIT_NAME: usize = 32;

/// A document, as far as this node can read it.
pub struct Loaded {
    pub room: RoomId,
    pub id: DocumentId,
    pub document: Document,
    /// The edits that it is made of, oldest first.
    pub edits: Vec<AppliedEdit>,
    /// The writers of edits that cannot be read here, and that nobody has adopted.
    pub unreadable: Vec<PublicKey>,
    /// A line for each edit that is missing from it, which names the writer.
    pub problems: Vec<String>,
    pub other_versions: Vec<OtherVersion>,
}

pub struct AppliedEdit {
    pub row: Row,
    pub writer: PublicKey,
    /// The edit that its writer says it repeats, if it is an adoption.
    adopts: Option<Row>,
    pub change: Vec<u8>,
}

impl Loaded {
    pub fn text(&self) -> &str {
        &self.document.content().text
    }

    /// Its problems, and a line with the start of each other version of its text.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.problems.clone();
        for version in &self.other_versions {
            warnings.push(version.problem(QUOTED_VERSION));
        }
        warnings
    }

    /// The numbers of the rows that it is made of.
    pub(super) fn rows(&self) -> BTreeSet<u64> {
        self.edits.iter().map(|edit| edit.row.seq()).collect()
    }
}

impl AppliedEdit {
    /// Where it was first published.
    pub fn original(&self) -> &Row {
        self.adopts.as_ref().unwrap_or(&self.row)
    }

    pub fn describe(&self, state: &State, room: &Room) -> HistoryEntry {
        let name = documents::describe(&self.change).unwrap_or_default();
        let mut what = text::printable(text::clip(&name, MAX_EDIT_NAME));
        // Only the adopter's word says who first wrote it.
        if let Some(original) = &self.adopts {
            what += &format!(", for {}", state.who(writer_of(room, original)));
        }
        HistoryEntry {
            ts: self.original().time,
            by: state.who(self.writer),
            what,
        }
    }
}

pub fn load(state: &State, room: &Room, id: DocumentId) -> Result<Loaded> {
    let rows: Vec<Row> = state.rows(room).edits(id).collect();
    load_rows(state, room, id, &rows)
}

/// The document as only these of its rows make it.
pub(super) fn load_rows(
    state: &State,
    room: &Room,
    id: DocumentId,
    rows: &[Row],
) -> Result<Loaded> {
    let edits = readable_edits(state, room, rows)?;
    let unreadable = unreadable_writers(state, room, rows, &edits)?;
    let changes: Vec<Vec<u8>> = edits.iter().map(|edit| edit.change.clone()).collect();
    let (mut document, refused) = Document::load(&changes);

    // While an edit is unreadable, those that build on it are only waiting for it.
    let was_redacted = unreadable.is_empty() && rows.iter().any(|row| row.body == Body::Erased);
    let detached = if was_redacted {
        document.detached()
    } else {
        Vec::new()
    };
    let problems = problems(state, &edits, &unreadable, &refused, &detached);
    let other_versions = other_versions(state, &document, &edits);
    Ok(Loaded {
        room: room.id,
        id,
        document,
        edits,
        unreadable,
        problems,
        other_versions,
    })
}

/// In the order in which they were first published. An adoption of an edit that is here is left out.
fn readable_edits(state: &State, room: &Room, rows: &[Row]) -> Result<Vec<AppliedEdit>> {
    let by_id: BTreeMap<_, _> = rows.iter().map(|row| (row.id, *row)).collect();
    let mut known_changes = BTreeSet::new();
    let mut edits = Vec::new();
    for row in rows
        .iter()
        .filter(|row| row.visibility == Visibility::Shown)
    {
        let (entry, change) = state.plain(room, row)?;
        let adopts = match entry.header.record {
            Record::Adopt { original, .. } => by_id.get(&original).copied(),
            _ => None,
        };
        let is_new = known_changes.insert(Hash::of(&change));
        if is_new || adopts.is_none() {
            edits.push(AppliedEdit {
                row: *row,
                writer: writer_of(room, row),
                adopts,
                change,
            });
        }
    }
    edits.sort_by_key(|edit| edit.original().id);
    Ok(edits)
}

fn unreadable_writers(
    state: &State,
    room: &Room,
    rows: &[Row],
    edits: &[AppliedEdit],
) -> Result<Vec<PublicKey>> {
    let mut writers = Vec::new();
    for row in rows
        .iter()
        .filter(|row| row.visibility == Visibility::Waiting)
    {
        let writer = writer_of(room, row);
        let has_copy = edits
            .binary_search_by_key(&row.id, |edit| edit.original().id)
            .is_ok();
        if has_copy && room.role_of(&writer).is_none() {
            continue;
        }
        // An adoption that cannot be read only repeats another edit.
        if !matches!(state.read(row)?.entry.header.record, Record::Adopt { .. }) {
            writers.push(writer);
        }
    }
    Ok(writers)
}

/// `refused` and `detached` are positions in `edits`.
fn problems(
    state: &State,
    edits: &[AppliedEdit],
    unreadable: &[PublicKey],
    refused: &[(usize, BadChange)],
    detached: &[usize],
) -> Vec<String> {
    let mut problems = BTreeSet::new();
    for writer in unreadable {
        problems.insert(format!("an edit by {} cannot be read", state.who(*writer)));
    }
    for (position, cause) in refused {
        let writer = state.who(edits[*position].writer);
        problems.insert(format!("an edit by {writer} is left out: {cause}"));
    }
    for position in detached {
        let writer = state.who(edits[*position].writer);
        problems.insert(format!(
            "an edit by {writer} is left out: it was made to a text that has been redacted"
        ));
    }
    problems.into_iter().collect()
}

fn other_versions(state: &State, document: &Document, edits: &[AppliedEdit]) -> Vec<OtherVersion> {
    let mut versions = Vec::new();
    for version in &document.content().other_versions {
        let edit = &edits[version.change];
        versions.push(OtherVersion {
            ts: edit.original().time,
            by: state.who(edit.writer),
            text: version.text.clone(),
        });
    }
    versions
}

pub(super) fn writer_of(room: &Room, row: &Row) -> PublicKey {
    room.replica.author(row.slot.origin)
}
