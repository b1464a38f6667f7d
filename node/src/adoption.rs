//! A departed member grants no keys, so members who join later cannot read its tasks and notes until
//! someone who can has sealed them again.

use std::{collections::BTreeSet, sync::Arc};

use parlor_api::{
    Result, fail,
    workplace::{Adopt, Adopted},
};
use parlor_crypto::PublicKey;
use parlor_sync::{DocumentId, EntryId, Record, Role, RoomId};

use crate::{
    core::{Change, Context, Node, Routes, State},
    documents::{self, AppliedEdit, Loaded},
    notes,
    tasks::with_tasks,
};

const EDITS_PER_GROUP: usize = 256;

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(adopt);
}

fn adopt(cx: &Context, call: Adopt) -> Result<Adopted> {
    let (room, departed) = find_departed(cx, &call)?;
    let live = live_documents(&cx.node, room)?;
    let mut state = cx.node.lock();
    let mut adopted = Adopted {
        member: state.who(departed),
        tasks: 0,
        notes: 0,
        unreadable: 0,
    };
    for id in live {
        let loaded = documents::load(&state, state.room(room)?, id)?;
        adopted.unreadable += loaded
            .unreadable
            .iter()
            .filter(|writer| **writer == departed)
            .count();
        let edits = edits_to_adopt(&state, &loaded, departed)?;
        for group in edits.chunks(EDITS_PER_GROUP) {
            publish_again(&mut state, &loaded, group)?;
        }
        match id {
            DocumentId::Task(_) if !edits.is_empty() => adopted.tasks += 1,
            DocumentId::Note(_) if !edits.is_empty() => adopted.notes += 1,
            _ => {}
        }
    }
    Ok(adopted)
}

fn find_departed(cx: &Context, call: &Adopt) -> Result<(RoomId, PublicKey)> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    state.require(room, Role::Member)?;
    let departed = state.resolve_ever_member(room, &call.who)?;
    if room.role_of(&departed).is_some() {
        fail!(
            Forbidden,
            "{} is still a member, and decides for itself who reads it. Ask it to trust the newcomer.",
            state.who(departed)
        );
    }
    Ok((room.id, departed))
}

/// The open tasks, the notes that have not been removed, and the description if this node may edit it.
fn live_documents(node: &Node, room: RoomId) -> Result<Vec<DocumentId>> {
    let mut live: Vec<DocumentId> = with_tasks(node, room, |tasks| {
        Ok(tasks.open().map(|task| DocumentId::Task(task.id)).collect())
    })?;
    let mut state = node.lock();
    for (id, note) in notes::summaries(&mut state, room)? {
        if note.has_unreadable_edits || !note.text.is_empty() {
            live.push(id);
        }
    }
    if state.room(room)?.role() >= Some(Role::Admin) {
        live.push(DocumentId::Description);
    }
    Ok(live)
}

/// What `departed` wrote or had adopted in its turn, and this node has not adopted yet.
fn edits_to_adopt<'a>(
    state: &State,
    loaded: &'a Loaded,
    departed: PublicKey,
) -> Result<Vec<&'a AppliedEdit>> {
    let room = state.room(loaded.room)?;
    let mut done: BTreeSet<EntryId> = BTreeSet::new();
    for row in state.rows(room).edits(loaded.id) {
        if room.replica.author(row.slot.origin) == state.me
            && let Record::Adopt { original, .. } = state.read(&row)?.entry.header.record
        {
            done.insert(original);
        }
    }
    let is_due =
        |edit: &&AppliedEdit| edit.writer == departed && !done.contains(&edit.original().id);
    Ok(loaded.edits.iter().filter(is_due).collect())
}

fn publish_again(state: &mut State, loaded: &Loaded, edits: &[&AppliedEdit]) -> Result<()> {
    let seal = state.sealer(loaded.room)?;
    let mut drafts = Vec::new();
    for edit in edits {
        let (change, body) = seal(&edit.change);
        let record = Record::Adopt {
            document: loaded.id,
            change,
            original: edit.original().id,
        };
        drafts.push((record, Some(body)));
    }
    let group = state.sign(state.room(loaded.room)?, drafts)?;
    state.commit(Change {
        local_records: Vec::new(),
        group: Some(group),
    })
}
