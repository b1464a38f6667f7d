//! `room post`: checks every draft, and then stores them all in one commit.

use std::collections::{BTreeSet, HashMap};

use parlor_api::{
    Result, fail,
    messages::{Draft, MAX_DRAFTS, Post, Posted, Unreached},
    reasons::MessageReason,
    trust::Gap,
};
use parlor_crypto::PublicKey;
use parlor_sync::{EntryId, Message, Role, RoomId};
use serde_json::json;

use super::{Operation, compose, receipt::wait_for_receipt};
use crate::{
    core::{Blind, Change, Context, Room, State},
    sessions::{Recipients, Session},
};

/// The drafts of one call, once they have been checked.
#[derive(Default)]
struct Batch {
    /// The call waits for other nodes anyway.
    waits_for_peers: bool,
    new_messages: Vec<Message>,
    /// One for each draft.
    outcomes: Vec<Outcome>,
    /// By its key: each new operation, and the index of its message.
    operations: HashMap<Blind, (Operation, usize)>,
    /// The other nodes that are addressed.
    addressed_nodes: BTreeSet<PublicKey>,
    recipients: Recipients,
}

/// What becomes of one draft.
enum Outcome {
    /// An earlier call with the same operation id has posted it.
    PostedBefore(EntryId),
    /// It is the new message with this index.
    New(usize),
}

pub fn post(cx: &Context, post: Post) -> Result<Posted> {
    if post.drafts.len() > MAX_DRAFTS {
        fail!(
            TooLarge,
            "one call can post {MAX_DRAFTS} messages. Split them up."
        );
    }
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &post.room)?;
    state.require(room, Role::Member)?;
    let session = Session::of(&state, &cx.caller)?;
    let batch = Batch::of(&state, room, &session, post.drafts, post.wait.is_some())?;
    let gaps = gaps(&state, room, &batch.addressed_nodes);
    if post.dry_run {
        return Ok(Posted {
            ids: Vec::new(),
            gaps,
            unreached: Unreached::default(),
        });
    }

    let room = room.id;
    let entries = batch.commit(&mut state, room)?;
    drop(state);
    if let Some(limit) = post.wait {
        wait_for_receipt(cx, room, &entries, &batch.addressed_nodes, limit)?;
    }
    Ok(Posted {
        ids: entries.iter().map(EntryId::short).collect(),
        gaps,
        unreached: batch.recipients.check(&cx.node, room, &session.id),
    })
}

impl Batch {
    /// An error says which draft it is about.
    fn of(
        state: &State,
        room: &Room,
        session: &Session,
        drafts: Vec<Draft>,
        waits_for_peers: bool,
    ) -> Result<Self> {
        let mut batch = Self {
            waits_for_peers,
            ..Self::default()
        };
        for (index, draft) in drafts.into_iter().enumerate() {
            let outcome = batch
                .add(state, room, session, draft)
                .map_err(|error| error.with_data(&json!({ "index": index })))?;
            batch.outcomes.push(outcome);
        }
        Ok(batch)
    }

    fn add(
        &mut self,
        state: &State,
        room: &Room,
        session: &Session,
        draft: Draft,
    ) -> Result<Outcome> {
        if draft.text.trim().is_empty() {
            fail!(MessageReason::Empty);
        }
        let request = ("post", room.id, &draft);
        let operation = draft
            .op
            .as_ref()
            .map(|id| Operation::of_session(state, &session.id, id, &request));
        let first_result = match &operation {
            Some(operation) => operation.recall(state)?,
            None => None,
        };
        let names_recipients = !draft.to.is_empty();
        // A repeat succeeds even if the draft no longer would, as when its recipient has left.
        let message = compose(state, room, session, draft);
        if let Ok(message) = &message {
            self.add_recipients(state, room, message, names_recipients);
        }
        if let Some(entry) = first_result {
            return Ok(Outcome::PostedBefore(entry));
        }

        let index = self.new_messages.len();
        if let Some(operation) = operation {
            if let Some((first, first_index)) = self.operations.get(&operation.key) {
                operation.confirm(first.request)?;
                return Ok(Outcome::New(*first_index));
            }
            self.operations.insert(operation.key, (operation, index));
        }
        self.new_messages.push(message?);
        Ok(Outcome::New(index))
    }

    /// Without `are_named`, any recipient is only the author of the message that this one answers.
    fn add_recipients(&mut self, state: &State, room: &Room, message: &Message, are_named: bool) {
        if are_named {
            // Asking another node takes a round trip, which a plain post does not wait for.
            let asks_peers = message.urgent || self.waits_for_peers;
            self.recipients
                .expect_sessions(state, room, message, asks_peers);
        }
        self.recipients.expect_wakes(room, message);
        let members = message
            .to
            .iter()
            .filter_map(|to| room.member(to.fingerprint));
        self.addressed_nodes
            .extend(members.filter(|member| *member != state.me));
    }

    /// Returns the entry of each draft.
    fn commit(&self, state: &mut State, room: RoomId) -> Result<Vec<EntryId>> {
        let group = state.seal_messages(room, &self.new_messages)?;
        let new_entries: Vec<EntryId> = group.items.iter().map(|item| item.entry.id).collect();
        if !new_entries.is_empty() {
            let operations = self.operations.values();
            let records =
                operations.map(|(operation, index)| operation.record(state, &new_entries[*index]));
            let change = Change {
                local_records: records.collect(),
                group: Some(group),
            };
            state.commit(change)?;
        }
        let entry = |outcome: &Outcome| match *outcome {
            Outcome::PostedBefore(entry) => entry,
            Outcome::New(index) => new_entries[index],
        };
        Ok(self.outcomes.iter().map(entry).collect())
    }
}

/// Which of `recipients` cannot read what this node writes. With no recipients that is all members, if none
/// of them can.
pub fn gaps(state: &State, room: &Room, recipients: &BTreeSet<PublicKey>) -> Vec<Gap> {
    let can_read = |member: &PublicKey| {
        room.trusts(*member, state.me) && room.trusts(state.me, *member) && state.is_trusted(member)
    };
    let gap = |member: &PublicKey| state.gap(room, *member);
    if recipients.is_empty() && !room.members().keys().any(can_read) {
        return room.members().keys().filter_map(gap).collect();
    }
    let unable = recipients.iter().filter(|member| !can_read(member));
    unable.filter_map(gap).collect()
}
