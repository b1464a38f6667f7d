//! Tells the author of a message when a session that it names is not there, or when it wakes nobody.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use parlor_api::{
    Caller, Who,
    messages::{Unreached, Unwoken},
    sessions::{Activity, Fetch, SessionView},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, RoomId};
use tokio::time::{Instant, timeout_at};

use super::{Session, listing, ping_protocol, wakes::MAX_HOPS};
use crate::core::{Node, Room, State};

/// How long to wait for the recipients' lists of sessions. Nothing is said about a node that is slower.
const LISTING_TIMEOUT: Duration = Duration::from_millis(500);

/// The sessions that some messages are meant for.
#[derive(Default)]
pub struct Recipients {
    by_node: BTreeMap<PublicKey, Expected>,
    has_urgent_to_nobody: bool,
    has_urgent_past_hop_limit: bool,
}

/// What is expected of one node's sessions, by their names.
#[derive(Default)]
struct Expected {
    present: BTreeSet<String>,
    /// `None` stands for any session.
    woken: BTreeSet<Option<String>>,
}

/// A session of a recipient, as its node lists it.
struct ListedSession {
    view: SessionView,
    /// Those of the expected names that it answers to.
    names: BTreeSet<String>,
    /// It wrote the messages, so they do not wake it.
    is_author: bool,
}

impl Recipients {
    /// For one message, of which nothing is expected unless it is urgent.
    pub fn of_urgent(state: &State, room: &Room, message: &Message) -> Self {
        let mut recipients = Self::default();
        if message.urgent {
            recipients.expect_sessions(state, room, message, true);
            recipients.expect_wakes(room, message);
        }
        recipients
    }

    /// The sessions that `message` names should be there. Without `asks_peers`, only this node's are checked.
    pub fn expect_sessions(
        &mut self,
        state: &State,
        room: &Room,
        message: &Message,
        asks_peers: bool,
    ) {
        for (member, session) in agents_addressed(room, message) {
            if let Some(session) = session
                && (asks_peers || member == state.me)
            {
                self.by_node
                    .entry(member)
                    .or_default()
                    .present
                    .insert(session);
            }
        }
    }

    /// If `message` is urgent, it should wake each recipient.
    pub fn expect_wakes(&mut self, room: &Room, message: &Message) {
        if !message.urgent {
            return;
        }
        if message.to.is_empty() {
            self.has_urgent_to_nobody = true;
        } else if message.hops >= MAX_HOPS {
            self.has_urgent_past_hop_limit = true;
        } else {
            for (member, session) in agents_addressed(room, message) {
                self.by_node
                    .entry(member)
                    .or_default()
                    .woken
                    .insert(session);
            }
        }
    }

    /// Finds out which expectations are not met. `author` is the id of the session that wrote the messages.
    ///
    /// It may ask other nodes, so do not hold the state's lock.
    pub fn check(self, node: &Node, room: RoomId, author: &str) -> Unreached {
        let mut unreached = Unreached::default();
        if self.has_urgent_past_hop_limit {
            unreached
                .unwoken
                .push(Unwoken::TooManyHops { limit: MAX_HOPS });
        }
        if self.has_urgent_to_nobody {
            unreached.unwoken.push(Unwoken::NoRecipient);
        }
        let deadline = Instant::now() + LISTING_TIMEOUT;
        for (member, expected) in self.by_node {
            let who = node.lock().who(member);
            let sessions = if member == node.me {
                own_sessions(node, room, &expected, author)
            } else if node.lock().peers.is_online(room, &member) {
                peer_sessions(node, member, room, &expected, deadline)
            } else {
                if !expected.woken.is_empty() {
                    unreached.unwoken.push(Unwoken::NotConnected { who });
                }
                continue;
            };
            if let Some(sessions) = sessions {
                expected.compare_with(&sessions, &who, &mut unreached);
            }
        }
        unreached
    }
}

impl Expected {
    fn names_where(&self, answers_to: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let names = self.present.iter().chain(self.woken.iter().flatten());
        names.filter(|name| answers_to(name)).cloned().collect()
    }

    /// Adds to `unreached` what the `sessions` of `member` do not fulfil.
    fn compare_with(&self, sessions: &[ListedSession], member: &Who, unreached: &mut Unreached) {
        let who = |session: Option<String>| Who {
            session,
            ..member.clone()
        };
        let mut absent = self.present.clone();
        absent.retain(|name| !sessions.iter().any(|session| session.names.contains(name)));
        for name in &self.woken {
            if name.as_ref().is_some_and(|name| absent.contains(name)) {
                continue;
            }
            let candidates: Vec<&SessionView> = sessions
                .iter()
                .filter(|session| session.is_meant_by(name.as_deref()))
                .map(|session| &session.view)
                .collect();
            unreached
                .unwoken
                .extend(why_unwoken(who(name.clone()), &candidates));
        }
        unreached
            .absent
            .extend(absent.into_iter().map(Some).map(who));
    }
}

impl ListedSession {
    fn is_meant_by(&self, name: Option<&str>) -> bool {
        !self.is_author && name.is_none_or(|name| self.names.contains(name))
    }
}

/// The recipients, but for a person at a terminal.
fn agents_addressed(room: &Room, message: &Message) -> Vec<(PublicKey, Option<String>)> {
    message
        .to
        .iter()
        .filter(|to| to.session.as_deref() != Some(Caller::TERMINAL))
        .filter_map(|to| Some((room.member(to.fingerprint)?, to.session.clone())))
        .collect()
}

/// `None` if they cannot be read. The message is posted by now, so that must not fail the call.
fn own_sessions(
    node: &Node,
    room: RoomId,
    expected: &Expected,
    author: &str,
) -> Option<Vec<ListedSession>> {
    let sessions = Session::open_in_room(&mut node.lock(), room)
        .inspect_err(|error| tracing::warn!(%error))
        .ok()?;
    let listed = |session: &Session| ListedSession {
        view: listing::view(node, session),
        names: expected.names_where(|name| session.answers_to(name)),
        is_author: session.id == author,
    };
    Some(sessions.iter().map(listed).collect())
}

/// `None` unless the peer lists them all in time.
fn peer_sessions(
    node: &Node,
    peer: PublicKey,
    room: RoomId,
    expected: &Expected,
    deadline: Instant,
) -> Option<Vec<ListedSession>> {
    let asking = async { timeout_at(deadline, ping_protocol::ask(node, peer, room)).await };
    let Ok(Ok((Some(views), _round_trip))) = node.runtime.block_on(asking) else {
        return None;
    };
    if views.len() >= ping_protocol::MAX_LISTED {
        return None;
    }
    let listed = |view: SessionView| ListedSession {
        names: expected.names_where(|name| view.is_called(name)),
        view,
        is_author: false,
    };
    Some(views.into_iter().map(listed).collect())
}

/// `None` if one of the `candidates` gets the message without waiting for a person's prompt.
fn why_unwoken(who: Who, candidates: &[&SessionView]) -> Option<Unwoken> {
    if candidates
        .iter()
        .any(|session| gets_urgent_messages_soon(session))
    {
        None
    } else if candidates.is_empty() {
        Some(Unwoken::NoLiveSession { who })
    } else if candidates
        .iter()
        .any(|session| session.state == Activity::Unknown)
    {
        Some(Unwoken::MayHaveEnded { who })
    } else {
        Some(Unwoken::CannotBeWoken { who })
    }
}

fn gets_urgent_messages_soon(session: &SessionView) -> bool {
    match session.state {
        Activity::Working => true,
        Activity::Idle => session.wakes || session.harness.as_deref() == Some(Fetch::SPAWNED),
        Activity::Ended | Activity::Unknown => false,
    }
}
