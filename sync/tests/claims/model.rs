//! Every interleaving of a few operations on three real registers, explored by stateright.
//!
//! Any message may arrive at any point, or never. Budgets bound the repeats, restarts and waits.

use std::hash::{Hash, Hasher};

use parlor_sync::claims::*;
use stateright::{Checker, HasDiscoveries, Model, Property};

use crate::world::*;

#[derive(Clone)]
struct Scenario {
    start: World,
    /// Asked in this order, each at any moment.
    script: Vec<(usize, Op)>,
    /// Time passes in these steps, each at any moment.
    waits: Vec<Millis>,
    repeats: u8,
    restarts: Vec<usize>,
    /// Links that carry nothing.
    cut: Vec<(usize, usize)>,
}

#[derive(Clone, Debug)]
struct State {
    world: World,
    asked: usize,
    waited: usize,
    repeats: u8,
    restarted: usize,
    last_granted: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Ask,
    Deliver(usize),
    Repeat(usize),
    Restart,
    Wait,
    Tick(usize),
}

impl State {
    fn identity(&self) -> impl Hash + PartialEq {
        let nodes: Vec<_> = self.world.nodes.iter().map(|node| node.digest()).collect();
        let progress = (
            self.asked,
            self.waited,
            self.repeats,
            self.restarted,
            self.last_granted,
        );
        (nodes, &self.world.network, &self.world.oracle, progress)
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

/// A message that would change nothing now is taken as lost, which keeps the search small.
fn is_spent(world: &World, packet: &Packet) -> bool {
    let mut register = world.register(packet.to).clone();
    register.receive(
        key(packet.from),
        Message::decode(&packet.bytes).unwrap(),
        world.clock(packet.to),
    );
    register == *world.register(packet.to)
}

impl Model for Scenario {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let world = self.start.clone();
        vec![State {
            world,
            asked: 0,
            waited: 0,
            repeats: self.repeats,
            restarted: 0,
            last_granted: false,
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let world = &state.world;
        actions.extend((state.asked < self.script.len()).then_some(Action::Ask));
        actions.extend((state.waited < self.waits.len()).then_some(Action::Wait));
        actions.extend((state.restarted < self.restarts.len()).then_some(Action::Restart));
        actions.extend((0..world.network.len()).map(Action::Deliver));
        actions.extend(
            (0..world.network.len())
                .filter(|_| state.repeats > 0)
                .map(Action::Repeat),
        );
        actions.extend(
            (0..world.nodes.len())
                .filter(|node| world.due(*node) == Some(world.now))
                .map(Action::Tick),
        );
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        let world = &mut next.world;
        match action {
            Action::Ask => {
                let (node, op) = self.script[next.asked].clone();
                world.submit_for(node, op, HOUR);
                next.asked += 1;
            }
            Action::Deliver(place) => {
                let packet = world.network.remove(place);
                world.deliver(&packet);
            }
            Action::Repeat(place) => {
                world.deliver(&world.network[place].clone());
                next.repeats -= 1;
            }
            Action::Restart => {
                let under_way = world.network.len();
                world.restart(self.restarts[next.restarted]);
                world.network.truncate(under_way);
                next.restarted += 1;
            }
            Action::Wait => {
                world.now += self.waits[next.waited];
                next.waited += 1;
            }
            Action::Tick(node) => world.step(node, Register::tick),
        }
        let last = key(self.script.last().unwrap().0);
        next.last_granted |= world.answers.drain(..).any(
            |answer| matches!(answer.outcome, Outcome::Granted { claim, .. } if claim.node == last),
        );
        let mut network = std::mem::take(&mut world.network);
        network.sort();
        network.dedup();
        network.retain(|packet| {
            let cut = [(packet.from, packet.to), (packet.to, packet.from)]
                .iter()
                .any(|link| self.cut.contains(link));
            let as_before =
                std::sync::Arc::ptr_eq(&state.world.nodes[packet.to], &world.nodes[packet.to])
                    && state.world.network.contains(packet);
            as_before || !(cut || is_spent(world, packet))
        });
        world.network = network;
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no promise is broken", |_, state: &State| {
                state.world.oracle.broken.is_none()
            }),
            Property::sometimes("the last to ask is granted", |_, state: &State| {
                state.last_granted
            }),
        ]
    }
}

impl Scenario {
    fn new(start: World, script: impl Into<Vec<(usize, Op)>>) -> Self {
        Self {
            start,
            script: script.into(),
            waits: vec![],
            repeats: 0,
            restarts: vec![],
            cut: vec![],
        }
    }

    fn check(self) {
        let checker = self
            .checker()
            .finish_when(HasDiscoveries::AnyFailures)
            .spawn_dfs()
            .join();
        println!(
            "{} states, {} steps deep",
            checker.unique_state_count(),
            checker.max_depth()
        );
        if let Some(path) = checker.discovery("no promise is broken") {
            let broken = path.last_state().world.oracle.broken;
            panic!("{broken:?} after {:?}", path.into_actions());
        }
        assert!(checker.discovery("the last to ask is granted").is_some());
    }
}

fn race() -> Scenario {
    Scenario::new(World::of(3), [(1, claim("x", None)), (2, claim("x", None))])
}

#[test]
fn competing_proposers_never_both_hold() {
    Scenario {
        cut: vec![(0, 1)],
        ..race()
    }
    .check();
}

#[test]
#[ignore = "slow"]
fn competing_proposers_never_both_hold_with_every_link_up() {
    race().check();
}

#[test]
fn two_spellings_of_one_thing_are_never_both_held() {
    let script = [(1, "x"), (2, "X")]
        .map(|(node, work)| (node, claim_of("s", want_in_any_case(work, &[], None))));
    Scenario {
        cut: vec![(0, 1)],
        ..Scenario::new(World::of(3), script)
    }
    .check();
}

#[test]
fn a_kept_ballot_never_beats_a_later_one() {
    Scenario::new(World::of(3), [(0, claim("x", None)), (1, claim("x", None))]).check();
}

#[test]
fn a_repeated_message_never_gives_two_holders() {
    Scenario {
        repeats: 1,
        cut: vec![(1, 2)],
        ..race()
    }
    .check();
}

#[test]
fn a_voter_that_restarts_keeps_its_word() {
    Scenario {
        restarts: vec![0],
        cut: vec![(1, 2)],
        ..race()
    }
    .check();
}

#[test]
fn a_proposer_that_restarts_never_gives_two_holders() {
    let script = [
        (1, claim("y", None)),
        (1, claim("x", None)),
        (2, claim("x", None)),
    ];
    Scenario {
        restarts: vec![1],
        cut: vec![(1, 2)],
        ..Scenario::new(World::of(3), script)
    }
    .check();
}

#[test]
fn an_expiry_never_overtakes_a_renewal() {
    let mut start = World::of(3);
    start.granted(1, claim("x", Some(100)));
    start.run(60);
    let script = [(1, claim("x", None)), (2, claim("x", None))];
    Scenario {
        waits: vec![95, 60],
        cut: vec![(1, 2)],
        ..Scenario::new(start, script)
    }
    .check();
}

#[test]
fn a_retried_release_takes_effect_once() {
    let mut start = World::of(3);
    start.granted(1, claim("x", None));
    let script = [(1, release("x")), (2, claim("x", None))];
    Scenario {
        waits: vec![20],
        cut: vec![(1, 2)],
        ..Scenario::new(start, script)
    }
    .check();
}

fn moving_the_vote() -> Scenario {
    let mut start = World::of(3);
    start.ask(0, name_voters(&[0], false));
    Scenario::new(
        start,
        [
            (1, name_voters(&[1], false)),
            (1, claim("x", None)),
            (0, claim("x", None)),
        ],
    )
}

#[test]
fn a_change_of_voters_never_gives_two_holders() {
    Scenario {
        cut: vec![(0, 2), (1, 2)],
        waits: vec![20],
        ..moving_the_vote()
    }
    .check();
}

#[test]
#[ignore = "slow"]
fn a_change_of_voters_never_gives_two_holders_with_every_link_up() {
    moving_the_vote().check();
}

#[test]
fn shrinking_to_one_voter_never_gives_two_holders() {
    let script = [
        (0, name_voters(&[0], false)),
        (0, claim("x", None)),
        (2, claim("x", None)),
    ];
    Scenario {
        cut: vec![(0, 2)],
        waits: vec![110],
        ..Scenario::new(World::of(3), script)
    }
    .check();
}
