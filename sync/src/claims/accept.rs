//! The second step of a proposal: have the voters store the next value.

use std::{collections::BTreeSet, sync::Arc};

use parlor_crypto::PublicKey;

use super::{Millis, Register, Value, Version, Voter, message::Body, register::Phase};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Proposal {
    pub value: Arc<Value>,
    base: Version,
    /// Whether it follows a prepare, which has removed the leases that are over.
    follows_prepare: bool,
    accepted: BTreeSet<Voter>,
}

impl Register {
    /// The ballot is kept while the last value proposed under it is the last decided.
    pub(super) fn may_skip_prepare(&self, now: Millis) -> bool {
        let decided = &self.votes.decided;
        let kept = self.proposed.sequence > 0
            && self.proposed == decided.version
            && self.proposed == self.votes.newest.version
            && self.proposed.ballot == self.top_ballot();
        let only_claims = || {
            !self.must_check_expiry
                && !self.upkeep.ages_lag
                && self.change(&decided.voters).is_none()
                && !self.votes.sees_lease_over(now)
                // A prepare that fails leaves nothing behind to take effect later.
                && self.can_reach_majority()
        };
        kept && (decided.voters.next.is_some() || only_claims())
    }

    pub(super) fn accept_next(&mut self, now: Millis) {
        let base = self.votes.decided.clone();
        let mut value = Value::clone(&base);
        value.version.sequence += 1;
        // Only here, with both sets decided under this node's own ballot, may the old one be dropped.
        if let Some(next) = value.voters.next.take() {
            value.voters.current = next;
        }
        self.start_accept(value, &base, false, now);
    }

    pub(super) fn start_accept(
        &mut self,
        mut value: Value,
        base: &Arc<Value>,
        follows_prepare: bool,
        now: Millis,
    ) {
        self.free_departed(&mut value);
        self.apply_batch(&mut value);
        let value = Arc::new(value);
        self.votes.remember(base);
        self.proposed = value.version;
        // A voter that has just promised has also said which value it has.
        let has = |voter: &Voter| match self.replies.get(voter) {
            Some(newest) if follows_prepare => *newest,
            _ => base.version,
        };
        let mut bases: Vec<_> = value
            .voters
            .all()
            .map(|voter| (voter.node, has(voter)))
            .collect();
        bases.sort_unstable();
        bases.dedup_by_key(|(node, _)| *node);
        self.begin_request(value.version.request(), now);
        self.phase = Phase::Accepting(Proposal {
            value,
            base: base.version,
            follows_prepare,
            accepted: BTreeSet::new(),
        });
        for (node, base) in bases {
            self.send_accept(node, base);
        }
    }

    pub(super) fn send_accept(&mut self, to: PublicKey, base: Version) {
        if let Phase::Accepting(proposal) = &self.phase {
            self.send(to, Body::Accept(self.votes.delta(&proposal.value, base)));
        }
    }

    pub(super) fn resend_accept(&mut self) {
        let Phase::Accepting(proposal) = &self.phase else {
            return;
        };
        let silent = proposal
            .value
            .voters
            .all()
            .filter(|voter| !proposal.accepted.contains(voter));
        let nodes: BTreeSet<_> = silent
            .map(|voter| voter.node)
            .filter(|node| *node != self.me.node)
            .collect();
        let base = proposal.base;
        for node in nodes {
            self.send_accept(node, base);
        }
    }

    pub(super) fn on_accepted(&mut self, voter: Voter, lease_over: bool, now: Millis) {
        let Phase::Accepting(proposal) = &mut self.phase else {
            return;
        };
        if proposal.value.voters.all().any(|known| *known == voter) {
            proposal.accepted.insert(voter);
        }
        if lease_over && !proposal.follows_prepare {
            // What stood in the way may have expired by the voters' timers, though not by this node's.
            self.must_check_expiry = true;
            for waiting in &mut self.waiting {
                waiting.forget_refusals();
            }
        }
        let value = proposal.value.clone();
        let base = proposal.base;
        if value
            .voters
            .is_quorum(|voter| proposal.accepted.contains(voter))
        {
            self.on_own_decision(value, base, now);
        }
    }

    fn on_own_decision(&mut self, value: Arc<Value>, base: Version, now: Millis) {
        let half_way = value.voters.next.is_some();
        if half_way && self.top_ballot() > value.version.ballot {
            // Two proposers that each bid again at once could take turns at this for ever.
            self.on_outbid(self.top_ballot(), now);
        } else {
            self.stop_proposing();
        }
        self.announce(&value, base);
        if half_way {
            self.start_upkeep(now);
        }
        self.learn(value, now);
    }
}
