//! How decisions reach every member: pushed when made, and caught up on when nodes meet.

use std::{collections::BTreeSet, sync::Arc};

use parlor_crypto::PublicKey;

use super::{
    Millis, Register, Value, Version, message::Body, register::Phase, value::Delta, votes::Unusable,
};

impl Register {
    pub(super) fn greet(&mut self, node: PublicKey) {
        self.send(
            node,
            Body::Have {
                store: self.me.store,
                decided: self.votes.decided.version,
            },
        );
    }

    /// A departed node is told too, for as long as it stays connected: it may be waiting to stop voting.
    pub(super) fn announce(&mut self, value: &Value, base: Version) {
        let push = Body::Decided {
            value: self.votes.delta(value, base),
            late: false,
        };
        let nodes = self.peers_that(|node| self.roster.knows(node));
        self.send_to_each(nodes, &push);
    }

    pub(super) fn on_have(&mut self, from: PublicKey, theirs: Version) {
        if let Some(peer) = self.peers.get_mut(&from) {
            peer.decided = theirs;
        }
        let ours = self.votes.decided.version;
        if theirs < ours && self.roster.knows(from) {
            self.catch_up(from, theirs);
        } else if theirs > ours && self.roster.has(from) {
            self.greet(from);
        }
    }

    fn catch_up(&mut self, node: PublicKey, theirs: Version) {
        self.send(
            node,
            Body::Decided {
                value: self.votes.delta(&self.votes.decided, theirs),
                late: true,
            },
        );
    }

    pub(super) fn resend_decided(&mut self) {
        let nodes: BTreeSet<_> = self
            .waiting
            .iter()
            .flat_map(|waiting| self.uninformed(waiting))
            .collect();
        for node in nodes {
            if let Some(peer) = self.peers.get(&node) {
                self.catch_up(node, peer.decided);
            }
        }
    }

    pub(super) fn on_decided(&mut self, from: PublicKey, delta: &Delta, late: bool, now: Millis) {
        if delta.version > self.votes.decided.version {
            match self.votes.resolve(delta) {
                Ok(value) => {
                    let mut claims = delta.claims.put.iter();
                    let has_leases = claims.any(|(_, claim)| claim.lease.is_some());
                    self.upkeep.ages_lag |= late && has_leases;
                    self.learn(value, now);
                }
                Err(Unusable::NoBase) => return self.greet(from),
                Err(Unusable::BeyondLimits) => return,
            }
        }
        if self.roster.wait_for_all {
            self.greet(from);
        }
    }

    pub(super) fn learn(&mut self, value: Arc<Value>, now: Millis) {
        if value.version <= self.votes.decided.version {
            return;
        }
        let changes = value.claims.changes_since(&self.votes.decided.claims);
        let replaced = changes.put.iter().map(|(name, _)| name);
        self.holdings
            .check(changes.removed.iter().chain(replaced), &value);
        let overtaken = value.version.ballot >= self.top;
        if overtaken && value.version >= self.proposed {
            self.on_outbid(value.version.ballot, now);
            // The winner is done, unless it is half way through a change of voters.
            if value.voters.next.is_none() {
                self.phase = Phase::Idle;
            }
        } else if let Phase::Preparing(prepare) = &mut self.phase
            && !overtaken
        {
            prepare.consider(&value);
        }
        self.votes.learn(value, self.roster.wait_for_all, now);
    }
}
