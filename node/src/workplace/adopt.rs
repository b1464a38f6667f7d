//! A departed member grants no keys, so members who join later cannot read its tasks and notes until
//! someone who can has sealed them again.

use std::collections::BTreeSet;

use parlor_api::{
    Result, fail,
    workplace::{Adopt, Adopted},
};
use parlor_sync::{DocumentId, Record, Role};

use super::{board::with_board, notes};
use crate::core::{Change, Context};

const EDITS_PER_GROUP: usize = 256;

pub fn adopt(cx: &Context, Adopt { room, who }: Adopt) -> Result<Adopted> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    let departed = state.resolve_ever_member(room, &who)?;
    if room.role_of(&departed).is_some() {
        fail!(
            Forbidden,
            "{} is still a member, and decides for itself who reads it. Ask it to trust the newcomer.",
            state.who(departed)
        );
    }
    let (id, mut adopted) = (
        room.id,
        Adopted {
            member: state.who(departed),
            tasks: 0,
            notes: 0,
            unreadable: 0,
        },
    );
    drop(state);

    let mut live: Vec<DocumentId> = with_board(&cx.node, id, |board| {
        Ok(board.open().map(|task| DocumentId::Task(task.id)).collect())
    })?;
    let mut state = cx.node.lock();
    live.extend(
        notes::summaries(&mut state, id)?
            .into_iter()
            .filter(|(_, note)| note.incomplete || !note.text.is_empty())
            .map(|(id, _)| id),
    );
    live.extend((state.room(id)?.role() >= Some(Role::Admin)).then_some(DocumentId::Description));
    for document in live {
        let room = state.room(id)?;
        let (loaded, rows) = (state.document(room, document)?, state.rows(room));
        let author = |seq| room.replica.author(rows.get(seq).slot.origin);
        adopted.unreadable += loaded
            .unreadable
            .iter()
            .filter(|writer| **writer == departed)
            .count();
        let mut done = BTreeSet::new();
        for row in rows
            .edits(document)
            .filter(|row| author(row.seq()) == state.me)
        {
            if let Record::Adopt { original, .. } = state.read(&row)?.entry.header.record {
                done.insert(original);
            }
        }
        // What the member wrote, and what it had adopted in its turn.
        let theirs = loaded
            .edits
            .iter()
            .filter(|edit| author(edit.row.seq()) == departed);
        let theirs: Vec<_> = theirs
            .filter(|edit| !done.contains(&edit.original().id))
            .collect();
        for edits in theirs.chunks(EDITS_PER_GROUP) {
            let seal = state.sealer(id)?;
            let drafts = edits.iter().map(|edit| {
                let (change, body) = seal(&edit.change);
                (
                    Record::Adopt {
                        document,
                        change,
                        original: edit.original().id,
                    },
                    Some(body),
                )
            });
            let group = state.sign(state.room(id)?, drafts.collect())?;
            state.commit(Change {
                notes: Vec::new(),
                group: Some(group),
            })?;
        }
        match document {
            DocumentId::Task(_) => adopted.tasks += usize::from(!theirs.is_empty()),
            DocumentId::Note(_) => adopted.notes += usize::from(!theirs.is_empty()),
            DocumentId::Description => {}
        }
    }
    Ok(adopted)
}
