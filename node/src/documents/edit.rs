//! Edits a document for a session.
//!
//! A session hands in a whole text. That is compared with what the session last read, so that what has
//! arrived since is not taken for deleted.

use std::collections::BTreeSet;

use parlor_api::{Code, Error, Explain, Result, reasons::WorkReason};
use parlor_sync::{
    Record, RoomId,
    documents::{Document, Edit},
};
use serde_json::json;

use super::load::{Loaded, load_rows};
use crate::core::{Change, Draft, LocalRecord, Row, State, Table};

/// By session and document: the rows that made the text which the session last read, or has written since.
const READINGS: Table<BTreeSet<u64>> = Table::new("note-read");

/// What to commit for an edit. More may be appended to it, but nothing else may be signed before it.
pub struct PreparedEdit {
    room: RoomId,
    pub drafts: Vec<Draft>,
    pub local_records: Vec<LocalRecord>,
}

/// The changes that make an edit.
struct Plan {
    /// These turn the text that the session knows into the one that it handed in.
    own: Vec<Vec<u8>>,
    /// The rows that those changes build on.
    base: BTreeSet<u64>,
    /// These join that with what has arrived since.
    joining: Vec<Vec<u8>>,
}

impl PreparedEdit {
    pub fn commit(self, state: &mut State) -> Result<()> {
        if self.drafts.is_empty() {
            return Ok(());
        }
        let group = state.sign(state.room(self.room)?, self.drafts)?;
        state.commit(Change {
            local_records: self.local_records,
            group: Some(group),
        })
    }
}

/// Remembers that `session` has seen the document as it is in `loaded`.
pub fn record_reading(state: &mut State, session: &str, loaded: &Loaded) {
    let key = reading_key(state, session, loaded);
    let rows = loaded.rows();
    // A damaged row is replaced too: this reading is all that it should say.
    let is_recorded = READINGS
        .get(state, &key)
        .is_ok_and(|read| read.as_ref() == Some(&rows));
    if !is_recorded {
        let reading = READINGS.put(state, &key, &rows);
        // On a full disk the text can still be read, and not written.
        _ = state.commit_unsynced(vec![reading]);
    }
}

/// Prepares an edit of `current`. It is refused if it overlaps one that the session has not read.
pub fn prepare_edit(
    state: &mut State,
    session: &str,
    current: &Loaded,
    edit: Edit,
) -> Result<PreparedEdit> {
    let key = reading_key(state, session, current);
    let reading = match edit.text {
        Some(_) => READINGS.get(state, &key)?,
        None => None,
    };
    let Some(reading) = reading else {
        return seal(state, current, &changes(&current.document, edit)?);
    };
    let Some(Plan {
        own,
        mut base,
        joining,
    }) = plan(state, current, &reading, edit)?
    else {
        // The error shows the session the current text.
        record_reading(state, session, current);
        return Err(overlap(current));
    };
    let own_count = own.len();
    let mut prepared = seal(state, current, &[own, joining].concat())?;
    let first_new_row = state.room(current.room)?.replica.accepted();
    base.extend((first_new_row..).take(own_count));
    prepared
        .local_records
        .push(READINGS.put(state, &key, &base));
    Ok(prepared)
}

/// Prepares an edit that builds on no other, and so outlasts a redaction of `current`.
pub fn prepare_replacement(
    state: &mut State,
    current: &Loaded,
    edit: Edit,
) -> Result<PreparedEdit> {
    let (empty, _) = Document::load(&[]);
    seal(state, current, &changes(&empty, edit)?)
}

/// `None` if the edit overlaps what has arrived since `reading`.
fn plan(
    state: &State,
    current: &Loaded,
    reading: &BTreeSet<u64>,
    edit: Edit,
) -> Result<Option<Plan>> {
    // A removal always succeeds, and a text that has been removed is written afresh.
    if edit.text == Some("") || current.text().is_empty() || *reading == current.rows() {
        return plan_overwrite(current, edit).map(Some);
    }
    let room = state.room(current.room)?;
    let all_rows = state.rows(room).edits(current.id);
    let read_rows: Vec<Row> = all_rows
        .filter(|row| reading.contains(&row.seq()))
        .collect();
    let known = load_rows(state, room, current.id, &read_rows)?;
    if current.document.content().is_only(known.text()) {
        return plan_overwrite(current, edit).map(Some);
    }
    plan_merge(&known, current, edit)
}

fn plan_overwrite(current: &Loaded, edit: Edit) -> Result<Plan> {
    Ok(Plan {
        own: changes(&current.document, edit)?,
        base: current.rows(),
        joining: Vec::new(),
    })
}

fn plan_merge(known: &Loaded, current: &Loaded, edit: Edit) -> Result<Option<Plan>> {
    let text_only = Edit {
        fields: &[],
        ..edit
    };
    let own = changes(&known.document, text_only)?;
    let mut merged = current.document.clone();
    let refused = merged.extend(&own);
    if !refused.is_empty() || !merged.content().other_versions.is_empty() {
        return Ok(None);
    }
    // The merged text is written out, so that members on 0.1.0 show the same.
    let with_merged_text = Edit {
        text: Some(&merged.content().text),
        ..edit
    };
    Ok(Some(Plan {
        own,
        base: known.rows(),
        joining: changes(&merged, with_merged_text)?,
    }))
}

fn changes(document: &Document, edit: Edit) -> Result<Vec<Vec<u8>>> {
    document
        .edit(parlor_crypto::random(), edit)
        .explain(Code::TooLarge, "cannot make that edit")
}

fn seal(state: &mut State, target: &Loaded, changes: &[Vec<u8>]) -> Result<PreparedEdit> {
    let mut drafts = Vec::new();
    for change in changes {
        let (change, body) = state.sealer(target.room)?(change);
        let record = Record::Edit {
            document: target.id,
            change,
        };
        drafts.push((record, Some(body)));
    }
    Ok(PreparedEdit {
        room: target.room,
        drafts,
        local_records: Vec::new(),
    })
}

fn reading_key(state: &State, session: &str, loaded: &Loaded) -> Vec<u8> {
    state
        .blind(parlor_sync::encode(&(session, loaded.room, loaded.id)))
        .to_vec()
}

fn overlap(current: &Loaded) -> Error {
    let data = json!({ "text": current.text(), "other_versions": current.other_versions });
    let reason = WorkReason::Overlap {
        document: current.id,
        text: current.text().to_owned(),
        other_versions: current.other_versions.clone(),
    };
    Error::from(reason).with_data(&data)
}
