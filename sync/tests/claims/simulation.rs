//! Seeded schedules of everything that can go wrong at once.
//!
//! `PARLOR_SCHEDULES` sets how many run, and `PARLOR_FIRST_SEED` where they start.

use std::{collections::BTreeMap, env, panic, thread};

use parlor_sync::claims::*;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use crate::world::*;

const SCHEDULES: u64 = 3000;
const STEPS: usize = 250;
const WORK: [&str; 2] = ["x", "y"];
const PATHS: [&str; 4] = ["src", "src/a", "src/b", "docs"];
const SPELLINGS: [&str; 3] = ["z", "Z", "w"];
const PATH_SPELLINGS: [&str; 3] = ["lib/a", "Lib", "LIB/A"];
const TASKS: [&str; 2] = ["t1", "t2"];
const LENGTHS: [Option<Millis>; 4] = [None, Some(100), Some(700), Some(4000)];

struct Schedule {
    rng: Xoshiro256PlusPlus,
    world: World,
    count: usize,
    /// The membership as it is. Nodes hear of changes at different times.
    roster: Roster,
    /// Packets pass only within a side.
    sides: Vec<bool>,
    /// The one node whose clock may jump, if any. It is never made the only voter.
    wild: Option<usize>,
    lost_store: bool,
}

impl Schedule {
    fn new(seed: u64, starts: &[World]) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let world = starts.choose(&mut rng).unwrap().clone();
        let count = world.nodes.len();
        let roster = world.nodes[0].setup.roster.clone();
        let wild = rng.random_bool(0.3).then(|| rng.random_range(1..count));
        Self {
            rng,
            world,
            count,
            roster,
            sides: vec![false; count],
            wild,
            lost_store: false,
        }
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        *from.choose(&mut self.rng).unwrap()
    }

    fn any_node(&mut self) -> usize {
        self.rng.random_range(0..self.count)
    }

    fn any_op(&mut self, node: usize) -> Op {
        let work = self.pick(&WORK);
        let path = self.pick(&PATHS);
        let task = self.pick(&TASKS);
        let ttl = self.pick(&LENGTHS);
        let spelling = self.pick(&SPELLINGS);
        let held = self.pick(&[work, work, work, path, task, spelling]);
        let decided = self.world.register(node).decided().clone();
        let open = decided
            .finished()
            .all(|finish| finish.id.hash != name(task));
        match self.rng.random_range(0..26) {
            0..=5 => claim(work, ttl),
            6 => claim_of("other", want(work, &[], ttl)),
            24 => claim_of("s", want_in_any_case(spelling, &[], ttl)),
            25 => claim_of(
                "s",
                want_in_any_case(spelling, &[self.pick(&PATH_SPELLINGS)], ttl),
            ),
            7 | 8 => claim_of("s", want(work, &[path], ttl)),
            9 | 10 => claim_of(self.pick(&["s", "other"]), want(path, &[path], ttl)),
            11 | 12 => renew(held, ttl),
            13 | 14 => handoff(held, self.any_node(), 700),
            15 => Op::Decline { name: name(held) },
            16 if open => claim_of(
                "s",
                Want {
                    task_after: Some(decided.last_finished()),
                    ..want(task, &[], ttl)
                },
            ),
            17 if open => finish(task, decided.last_finished(), false),
            18..=20 => {
                let mut nodes: Vec<_> = (0..self.rng.random_range(0..4))
                    .map(|_| self.any_node())
                    .collect();
                if nodes.iter().any(|node| Some(*node) == self.wild) {
                    nodes.push(0);
                }
                name_voters(&nodes, false)
            }
            _ => release(held),
        }
    }

    fn move_packet(&mut self) {
        let waiting = self.world.network.len();
        if waiting == 0 {
            return self.pass_time();
        }
        // Mostly recent packets, so that rounds finish while a few stragglers arrive much later.
        let oldest = if self.rng.random_bool(0.8) {
            waiting.saturating_sub(4)
        } else {
            0
        };
        let place = self.rng.random_range(oldest..waiting);
        let fate = self.rng.random_range(0..20);
        let packet = if fate == 0 {
            self.world.network[place].clone()
        } else {
            self.world.network.remove(place)
        };
        if fate != 1
            && self.sides[packet.from] == self.sides[packet.to]
            && !self.world.asleep[packet.to]
        {
            self.world.deliver(&packet);
        }
    }

    fn pass_time(&mut self) {
        self.world.now += self.pick(&[1, 1, 5, 20, 60, 110, 300, 800]);
        self.world.tick_due();
    }

    fn mishap(&mut self) {
        let node = self.any_node();
        let other = self.any_node();
        match self.rng.random_range(0..18) {
            0..=2 => self.sides = (0..self.count).map(|_| self.rng.random()).collect(),
            3 => self.sides.fill(false),
            4 => self.world.asleep[node] = true,
            5 => self.world.asleep.fill(false),
            6 if node != other => self.world.link(node, other, false),
            7 => self.world.link_all(node, true),
            8 | 9 => self.world.restart(node),
            10 => self
                .world
                .reboot(node, self.rng.random_range(0..100 * HOUR)),
            11 => self.world.compact(node),
            12 if !self.lost_store => {
                self.lost_store = true;
                self.world.lose_store(node);
            }
            13 => {
                if let Some(wild) = self.wild {
                    self.world.node_mut(wild).skew += HOUR as i64;
                }
            }
            14 if node != 0 && self.roster.departed.is_empty() => {
                let member = self.roster.members.remove(&key(node)).unwrap();
                self.roster.departed.insert(key(node), member.admitted);
                self.world.set_roster(other, &self.roster);
            }
            15 => {
                self.roster.upgraded = !self.roster.upgraded;
                self.world.set_roster(other, &self.roster);
            }
            // A wild clock must never be left as the only voter's.
            16 if node != 0 && self.wild.is_none() => {
                self.roster
                    .members
                    .entry(key(node))
                    .and_modify(|member| member.may_vote = !member.may_vote);
                self.world.set_roster(other, &self.roster);
            }
            _ => self.world.set_roster(node, &self.roster),
        }
    }

    fn storm(&mut self) {
        let mishaps = self.pick(&[1, 4, 8]);
        for _ in 0..STEPS {
            match self.rng.random_range(0..100) {
                0..10 => {
                    let node = self.any_node();
                    let op = self.any_op(node);
                    let timeout = self.pick(&[50, 1000, TIMEOUT]);
                    if !self.world.asleep[node] {
                        self.world.submit_for(node, op, timeout);
                    }
                }
                10..16 => self.pass_time(),
                roll if roll < 16 + mishaps => self.mishap(),
                _ => self.move_packet(),
            }
        }
    }

    /// With the faults over, the room works again, also without a minority of its voters.
    fn recover(&mut self) {
        let world = &mut self.world;
        world.asleep.fill(false);
        for node in 0..self.count {
            world.set_roster(node, &self.roster);
            world.link_all(node, false);
            world.link_all(node, true);
        }
        world.run(2 * TIMEOUT);
        if matches!(
            world.ask(0, claim("first", None)),
            Outcome::Unconfirmed { .. }
        ) {
            assert!(self.lost_store, "no progress with every voter connected");
            world.oracle.excuse_epoch();
            assert_eq!(world.ask(0, name_voters(&[0], true)), Outcome::Done);
            world.granted(0, claim("forced", None));
        }
        world.run(TIMEOUT);
        assert_eq!(world.ask(0, Op::Read), Outcome::Done);
        let decided = world.register(0).decided().clone();
        let members: Vec<_> = self.roster.members.keys().copied().map(index).collect();
        assert!(
            members
                .iter()
                .all(|node| *world.register(*node).decided() == decided),
            "members differ"
        );
        assert!(
            decided
                .claims()
                .all(|claim| self.roster.members.contains_key(&claim.node))
        );
        let voters: Vec<_> = world.voters(0).into_iter().map(key).collect();
        assert_eq!(
            voters,
            world
                .register(0)
                .pick_voters(decided.voters().named(), decided.voters())
        );

        let sent = world.bytes_sent;
        world.run(3 * 60_000);
        assert_eq!(world.bytes_sent, sent, "an idle room sends nothing");

        if !self.roster.wait_for_all {
            voters
                .iter()
                .take((voters.len() - 1) / 2)
                .for_each(|node| world.asleep[index(*node)] = true);
        }
        let awake = members
            .into_iter()
            .rfind(|node| !world.asleep[*node])
            .unwrap();
        world.granted(awake, claim("last", None));
        assert_eq!(
            world
                .register(awake)
                .decided()
                .claims()
                .filter(|claim| claim.lease.is_some())
                .count(),
            0
        );
    }
}

fn starts() -> Vec<World> {
    let shared_homes = on_homes(&[0, 1, 2, 0, 1]);
    let mixed = Roster {
        upgraded: false,
        ..on_homes(&[0, 1, 2, 3])
    };
    let unanimous = Roster {
        wait_for_all: true,
        ..roster(3)
    };
    [
        roster(3),
        roster(3),
        roster(4),
        roster(5),
        shared_homes,
        mixed,
        unanimous,
    ]
    .map(World::new)
    .into()
}

/// How many answers there were of each kind.
fn run(seed: u64, starts: &[World], tally: &mut BTreeMap<&str, u64>) {
    let mut schedule = Schedule::new(seed, starts);
    schedule.storm();
    assert_eq!(schedule.world.oracle.broken, None);
    for answer in &schedule.world.answers {
        let kind = match answer.outcome {
            Outcome::Granted { already: false, .. } => "granted",
            Outcome::Granted { already: true, .. } => "renewed",
            Outcome::Reserved(_) => "reserved",
            Outcome::Released(_) => "released",
            Outcome::Done => "done",
            Outcome::Refused(_) => "refused",
            Outcome::Unconfirmed { .. } => "unconfirmed",
        };
        *tally.entry(kind).or_default() += 1;
    }
    schedule.recover();
}

#[test]
fn no_schedule_gives_two_holders_or_stalls_a_connected_majority() {
    let number =
        |name, default| env::var(name).map_or(default, |text: String| text.parse().unwrap());
    let first = number("PARLOR_FIRST_SEED", 0);
    let count = number("PARLOR_SCHEDULES", SCHEDULES);
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let share = |offset: usize| {
        let starts = starts();
        let mut tally = BTreeMap::new();
        for seed in (first..first + count).skip(offset).step_by(threads) {
            let result =
                panic::catch_unwind(panic::AssertUnwindSafe(|| run(seed, &starts, &mut tally)));
            assert!(
                result.is_ok(),
                "repeat with PARLOR_FIRST_SEED={seed} PARLOR_SCHEDULES=1"
            );
        }
        println!("{tally:?}");
        assert!(
            count < 1000 || tally.len() == 7,
            "the schedules must reach every kind of answer"
        );
    };
    thread::scope(|scope| (0..threads).for_each(|offset| drop(scope.spawn(move || share(offset)))));
}
