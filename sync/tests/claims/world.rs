//! Nodes with disks and clocks, and a network that delivers only when told to.

use std::{
    hash::{DefaultHasher, Hash as _, Hasher},
    sync::{Arc, OnceLock},
};

use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{EntryId, KeyId, claims::*};

use crate::oracle::Oracle;

pub const TIMEOUT: Millis = 5000;
pub const HOUR: Millis = 3_600_000;

pub fn key(node: usize) -> PublicKey {
    PublicKey([node as u8 + 1; 32])
}

pub fn index(key: PublicKey) -> usize {
    usize::from(key.0[0]) - 1
}

pub fn name(text: &str) -> Hash {
    Hash::of(text.as_bytes())
}

pub fn path(text: &str) -> Path {
    let ancestors = text
        .match_indices('/')
        .map(|(end, _)| name(&text[..end]))
        .collect();
    Path {
        item: name(text),
        ancestors,
        label: Label::default(),
    }
}

pub fn want(work: &str, paths: &[&str], ttl: Option<Millis>) -> Want {
    let paths = paths.iter().map(|text| path(text)).collect();
    Want {
        name: name(work),
        label: Label::default(),
        paths,
        ttl,
        task_after: None,
        examined: None,
    }
}

/// One alias, with a step for each part of `text`.
pub fn alias(text: &str, certain: bool) -> Alias {
    let step = |part: &str| std::array::from_fn(|byte| name(part).0[byte]);
    Alias {
        steps: text.split('/').map(step).collect(),
        certain,
    }
}

pub fn label_with(aliases: &[Alias]) -> Label {
    let blocks = Envelope::blocks_of(aliases);
    Envelope {
        author: key(0),
        key: KeyId([0; 8]),
        body: Vec::new(),
        blocks,
    }
    .into()
}

/// As [`want`], where spellings that differ only in case are one thing.
pub fn want_in_any_case(work: &str, paths: &[&str], ttl: Option<Millis>) -> Want {
    let label = |text: &str| label_with(&[alias(&text.to_lowercase(), true)]);
    let paths = paths
        .iter()
        .map(|text| Path {
            label: label(text),
            ..path(text)
        })
        .collect();
    Want {
        label: label(&format!("work {work}").replace('/', " ")),
        paths,
        ..want(work, &[], ttl)
    }
}

pub fn claim_of(session: &str, want: Want) -> Op {
    Op::Claim {
        want,
        session: Session {
            id: name(session),
            label: Label::default(),
        },
        adopt: Adopt::Nobody,
    }
}

pub fn claim(work: &str, ttl: Option<Millis>) -> Op {
    claim_of("s", want(work, &[], ttl))
}

pub fn renew(work: &str, ttl: Option<Millis>) -> Op {
    Op::Renew {
        name: name(work),
        session: name("s"),
        ttl,
    }
}

pub fn release(work: &str) -> Op {
    Op::Release {
        name: name(work),
        session: name("s"),
        force: false,
    }
}

pub fn handoff(work: &str, to: usize, ttl: Millis) -> Op {
    Op::Handoff {
        name: name(work),
        session: name("s"),
        to: key(to),
        ttl: Some(ttl),
    }
}

pub fn name_voters(nodes: &[usize], force: bool) -> Op {
    Op::Voters {
        named: nodes.iter().copied().map(key).collect(),
        force,
    }
}

pub fn finish(task: &str, previous: Option<EntryId>, cancel: bool) -> Op {
    let id = EntryId {
        stamp: previous.map_or(1, |previous| previous.stamp + 1),
        hash: name(task),
    };
    let finish = Arc::new(Finish {
        id,
        previous,
        entry: task.into(),
    });
    Op::Finish {
        name: name(task),
        session: name("s"),
        finish,
        cancel,
    }
}

/// Every node on a machine of its own, and a relay, so that all of them vote.
pub fn roster(nodes: usize) -> Roster {
    let member = |node| Member {
        home: Hash([node as u8; 32]),
        relay: true,
        may_vote: true,
        admitted: node as u64,
    };
    let members = (0..nodes).map(|node| (key(node), member(node))).collect();
    Roster {
        members,
        upgraded: true,
        ..Roster::default()
    }
}

/// Ordinary members, each on the machine with that number.
pub fn on_homes(homes: &[u8]) -> Roster {
    let mut roster = roster(homes.len());
    for (member, home) in roster.members.values_mut().zip(homes) {
        member.home = Hash([*home; 32]);
        member.relay = false;
    }
    roster
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Packet {
    pub from: usize,
    pub to: usize,
    pub bytes: Arc<[u8]>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub register: Register,
    pub setup: Setup,
    pub disk: Vec<Arc<Record>>,
    synced: usize,
    /// What its clock reads ahead of true time.
    pub skew: i64,
    digest: OnceLock<u64>,
}

impl Node {
    /// Model checking tells states apart by this, and most steps leave most nodes as they were.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            (&self.register, self.disk.len() - self.synced, self.skew).hash(&mut hasher);
            hasher.finish()
        })
    }
}

#[derive(Clone, Debug)]
pub struct World {
    pub now: Millis,
    pub nodes: Vec<Arc<Node>>,
    pub network: Vec<Packet>,
    /// Nodes that take no steps and receive nothing, while their clocks run.
    pub asleep: Vec<bool>,
    pub answers: Vec<Answer>,
    pub oracle: Oracle,
    pub bytes_sent: usize,
}

impl World {
    /// Connected and at rest, with clocks hours apart.
    pub fn new(roster: Roster) -> Self {
        let count = roster.members.len();
        let voter = |node| Voter {
            node: key(node),
            store: StoreId(node as u64),
        };
        let node = |node: usize| {
            let boot = (node as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let setup = Setup {
                me: voter(node),
                founder: voter(0),
                boot,
                clock: 0,
                roster: roster.clone(),
            };
            let skew = node as Millis * 3 * HOUR;
            let register = Register::open(setup.clone(), [], skew).unwrap();
            Arc::new(Node {
                register,
                setup,
                disk: vec![],
                synced: 0,
                skew: skew as i64,
                digest: OnceLock::new(),
            })
        };
        let mut world = Self {
            now: 0,
            nodes: (0..count).map(node).collect(),
            network: Vec::new(),
            asleep: vec![false; count],
            answers: Vec::new(),
            oracle: Oracle::default(),
            bytes_sent: 0,
        };
        (0..count).for_each(|node| world.link_all(node, true));
        world.run(2000);
        world
    }

    pub fn of(nodes: usize) -> Self {
        Self::new(roster(nodes))
    }

    pub fn register(&self, node: usize) -> &Register {
        &self.nodes[node].register
    }

    pub fn clock(&self, node: usize) -> Millis {
        self.now.saturating_add_signed(self.nodes[node].skew)
    }

    pub fn node_mut(&mut self, node: usize) -> &mut Node {
        let node = Arc::make_mut(&mut self.nodes[node]);
        node.digest = OnceLock::new();
        node
    }

    /// Gives a node one event and does what it asks, as the daemon does.
    pub fn step<T>(&mut self, at: usize, event: impl FnOnce(&mut Register, Millis) -> T) -> T {
        let now = self.clock(at);
        let node = self.node_mut(at);
        let result = event(&mut node.register, now);
        let output = node.register.take_output();
        node.disk.extend(output.store.into_iter().map(Arc::new));
        if output.sync {
            node.synced = node.disk.len();
        }
        for (to, message) in output.send {
            let bytes: Arc<[u8]> = message.encode().into();
            self.bytes_sent += bytes.len();
            self.network.push(Packet {
                from: at,
                to: index(to),
                bytes,
            });
        }
        for answer in output.answers {
            self.oracle.answered(at, &answer, &self.nodes, self.now);
            self.answers.push(answer);
        }
        result
    }

    pub fn submit_for(&mut self, node: usize, op: Op, timeout: Millis) -> OpId {
        let id = self.step(node, |register, now| {
            register.submit(op.clone(), timeout, now)
        });
        self.oracle.asked(node, id, op, self.now);
        self.step(node, Register::tick);
        id
    }

    pub fn submit(&mut self, node: usize, op: Op) -> OpId {
        self.submit_for(node, op, TIMEOUT)
    }

    pub fn deliver(&mut self, packet: &Packet) {
        let message = Message::decode(&packet.bytes).unwrap();
        self.step(packet.to, |register, now| {
            register.receive(key(packet.from), message, now)
        });
    }

    /// Delivers, in no time, what is under way and `allowed`. The rest is lost.
    pub fn hop(&mut self, allowed: impl Fn(&Packet) -> bool) {
        for packet in std::mem::take(&mut self.network) {
            if !self.asleep[packet.to] && allowed(&packet) {
                self.deliver(&packet);
            }
        }
    }

    /// When the node next wants a tick, in true time.
    pub fn due(&self, node: usize) -> Option<Millis> {
        let at = self
            .register(node)
            .next_tick()
            .filter(|_| !self.asleep[node])?;
        Some(self.now + at.saturating_sub(self.clock(node)))
    }

    pub fn tick_due(&mut self) {
        for node in 0..self.nodes.len() {
            if self.due(node) == Some(self.now) {
                self.step(node, Register::tick);
                assert_ne!(
                    self.due(node),
                    Some(self.now),
                    "a tick must not ask for another at once"
                );
            }
        }
    }

    /// Runs with a millisecond per hop until `done`, or for `time`.
    fn run_until(&mut self, time: Millis, done: impl Fn(&Self) -> bool) {
        let end = self.now + time;
        while self.now < end && !done(self) {
            let due = (0..self.nodes.len())
                .filter_map(|node| self.due(node))
                .min();
            self.now = if self.network.is_empty() {
                due.unwrap_or(end).min(end)
            } else {
                self.now + 1
            };
            self.hop(|_| true);
            self.tick_due();
        }
    }

    pub fn run(&mut self, time: Millis) {
        self.run_until(time, |_| false);
    }

    pub fn outcome(&self, op: OpId) -> Option<&Outcome> {
        self.answers
            .iter()
            .rev()
            .find(|answer| answer.op == op)
            .map(|answer| &answer.outcome)
    }

    pub fn wait(&mut self, op: OpId) -> Outcome {
        self.run_until(10 * TIMEOUT, |world| world.outcome(op).is_some());
        assert_eq!(self.oracle.broken, None);
        self.outcome(op)
            .expect("every operation is answered")
            .clone()
    }

    /// Asks, waits for the answer, and lets the decision spread.
    pub fn ask(&mut self, node: usize, op: Op) -> Outcome {
        let op = self.submit(node, op);
        let outcome = self.wait(op);
        self.run_until(100, |world| world.network.is_empty());
        outcome
    }

    pub fn granted(&mut self, node: usize, op: Op) -> Arc<Claim> {
        match self.ask(node, op) {
            Outcome::Granted { claim, .. } | Outcome::Reserved(claim) => claim,
            other => panic!("not granted: {other:?}"),
        }
    }

    pub fn refused(&mut self, node: usize, op: Op) -> Refusal {
        match self.ask(node, op) {
            Outcome::Refused(refusal) => refusal,
            other => panic!("not refused: {other:?}"),
        }
    }

    pub fn link(&mut self, a: usize, b: usize, up: bool) {
        for (node, peer) in [(a, key(b)), (b, key(a))] {
            if self.register(node).is_online(peer) != up {
                let event = if up {
                    Register::connected
                } else {
                    Register::disconnected
                };
                self.step(node, |register, now| event(register, peer, now));
            }
        }
    }

    pub fn link_all(&mut self, node: usize, up: bool) {
        (0..self.nodes.len())
            .filter(|other| *other != node)
            .for_each(|other| self.link(node, other, up));
    }

    pub fn set_roster(&mut self, node: usize, roster: &Roster) {
        self.node_mut(node).setup.roster = roster.clone();
        self.step(node, |register, now| {
            register.set_roster(roster.clone(), now)
        });
    }

    /// The process dies, and what it had not synced is lost. Its peers do not notice.
    pub fn restart(&mut self, at: usize) {
        let now = self.clock(at);
        let peers: Vec<_> = (0..self.nodes.len())
            .map(key)
            .filter(|peer| *peer != key(at))
            .collect();
        let node = self.node_mut(at);
        node.disk.truncate(node.synced);
        node.setup.boot = node
            .setup
            .boot
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let stored = node
            .disk
            .iter()
            .map(|record| postcard::to_stdvec(record).unwrap());
        let stored = stored.map(|bytes| postcard::from_bytes(&bytes).unwrap());
        node.register = Register::open(node.setup.clone(), stored, now).unwrap();
        self.step(at, |register, now| {
            peers
                .into_iter()
                .for_each(|peer| register.connected(peer, now))
        });
    }

    /// The machine restarts, and its clock begins again at `reading`.
    pub fn reboot(&mut self, at: usize, reading: Millis) {
        let skew = reading as i64 - self.now as i64;
        let node = self.node_mut(at);
        node.skew = skew;
        node.setup.clock += 1;
        self.restart(at);
    }

    pub fn lose_store(&mut self, at: usize) {
        let node = self.node_mut(at);
        node.synced = 0;
        node.setup.me.store.0 += 100;
        self.restart(at);
    }

    pub fn compact(&mut self, at: usize) {
        let now = self.clock(at);
        let node = self.node_mut(at);
        node.disk = node
            .register
            .snapshot(now)
            .into_iter()
            .map(Arc::new)
            .collect();
        node.synced = node.disk.len();
    }

    pub fn voters(&self, node: usize) -> Vec<usize> {
        self.register(node)
            .decided()
            .voters()
            .all()
            .map(|voter| index(voter.node))
            .collect()
    }
}
