//! What a register proposes unasked: voters that follow the membership, freeing what departed
//! members held, and finishing what another proposer left undecided.

use parlor_crypto::PublicKey;

use super::{
    Millis, Op, Register, Value, Voter, Voters, rules,
    voters::{UPGRADED, is_majority},
};

const TIMEOUT: Millis = 5000;
/// Members take turns this far apart, so that usually only the first has anything to do.
const TURN: Millis = 200;
/// How long a value may stay undecided before its proposer is taken to have stopped.
const ABANDONED: Millis = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Upkeep {
    pub at: Option<Millis>,
    /// Attempts since the need arose. Each waits twice as long as the last.
    attempts: u32,
    /// This node's timers started late or stood still, and should be raised to the majority's.
    pub ages_lag: bool,
}

/// A change of voters that is being asked for.
pub(super) struct VoterChange {
    pub nodes: Vec<PublicKey>,
    /// `None` until it is known which store each node votes with.
    pub voters: Option<Vec<Voter>>,
    pub named: Vec<PublicKey>,
    pub force: bool,
}

impl Upkeep {
    pub fn new(ages_lag: bool) -> Self {
        Self {
            at: None,
            attempts: 0,
            ages_lag,
        }
    }

    /// Something has changed, so what failed before may work now.
    pub fn retry_at_once(&mut self) {
        self.at = None;
        self.attempts = 0;
    }
}

impl Register {
    pub(super) fn plan_upkeep(&mut self, now: Millis) {
        if self.waiting.iter().any(|waiting| waiting.upkeep) {
            self.upkeep.at = None;
            return;
        }
        let Some(delay) = self.upkeep_needed_in() else {
            return self.upkeep.retry_at_once();
        };
        let turn = self
            .peers
            .range(..self.me.node)
            .filter(|(node, _)| self.roster.has(**node))
            .count();
        let backoff = TURN * ((1 << self.upkeep.attempts.min(8)) - 1);
        let at = now.saturating_add(delay + TURN * turn as u64 + backoff);
        if now >= *self.upkeep.at.get_or_insert(at) {
            self.upkeep.attempts = self.upkeep.attempts.saturating_add(1);
            self.start_upkeep(now);
        }
    }

    pub(super) fn start_upkeep(&mut self, now: Millis) {
        self.upkeep.at = None;
        self.enqueue(Op::Read, true, TIMEOUT, now);
    }

    fn upkeep_needed_in(&self) -> Option<Millis> {
        let newest = &self.votes.newest;
        if !self.roster.has(self.me.node) || !newest.voters.is_quorum(|voter| self.can_reach(voter))
        {
            return None;
        }
        if newest.version > self.votes.decided.version || newest.voters.next.is_some() {
            return Some(ABANDONED);
        }
        let possible = |change: VoterChange| {
            change
                .voters
                .is_some_and(|set| is_majority(&set, |voter| self.can_reach(voter)))
        };
        let needed = self.upkeep.ages_lag
            || self.has_claims_to_free(newest)
            || self
                .change_for_membership(&newest.voters)
                .is_some_and(possible);
        needed.then_some(0)
    }

    pub(super) fn has_claims_to_free(&self, value: &Value) -> bool {
        !self.roster.departed.is_empty()
            && value
                .claims()
                .any(|claim| self.roster.holder_departed(claim))
    }

    pub(super) fn free_departed(&self, value: &mut Value) {
        if self.has_claims_to_free(value) {
            value
                .claims
                .remove_where(|claim| self.roster.holder_departed(claim));
        }
    }

    /// The change that a waiting operation asks for, an admin's before the register's own.
    pub(super) fn change(&self, voters: &Voters) -> Option<VoterChange> {
        let asked = self.waiting.iter().find_map(|waiting| match &waiting.op {
            Op::Voters { named, force } if rules::check_named(&self.roster, named).is_ok() => {
                Some((named, *force))
            }
            _ => None,
        });
        match asked {
            Some((named, force)) => {
                let change = VoterChange {
                    force,
                    ..self.change_to(named, voters)
                };
                // If they are the voters already and do not answer, forcing them would not help.
                (!self.voters_are(named, voters)).then_some(change)
            }
            None if self.waiting.iter().any(|waiting| waiting.upkeep) => {
                self.change_for_membership(voters)
            }
            None => None,
        }
    }

    pub(super) fn voters_are(&self, named: &[PublicKey], voters: &Voters) -> bool {
        let change = self.change_to(named, voters);
        voters.next.is_none()
            && voters.named == change.named
            && change.voters.is_some_and(|set| set == voters.current)
    }

    pub(super) fn waits_for_more_than_voters(&self) -> bool {
        self.waiting.iter().any(|waiting| {
            let changes_voters = matches!(&waiting.op, Op::Voters { named, .. }
                if rules::check_named(&self.roster, named).is_ok());
            self.is_ready(waiting) && !changes_voters
        })
    }

    /// The change that the membership calls for. A node that has not yet heard of some voter or
    /// named member is behind, and would undo the work of those who have.
    fn change_for_membership(&self, voters: &Voters) -> Option<VoterChange> {
        let mut mentioned = voters.all().map(|voter| &voter.node).chain(voters.named());
        if !mentioned.all(|node| self.roster.knows(*node)) {
            return None;
        }
        let named: Vec<_> = voters
            .named()
            .iter()
            .copied()
            .filter(|node| self.roster.has(*node))
            .collect();
        let change = self.change_to(&named, voters);
        let unmet = change
            .nodes
            .iter()
            .any(|node| self.is_online(*node) && !voters.includes(*node));
        let differs = |set: &Vec<Voter>| *set != voters.current || change.named != voters.named;
        (unmet || change.voters.as_ref().is_some_and(differs)).then_some(change)
    }

    /// Who should vote after `voters`, as far as this node can tell.
    pub fn pick_voters(&self, named: &[PublicKey], voters: &Voters) -> Vec<PublicKey> {
        self.roster
            .pick_voters(named, voters, |node| self.is_online(node))
    }

    /// A member picked by the rule joins once its store is known; one that was named must be known.
    fn change_to(&self, named: &[PublicKey], voters: &Voters) -> VoterChange {
        let nodes = self.pick_voters(named, voters);
        let voter = |node: &PublicKey| {
            let voting = || voters.all().find(|voter| voter.node == *node).copied();
            self.store_of(*node)
                .map(|store| Voter { node: *node, store })
                .or_else(voting)
        };
        let set: Vec<_> = nodes.iter().filter_map(voter).collect();
        let complete = !set.is_empty() && (named.is_empty() || set.len() == nodes.len());
        let upgraded = self.roster.upgraded || voters.is_upgraded();
        let named = if named.is_empty() && upgraded {
            vec![UPGRADED]
        } else {
            named.to_vec()
        };
        VoterChange {
            nodes,
            voters: complete.then_some(set),
            named,
            force: false,
        }
    }
}
