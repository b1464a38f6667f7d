//! The first step of a proposal: win a ballot, find the newest value, and judge its leases.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use parlor_crypto::PublicKey;

use super::{
    Lease, Millis, Op, OpId, Register, Value, Version, Voter, Voters,
    ballot::{Ballot, RequestId},
    message::Body,
    register::Phase,
    value::Delta,
    voters::is_majority,
};

/// How long to wait for voters that are connected and not needed for a majority, but useful.
const PATIENCE: Millis = 100;
/// How long the present voters have to answer before a change is forced.
const FORCE_AFTER: Millis = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Prepare {
    ballot: Ballot,
    have: Version,
    all_ages: bool,
    pub highest: Arc<Value>,
    asked: BTreeSet<PublicKey>,
    promises: BTreeMap<Voter, BTreeMap<OpId, Millis>>,
    pub patient_until: Option<Millis>,
}

impl Prepare {
    fn has_promised(&self, voter: &Voter) -> bool {
        self.promises.contains_key(voter)
    }

    fn has_heard(&self, node: PublicKey) -> bool {
        self.promises.keys().any(|voter| voter.node == node)
    }

    fn agreed_age(&self, lease: Lease) -> Millis {
        let reported = |voter: &Voter| {
            self.promises
                .get(voter)
                .and_then(|ages| ages.get(&lease.stamp))
        };
        let agreed = self
            .highest
            .voters
            .agreed_age(|voter| reported(voter).copied().unwrap_or(0));
        agreed.max(self.highest.ages.get(&lease.stamp).copied().unwrap_or(0))
    }

    /// The leases that at least one voter takes to be over.
    fn suspects(&self) -> impl Iterator<Item = Lease> {
        self.highest.leases().filter(|lease| {
            self.promises.values().any(|ages| {
                ages.get(&lease.stamp)
                    .is_some_and(|age| lease.is_over_at(*age))
            })
        })
    }

    /// The highest value, without the leases that a majority takes to be over.
    fn judged(&self) -> Value {
        let mut value = Value::clone(&self.highest);
        let over = self
            .suspects()
            .filter(|lease| lease.is_over_at(self.agreed_age(*lease)));
        let over: BTreeSet<_> = over.map(|lease| (lease.stamp, lease.length)).collect();
        value.claims.remove_where(|claim| {
            claim
                .lease
                .is_some_and(|l| over.contains(&(l.stamp, l.length)))
        });
        if self.all_ages {
            value.ages = value
                .leases()
                .map(|lease| (lease.stamp, self.agreed_age(lease)))
                .collect();
        }
        value
    }

    pub fn consider(&mut self, value: &Arc<Value>) {
        if value.version > self.highest.version {
            self.highest = value.clone();
        }
    }

    fn request(&self) -> Body {
        Body::Prepare {
            ballot: self.ballot,
            have: self.have,
            all_ages: self.all_ages,
        }
    }
}

impl Register {
    pub(super) fn top_ballot(&self) -> Ballot {
        self.top.max(self.votes.promised)
    }

    pub(super) fn start_prepare(&mut self, now: Millis) {
        // Whoever has lost most often bids highest, so that nobody starves.
        let round = self
            .top_ballot()
            .round
            .saturating_add(1 + u64::from(self.losses));
        let ballot = Ballot {
            round,
            node: self.me.node,
            boot: self.boot,
        };
        let highest = self.votes.newest.clone();
        self.top = ballot;
        self.begin_request(
            RequestId {
                ballot,
                sequence: 0,
            },
            now,
        );
        self.phase = Phase::Preparing(Prepare {
            ballot,
            have: highest.version,
            all_ages: self.upkeep.ages_lag || self.change(&highest.voters).is_some(),
            highest,
            asked: BTreeSet::new(),
            promises: BTreeMap::new(),
            patient_until: Some(now.saturating_add(PATIENCE.max(3 * self.round_trip))),
        });
        self.ask_voters();
    }

    /// Those whose promise is of use: the voters of the highest value so far, and any that are to be.
    fn useful(&self, prepare: &Prepare) -> Vec<PublicKey> {
        let voters = &prepare.highest.voters;
        let wanted = self
            .change(voters)
            .map(|change| change.nodes)
            .unwrap_or_default();
        voters.all().map(|voter| voter.node).chain(wanted).collect()
    }

    fn ask_voters(&mut self) {
        let Phase::Preparing(prepare) = &self.phase else {
            return;
        };
        let mut nodes = self.useful(prepare);
        let Phase::Preparing(prepare) = &mut self.phase else {
            return;
        };
        nodes.retain(|node| prepare.asked.insert(*node));
        let request = prepare.request();
        nodes
            .into_iter()
            .for_each(|node| self.send(node, request.clone()));
    }

    /// Asks every member: the voters remembered here may all have been replaced.
    pub(super) fn resend_prepare(&mut self) {
        let Phase::Preparing(prepare) = &self.phase else {
            return;
        };
        let nodes: Vec<_> = self
            .peers
            .keys()
            .copied()
            .filter(|node| !prepare.has_heard(*node))
            .collect();
        let request = prepare.request();
        nodes
            .into_iter()
            .for_each(|node| self.send(node, request.clone()));
    }

    pub(super) fn on_promise(
        &mut self,
        voter: Voter,
        newest: Version,
        value: Option<Box<Delta>>,
        ages: Vec<(OpId, Millis)>,
    ) {
        let Phase::Preparing(prepare) = &mut self.phase else {
            return;
        };
        if newest > prepare.highest.version {
            let Some(Ok(value)) = value.map(|delta| self.votes.resolve(&delta)) else {
                // The base has been forgotten here meanwhile, so ask again from a newer one.
                prepare.have = prepare.highest.version;
                return self.votes.remember(&prepare.highest);
            };
            self.votes.remember(&value);
            prepare.consider(&value);
        }
        prepare
            .promises
            .retain(|earlier, _| earlier.node != voter.node);
        prepare.promises.insert(voter, ages.into_iter().collect());
        self.must_judge |= prepare.suspects().next().is_some();
    }

    pub(super) fn try_finish_prepare(&mut self, now: Millis) {
        self.ask_voters();
        if let Phase::Preparing(prepare) = &mut self.phase {
            prepare.patient_until.take_if(|until| now >= *until);
        }
        let Phase::Preparing(prepare) = &self.phase else {
            return;
        };
        let Some((voters, forced)) = self.conclude(prepare, now) else {
            return;
        };
        let Phase::Preparing(prepare) = mem::replace(&mut self.phase, Phase::Idle) else {
            return;
        };
        let mut value = prepare.judged();
        if forced {
            value.start_epoch(self.boot ^ prepare.ballot.round);
        }
        value.version = Version {
            ballot: prepare.ballot,
            sequence: 1,
            ..value.version
        };
        value.voters = voters;
        self.must_judge = false;
        self.upkeep.ages_lag &= !prepare.all_ages;
        self.start_accept(value, &prepare.highest, true, now);
    }

    /// Whether to give up a proposal that the voters are not answering, so as to force.
    pub(super) fn is_time_to_force(&self, now: Millis) -> bool {
        now >= self.requested.saturating_add(FORCE_AFTER)
            && self
                .change(self.voters_asked())
                .is_some_and(|change| change.force)
    }

    /// The voters of the value to propose and whether they are forced, or `None` to keep waiting.
    fn conclude(&self, prepare: &Prepare, now: Millis) -> Option<(Voters, bool)> {
        // The voters that count are those of the highest value, not those remembered beforehand.
        let voters = &prepare.highest.voters;
        let change = self.change(voters);
        let answered = |set: &Vec<Voter>| is_majority(set, |voter| prepare.has_promised(voter));
        let target = change
            .as_ref()
            .and_then(|change| Some((change.voters.clone().filter(answered)?, change)));
        let expected = |node: PublicKey| self.is_online(node) && !prepare.has_heard(node);
        let more_to_hear =
            || prepare.patient_until.is_some() && self.useful(prepare).into_iter().any(expected);
        if !voters.is_quorum(|voter| prepare.has_promised(voter)) {
            let (current, change) = target?;
            let forced = Voters {
                current,
                next: None,
                named: change.named.clone(),
            };
            // Counted from the asking, since a member that keeps bidding makes every prepare a short one.
            let waited = self.waiting.iter().any(|waiting| {
                matches!(waiting.op, Op::Voters { force: true, .. })
                    && now >= waiting.asked.saturating_add(FORCE_AFTER)
            });
            return (change.force && waited && !more_to_hear()).then_some((forced, true));
        }
        let in_doubt = || {
            prepare
                .suspects()
                .any(|lease| !lease.is_over_at(prepare.agreed_age(lease)))
        };
        if (prepare.all_ages || change.is_some() || in_doubt()) && more_to_hear() {
            return None;
        }
        let Some((next, change)) = target.filter(|_| voters.next.is_none()) else {
            let of_use =
                voters.next.is_some() || change.is_none() || self.waits_for_more_than_voters();
            return of_use.then(|| (voters.clone(), false));
        };
        let next = Some(next).filter(|next| *next != voters.current);
        Some((
            Voters {
                current: voters.current.clone(),
                next,
                named: change.named.clone(),
            },
            false,
        ))
    }
}
