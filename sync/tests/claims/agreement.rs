//! Round trips, absences, restarts and clocks.

use parlor_sync::claims::*;

use crate::world::*;

/// A hop takes a millisecond.
fn round_trips(world: &mut World, node: usize, op: Op) -> Millis {
    let start = world.now;
    let op = world.submit(node, op);
    assert!(matches!(world.wait(op), Outcome::Granted { .. }));
    let trips = (world.now - start) / 2;
    world.run(10);
    trips
}

fn unconfirmed(silent: &[usize]) -> Outcome {
    Outcome::Unconfirmed {
        silent: silent.iter().copied().map(key).collect(),
    }
}

#[test]
fn a_claim_takes_two_round_trips_and_the_next_from_that_node_one() {
    let mut world = World::of(3);
    assert_eq!(round_trips(&mut world, 1, claim("a", Some(HOUR))), 2);
    assert_eq!(round_trips(&mut world, 1, claim("b", Some(HOUR))), 1);
    world.asleep[0] = true;
    assert_eq!(round_trips(&mut world, 2, claim("c", None)), 2);
    assert_eq!(round_trips(&mut world, 2, claim("d", None)), 1);
}

#[test]
fn eight_racers_get_one_grant_and_all_hear_within_a_few_round_trips() {
    let mut world = World::of(3);
    for race in 0..50 {
        let start = world.now;
        let work = race.to_string();
        let ops: Vec<_> = (0..8)
            .map(|n| {
                world.submit(
                    (n + race) % 3,
                    claim_of(&n.to_string(), want(&work, &[], None)),
                )
            })
            .collect();
        let outcomes: Vec<_> = ops.into_iter().map(|op| world.wait(op)).collect();
        assert_eq!(
            outcomes
                .iter()
                .filter(|outcome| matches!(outcome, Outcome::Granted { .. }))
                .count(),
            1
        );
        assert_eq!(
            outcomes
                .iter()
                .filter(|outcome| matches!(outcome, Outcome::Refused(_)))
                .count(),
            7
        );
        assert!(world.now - start <= 12, "{} hops", world.now - start);
    }
}

#[test]
fn without_a_majority_the_answer_comes_on_time_and_names_the_silent() {
    let mut world = World::of(3);
    world.asleep[1] = true;
    world.asleep[2] = true;
    let start = world.now;
    let op = world.submit(0, claim("x", None));
    assert_eq!(
        (world.wait(op), world.now - start),
        (unconfirmed(&[1, 2]), TIMEOUT)
    );
}

#[test]
fn nothing_is_answered_from_a_value_that_is_not_decided() {
    let mut world = World::of(3);
    world.granted(0, claim("y", None));
    world.asleep[1] = true;
    world.asleep[2] = true;
    for op in [
        claim("x", None),
        claim("x", None),
        claim_of("other", want("x", &[], None)),
    ] {
        assert_eq!(world.ask(0, op), unconfirmed(&[1, 2]));
    }
}

#[test]
fn an_unconfirmed_claim_that_took_effect_becomes_known_unasked() {
    let mut world = World::of(3);
    world.submit(0, claim("x", None));
    world.hop(|_| true);
    world.asleep[0] = true;
    world.run(TIMEOUT);
    let held = world
        .register(2)
        .decided()
        .claim(name("x"))
        .unwrap()
        .clone();
    world.asleep[0] = false;
    assert_eq!(
        world.ask(0, claim("x", None)),
        Outcome::Granted {
            claim: held,
            already: true
        }
    );
}

#[test]
fn a_retry_finds_that_it_has_already_taken_effect() {
    let mut world = World::of(3);
    let op = world.submit(0, claim("x", None));
    world.hop(|_| true);
    world.network.clear();
    world.granted(1, claim("y", None));
    assert!(matches!(
        world.wait(op),
        Outcome::Granted { already: false, .. }
    ));
}

#[test]
fn a_room_that_waits_for_all_is_stopped_by_one_absent_member() {
    let mut world = World::new(Roster {
        wait_for_all: true,
        ..roster(3)
    });
    world.granted(0, claim("a", None));
    world.asleep[2] = true;
    assert_eq!(world.ask(0, claim("b", None)), unconfirmed(&[2]));
    world.link_all(2, false);
    assert_eq!(world.ask(0, claim("c", None)), unconfirmed(&[2]));
    assert_eq!(world.register(0).decided().claim(name("c")), None);
}

#[test]
fn one_clock_that_jumps_ends_no_lease() {
    let mut world = World::of(3);
    let held = world.granted(0, claim("x", Some(HOUR)));
    world.node_mut(1).skew += 5 * HOUR as i64;
    assert_eq!(world.refused(1, claim("x", None)), Refusal::Held(held));
}

#[test]
fn a_lease_outlasts_its_holders_count_on_clocks_that_run_fast() {
    let mut world = World::of(3);
    let held = world.granted(0, claim("x", Some(HOUR)));
    world.run(HOUR - 100);
    (1..3).for_each(|node| world.node_mut(node).skew += HOUR as i64 / 1000);
    assert_eq!(world.refused(1, claim("x", None)), Refusal::Held(held));
}

#[test]
fn a_lease_runs_on_through_restarts_and_pauses_only_while_machines_are_off() {
    let mut world = World::of(3);
    let held = world.granted(0, claim("x", Some(HOUR)));
    world.run(HOUR / 2);
    world.granted(0, claim("y", None));
    for node in 0..3 {
        world.compact(node);
        world.reboot(node, 1000 * HOUR);
    }
    world.run(HOUR / 4);
    assert_eq!(world.refused(1, claim("x", None)), Refusal::Held(held));
    world.now += HOUR / 4 + 10_000;
    (0..3).for_each(|node| world.restart(node));
    world.granted(1, claim("x", None));
}

#[test]
fn a_voter_that_heard_of_a_lease_late_does_not_prolong_it() {
    let mut world = World::of(3);
    world.link_all(2, false);
    world.granted(0, claim("x", Some(HOUR)));
    world.run(HOUR / 2);
    world.link_all(2, true);
    world.run(2000);
    world.asleep[0] = true;
    world.run(HOUR / 2 + 10_000);
    world.granted(2, claim("x", None));
}

#[test]
fn a_holder_counts_from_before_it_asked_and_stops_before_it_lets_go() {
    let mut world = World::of(3);
    let until = |world: &World| world.register(1).holding(name("x")).unwrap().until.unwrap();
    let asked = world.clock(1);
    world.granted(1, claim("x", Some(HOUR)));
    assert_eq!(until(&world), asked + HOUR);
    world.asleep[0] = true;
    world.asleep[2] = true;
    world.ask(1, renew("x", Some(2 * HOUR)));
    assert_eq!(until(&world), asked + HOUR);
    world.submit(1, renew("x", Some(1000)));
    assert_eq!(until(&world), world.clock(1) + 1000);
    world.submit(1, release("x"));
    assert_eq!(until(&world), world.clock(1));
    world.reboot(1, 0);
    assert_eq!(world.register(1).holding(name("x")), None);
}

#[test]
fn a_proposer_that_forgot_its_ballot_does_not_use_it_again() {
    let mut world = World::of(3);
    world.ask(0, name_voters(&[0], false));
    world.compact(1);
    world.submit(1, claim("x", None));
    (0..3).for_each(|_| world.hop(|_| true));
    world.network.clear();
    world.restart(1);
    world.network.clear();
    world.granted(1, claim("y", None));
    assert!(matches!(
        world.refused(2, claim("y", None)),
        Refusal::Held(_)
    ));
    assert!(world.register(0).decided().claim(name("y")).is_some());
}

#[test]
fn a_claim_costs_as_many_bytes_in_a_full_room_as_in_an_empty_one() {
    let cost = |world: &mut World, node: usize| {
        let stored = |world: &World| postcard::to_stdvec(&world.nodes[0].disk).unwrap().len();
        let before = world.bytes_sent + stored(world);
        world.granted(node, claim(&format!("last {node}"), Some(HOUR)));
        world.bytes_sent + stored(world) - before
    };
    let mut world = World::of(3);
    let empty = cost(&mut world.clone(), 1);
    for number in 1..MAX_CLAIMS {
        world.submit(0, claim(&number.to_string(), Some(HOUR)));
    }
    world.run(100);
    assert!(cost(&mut world, 1) < empty + 100);
    assert_eq!(world.refused(2, claim("one too many", None)), Refusal::Full);
}

#[test]
fn a_late_accept_does_not_displace_one_under_a_higher_ballot() {
    let mut world = World::of(3);
    world.submit(0, claim("x", None));
    let late = world
        .network
        .iter()
        .find(|packet| packet.to == 2)
        .unwrap()
        .clone();
    world.network.clear();
    world.submit(1, claim("y", None));
    (0..2).for_each(|_| world.hop(|packet| packet.from != 2 && packet.to != 2));
    (0..4).for_each(|_| world.hop(|packet| packet.from != 0 && packet.to != 0));
    world.network.clear();
    world.deliver(&late);
    world.network.clear();
    world.asleep[1] = true;
    assert!(matches!(
        world.refused(2, claim("y", None)),
        Refusal::Held(_)
    ));
}

#[test]
fn a_release_that_is_tried_again_after_a_later_claim_ends_that_claims_holding() {
    let mut world = World::of(3);
    world.granted(0, claim("other", Some(HOUR)));
    // One voter takes a lease to be over, so the refusal of the release is judged again.
    world.node_mut(1).skew += 2 * HOUR as i64;
    world.submit(0, claim("first", None));
    let release = world.submit(0, release("x"));
    let claim = world.submit(0, claim("x", None));
    (0..2).for_each(|_| world.hop(|packet| packet.to != 1));
    (0..2).for_each(|_| world.hop(|packet| packet.to != 2));
    assert!(matches!(
        (world.outcome(release), world.outcome(claim)),
        (None, Some(Outcome::Granted { .. }))
    ));
    assert!(
        !world
            .register(0)
            .holding(name("x"))
            .unwrap()
            .is_live(world.clock(0))
    );
}
