//! The first step of a proposal: win a ballot, find the newest value, and see which of its leases
//! are over.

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
    upkeep::VoterChange,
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
    pub wait_for_all_until: Option<Millis>,
}

/// The voters of the value that is to be proposed.
struct NextVoters {
    voters: Voters,
    /// The present voters have not agreed to them.
    forced: bool,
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
    fn leases_reported_over(&self) -> impl Iterator<Item = Lease> {
        self.highest.leases().filter(|lease| {
            self.promises.values().any(|ages| {
                ages.get(&lease.stamp)
                    .is_some_and(|age| lease.is_over_at(*age))
            })
        })
    }

    /// The highest value, without the leases that a majority takes to be over.
    fn without_expired(&self) -> Value {
        let mut value = Value::clone(&self.highest);
        let over = self
            .leases_reported_over()
            .filter(|lease| lease.is_over_at(self.agreed_age(*lease)));
        let over: BTreeSet<_> = over.map(|lease| (lease.stamp, lease.length)).collect();
        value.claims.remove_where(|claim| {
            claim
                .lease
                .is_some_and(|lease| over.contains(&(lease.stamp, lease.length)))
        });
        if self.all_ages {
            value.ages = value
                .leases()
                .map(|lease| (lease.stamp, self.agreed_age(lease)))
                .collect();
        }
        value
    }

    /// Whether a voter takes some lease to be over, and a majority does not yet.
    fn has_disputed_lease(&self) -> bool {
        self.leases_reported_over()
            .any(|lease| !lease.is_over_at(self.agreed_age(lease)))
    }

    /// The voters that `change` asks for, once a majority of them has promised.
    fn ready_voters(&self, change: &VoterChange) -> Option<Vec<Voter>> {
        let answered = |set: &Vec<Voter>| is_majority(set, |voter| self.has_promised(voter));
        change.voters.clone().filter(answered)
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
        self.begin_request(RequestId::prepare(ballot), now);
        self.phase = Phase::Preparing(Prepare {
            ballot,
            have: highest.version,
            all_ages: self.upkeep.ages_lag || self.change(&highest.voters).is_some(),
            highest,
            asked: BTreeSet::new(),
            promises: BTreeMap::new(),
            wait_for_all_until: Some(now.saturating_add(PATIENCE.max(3 * self.round_trip))),
        });
        self.ask_voters();
    }

    /// Those whose promise is of use: the voters of the highest value so far, and any that are to be.
    fn nodes_to_ask(&self, prepare: &Prepare) -> Vec<PublicKey> {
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
        let mut nodes = self.nodes_to_ask(prepare);
        let Phase::Preparing(prepare) = &mut self.phase else {
            return;
        };
        nodes.retain(|node| prepare.asked.insert(*node));
        let request = prepare.request();
        self.send_to_each(nodes, &request);
    }

    /// Asks every member: the voters remembered here may all have been replaced.
    pub(super) fn resend_prepare(&mut self) {
        let Phase::Preparing(prepare) = &self.phase else {
            return;
        };
        let nodes = self.peers_that(|node| !prepare.has_heard(node));
        let request = prepare.request();
        self.send_to_each(nodes, &request);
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
        self.must_check_expiry |= prepare.leases_reported_over().next().is_some();
    }

    pub(super) fn try_finish_prepare(&mut self, now: Millis) {
        self.ask_voters();
        if let Phase::Preparing(prepare) = &mut self.phase {
            prepare.wait_for_all_until.take_if(|until| now >= *until);
        }
        let Phase::Preparing(prepare) = &self.phase else {
            return;
        };
        let Some(NextVoters { voters, forced }) = self.next_voters(prepare, now) else {
            return;
        };
        let Phase::Preparing(prepare) = mem::replace(&mut self.phase, Phase::Idle) else {
            return;
        };
        let mut value = prepare.without_expired();
        if forced {
            value.start_epoch(self.boot ^ prepare.ballot.round);
        }
        value.version = Version {
            ballot: prepare.ballot,
            sequence: 1,
            ..value.version
        };
        value.voters = voters;
        self.must_check_expiry = false;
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

    /// `None` to keep waiting for promises.
    fn next_voters(&self, prepare: &Prepare, now: Millis) -> Option<NextVoters> {
        // The voters that count are those of the highest value, not those remembered beforehand.
        let voters = &prepare.highest.voters;
        let change = self.change(voters);
        if !voters.is_quorum(|voter| prepare.has_promised(voter)) {
            let voters = self.forced_voters(prepare, change?, now)?;
            return Some(NextVoters {
                voters,
                forced: true,
            });
        }
        let wants_every_promise =
            prepare.all_ages || change.is_some() || prepare.has_disputed_lease();
        if wants_every_promise && self.expects_more_promises(prepare) {
            return None;
        }
        let voters = self.agreed_voters(prepare, change)?;
        Some(NextVoters {
            voters,
            forced: false,
        })
    }

    /// For when no majority of the present voters has promised.
    fn forced_voters(&self, prepare: &Prepare, change: VoterChange, now: Millis) -> Option<Voters> {
        // Counted from the asking, since a member that keeps bidding makes every prepare a short one.
        let has_waited = self.waiting.iter().any(|waiting| {
            matches!(waiting.op, Op::Voters { force: true, .. })
                && now >= waiting.asked.saturating_add(FORCE_AFTER)
        });
        if !change.force || !has_waited || self.expects_more_promises(prepare) {
            return None;
        }
        Some(Voters {
            current: prepare.ready_voters(&change)?,
            next: None,
            named: change.named,
        })
    }

    /// For when a majority has promised. `None` if all that waits is a change that cannot start yet.
    fn agreed_voters(&self, prepare: &Prepare, change: Option<VoterChange>) -> Option<Voters> {
        let voters = &prepare.highest.voters;
        let is_changing_already = voters.next.is_some();
        let change = match change {
            Some(change) if !is_changing_already => change,
            _ => return Some(voters.clone()),
        };
        let Some(next) = prepare.ready_voters(&change) else {
            return self.waits_for_more_than_voters().then(|| voters.clone());
        };
        let next = Some(next).filter(|next| *next != voters.current);
        Some(Voters {
            current: voters.current.clone(),
            next,
            named: change.named,
        })
    }

    /// Whether a connected node that was asked may still answer in time.
    fn expects_more_promises(&self, prepare: &Prepare) -> bool {
        let is_expected = |node: PublicKey| self.is_online(node) && !prepare.has_heard(node);
        prepare.wait_for_all_until.is_some()
            && self.nodes_to_ask(prepare).into_iter().any(is_expected)
    }
}
