//! Claims, releases and handoffs as messages in the room. They only inform: the register decides.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use parlor_api::{
    claims::{ClaimView, MAX_WORK},
    text::clip,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, Recipient, RoomId};
use tokio::sync::Notify;

use super::{ClaimsState, call::ClaimCall};
use crate::core::{Node, State};

/// Lets the answer go out before the message is signed and synced.
const DELAY: Duration = Duration::from_millis(1);
const MESSAGES_PER_COMMIT: usize = 64;

#[derive(Default)]
pub struct Queue {
    unposted: Mutex<BTreeMap<RoomId, Vec<Message>>>,
    filled: Notify,
}

/// A message from the calling session about `claim`.
pub fn message(call: &ClaimCall, kind: &str, claim: &ClaimView, text: String) -> Message {
    Message {
        session: call.session.id.clone(),
        session_name: call.session_name.clone(),
        kind: kind.to_owned(),
        work: Some(clip(&claim.work, MAX_WORK).to_owned()),
        hops: call.session.hops,
        text,
        ..Message::default()
    }
}

pub fn addressed(mut message: Message, to: PublicKey, session: Option<String>) -> Message {
    message.to.push(Recipient {
        fingerprint: to.fingerprint(),
        session,
    });
    message
}

/// Has it posted in a moment.
pub fn queue(call: &ClaimCall, message: Message) {
    let queue = &call.claims().timeline;
    let mut unposted = queue.unposted.lock();
    unposted.entry(call.room).or_default().push(message);
    queue.filled.notify_one();
}

pub fn post_queued(node: &Node, state: &mut State) {
    let unposted = mem::take(&mut *ClaimsState::of(node).timeline.unposted.lock());
    for (room, messages) in unposted {
        for batch in messages.chunks(MESSAGES_PER_COMMIT) {
            if let Err(error) = state.post(room, batch, Vec::new()) {
                tracing::warn!(%error, "cannot put a claim in the timeline");
            }
        }
    }
}

pub fn start(node: &Arc<Node>) {
    node.background.spawn(keep_posting(node.clone()));
}

async fn keep_posting(node: Arc<Node>) {
    loop {
        ClaimsState::of(&node).timeline.filled.notified().await;
        tokio::time::sleep(DELAY).await;
        let poster = node.clone();
        node.with(move |state| post_queued(&poster, state)).await;
    }
}
