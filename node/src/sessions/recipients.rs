//! Tells the author of a post when a session that it names is not there, or when it wakes nobody.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use parlor_api::{
    Caller, Who,
    sessions::{Activity, Fetch, SessionView},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, RoomId};
use tokio::time::{Instant, timeout_at};

use super::{listing, ping, wakes::HOP_BUDGET};
use crate::core::{Node, Room, State};

/// How long a post waits to hear of the recipients' sessions. A node that is slower has the benefit of
/// the doubt.
const BRIEFLY: Duration = Duration::from_millis(500);

/// Whom the messages of one post count on.
#[derive(Default)]
pub struct Recipients {
    by_node: BTreeMap<PublicKey, Expected>,
    /// Why some urgent messages wake nobody, whoever is there.
    hopeless: BTreeSet<String>,
}

#[derive(Default)]
struct Expected {
    present: BTreeSet<String>,
    /// `None` stands for any session.
    woken: BTreeSet<Option<String>>,
}

/// A session of a recipient, as its node lists it.
struct Listed {
    view: SessionView,
    /// Those of the expected names that it answers to.
    names: BTreeSet<String>,
}

impl Recipients {
    /// The sessions that `message` names should be there. Without `asks_peers`, only this node's are checked.
    pub fn expect_sessions(
        &mut self,
        state: &State,
        room: &Room,
        message: &Message,
        asks_peers: bool,
    ) {
        for (node, session) in agents_among(room, message) {
            if let Some(session) = session
                && (asks_peers || node == state.me)
            {
                self.by_node
                    .entry(node)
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
            self.hopeless.insert(
                "It is posted, but wakes no session, since it names no recipient.".to_owned(),
            );
        } else if message.hops >= HOP_BUDGET {
            self.hopeless.insert(format!(
                "It is posted, but wakes no session, since {HOP_BUDGET} automatic turns in a row have led to it."
            ));
        } else {
            for (node, session) in agents_among(room, message) {
                self.by_node.entry(node).or_default().woken.insert(session);
            }
        }
    }

    /// The named sessions that are not there, and a sentence for each other recipient that is not woken.
    pub fn check(self, node: &Node, room: RoomId, author: &str) -> (Vec<Who>, Vec<String>) {
        let deadline = Instant::now() + BRIEFLY;
        let mut absent = Vec::new();
        let mut unwoken = Vec::from_iter(self.hopeless);
        for (peer, expected) in self.by_node {
            let who = |session: Option<String>| node.lock().who_is(peer.fingerprint(), session);
            let sessions = if peer == node.me {
                own_sessions(node, room, &expected)
            } else if node.lock().peers.is_online(room, &peer) {
                peers_sessions(node, peer, room, &expected, deadline)
            } else {
                if !expected.woken.is_empty() {
                    unwoken.push(format!(
                        "It is posted, but wakes no session of {} until that node connects.",
                        who(None)
                    ));
                }
                None
            };
            let Some(sessions) = sessions else { continue };
            let is_there =
                |name: &String| sessions.iter().any(|session| session.names.contains(name));
            let missing: Vec<&String> = expected
                .present
                .iter()
                .filter(|name| !is_there(name))
                .collect();
            absent.extend(missing.iter().map(|name| who(Some((*name).clone()))));
            for name in &expected.woken {
                let is_told_absent = name.as_ref().is_some_and(|name| missing.contains(&name));
                let is_author = |session: &Listed| peer == node.me && session.view.id == author;
                let is_meant = |session: &&Listed| {
                    !is_author(session)
                        && name
                            .as_ref()
                            .is_none_or(|name| session.names.contains(name))
                };
                let meant: Vec<&SessionView> = sessions
                    .iter()
                    .filter(is_meant)
                    .map(|session| &session.view)
                    .collect();
                if !is_told_absent {
                    unwoken.extend(why_unwoken(&who(name.clone()), &meant));
                }
            }
        }
        (absent, unwoken)
    }
}

impl Expected {
    fn names_where(&self, answers_to: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let names = self.present.iter().chain(self.woken.iter().flatten());
        names.filter(|name| answers_to(name)).cloned().collect()
    }
}

/// The recipients, but for a person at a terminal.
fn agents_among(room: &Room, message: &Message) -> Vec<(PublicKey, Option<String>)> {
    let agents = message
        .to
        .iter()
        .filter(|to| to.session.as_deref() != Some(Caller::TERMINAL));
    agents
        .filter_map(|to| Some((room.member(to.fingerprint)?, to.session.clone())))
        .collect()
}

fn own_sessions(node: &Node, room: RoomId, expected: &Expected) -> Option<Vec<Listed>> {
    // The message is posted by now, so this must not fail the call.
    let sessions = ping::hearing(&mut node.lock(), room)
        .inspect_err(|error| tracing::warn!(%error))
        .ok()?;
    let listed = |session| Listed {
        view: listing::view(node, session),
        names: expected.names_where(|name| session.answers_to(name)),
    };
    Some(sessions.iter().map(listed).collect())
}

/// `None` unless the peer lists them all in time.
fn peers_sessions(
    node: &Node,
    peer: PublicKey,
    room: RoomId,
    expected: &Expected,
    deadline: Instant,
) -> Option<Vec<Listed>> {
    let answered = node
        .runtime
        .block_on(async { timeout_at(deadline, ping::ask(node, peer, room)).await });
    let (answer, _round_trip) = answered.ok()?.ok()?;
    let views = answer.filter(|views| views.len() < ping::MAX_LISTED)?;
    let listed = |view: SessionView| Listed {
        names: expected.names_where(|name| ping::is_called(&view, name)),
        view,
    };
    Some(views.into_iter().map(listed).collect())
}

/// `None` if one of the sessions that are `meant` gets the message without waiting for a person's prompt.
fn why_unwoken(who: &Who, meant: &[&SessionView]) -> Option<String> {
    let gets_it_soon = |session: &&SessionView| {
        let is_spawned = session.harness.as_deref() == Some(Fetch::SPAWNED);
        session.state == Activity::Working
            || (session.state == Activity::Idle && (session.wakes || is_spawned))
    };
    if meant.iter().any(gets_it_soon) {
        return None;
    }
    Some(if meant.is_empty() {
        format!("It is posted, but wakes nobody: {who} has no live session in this room.")
    } else if meant
        .iter()
        .any(|session| session.state == Activity::Unknown)
    {
        format!(
            "It is posted, but may wake nobody: it is not known whether a session of {who} is still live."
        )
    } else {
        format!(
            "It is posted, but no session of {who} can be woken, so it waits for the next turn. `room ping` says why."
        )
    })
}
