//! What a node can ask of the register, and what it is told.

use std::sync::Arc;

use parlor_crypto::{Hash, PublicKey};

use super::{Claim, Finish, Label, Millis, Path, Session, Token};
use crate::EntryId;

/// Work and paths, granted together or not at all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    /// The work item or, for paths alone, the first path's item.
    pub name: Hash,
    pub label: Label,
    pub paths: Vec<Path>,
    /// `None` keeps the length of a claim already held, and otherwise means no expiry.
    pub ttl: Option<Millis>,
    /// For a task: the end of the chain of finished tasks, as far as this node has read it.
    pub task_after: Option<Option<EntryId>>,
    /// `None` to compare the claims that lack aliases by their spelling alone.
    pub examined: Option<Examined>,
}

/// What the asker has found by reading the claims that lack aliases, which the register cannot do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Examined {
    /// It has seen every live claim whose token is no greater.
    pub up_to: Option<Token>,
    /// Those of them that overlap what it wants.
    pub overlapping: Vec<Token>,
}

/// Which other sessions of its node a claim may take over from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Adopt {
    Nobody,
    Sessions(Vec<Hash>),
    Anybody,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Claim {
        want: Want,
        session: Session,
        adopt: Adopt,
    },
    Renew {
        name: Hash,
        session: Hash,
        ttl: Option<Millis>,
    },
    /// Also withdraws a reservation that this node made. The caller checks who may `force`.
    Release {
        name: Hash,
        session: Hash,
        force: bool,
    },
    Handoff {
        name: Hash,
        session: Hash,
        to: PublicKey,
        ttl: Option<Millis>,
    },
    Decline {
        name: Hash,
    },
    /// Extends the chain of finished tasks and frees the task. `cancel` needs no claim on it.
    Finish {
        name: Hash,
        session: Hash,
        finish: Arc<Finish>,
        cancel: bool,
    },
    /// Names the voters; with none, they follow the membership again. With `force`, a new epoch
    /// starts if the present voters do not answer. The caller checks who may ask.
    Voters {
        named: Vec<PublicKey>,
        force: bool,
    },
    /// Brings the decided value up to date.
    Read,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// Claimed or renewed.
    Granted {
        claim: Arc<Claim>,
        already: bool,
    },
    Reserved(Arc<Claim>),
    Released(Arc<Claim>),
    Done,
    Refused(Refusal),
    /// Time ran out. The operation may yet take effect.
    Unconfirmed {
        silent: Vec<PublicKey>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Refusal {
    #[error("it is held or reserved by another")]
    Held(Arc<Claim>),
    #[error("nobody holds it")]
    Free,
    #[error("it overlaps another claim of this session")]
    Entangled(Arc<Claim>),
    #[error("tasks have been finished that this node has not read")]
    Behind { head: Option<EntryId> },
    #[error("a claim without aliases has been granted that this node has not read")]
    Unexamined,
    #[error("the room has as many live claims as it can hold")]
    Full,
    #[error("it has too many paths or voters, or too long a name")]
    TooLarge,
    #[error("that node is not a member")]
    NotMember(PublicKey),
}

/// How an operation may cut short a claim, from the moment that it is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EarlyEnd {
    pub name: Hash,
    /// `None` for whichever session holds it.
    pub session: Option<Hash>,
    pub end: Millis,
}

impl Want {
    pub(super) fn conflicts_with(&self, claim: &Claim) -> bool {
        claim.conflicts_with(self.name, &self.label, &self.paths)
            || self
                .examined
                .as_ref()
                .is_some_and(|examined| examined.overlapping.contains(&claim.token))
    }
}

impl Adopt {
    pub(super) fn allows(&self, session: Hash) -> bool {
        match self {
            Self::Nobody => false,
            Self::Sessions(sessions) => sessions.contains(&session),
            Self::Anybody => true,
        }
    }
}

impl Op {
    pub(super) fn early_end(&self, asked: Millis) -> Option<EarlyEnd> {
        let (name, session, left) = match self {
            Op::Claim { want, session, .. } => (want.name, Some(session.id), want.ttl?),
            Op::Renew { name, session, ttl } => (*name, Some(*session), (*ttl)?),
            Op::Handoff { name, session, .. } => (*name, Some(*session), 0),
            Op::Release {
                name,
                session,
                force: any,
            }
            | Op::Finish {
                name,
                session,
                cancel: any,
                ..
            } => (*name, (!any).then_some(*session), 0),
            Op::Decline { .. } | Op::Voters { .. } | Op::Read => return None,
        };
        Some(EarlyEnd {
            name,
            session,
            end: asked.saturating_add(left),
        })
    }

    /// Whether a room that waits for every member does so for this. What repairs a room must not.
    pub(super) fn concerns_all(&self) -> bool {
        !matches!(
            self,
            Op::Voters { .. } | Op::Read | Op::Release { force: true, .. }
        )
    }
}

impl EarlyEnd {
    pub fn applies_to(&self, claim: &Claim) -> bool {
        claim.name == self.name
            && self
                .session
                .is_none_or(|session| claim.is_held_by(claim.node, session))
    }
}
