//! What members edit together: one small Automerge document each, with one text and some named fields.
//!
//! A change comes from a peer, and a crafted one can make Automerge panic. So a document is always
//! rebuilt from its changes, never saved, and all that touches Automerge runs where a panic is caught.

mod bound;
mod diff;
mod merge;
mod versions;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use automerge::{
    ActorId, AutoCommit, AutomergeError, Change, ObjId, ObjType, ROOT, ReadDoc, TextEncoding,
    transaction::{CommitOptions, Transactable},
};
use versions::History;
pub use versions::Version;

/// The longest text of a document, in bytes.
pub const MAX_DOCUMENT: usize = 64 * 1024;
const TEXT: &str = "text";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadChange {
    #[error("the change is malformed")]
    Malformed,
    #[error("the change is compressed, which Parlor never does")]
    Compressed,
    #[error("the change holds more operations than a document may")]
    TooManyOperations,
    #[error("the change does not fit the document")]
    Inconsistent,
    #[error("the text has {0} bytes, and the limit is {MAX_DOCUMENT}")]
    TooLong(usize),
}

/// What a document says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub text: String,
    /// What was written apart from `text` and overlaps it. The next rewrite of the text settles these.
    pub other_versions: Vec<Version>,
    /// Every value of a field that was set concurrently. The last one wins.
    pub fields: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy, Default)]
pub struct Edit<'a> {
    /// A word or two for the document's history.
    pub what: &'a str,
    /// The whole new text, if that changes.
    pub text: Option<&'a str>,
    /// The fields to set, or with `None` to clear.
    pub fields: &'a [(&'a str, Option<&'a str>)],
}

impl<'a> Edit<'a> {
    pub fn text(text: &'a str) -> Self {
        Self {
            what: "edited",
            text: Some(text),
            fields: &[],
        }
    }
}

/// What the writer of a change called it.
pub fn describe(change: &[u8]) -> Option<String> {
    bound::check(change)
        .ok()
        .map(|what| String::from_utf8_lossy(what).into_owned())
}

#[derive(Clone)]
pub struct Document {
    automerge: AutoCommit,
    text: ObjId,
    history: History,
    /// How many changes it was given, counting those that it left out.
    len: usize,
    content: Content,
}

impl Document {
    /// Builds a document from changes in timeline order, and lists by position those that it left out.
    pub fn load(changes: &[Vec<u8>]) -> (Self, Vec<(usize, BadChange)>) {
        let mut document = Self::empty().expect("the first change is constant");
        let refused = document.extend(changes);
        (document, refused)
    }

    /// Adds later changes, and lists by position those of them that it left out.
    pub fn extend(&mut self, changes: &[Vec<u8>]) -> Vec<(usize, BadChange)> {
        let mut refused = Vec::new();
        if self.apply(self.len, changes).is_err() {
            for (position, change) in (self.len..).zip(changes.chunks(1)) {
                if let Err(cause) = self.apply(position, change) {
                    refused.push((position, cause));
                }
            }
        }
        self.len += changes.len();
        self.reconcile();
        refused
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The positions of the changes that have no effect, because one that they build on is missing.
    pub fn detached(&mut self) -> Vec<usize> {
        self.history.detached(&self.automerge.get_heads())
    }

    /// The changes that make an edit: none if all is so already, and otherwise nearly always one.
    /// `actor` must be fresh: two changes with one actor and number cannot both be applied.
    pub fn edit(&self, actor: [u8; 16], edit: Edit) -> Result<Vec<Vec<u8>>, BadChange> {
        if let Some(text) = edit.text.filter(|text| text.len() > MAX_DOCUMENT) {
            return Err(BadChange::TooLong(text.len()));
        }
        let changes = catching_panics(|| {
            let mut copy = self.automerge.clone().with_actor(ActorId::from(actor));
            let mut changes = Vec::new();
            if let Some(text) = edit.text {
                while self.shorten(&mut copy)? {
                    changes.extend(commit(&mut copy, edit.what));
                }
                self.rewrite(&mut copy, text)?;
            }
            for (name, value) in edit.fields {
                match value {
                    Some(value) => copy.put(ROOT, *name, *value)?,
                    None => copy.delete(ROOT, *name)?,
                }
            }
            changes.extend(commit(&mut copy, edit.what));
            Ok(changes)
        })?;
        for change in &changes {
            bound::check(change)?;
        }
        Ok(changes)
    }

    /// Automerge holds the letters of all versions, which can be more than one change may delete.
    /// Deletes some of that excess, and returns whether there was any.
    fn shorten(&self, copy: &mut AutoCommit) -> Result<bool, AutomergeError> {
        let excess = copy.length(&self.text).saturating_sub(MAX_DOCUMENT);
        if excess > 0 {
            copy.splice_text(
                &self.text,
                MAX_DOCUMENT,
                excess.min(MAX_DOCUMENT) as isize,
                "",
            )?;
        }
        Ok(excess > 0 && copy.pending_ops() > 0)
    }

    /// Records only what differs.
    fn rewrite(&self, copy: &mut AutoCommit, text: &str) -> Result<(), AutomergeError> {
        let old = copy.text(&self.text)?;
        if old == text && !self.content.is_only(text) {
            // Only a change to the text settles its versions.
            copy.splice_text(&self.text, 0, 0, " ")?;
            return copy.splice_text(&self.text, 0, 1, "");
        }
        // From the end, so that the positions of the rest stay as they are.
        for hunk in diff::splices(&old, text).iter().rev() {
            copy.splice_text(
                &self.text,
                hunk.replaces.start,
                hunk.replaces.len() as isize,
                &hunk.text,
            )?;
        }
        Ok(())
    }

    /// Merges the rewrites that were made apart. Where crafted changes prevent that, Automerge's text stands.
    fn reconcile(&mut self) {
        if !self.history.has_branched() {
            return;
        }
        if let Ok(Some((text, others))) =
            catching_panics(|| self.history.reconcile(&mut self.automerge, &self.text))
        {
            self.content.text = text;
            self.content.other_versions = others;
        }
    }

    /// Every node makes the same first change, so members who start a document apart share its text.
    fn empty() -> Result<Self, AutomergeError> {
        let mut automerge = AutoCommit::new_with_encoding(TextEncoding::UnicodeCodePoint)
            .with_actor(ActorId::from([0; 16]));
        let text = automerge.put_object(ROOT, TEXT, ObjType::Text)?;
        automerge.commit_with(CommitOptions::default().with_time(0));
        Ok(Self {
            automerge,
            text,
            history: History::default(),
            len: 0,
            content: Content::default(),
        })
    }

    /// Applies all of `changes` to a copy, and keeps the copy only if it can still be read.
    /// `first` is the position of the first of them.
    fn apply(&mut self, first: usize, changes: &[Vec<u8>]) -> Result<(), BadChange> {
        for change in changes {
            bound::check(change)?;
        }
        let changes: Vec<Change> = changes
            .iter()
            .map(|bytes| decode(bytes))
            .collect::<Result<_, _>>()?;
        let mut copy = self.automerge.clone();
        self.content = catching_panics(|| {
            copy.apply_changes(changes.clone())?;
            Content::read(&copy, &self.text)
        })?;
        self.automerge = copy;
        for (position, change) in (first..).zip(changes) {
            self.history.add(position, change);
        }
        Ok(())
    }
}

impl Content {
    /// As Automerge has it, with the letters of all versions in the one text.
    fn read(automerge: &AutoCommit, text: &ObjId) -> Result<Self, AutomergeError> {
        let mut fields = BTreeMap::new();
        for name in automerge.keys(ROOT).filter(|name| name != TEXT) {
            let values = automerge.get_all(ROOT, &name)?.into_iter();
            let strings = values.filter_map(|(value, _)| value.into_string().ok());
            fields.insert(name, strings.collect());
        }
        Ok(Self {
            text: automerge.text(text)?,
            other_versions: Vec::new(),
            fields,
        })
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name)?.last().map(String::as_str)
    }

    /// Whether this is its text, with no other version.
    pub fn is_only(&self, text: &str) -> bool {
        self.text == text && self.other_versions.is_empty()
    }
}

fn decode(bytes: &[u8]) -> Result<Change, BadChange> {
    match catch_unwind(|| Change::from_bytes(bytes.to_vec())) {
        Ok(Ok(change)) => Ok(change),
        _ => Err(BadChange::Malformed),
    }
}

/// The change that holds what was done to `copy` since its last one, if anything was.
fn commit(copy: &mut AutoCommit, what: &str) -> Option<Vec<u8>> {
    copy.commit_with(CommitOptions::default().with_message(what))?;
    copy.get_last_local_change()
        .map(|change| change.raw_bytes().to_vec())
}

fn catching_panics<T>(work: impl FnOnce() -> Result<T, AutomergeError>) -> Result<T, BadChange> {
    catch_unwind(AssertUnwindSafe(work))
        .ok()
        .and_then(Result::ok)
        .ok_or(BadChange::Inconsistent)
}
