//! One node's part in one room's register: its state, and the events that drive it.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    sync::Arc,
};

use parlor_crypto::{Hash, PublicKey};

use super::{
    Answer, Claim, DamagedVotes, Holding, Message, Millis, Op, OpId, Record, Roster, StoreId,
    Value, Version, Voter, Voters,
    accept::Proposal,
    ballot::{Ballot, RequestId},
    holdings::Holdings,
    message::{Body, Reply, Verdict},
    prepare::Prepare,
    upkeep::Upkeep,
    votes::Votes,
    waiting::Waiting,
};

/// How long a request may go unanswered before it is sent again.
const RESEND: Millis = 250;
/// How often the ages of leases are saved when nothing else is written.
const SAVE_AGES: Millis = 60_000;
/// Further than any honest node gets ahead of another.
const ROUND_STRIDE: u64 = 1 << 28;
const EPOCH_STRIDE: u16 = 256;

#[derive(Clone, Debug)]
pub struct Setup {
    pub me: Voter,
    /// The room's first voter, which is the same for every member and never changes.
    pub founder: Voter,
    /// Random, and new each time that a register is opened.
    pub boot: u64,
    /// The same for as long as the clock behind `now` keeps running: it changes when the machine reboots.
    pub clock: u64,
    pub roster: Roster,
}

/// What the caller must do, in this order. If storing fails, it must drop the register unheard and
/// open it again from what was stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Output {
    pub store: Vec<Record>,
    /// Whether the store must be synced before anything below is acted on.
    pub sync: bool,
    /// These may be lost, repeated or reordered.
    pub send: Vec<(PublicKey, Message)>,
    pub answers: Vec<Answer>,
}

/// Every `now` must be read after the event that it comes with has happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub(super) me: Voter,
    pub(super) boot: u64,
    pub(super) roster: Arc<Roster>,
    pub(super) peers: BTreeMap<PublicKey, Peer>,
    pub(super) votes: Votes,
    pub(super) holdings: Holdings,
    pub(super) waiting: Vec<Waiting>,
    pub(super) ops: u64,
    pub(super) phase: Phase,
    /// The highest ballot used here or named in a refusal.
    pub(super) top: Ballot,
    /// The last value proposed here.
    pub(super) proposed: Version,
    /// The latest request, when it was made, and the newest value of each node that has replied.
    request: RequestId,
    pub(super) requested: Millis,
    pub(super) replies: BTreeMap<Voter, Version>,
    /// Ballots lost in a row.
    pub(super) losses: u32,
    pub(super) round_trip: Millis,
    /// A voter has said that a lease is over, and no prepare has checked that since.
    pub(super) must_check_expiry: bool,
    pub(super) upkeep: Upkeep,
    resend_at: Millis,
    save_ages_at: Option<Millis>,
    to_self: VecDeque<Body>,
    pub(super) output: Output,
}

/// A node that is connected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Peer {
    pub store: Option<StoreId>,
    pub decided: Version,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Idle,
    Preparing(Prepare),
    Accepting(Proposal),
    /// Leaving the winner time to decide.
    Outbid {
        until: Millis,
    },
}

impl Register {
    pub fn open(
        setup: Setup,
        stored: impl IntoIterator<Item = Record>,
        now: Millis,
    ) -> Result<Self, DamagedVotes> {
        let first = Value::first(Voters {
            current: vec![setup.founder],
            ..Voters::default()
        });
        let (votes, rebooted) = Votes::open(first, stored, setup.clock, now)?;
        let mut register = Self {
            me: setup.me,
            boot: setup.boot,
            roster: Arc::new(setup.roster),
            peers: BTreeMap::new(),
            upkeep: Upkeep::new(rebooted && votes.newest.leases().next().is_some()),
            votes,
            holdings: Holdings::default(),
            waiting: Vec::new(),
            ops: 0,
            phase: Phase::Idle,
            top: Ballot::default(),
            proposed: Version::default(),
            request: RequestId::default(),
            requested: 0,
            replies: BTreeMap::new(),
            losses: 0,
            round_trip: 2,
            must_check_expiry: false,
            resend_at: 0,
            save_ages_at: None,
            to_self: VecDeque::new(),
            output: Output::default(),
        };
        register.tick(now);
        Ok(register)
    }

    /// The operation gets exactly one [`Answer`], within `timeout`. It is proposed at the next
    /// [`tick`](Self::tick) or other event, together with all that wait by then.
    pub fn submit(&mut self, op: Op, timeout: Millis, now: Millis) -> OpId {
        self.enqueue(op, false, timeout, now)
    }

    pub fn set_roster(&mut self, roster: Roster, now: Millis) {
        let before = mem::replace(&mut self.roster, Arc::new(roster));
        // What they said before they were known as members was ignored.
        for admitted in self.peers_that(|node| self.roster.has(node) && !before.has(node)) {
            self.greet(admitted);
        }
        self.upkeep.retry_at_once();
        self.tick(now);
    }

    pub fn connected(&mut self, node: PublicKey, now: Millis) {
        self.peers.insert(node, Peer::default());
        self.greet(node);
        self.upkeep.retry_at_once();
        self.resend_at = now;
        self.tick(now);
    }

    pub fn disconnected(&mut self, node: PublicKey, now: Millis) {
        self.peers.remove(&node);
        self.tick(now);
    }

    /// `from` must be authenticated, and [`connected`](Self::connected).
    pub fn receive(&mut self, from: PublicKey, message: Message, now: Millis) {
        if self.peers.contains_key(&from) && self.is_plausible(&message.0) {
            self.handle(from, message.0, now);
        }
        self.tick(now);
    }

    /// Does whatever is due. Call it after submitting, and at [`next_tick`](Self::next_tick).
    pub fn tick(&mut self, now: Millis) {
        loop {
            while let Some(body) = self.to_self.pop_front() {
                self.handle(self.me.node, body, now);
            }
            self.answer_waiting(now);
            self.plan_upkeep(now);
            self.propose(now);
            if self.to_self.is_empty() {
                break;
            }
        }
        if !self.waiting.is_empty() && now >= self.resend_at {
            self.resend_at = now.saturating_add(RESEND);
            self.resend_prepare();
            self.resend_accept();
            self.resend_decided();
        }
        if self.save_ages_at.take_if(|at| now >= *at).is_some() {
            self.votes.save_clock(now);
        }
        if self.save_ages_at.is_none() && self.votes.newest.leases().next().is_some() {
            self.save_ages_at = Some(now.saturating_add(SAVE_AGES));
        }
    }

    pub fn next_tick(&self) -> Option<Millis> {
        let phase = match &self.phase {
            Phase::Preparing(prepare) => prepare.wait_for_all_until,
            Phase::Outbid { until } => Some(*until),
            Phase::Idle | Phase::Accepting(_) => None,
        };
        let resend = (!self.waiting.is_empty()).then_some(self.resend_at);
        let deadlines = self.waiting.iter().map(|waiting| waiting.deadline);
        [phase, resend, self.upkeep.at, self.save_ages_at]
            .into_iter()
            .flatten()
            .chain(deadlines)
            .min()
    }

    pub fn take_output(&mut self) -> Output {
        let (store, sync) = self.votes.take_unsaved();
        Output {
            store,
            sync,
            ..mem::take(&mut self.output)
        }
    }

    /// Records that can replace all those stored so far.
    pub fn snapshot(&self, now: Millis) -> Vec<Record> {
        self.votes.snapshot(now)
    }

    /// The latest decision that this node knows of.
    pub fn decided(&self) -> &Arc<Value> {
        &self.votes.decided
    }

    /// What was last confirmed to a session of this node under `name`, if it has not lost it since.
    pub fn holding(&self, name: Hash) -> Option<&Holding> {
        self.holdings.get(name)
    }

    /// An estimate of how long a claim has left, if it expires.
    pub fn time_left(&self, claim: &Claim, now: Millis) -> Option<Millis> {
        claim.lease.map(|lease| {
            lease
                .length
                .saturating_sub(self.votes.age(lease.stamp, now))
        })
    }

    /// Whether the voter is connected and still has its votes.
    pub fn can_reach(&self, voter: &Voter) -> bool {
        self.is_online(voter.node)
            && self
                .store_of(voter.node)
                .is_none_or(|store| store == voter.store)
    }

    /// Whether enough voters are connected for a decision.
    pub fn can_reach_majority(&self) -> bool {
        self.decided()
            .voters
            .is_quorum(|voter| self.can_reach(voter))
    }

    /// Whether to be connected to this node: a member, or one that has departed and still votes.
    pub fn deals_with(&self, node: PublicKey) -> bool {
        let votes = [&self.votes.decided, &self.votes.newest]
            .iter()
            .any(|value| value.voters.includes(node));
        self.roster.has(node) || votes
    }

    pub fn is_online(&self, node: PublicKey) -> bool {
        node == self.me.node || self.peers.contains_key(&node)
    }

    pub(super) fn store_of(&self, node: PublicKey) -> Option<StoreId> {
        if node == self.me.node {
            Some(self.me.store)
        } else {
            self.peers.get(&node)?.store
        }
    }

    pub(super) fn send(&mut self, to: PublicKey, body: Body) {
        if to == self.me.node {
            self.to_self.push_back(body);
        } else if self.peers.contains_key(&to) {
            self.output.send.push((to, Message(body)));
        }
    }

    pub(super) fn send_to_each(&mut self, nodes: Vec<PublicKey>, body: &Body) {
        for node in nodes {
            self.send(node, body.clone());
        }
    }

    /// The connected nodes that `wanted` picks.
    pub(super) fn peers_that(&self, wanted: impl Fn(PublicKey) -> bool) -> Vec<PublicKey> {
        self.peers
            .keys()
            .copied()
            .filter(|node| wanted(*node))
            .collect()
    }

    pub(super) fn begin_request(&mut self, request: RequestId, now: Millis) {
        self.request = request;
        self.requested = now;
        self.resend_at = now.saturating_add(RESEND);
        self.replies.clear();
        for waiting in &mut self.waiting {
            waiting.predates_request = true;
        }
    }

    /// Keeps one message from using up the rounds or the epochs. If the others really are that far
    /// ahead, each message that is turned away here brings this node a stride closer.
    fn is_plausible(&mut self, body: &Body) -> bool {
        let (round, epoch) = body.reach();
        let furthest = self.top_ballot().round.saturating_add(ROUND_STRIDE);
        if round > furthest {
            self.top.round = furthest;
        }
        let known_epoch = self.votes.newest.version.epoch.number;
        round <= furthest && epoch <= known_epoch.saturating_add(EPOCH_STRIDE)
    }

    fn handle(&mut self, from: PublicKey, body: Body, now: Millis) {
        if let Body::Have { store, .. } | Body::Reply(Reply { store, .. }) = &body
            && let Some(peer) = self.peers.get_mut(&from)
        {
            peer.store = Some(*store);
        }
        let member = self.roster.has(from);
        match body {
            Body::Prepare {
                ballot,
                have,
                all_ages,
            } if member && ballot.node == from => {
                let verdict = self.votes.prepare(ballot, have, all_ages, now);
                self.reply(from, RequestId::prepare(ballot), verdict);
            }
            Body::Accept(delta) if member && delta.version.ballot.node == from => {
                if let Some(verdict) = self.votes.accept(&delta, now) {
                    self.reply(from, delta.version.request(), verdict);
                }
            }
            // A departing voter keeps voting until a value without it is decided.
            Body::Reply(reply)
                if reply.to == self.request && (member || self.voters_asked().includes(from)) =>
            {
                self.on_reply(from, reply, now);
            }
            Body::Decided { value, late } if member => self.on_decided(from, &value, late, now),
            Body::Have { decided, .. } => self.on_have(from, decided),
            _ => {}
        }
    }

    pub(super) fn voters_asked(&self) -> &Voters {
        match &self.phase {
            Phase::Preparing(prepare) => &prepare.highest.voters,
            Phase::Accepting(proposal) => &proposal.value.voters,
            Phase::Idle | Phase::Outbid { .. } => &self.votes.newest.voters,
        }
    }

    fn reply(&mut self, to: PublicKey, request: RequestId, verdict: Verdict) {
        let newest = self.votes.newest.version;
        self.send(
            to,
            Body::Reply(Reply {
                to: request,
                store: self.me.store,
                newest,
                verdict,
            }),
        );
    }

    fn on_reply(&mut self, from: PublicKey, reply: Reply, now: Millis) {
        let voter = Voter {
            node: from,
            store: reply.store,
        };
        let mut earlier = self.replies.keys();
        let is_first_of_a_peer =
            from != self.me.node && earlier.all(|voter| voter.node == self.me.node);
        if is_first_of_a_peer {
            let sample = now.saturating_sub(self.requested).clamp(1, RESEND);
            self.round_trip = (self.round_trip + sample) / 2;
        }
        self.replies.retain(|earlier, _| earlier.node != from);
        self.replies.insert(voter, reply.newest);
        match reply.verdict {
            Verdict::Promised { value, ages } => self.on_promise(voter, reply.newest, value, ages),
            Verdict::Accepted { lease_over } => self.on_accepted(voter, lease_over, now),
            Verdict::NoBase => self.send_accept(from, reply.newest),
            Verdict::Outbid(ballot) => self.on_outbid(ballot, now),
        }
    }

    pub(super) fn stop_proposing(&mut self) {
        self.phase = Phase::Idle;
        self.losses = 0;
    }

    fn propose(&mut self, now: Millis) {
        if !self.waiting.iter().any(|waiting| self.is_ready(waiting)) {
            return self.stop_proposing();
        }
        match &self.phase {
            Phase::Outbid { until } if now < *until => {}
            Phase::Idle | Phase::Outbid { .. } if self.may_skip_prepare(now) => {
                self.accept_next(now)
            }
            Phase::Idle | Phase::Outbid { .. } => self.start_prepare(now),
            Phase::Preparing(_) => self.try_finish_prepare(now),
            Phase::Accepting(_) if self.is_time_to_force(now) => self.start_prepare(now),
            Phase::Accepting(_) => {}
        }
    }

    /// Waits about three round trips, longer after each loss, and not in step with other losers.
    pub(super) fn on_outbid(&mut self, by: Ballot, now: Millis) {
        self.top = self.top.max(by);
        if matches!(self.phase, Phase::Preparing(_) | Phase::Accepting(_)) {
            self.losses = self.losses.saturating_add(1);
            let wait = 3 * self.round_trip * u64::from(self.losses.min(8));
            let jitter = self.boot.rotate_right(self.losses.wrapping_mul(7)) % wait;
            self.phase = Phase::Outbid {
                until: now.saturating_add(wait + jitter / 2),
            };
        }
    }
}
