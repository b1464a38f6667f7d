//! Operations that wait for a decision, and how each gets its answer.

use std::{collections::BTreeSet, mem};

use parlor_crypto::PublicKey;

use super::{
    Holding, Millis, Op, OpId, Outcome, Refusal, Register, Value, Version, op::EarlyEnd, rules,
    voters::Voter,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Answer {
    pub op: OpId,
    pub outcome: Outcome,
    /// For a grant: until when the session may act on it.
    pub holding: Option<Holding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Waiting {
    pub id: OpId,
    pub op: Op,
    /// Asked by the register itself, so nobody is answered.
    pub upkeep: bool,
    pub asked: Millis,
    pub deadline: Millis,
    /// Whether it was asked before the latest request went out.
    pub predates_request: bool,
    /// Its outcome in each batch that was proposed. At most one of them counts.
    tries: Vec<(Version, Outcome)>,
    /// What other operations may do afterwards to what this one is granted.
    overtaken_by: BTreeSet<EarlyEnd>,
    /// Decided, and waiting until every member has the decision.
    pub agreed: Option<(Version, Outcome)>,
}

impl Waiting {
    fn outcome_in(&self, batch: Option<&Version>) -> Option<&Outcome> {
        self.tries
            .iter()
            .find(|(version, _)| Some(version) == batch)
            .map(|(_, outcome)| outcome)
    }

    fn holding(&self, outcome: &Outcome) -> Option<Holding> {
        let Outcome::Granted { claim, .. } = outcome else {
            return None;
        };
        let until = claim
            .lease
            .map(|lease| self.asked.saturating_add(lease.length));
        let mut holding = Holding {
            claim: claim.clone(),
            until,
        };
        for early_end in &self.overtaken_by {
            holding.shorten(early_end);
        }
        Some(holding)
    }

    pub fn forget_refusals(&mut self) {
        self.tries
            .retain(|(_, outcome)| !matches!(outcome, Outcome::Refused(_)));
    }
}

impl Register {
    pub(super) fn enqueue(
        &mut self,
        mut op: Op,
        upkeep: bool,
        timeout: Millis,
        now: Millis,
    ) -> OpId {
        if let Op::Voters { named, .. } = &mut op {
            named.sort_unstable();
            named.dedup();
        }
        if let Some(early_end) = op.early_end(now) {
            self.end_early(early_end);
        }
        self.ops += 1;
        let id = OpId {
            boot: self.boot,
            count: self.ops,
        };
        self.waiting.push(Waiting {
            id,
            op,
            upkeep,
            asked: now,
            deadline: now.saturating_add(timeout),
            predates_request: false,
            tries: Vec::new(),
            overtaken_by: BTreeSet::new(),
            agreed: None,
        });
        id
    }

    /// Applies it to what is held now, and to what earlier operations may yet be granted.
    fn end_early(&mut self, early_end: EarlyEnd) {
        self.holdings.shorten(&early_end);
        for earlier in &mut self.waiting {
            // A claim of paths alone may be answered with a claim of another name that covers them.
            let related = match &earlier.op {
                Op::Claim { want, .. } => want.name == early_end.name || !want.paths.is_empty(),
                Op::Renew { name, .. } => *name == early_end.name,
                _ => false,
            };
            if related {
                earlier.overtaken_by.insert(early_end);
            }
        }
    }

    /// Where every member must answer, a claim is not even proposed while one is known to be away.
    pub(super) fn is_ready(&self, waiting: &Waiting) -> bool {
        let held_back = self.roster.wait_for_all
            && matches!(waiting.op, Op::Claim { .. })
            && waiting.tries.is_empty()
            && self
                .roster
                .members
                .keys()
                .any(|node| !self.is_online(*node));
        waiting.agreed.is_none() && !held_back
    }

    /// Applies every waiting operation to `value`, except those that it shows to have taken effect.
    pub(super) fn apply_batch(&mut self, value: &mut Value) {
        let last_batch = value.batches.get(&self.me.node).copied();
        let mut all = mem::take(&mut self.waiting);
        for waiting in all.iter_mut().filter(|waiting| self.is_ready(waiting)) {
            let outcome = match (waiting.outcome_in(last_batch.as_ref()), &waiting.op) {
                (Some(earlier), _) => Some(earlier.clone()),
                (None, Op::Voters { named, .. }) if self.voters_are(named, &value.voters) => {
                    Some(Outcome::Done)
                }
                (None, op) => rules::apply(value, &self.roster, self.me.node, waiting.id, op),
            };
            waiting
                .tries
                .extend(outcome.map(|outcome| (value.version, outcome)));
        }
        self.waiting = all;
        value.batches.insert(self.me.node, value.version);
    }

    /// Gives every answer that can be given.
    pub(super) fn answer_waiting(&mut self, now: Millis) {
        let decided = self.votes.decided.clone();
        let mut all = mem::take(&mut self.waiting);
        self.find_outcomes(&mut all, &decided, now);
        note_open_early_ends(&mut all, decided.version);
        for waiting in all {
            match self.final_outcome(&waiting, now) {
                Some(outcome) => self.answer(&waiting, outcome, &decided),
                None => self.waiting.push(waiting),
            }
        }
    }

    fn find_outcomes(&self, all: &mut [Waiting], decided: &Value, now: Millis) {
        let last_batch = decided.batches.get(&self.me.node);
        for waiting in all.iter_mut().filter(|waiting| waiting.agreed.is_none()) {
            let in_batch = waiting.outcome_in(last_batch).cloned();
            let outcome = in_batch.or_else(|| self.outcome_without_proposing(waiting, now));
            waiting.agreed = outcome.map(|outcome| (decided.version, outcome));
        }
    }

    /// `None` if it must wait longer.
    fn final_outcome(&self, waiting: &Waiting, now: Millis) -> Option<Outcome> {
        match &waiting.agreed {
            Some((_, outcome)) if self.uninformed(waiting).next().is_none() => {
                Some(outcome.clone())
            }
            _ if now >= waiting.deadline => Some(Outcome::Unconfirmed {
                silent: self.silent(waiting),
            }),
            _ => None,
        }
    }

    fn answer(&mut self, waiting: &Waiting, outcome: Outcome, decided: &Value) {
        let holding = waiting.holding(&outcome);
        if let Some(holding) = &holding {
            self.holdings.confirm(holding.clone(), decided);
        }
        if !waiting.upkeep {
            self.output.answers.push(Answer {
                op: waiting.id,
                outcome,
                holding,
            });
        }
    }

    /// An answer that needs no new decision: the decided value gives it, and since the operation was
    /// asked a majority has shown that it had nothing newer. This is how the losers of a race hear.
    fn outcome_without_proposing(&self, waiting: &Waiting, now: Millis) -> Option<Outcome> {
        let decided = &self.votes.decided;
        let had_nothing_newer = |voter: &Voter| {
            self.replies
                .get(voter)
                .is_some_and(|newest| *newest <= decided.version)
        };
        let current = matches!(waiting.op, Op::Claim { .. } | Op::Read)
            && !waiting.upkeep
            && waiting.predates_request
            && self.proposed <= decided.version
            && decided.voters.is_quorum(had_nothing_newer)
            && !self.must_check_expiry
            && !self.votes.sees_lease_over(now)
            && !self.has_claims_to_free(decided);
        if !current {
            return None;
        }
        let outcome = rules::apply(
            &mut Value::clone(decided),
            &self.roster,
            self.me.node,
            waiting.id,
            &waiting.op,
        );
        outcome.filter(|outcome| {
            matches!(
                outcome,
                Outcome::Done | Outcome::Refused(Refusal::Held(_) | Refusal::Behind { .. })
            )
        })
    }

    /// The members whose receipt a decided operation still waits for.
    pub(super) fn uninformed(&self, waiting: &Waiting) -> impl Iterator<Item = PublicKey> {
        let needed = waiting.agreed.as_ref().filter(|(_, outcome)| {
            self.roster.wait_for_all
                && waiting.op.concerns_all()
                && !matches!(outcome, Outcome::Refused(_))
        });
        needed.into_iter().flat_map(move |(version, _)| {
            let lacks = move |node: &PublicKey| {
                self.peers
                    .get(node)
                    .is_none_or(|peer| peer.decided < *version)
            };
            self.roster
                .members
                .keys()
                .copied()
                .filter(|node| *node != self.me.node)
                .filter(lacks)
        })
    }

    fn silent(&self, waiting: &Waiting) -> Vec<PublicKey> {
        if waiting.agreed.is_some() {
            return self.uninformed(waiting).collect();
        }
        if !self.is_ready(waiting) {
            return self
                .roster
                .members
                .keys()
                .copied()
                .filter(|node| !self.is_online(*node))
                .collect();
        }
        let voters = self.voters_asked();
        let mut silent: BTreeSet<_> = voters
            .all()
            .filter(|voter| !self.replies.contains_key(voter))
            .map(|voter| voter.node)
            .collect();
        if let Op::Voters { named, .. } = &waiting.op {
            let replied = |node: &PublicKey| self.replies.keys().any(|voter| voter.node == *node);
            silent.extend(
                self.pick_voters(named, voters)
                    .into_iter()
                    .filter(|node| !replied(node)),
            );
        }
        silent.into_iter().collect()
    }
}

/// What was asked earlier and is still open will be applied after the grants of `decided`, if at all.
fn note_open_early_ends(all: &mut [Waiting], decided: Version) {
    let mut open = Vec::new();
    for waiting in all {
        match waiting.agreed {
            None => open.extend(waiting.op.early_end(waiting.asked)),
            Some((version, Outcome::Granted { .. })) if version == decided => {
                waiting.overtaken_by.extend(&open);
            }
            _ => {}
        }
    }
}
