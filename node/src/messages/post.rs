//! `room post`, and the making of any message.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use parlor_api::{
    Code, Explain, Result, fail,
    messages::{Draft, MAX_DRAFTS, Post, Posted},
    text,
    time::roughly,
    trust::Gap,
};
use parlor_crypto::PublicKey;
use parlor_sync::{EntryId, History, Message, Recipient, Record, Role, RoomId, encode};

use super::Operation;
use crate::{
    core::{Change, Context, Group, LocalRecord, Room, State},
    sessions::{Recipients, Session},
};

/// What becomes of one draft.
enum Fate {
    Earlier(EntryId),
    /// It is the new message at this position.
    New(usize),
}

pub fn post(
    cx: &Context,
    Post {
        room,
        drafts,
        wait,
        dry_run,
    }: Post,
) -> Result<Posted> {
    if drafts.len() > MAX_DRAFTS {
        fail!(
            TooLarge,
            "one call can post {MAX_DRAFTS} messages. Split them up."
        );
    }
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    let (id, session) = (room.id, Session::of(&state, &cx.caller)?);
    let (mut messages, mut fates, mut recipients) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut meant = Recipients::default();
    let mut operations: HashMap<_, (Operation, usize)> = HashMap::new();
    for (index, draft) in drafts.into_iter().enumerate() {
        let fate = || -> Result<Fate> {
            let operation = draft
                .op
                .as_ref()
                .map(|op| Operation::of_session(&state, &session.id, op, &("post", id, &draft)));
            if draft.text.trim().is_empty() {
                fail!(
                    Usage,
                    "the message is empty. Give its text, or `-` to read it from standard input."
                );
            }
            let earlier = operation
                .as_ref()
                .map(|operation| operation.recall(&state))
                .transpose()?
                .flatten();
            let names_recipients = !draft.to.is_empty();
            let message = state.compose(room, &session, draft);
            if let Ok(message) = &message {
                // Asking another node takes a round trip, which a plain post does not wait for.
                let asks_peers = message.urgent || wait.is_some();
                if names_recipients {
                    meant.expect_sessions(&state, room, message, asks_peers);
                }
                meant.expect_wakes(room, message);
            }
            recipients.extend(
                message
                    .iter()
                    .flat_map(|message| &message.to)
                    .filter_map(|to| room.member(to.fingerprint)),
            );
            if let Some(earlier) = earlier {
                return Ok(Fate::Earlier(earlier));
            }
            if let Some(operation) = operation {
                if let Some((first, at)) = operations.get(&operation.key) {
                    return operation.confirm(first.request).map(|()| Fate::New(*at));
                }
                operations.insert(operation.key, (operation, messages.len()));
            }
            messages.push(message?);
            Ok(Fate::New(messages.len() - 1))
        };
        fates
            .push(fate().map_err(|error| error.with_data(&serde_json::json!({ "index": index })))?);
    }
    recipients.remove(&state.me);
    let gaps = gaps(&state, room, &recipients);
    if dry_run {
        return Ok(Posted {
            ids: Vec::new(),
            gaps,
            absent: Vec::new(),
            unwoken: Vec::new(),
        });
    }

    let group = state.seal_messages(id, &messages)?;
    let new: Vec<EntryId> = group.items.iter().map(|item| item.entry.id).collect();
    let notes = operations
        .values()
        .map(|(operation, at)| operation.record(&state, &new[*at]))
        .collect();
    if !new.is_empty() {
        state.commit(Change {
            notes,
            group: Some(group),
        })?;
    }
    drop(state);
    let ids: Vec<EntryId> = fates
        .iter()
        .map(|fate| match fate {
            Fate::Earlier(id) => *id,
            Fate::New(at) => new[*at],
        })
        .collect();
    let short: Vec<_> = ids.iter().map(EntryId::short).collect();
    if let Some((limit, last)) = wait.zip(ids.iter().max()) {
        let stored = serde_json::json!({ "id": last.short(), "ids": short });
        wait_until_held(cx, id, *last, &recipients, limit)
            .map_err(|error| error.with_data(&stored))?;
    }
    let (absent, unwoken) = meant.check(&cx.node, id, &session.id);
    Ok(Posted {
        ids: short,
        gaps,
        absent,
        unwoken,
    })
}

/// Which of `recipients`, or if nobody can read this node all members, cannot read what it writes.
pub fn gaps(state: &State, room: &Room, recipients: &BTreeSet<PublicKey>) -> Vec<Gap> {
    let reads = |member: &PublicKey| {
        room.trusts(*member, state.me)
            && room.trusts(state.me, *member)
            && state.is_trusted(&member)
    };
    let unheard = recipients.is_empty() && !room.members().keys().any(reads);
    let everyone = room.members().keys().filter(|_| unheard);
    recipients
        .iter()
        .chain(everyone)
        .filter(|member| !reads(member))
        .filter_map(|member| state.gap(room, *member))
        .collect()
}

fn wait_until_held(
    cx: &Context,
    room: RoomId,
    entry: EntryId,
    recipients: &BTreeSet<PublicKey>,
    limit: Duration,
) -> Result<()> {
    let mut lacking = recipients.clone();
    let held = cx.wait(limit, |state| {
        let room = state.find_room(room)?;
        let origin = state.rows(room).origin(&entry)?;
        let holds = |peer: &PublicKey| state.peers.holds(room.id, peer, origin);
        lacking.retain(|peer| !holds(peer));
        if recipients.is_empty() {
            room.members().keys().any(holds)
        } else {
            lacking.is_empty()
        }
        .then_some(())
    })?;
    if held.is_none() {
        let state = cx.node.lock();
        let who = if lacking.is_empty() {
            "any other node".to_owned()
        } else {
            text::listed(lacking.iter().map(|peer| state.who(*peer).name()))
        };
        let (id, limit) = (entry.short(), roughly(limit));
        fail!(
            Timeout,
            "{id} is stored here, but did not reach {who} in {limit}. It goes when they connect: do not post it again."
        );
    }
    Ok(())
}

impl State {
    /// Turns names into fingerprints, and checks the limits.
    pub fn compose(&self, room: &Room, session: &Session, draft: Draft) -> Result<Message> {
        let recipient = |who: &String| {
            let (member, session) = self.resolve_member(room, who)?;
            Ok(Recipient {
                fingerprint: member.fingerprint(),
                session,
            })
        };
        let mut to = draft.to.iter().map(recipient).collect::<Result<Vec<_>>>()?;
        let re = draft
            .re
            .map(|re| {
                re.parse()
                    .explain(Code::Usage, "--re takes the id of a message")
            })
            .transpose()?;
        if let Some(re) = re {
            let question = self.view(room, &self.find_message(room, re)?, 0)?;
            if to.is_empty() {
                to.push(Recipient {
                    fingerprint: question.author,
                    session: Some(question.session),
                });
            }
        }
        to.dedup();
        let message = Message {
            session: session.id.clone(),
            session_name: session.name_in(self, room),
            kind: draft
                .kind
                .map_or_else(|| "info".to_owned(), |kind| kind.to_lowercase()),
            to,
            urgent: draft.urgent,
            ack: draft.ack,
            due: None,
            re,
            work: draft.work,
            hops: session.hops,
            text: draft.text,
            attachment: None,
        };
        crate::core::check_message(&message).map(|()| message)
    }

    /// Posts `messages`, with `notes` in the same commit.
    pub fn post(
        &mut self,
        room: RoomId,
        messages: &[Message],
        notes: Vec<LocalRecord>,
    ) -> Result<Vec<EntryId>> {
        let group = self.seal_messages(room, messages)?;
        let ids = group.items.iter().map(|item| item.entry.id).collect();
        self.commit(Change {
            notes,
            group: Some(group),
        })
        .map(|()| ids)
    }

    /// Seals and signs `messages`. Commit the result before the lock is let go.
    pub fn seal_messages(&mut self, room: RoomId, messages: &[Message]) -> Result<Group> {
        self.require(self.room(room)?, Role::Member)?;
        let seal = self.sealer(room)?;
        let sealed = messages.iter().map(|message| seal(&encode(message)));
        self.sign(
            self.room(room)?,
            sealed
                .map(|(sealed, body)| (Record::Message(sealed), Some(body)))
                .collect(),
        )
    }
}
