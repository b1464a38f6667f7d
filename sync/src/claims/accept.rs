//! The second step of a proposal: have the voters store the next value.

use std::{collections::BTreeSet, sync::Arc};

use parlor_crypto::PublicKey;

use super::{Millis, Register, Value, Version, Voter, message::Body, register::Phase};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Flight {
    pub value: Arc<Value>,
    base: Version,
    /// Whether a prepare has just judged its leases.
    judged: bool,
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
            !self.must_judge
                && !self.upkeep.ages_lag
                && self.change(&decided.voters).is_none()
                && !self.votes.sees_lease_over(now)
                // A prepare that fails leaves nothing behind to take effect later.
                && decided.voters.is_quorum(|voter| self.can_reach(voter))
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
        judged: bool,
        now: Millis,
    ) {
        self.free_departed(&mut value);
        self.apply_batch(&mut value);
        let value = Arc::new(value);
        self.votes.remember(base);
        self.proposed = value.version;
        // A voter that has just promised has also said which value it has.
        let has = |voter: &Voter| {
            self.replies
                .get(voter)
                .filter(|_| judged)
                .copied()
                .unwrap_or(base.version)
        };
        let mut bases: Vec<_> = value
            .voters
            .all()
            .map(|voter| (voter.node, has(voter)))
            .collect();
        bases.sort_unstable();
        bases.dedup_by_key(|(node, _)| *node);
        self.begin_request(value.version.request(), now);
        self.phase = Phase::Accepting(Flight {
            value,
            base: base.version,
            judged,
            accepted: BTreeSet::new(),
        });
        bases
            .into_iter()
            .for_each(|(node, base)| self.send_accept(node, base));
    }

    pub(super) fn send_accept(&mut self, to: PublicKey, base: Version) {
        if let Phase::Accepting(flight) = &self.phase {
            self.send(to, Body::Accept(self.votes.delta(&flight.value, base)));
        }
    }

    pub(super) fn resend_accept(&mut self) {
        let Phase::Accepting(flight) = &self.phase else {
            return;
        };
        let silent = flight
            .value
            .voters
            .all()
            .filter(|voter| !flight.accepted.contains(voter));
        let nodes: BTreeSet<_> = silent
            .map(|voter| voter.node)
            .filter(|node| *node != self.me.node)
            .collect();
        let base = flight.base;
        nodes
            .into_iter()
            .for_each(|node| self.send_accept(node, base));
    }

    pub(super) fn on_accepted(&mut self, voter: Voter, lease_over: bool, now: Millis) {
        let Phase::Accepting(flight) = &mut self.phase else {
            return;
        };
        if flight.value.voters.all().any(|known| *known == voter) {
            flight.accepted.insert(voter);
        }
        if lease_over && !flight.judged {
            // What stood in the way may have expired by the voters' timers, though not by this node's.
            self.must_judge = true;
            self.waiting
                .iter_mut()
                .for_each(|waiting| waiting.forget_refusals());
        }
        if !flight
            .value
            .voters
            .is_quorum(|voter| flight.accepted.contains(voter))
        {
            return;
        }
        let (value, base) = (flight.value.clone(), flight.base);
        let half_way = value.voters.next.is_some();
        if half_way && self.top_ballot() > value.version.ballot {
            // Two proposers that each bid again at once could take turns at this for ever.
            self.on_outbid(self.top_ballot(), now);
        } else {
            (self.phase, self.losses) = (Phase::Idle, 0);
        }
        self.announce(&value, base);
        if half_way {
            self.start_upkeep(now);
        }
        self.learn(value, now);
    }
}
