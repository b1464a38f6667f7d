//! Watches every question and answer, and notes the first broken promise.

use std::{collections::BTreeMap, sync::Arc};

use parlor_crypto::Hash;
use parlor_sync::claims::*;

use crate::world::{Node, key};

/// A session that was told it holds a claim. It goes on believing so when its daemon restarts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Belief {
    claim: Arc<Claim>,
    /// In true time.
    until: Millis,
}

/// What had been answered by the time that an operation was asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct History {
    top_token: Option<Token>,
    released: Vec<Token>,
    finished: Vec<Hash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Question {
    node: usize,
    op: Op,
    before: History,
    /// The session held the item with no expiry.
    undisputed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Oracle {
    pub broken: Option<&'static str>,
    beliefs: Vec<Belief>,
    open: BTreeMap<OpId, Question>,
    history: History,
    /// Claims up to this token may have been taken from a node without its knowing.
    overruled: Option<Token>,
}

/// The item, the session, and how long it can count on the item if this operation takes effect unheard.
fn stake(op: &Op) -> Option<(Hash, Hash, Millis)> {
    match op {
        Op::Claim { want, session, .. } => {
            Some((want.name, session.id, want.ttl.unwrap_or(Millis::MAX)))
        }
        Op::Renew { name, session, ttl } => Some((*name, *session, ttl.unwrap_or(Millis::MAX))),
        Op::Release { name, session, .. }
        | Op::Handoff { name, session, .. }
        | Op::Finish { name, session, .. } => Some((*name, *session, 0)),
        _ => None,
    }
}

/// Written apart from the product's own test for a conflict.
fn clash(a: &Claim, b: &Claim) -> bool {
    let under = |a: &Claim, b: &Claim| {
        let reach: Vec<_> = a
            .paths
            .iter()
            .flat_map(|path| path.ancestors.iter().chain([&path.item]))
            .collect();
        b.paths.iter().any(|path| reach.contains(&&path.item))
    };
    let aliases = |claim: &Claim| -> Vec<Alias> {
        let labels = claim
            .paths
            .iter()
            .map(|path| &path.label)
            .chain([&claim.label]);
        labels.flat_map(|label| label.aliases().to_vec()).collect()
    };
    let alike = |a: &Alias, b: &Alias| {
        (a.certain || b.certain) && a.steps.iter().zip(&b.steps).all(|(a, b)| a == b)
    };
    let spelled_apart = aliases(a)
        .iter()
        .any(|a| aliases(b).iter().any(|b| alike(a, b)));
    let holder = |claim: &Claim| (claim.node, claim.session().map(|session| session.id));
    holder(a) != holder(b) && (a.name == b.name || spelled_apart || under(a, b) || under(b, a))
}

impl Oracle {
    fn require(&mut self, holds: bool, otherwise: &'static str) {
        self.broken = self.broken.or((!holds).then_some(otherwise));
    }

    /// For what lies outside the promise: force, adoption and removal.
    pub fn excuse(&mut self, lost: impl Fn(&Claim) -> bool) {
        self.beliefs.retain(|belief| !lost(&belief.claim));
        self.overruled = self.history.top_token;
    }

    /// A forced epoch may start from a value that misses the latest decisions.
    pub fn excuse_epoch(&mut self) {
        self.excuse(|_| true);
        self.history = History {
            top_token: self.history.top_token,
            ..History::default()
        };
    }

    pub fn asked(&mut self, node: usize, id: OpId, op: Op, now: Millis) {
        let mut undisputed = false;
        if let Some((name, session, left)) = stake(&op) {
            let own = |claim: &Claim| claim.name == name && claim.is_held_by(key(node), session);
            for belief in self.beliefs.iter_mut().filter(|belief| own(&belief.claim)) {
                undisputed = belief.until == Millis::MAX;
                belief.until = belief.until.min(now.saturating_add(left));
            }
        }
        match &op {
            Op::Claim {
                adopt: Adopt::Anybody | Adopt::Sessions(_),
                ..
            } => self.excuse(|claim| claim.node == key(node)),
            Op::Release {
                name, force: true, ..
            }
            | Op::Finish {
                name, cancel: true, ..
            } => {
                self.excuse(|claim| claim.name == *name);
            }
            _ => {}
        }
        self.open.insert(
            id,
            Question {
                node,
                op,
                before: self.history.clone(),
                undisputed,
            },
        );
    }

    pub fn answered(&mut self, at: usize, answer: &Answer, nodes: &[Arc<Node>], now: Millis) {
        let Some(question) = self.open.remove(&answer.op) else {
            return self.require(false, "an answer that nobody was waiting for");
        };
        match (&question.op, &answer.outcome) {
            (_, Outcome::Granted { claim, already }) => {
                self.require(
                    *already || Some(claim.token) > question.before.top_token,
                    "a token did not grow",
                );
                self.require(
                    !question.before.finished.contains(&claim.name),
                    "a finished task was started",
                );
                self.history.top_token = self.history.top_token.max(Some(claim.token));
                let until = answer.holding.as_ref().and_then(|holding| holding.until);
                let until = until.map_or(Millis::MAX, |until| {
                    until.saturating_add_signed(-nodes[at].skew)
                });
                self.believe(
                    Belief {
                        claim: claim.clone(),
                        until,
                    },
                    nodes,
                    now,
                );
            }
            (_, Outcome::Released(claim)) => self.history.released.push(claim.token),
            (Op::Finish { name, .. }, Outcome::Done) => self.history.finished.push(*name),
            (Op::Release { .. }, Outcome::Refused(_)) if question.undisputed => {
                let member = nodes
                    .iter()
                    .all(|node| node.setup.roster.members.contains_key(&key(question.node)));
                self.require(!member, "a holder's release was refused");
            }
            (_, Outcome::Refused(Refusal::Held(claim))) => {
                self.require(
                    !question.before.released.contains(&claim.token),
                    "refused for a released claim",
                );
            }
            _ => {}
        }
    }

    fn believe(&mut self, new: Belief, nodes: &[Arc<Node>], now: Millis) {
        let is_member = |claim: &Claim| {
            nodes
                .iter()
                .all(|node| node.setup.roster.members.contains_key(&claim.node))
        };
        self.beliefs
            .retain(|belief| now < belief.until && is_member(&belief.claim));
        if now >= new.until || !is_member(&new.claim) {
            return;
        }
        let alone = !self
            .beliefs
            .iter()
            .any(|belief| clash(&belief.claim, &new.claim));
        self.require(alone, "two sessions hold one item");
        // The same, as the other nodes would tell their own sessions.
        let told = nodes
            .iter()
            .filter(|node| node.setup.me.node != new.claim.node)
            .any(|node| {
                let live =
                    |holding: &&Holding| holding.is_live(now.saturating_add_signed(node.skew));
                let holding = node.register.holding(new.claim.name).filter(live);
                holding.is_some_and(|holding| {
                    is_member(&holding.claim) && Some(holding.claim.token) > self.overruled
                })
            });
        self.require(!told, "two nodes hold one item");
        self.beliefs
            .retain(|belief| belief.claim.name != new.claim.name);
        self.beliefs.push(new);
        self.beliefs.sort_by_key(|belief| belief.claim.name);
    }
}
