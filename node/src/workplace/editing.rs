//! Edits a note, a task or a room's description for a session.
//!
//! A session hands in a whole text. That is compared with what the session last read, so that what has
//! arrived since is not taken for deleted.

use std::collections::BTreeSet;

use parlor_api::{Caller, Code, Error, Explain, Result, text};
use parlor_sync::{
    DocumentId, Role, RoomId,
    documents::{Document, Edit},
};

use crate::{
    core::{Change, Draft, LocalRecord, State, Table},
    rooms::Loaded,
};

/// By session and document: the rows that made the text which the session last read, or has written since.
const READ: Table<BTreeSet<u64>> = Table::new("note-read");

/// What to commit for an edit. The drafts must be the next entries that this node signs.
pub struct Edited {
    pub drafts: Vec<Draft>,
    pub notes: Vec<LocalRecord>,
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

impl State {
    /// Remembers that `session` has seen the document as it is in `loaded`.
    pub fn record_reading(&mut self, session: &str, room: RoomId, id: DocumentId, loaded: &Loaded) {
        let key = self.reading_key(session, room, id);
        let rows = rows_of(loaded);
        // A damaged row is replaced too: this reading is all that it should say.
        if !READ
            .get(self, &key)
            .is_ok_and(|read| read.as_ref() == Some(&rows))
        {
            let read = READ.put(self, &key, &rows);
            // On a full disk the text can still be read, and not written.
            _ = self.commit_unsynced(vec![read]);
        }
    }

    /// Prepares an edit of `current`. It is refused if it overlaps one that the session has not read.
    pub fn draft_edit(
        &mut self,
        session: &str,
        room: RoomId,
        id: DocumentId,
        current: &Loaded,
        edit: Edit,
    ) -> Result<Edited> {
        let key = self.reading_key(session, room, id);
        let read = if edit.text.is_some() {
            READ.get(self, &key)?
        } else {
            None
        };
        let Some(read) = read else {
            let drafts = self.seal_changes(room, id, &changes(&current.document, edit)?)?;
            return Ok(Edited {
                drafts,
                notes: Vec::new(),
            });
        };
        let Some(Plan {
            own,
            mut base,
            joining,
        }) = self.plan(room, id, current, &read, edit)?
        else {
            self.record_reading(session, room, id, current);
            return Err(overlap(id, current));
        };
        let own_count = own.len();
        let drafts = self.seal_changes(room, id, &[own, joining].concat())?;
        let first_row = self.room(room)?.replica.accepted();
        base.extend((first_row..).take(own_count));
        Ok(Edited {
            drafts,
            notes: vec![READ.put(self, &key, &base)],
        })
    }

    pub fn commit_edit(&mut self, room: RoomId, Edited { drafts, notes }: Edited) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let group = self.sign(self.room(room)?, drafts)?;
        self.commit(Change {
            notes,
            group: Some(group),
        })
    }

    /// A room's description. Only an admin's operator can edit it, so only that one's reading is recorded.
    pub fn read_description(&mut self, caller: &Caller, room: RoomId) -> Result<Loaded> {
        let description = self.document(self.room(room)?, DocumentId::Description)?;
        if !caller.agent && self.room(room)?.role() >= Some(Role::Admin) {
            self.record_reading(&caller.session, room, DocumentId::Description, &description);
        }
        Ok(description)
    }

    pub fn describe_room(&mut self, session: &str, room: RoomId, description: &str) -> Result<()> {
        let id = DocumentId::Description;
        let current = self.document(self.room(room)?, id)?;
        let edited = self.draft_edit(session, room, id, &current, Edit::text(description))?;
        self.commit_edit(room, edited)
    }

    /// `None` if the edit overlaps what has arrived since the rows in `read`.
    fn plan(
        &self,
        room: RoomId,
        id: DocumentId,
        current: &Loaded,
        read: &BTreeSet<u64>,
        edit: Edit,
    ) -> Result<Option<Plan>> {
        let replace = || {
            let own = changes(&current.document, edit)?;
            Ok(Some(Plan {
                own,
                base: rows_of(current),
                joining: Vec::new(),
            }))
        };
        // A removal always succeeds, and a text that has been removed is written afresh.
        let content = current.document.content();
        if edit.text == Some("") || content.text.is_empty() || *read == rows_of(current) {
            return replace();
        }
        let known = self.document_of(self.room(room)?, id, |row| read.contains(&row.seq()))?;
        if content.is_only(&known.document.content().text) {
            return replace();
        }

        let own = changes(
            &known.document,
            Edit {
                fields: &[],
                ..edit
            },
        )?;
        let mut both = current.document.clone();
        let refused = both.extend(&own);
        if !refused.is_empty() || !both.content().other_versions.is_empty() {
            return Ok(None);
        }
        // Written out, so that members on 0.1.0 show the same text.
        let joining = changes(
            &both,
            Edit {
                text: Some(&both.content().text),
                ..edit
            },
        )?;
        Ok(Some(Plan {
            own,
            base: rows_of(&known),
            joining,
        }))
    }

    fn reading_key(&self, session: &str, room: RoomId, id: DocumentId) -> Vec<u8> {
        self.blind(parlor_sync::encode(&(session, room, id)))
            .to_vec()
    }
}

pub fn changes(document: &Document, edit: Edit) -> Result<Vec<Vec<u8>>> {
    document
        .edit(parlor_crypto::random(), edit)
        .explain(Code::TooLarge, "cannot make that edit")
}

fn rows_of(loaded: &Loaded) -> BTreeSet<u64> {
    loaded.edits.iter().map(|edit| edit.row.seq()).collect()
}

fn overlap(id: DocumentId, current: &Loaded) -> Error {
    let subject = match id {
        DocumentId::Note(_) => "the note",
        DocumentId::Task(_) => "the task's description",
        DocumentId::Description => "the room's description",
    };
    let quoted = |text: &str| {
        text.lines()
            .map(|line| format!("\n{}", text::quote(line)))
            .collect::<String>()
    };
    let text = &current.document.content().text;
    let mut message = format!(
        "nothing was written: {subject} has changed since this session read it, and the two edits overlap. \
         Make your change to the current text, and write that. It reads, in its writers' words:{}",
        quoted(text)
    );
    for version in current
        .other_versions
        .iter()
        .filter(|version| !version.text.is_empty())
    {
        message += &format!(
            "\nAt the same time {} wrote:{}",
            version.by,
            quoted(&version.text)
        );
    }
    let data = serde_json::json!({ "text": text, "other_versions": current.other_versions });
    Code::Refused.error(message).with_data(&data)
}
