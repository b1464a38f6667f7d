//! A room's documents, read from and written to its entries.

use std::collections::{BTreeMap, BTreeSet};

use parlor_api::{
    Result, text,
    workplace::{Event, OtherVersion},
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    DocumentId, Record, RoomId,
    documents::{self, Document},
};

use crate::core::{Body, Draft, Room, Row, State, Visibility};

pub struct Loaded {
    pub document: Document,
    /// The edits that it is made of, oldest first.
    pub edits: Vec<Applied>,
    /// The writers of edits that cannot be read here, and that nobody has adopted.
    pub unreadable: Vec<PublicKey>,
    /// Each edit that is missing from it, with its writer.
    pub problems: Vec<String>,
    pub other_versions: Vec<OtherVersion>,
}

impl Loaded {
    /// Its problems, and a line with the start of each other version of its text.
    pub fn warnings(&self) -> Vec<String> {
        let versions = self
            .other_versions
            .iter()
            .map(|version| version.problem(200));
        self.problems.iter().cloned().chain(versions).collect()
    }
}

pub struct Applied {
    pub row: Row,
    /// The edit that its writer says it repeats, if it is an adoption.
    pub adopts: Option<Row>,
    pub change: Vec<u8>,
}

impl Applied {
    /// Its first publication.
    pub fn original(&self) -> &Row {
        self.adopts.as_ref().unwrap_or(&self.row)
    }
}

impl State {
    pub fn document(&self, room: &Room, id: DocumentId) -> Result<Loaded> {
        self.document_of(room, id, |_| true)
    }

    /// The document as only some of its rows make it.
    pub fn document_of(
        &self,
        room: &Room,
        id: DocumentId,
        include: impl Fn(&Row) -> bool,
    ) -> Result<Loaded> {
        let rows: Vec<Row> = self.rows(room).edits(id).filter(include).collect();
        let by_id: BTreeMap<_, _> = rows.iter().map(|row| (row.id, row)).collect();
        let (mut edits, mut changes) = (Vec::new(), BTreeSet::new());
        for row in rows
            .iter()
            .filter(|row| row.visibility == Visibility::Shown)
        {
            let (entry, change) = self.plain(room, row)?;
            let adopts = match entry.header.record {
                Record::Adopt { original, .. } => by_id.get(&original).map(|row| **row),
                _ => None,
            };
            if changes.insert(Hash::of(&change)) || adopts.is_none() {
                edits.push(Applied {
                    row: *row,
                    adopts,
                    change,
                });
            }
        }
        edits.sort_by_key(|edit| edit.original().id);
        let writer = |row: &Row| room.replica.author(row.slot.origin);
        let is_adopted = |row: &Row| {
            room.role_of(&writer(row)).is_none()
                && edits
                    .binary_search_by_key(&row.id, |edit| edit.original().id)
                    .is_ok()
        };
        let mut unreadable = Vec::new();
        for row in rows
            .iter()
            .filter(|row| row.visibility == Visibility::Waiting && !is_adopted(row))
        {
            // An adoption that cannot be read only repeats another edit.
            if !matches!(self.read(row)?.entry.header.record, Record::Adopt { .. }) {
                unreadable.push(writer(row));
            }
        }
        let (mut document, refused) = Document::load(
            &edits
                .iter()
                .map(|edit| edit.change.clone())
                .collect::<Vec<_>>(),
        );
        let left_out = refused.into_iter().map(|(at, cause)| {
            format!(
                "an edit by {} is left out: {cause}",
                self.who(writer(&edits[at].row))
            )
        });
        let mut problems: Vec<String> = unreadable
            .iter()
            .map(|writer| format!("an edit by {} cannot be read", self.who(*writer)))
            .chain(left_out)
            .collect();
        if unreadable.is_empty() && rows.iter().any(|row| row.body == Body::Erased) {
            problems.extend(document.detached().into_iter().map(|at| {
                let who = self.who(writer(&edits[at].row));
                format!(
                    "an edit by {who} is left out: it was made to a text that has been redacted"
                )
            }));
        }
        problems.sort();
        problems.dedup();
        let other_versions = document.content().other_versions.iter().map(|version| {
            let Event { ts, by, .. } = self.event(room, &edits[version.change]);
            OtherVersion {
                ts,
                by,
                text: version.text.clone(),
            }
        });
        let other_versions = other_versions.collect();
        Ok(Loaded {
            document,
            edits,
            unreadable,
            problems,
            other_versions,
        })
    }

    pub fn event(&self, room: &Room, edit: &Applied) -> Event {
        let what = text::printable(text::clip(
            &documents::describe(&edit.change).unwrap_or_default(),
            32,
        ));
        // Only the adopter's word says who first wrote it.
        let adopted = edit.adopts.map(|original| {
            format!(
                ", for {}",
                self.who(room.replica.author(original.slot.origin))
            )
        });
        let what = what + &adopted.unwrap_or_default();
        Event {
            ts: edit.original().time,
            by: self.who(room.replica.author(edit.row.slot.origin)),
            what,
        }
    }

    /// The entries that carry `changes` to a document.
    pub fn seal_changes(
        &mut self,
        room: RoomId,
        id: DocumentId,
        changes: &[Vec<u8>],
    ) -> Result<Vec<Draft>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let seal = self.sealer(room)?;
        let draft = |change: &Vec<u8>| {
            let (change, body) = seal(change);
            (
                Record::Edit {
                    document: id,
                    change,
                },
                Some(body),
            )
        };
        Ok(changes.iter().map(draft).collect())
    }
}
