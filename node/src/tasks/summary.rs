//! One task: the fields of its document, and what lists need of them.

use parlor_api::{Result, time::Time};
use parlor_crypto::{Fingerprint, Hash, PublicKey};
use parlor_sync::{DocumentId, EntryId, TaskId, documents::Content};
use serde::{Deserialize, Serialize};

use crate::{
    claims::tasks::TaskPath,
    core::{Body, Room, Row, State, Visibility},
    documents,
};

// The description is the document's text.
pub const TITLE: &str = "title";
pub const ASSIGNEE: &str = "assignee";
pub const BLOCKED: &str = "blocked";
pub const STARTED: &str = "started";
pub const NOTES: &str = "notes";
// Each dependency and path is a field of its own, with one of these prefixes, so that those which are
// added apart both survive. A path's value names its repository.
pub const DEPENDENCY: &str = "after:";
pub const PATH: &str = "path:";

#[derive(Clone, Serialize, Deserialize)]
pub struct TaskSummary {
    pub id: TaskId,
    /// The id of its first edit, which orders tasks alike on every node.
    pub created: EntryId,
    pub creator: PublicKey,
    pub updated: Time,
    pub claim_name: Hash,
    pub title: Option<String>,
    pub description: String,
    pub depends_on: Vec<TaskId>,
    pub paths: Vec<TaskPath>,
    pub assignee: Option<Fingerprint>,
    pub blocked: Option<String>,
    pub notes: Option<String>,
    pub was_started: bool,
    /// The writer of an edit that this node cannot read, which may have blocked it or given it a dependency.
    pub unreadable: Option<PublicKey>,
}

impl TaskSummary {
    /// `None` if none of its edits counts.
    pub(super) fn read(
        state: &State,
        room: &Room,
        id: TaskId,
        claim_name: Hash,
    ) -> Result<Option<Self>> {
        let document = DocumentId::Task(id);
        let edits: Vec<Row> = state
            .rows(room)
            .edits(document)
            .filter(|row| counts(room, row))
            .collect();
        let (Some(first), Some(last)) = (edits.first(), edits.last()) else {
            return Ok(None);
        };
        let loaded = documents::load(state, room, document)?;
        let content = loaded.document.content();
        let field = |name: &str| content.field(name).map(str::to_owned);
        Ok(Some(Self {
            id,
            created: first.id,
            creator: room.replica.author(first.slot.origin),
            updated: last.time,
            claim_name,
            title: field(TITLE),
            description: content.text.clone(),
            depends_on: dependencies(content),
            paths: paths(content),
            assignee: content.field(ASSIGNEE).and_then(|who| who.parse().ok()),
            blocked: field(BLOCKED),
            notes: field(NOTES),
            was_started: content.field(STARTED).is_some(),
            unreadable: loaded.unreadable.first().copied(),
        }))
    }

    /// All that a search looks through.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = vec![self.description.as_str()];
        for field in [&self.title, &self.blocked, &self.notes] {
            texts.extend(field.as_deref());
        }
        texts.extend(self.paths.iter().map(|place| place.path.as_str()));
        texts
    }
}

/// An erased edit still counts, so that a redacted task keeps its author and its place in the list.
fn counts(room: &Room, edit: &Row) -> bool {
    if edit.body == Body::Erased {
        return room.replica.counts(edit.slot.origin, edit.needs);
    }
    edit.visibility != Visibility::Hidden
}

fn dependencies(content: &Content) -> Vec<TaskId> {
    let dependency = |field: &String| field.strip_prefix(DEPENDENCY)?.parse().ok();
    content.fields.keys().filter_map(dependency).collect()
}

fn paths(content: &Content) -> Vec<TaskPath> {
    let path = |field: &String| {
        Some(TaskPath {
            path: field.strip_prefix(PATH)?.to_owned(),
            repository: content.field(field)?.to_owned(),
        })
    };
    content.fields.keys().filter_map(path).collect()
}
