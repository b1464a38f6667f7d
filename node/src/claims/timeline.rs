//! Claims, releases and handoffs as messages in the room. They tell the story; the register decides.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use parlor_api::{claims::ClaimView, text::clip};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, Recipient, RoomId};
use tokio::sync::Notify;

use super::{ClaimsState, ask::Asker};
use crate::core::{Node, State};

/// Lets the answer go out before the message is signed and synced.
const DELAY: Duration = Duration::from_millis(1);
const MAX_WORK: usize = 1024;
const PER_GROUP: usize = 64;

pub struct Entry {
    room: RoomId,
    pub message: Message,
}

#[derive(Default)]
pub struct Queue {
    unwritten: Mutex<BTreeMap<RoomId, Vec<Message>>>,
    filled: Notify,
}

impl Entry {
    pub fn new(asker: &Asker, kind: &str, claim: &ClaimView, text: String) -> Self {
        let session = &asker.session;
        let message = Message {
            session: session.id.clone(),
            session_name: asker.session_name.clone(),
            kind: kind.to_owned(),
            work: Some(clip(&claim.work, MAX_WORK).to_owned()),
            hops: session.hops,
            text,
            ..Message::default()
        };
        Self {
            room: asker.room,
            message,
        }
    }

    pub fn to(mut self, node: PublicKey, session: Option<String>) -> Self {
        self.message.to.push(Recipient {
            fingerprint: node.fingerprint(),
            session,
        });
        self
    }

    pub fn queue(self, node: &Node) {
        let queue = &node.feature::<ClaimsState>().timeline;
        queue
            .unwritten
            .lock()
            .entry(self.room)
            .or_default()
            .push(self.message);
        queue.filled.notify_one();
    }
}

impl Queue {
    pub fn write(&self, state: &mut State) {
        let unwritten = mem::take(&mut *self.unwritten.lock());
        for (room, messages) in unwritten
            .iter()
            .flat_map(|(room, all)| all.chunks(PER_GROUP).map(|some| (*room, some)))
        {
            if let Err(error) = state.post(room, messages, Vec::new()) {
                tracing::warn!(%error, "cannot put a claim in the timeline");
            }
        }
    }
}

pub fn start(node: &Arc<Node>) {
    let node = node.clone();
    tokio::spawn(async move {
        loop {
            node.feature::<ClaimsState>()
                .timeline
                .filled
                .notified()
                .await;
            tokio::time::sleep(DELAY).await;
            let writer = node.clone();
            node.with(move |state| writer.feature::<ClaimsState>().timeline.write(state))
                .await;
        }
    });
}
