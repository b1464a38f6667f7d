//! One task: the fields of its document, and what lists need of them.

use parlor_api::{Result, time::Time};
use parlor_crypto::{Fingerprint, Hash, PublicKey};
use parlor_sync::{DocumentId, EntryId, TaskId};
use serde::{Deserialize, Serialize};

use crate::{
    claims::tasks::TaskPath,
    core::{Body, Room, Row, State, Visibility},
};

// The description is the document's text. Each dependency and path is a field of its own, so that
// those added apart both survive. A path's value names its repository.
pub const TITLE: &str = "title";
pub const ASSIGNEE: &str = "assignee";
pub const BLOCKED: &str = "blocked";
pub const STARTED: &str = "started";
pub const NOTES: &str = "notes";
pub const DEPENDENCY: &str = "after:";
pub const PATH: &str = "path:";

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: TaskId,
    /// The id of its first edit, which orders tasks alike on every node.
    pub created: EntryId,
    pub creator: PublicKey,
    pub updated: Time,
    /// The name of its claim.
    pub claim: Hash,
    pub title: Option<String>,
    pub description: String,
    pub depends_on: Vec<TaskId>,
    pub paths: Vec<TaskPath>,
    pub assignee: Option<Fingerprint>,
    pub blocked: Option<String>,
    pub notes: Option<String>,
    pub was_started: bool,
    /// An edit that this node cannot read may have blocked it, or given it a dependency.
    pub unreadable: Option<PublicKey>,
}

impl Summary {
    /// `None` if none of its edits counts.
    pub fn read(state: &State, room: &Room, id: TaskId, claim: Hash) -> Result<Option<Self>> {
        let document = DocumentId::Task(id);
        // A redacted task keeps its author and its place in the list.
        let was_erased =
            |row: &Row| row.body == Body::Erased && room.replica.counts(row.slot.origin, row.needs);
        let edits = state.rows(room).edits(document);
        let rows: Vec<Row> = edits
            .filter(|row| row.visibility != Visibility::Hidden || was_erased(row))
            .collect();
        let Some((first, last)) = rows.first().zip(rows.last()) else {
            return Ok(None);
        };
        let loaded = state.document(room, document)?;
        let content = loaded.document.content();
        let field = |name: &str| content.field(name).map(str::to_owned);
        let named = |prefix| {
            content
                .fields
                .keys()
                .filter_map(move |name: &String| name.strip_prefix(prefix))
        };
        Ok(Some(Self {
            id,
            created: first.id,
            creator: room.replica.author(first.slot.origin),
            updated: last.time,
            claim,
            title: field(TITLE),
            description: content.text.clone(),
            depends_on: named(DEPENDENCY).filter_map(|id| id.parse().ok()).collect(),
            paths: named(PATH)
                .filter_map(|path| {
                    Some(TaskPath {
                        repository: field(&format!("{PATH}{path}"))?,
                        path: path.to_owned(),
                    })
                })
                .collect(),
            assignee: content.field(ASSIGNEE).and_then(|who| who.parse().ok()),
            blocked: field(BLOCKED),
            notes: field(NOTES),
            was_started: content.field(STARTED).is_some(),
            unreadable: loaded.unreadable.first().copied(),
        }))
    }

    /// All that a search looks through.
    pub fn texts(&self) -> Vec<&str> {
        let optional = [&self.title, &self.blocked, &self.notes]
            .into_iter()
            .flatten();
        optional
            .chain([&self.description])
            .chain(self.paths.iter().map(|kept| &kept.path))
            .map(String::as_str)
            .collect()
    }
}
