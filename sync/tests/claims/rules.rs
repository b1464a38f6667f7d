//! What each operation means, on a healthy network.

use parlor_sync::{EntryId, claims::*};

use crate::world::*;

fn adopt(session: &str, want: Want) -> Op {
    Op::Claim {
        want,
        session: Session {
            id: name(session),
            label: Label::default(),
        },
        adopt: Adopt::Anybody,
    }
}

fn task(work: &str, read: Option<EntryId>) -> Op {
    claim_of(
        "s",
        Want {
            task_after: Some(read),
            ..want(work, &[], None)
        },
    )
}

#[test]
fn a_loser_is_told_who_holds_the_item_and_for_how_long() {
    let mut world = World::of(3);
    let held = world.granted(0, claim("x", Some(HOUR)));
    world.run(HOUR / 2);
    assert_eq!(
        world.refused(1, claim("x", None)),
        Refusal::Held(held.clone())
    );
    assert_eq!(
        world.refused(0, claim_of("other", want("x", &[], None))),
        Refusal::Held(held.clone())
    );
    assert!(
        world
            .register(1)
            .time_left(&held, world.clock(1))
            .unwrap()
            .abs_diff(HOUR / 2)
            < 100
    );
}

#[test]
fn claiming_again_is_already_with_the_same_token_and_a_fresh_lease() {
    let mut world = World::of(3);
    let first = world.granted(0, claim("x", Some(1000)));
    world.run(800);
    let Outcome::Granted {
        claim: again,
        already: true,
    } = world.ask(0, claim("x", None))
    else {
        panic!()
    };
    assert_eq!(
        (again.token, again.lease.unwrap().length),
        (first.token, 1000)
    );
    world.run(800);
    assert_eq!(world.refused(1, claim("x", None)), Refusal::Held(again));
}

#[test]
fn a_lapsed_claim_goes_to_the_next_and_cannot_be_renewed_or_released() {
    let mut world = World::of(3);
    let old = world.granted(0, claim("x", Some(1000)));
    world.run(1100);
    assert_eq!(world.refused(0, renew("x", None)), Refusal::Free);
    let new = world.granted(1, claim("x", None));
    assert!(new.token > old.token);
    assert_eq!(world.refused(0, release("x")), Refusal::Held(new));
}

#[test]
fn a_folder_conflicts_with_what_is_under_it_and_nothing_is_granted_in_part() {
    let mut world = World::of(3);
    let held = world.granted(0, claim_of("s", want("x", &["repo/src/net"], None)));
    for taken in ["repo", "repo/src", "repo/src/net", "repo/src/net/dial.rs"] {
        let both = claim_of("s", want("y", &["repo/docs", taken], None));
        assert_eq!(world.refused(1, both), Refusal::Held(held.clone()));
    }
    world.granted(
        2,
        claim_of(
            "s",
            want(
                "y",
                &["repo/docs", "repo/src/network", "other/src/net"],
                None,
            ),
        ),
    );
}

#[test]
fn a_path_under_an_own_claim_is_already_held() {
    let mut world = World::of(3);
    let held = world.granted(0, claim_of("s", want("x", &["src"], None)));
    let outcome = world.ask(0, claim_of("s", want("src/a", &["src/a"], None)));
    assert_eq!(
        outcome,
        Outcome::Granted {
            claim: held,
            already: true
        }
    );
}

#[test]
fn a_claim_that_gains_a_path_keeps_the_others_and_outranks_that_paths_last_holder() {
    let mut world = World::of(3);
    world.granted(0, claim_of("s", want("x", &["a"], None)));
    let between = world.granted(1, claim_of("s", want("y", &["b"], None)));
    world.ask(1, release("y"));
    let grown = world.granted(0, claim_of("s", want("x", &["b"], None)));
    assert_eq!(grown.paths, [path("a"), path("b")]);
    assert!(grown.token > between.token);
}

#[test]
fn a_handoff_is_kept_for_the_recipient_until_it_claims() {
    let mut world = World::of(3);
    let first = world.granted(0, claim_of("s", want("x", &["src"], None)));
    let reserved = world.granted(0, handoff("x", 1, HOUR));
    for other in [0, 2] {
        assert_eq!(
            world.refused(other, claim("x", None)),
            Refusal::Held(reserved.clone())
        );
    }
    let Outcome::Granted {
        claim,
        already: false,
    } = world.ask(1, claim_of("any", want("x", &[], None)))
    else {
        panic!()
    };
    assert_eq!((&claim.paths, claim.lease), (&first.paths, None));
    assert!(claim.token > first.token);
}

#[test]
fn a_reservation_ends_when_declined_withdrawn_or_left_too_long() {
    let mut world = World::of(3);
    for end in [
        Some((1, Op::Decline { name: name("x") })),
        Some((0, release("x"))),
        None,
    ] {
        world.granted(0, claim("x", None));
        let reserved = world.granted(0, handoff("x", 1, 1000));
        assert_eq!(
            world.refused(2, Op::Decline { name: name("x") }),
            Refusal::Held(reserved.clone())
        );
        match end {
            Some((node, op)) => assert_eq!(world.ask(node, op), Outcome::Released(reserved)),
            None => world.run(1100),
        }
        world.granted(2, claim("x", None));
        world.ask(2, release("x"));
    }
}

#[test]
fn a_handoff_cannot_split_overlapping_claims_or_go_to_a_stranger() {
    let mut world = World::of(3);
    world.granted(0, claim_of("s", want("x", &["src"], None)));
    assert_eq!(
        world.refused(0, handoff("x", 9, HOUR)),
        Refusal::NotMember(key(9))
    );
    let inner = world.granted(0, claim_of("s", want("y", &["src/a"], None)));
    assert_eq!(
        world.refused(0, handoff("x", 1, HOUR)),
        Refusal::Entangled(inner)
    );
}

#[test]
fn adopting_from_some_sessions_takes_nothing_if_another_is_in_the_way() {
    let mut world = World::of(3);
    let ended = world.granted(0, claim_of("ended", want("x", &["src/a"], None)));
    let live = world.granted(0, claim_of("live", want("y", &["src/b"], None)));
    let from_ended = |want| {
        let session = Session {
            id: name("new"),
            label: Label::default(),
        };
        Op::Claim {
            want,
            session,
            adopt: Adopt::Sessions(vec![name("ended")]),
        }
    };
    assert_eq!(
        world.refused(0, from_ended(want("x", &["src"], None))),
        Refusal::Held(live)
    );
    assert_eq!(world.register(0).decided().claim(name("x")), Some(&ended));
    assert!(world.granted(0, from_ended(want("x", &[], None))).token > ended.token);
}

#[test]
fn adopting_stays_within_the_node_and_brings_overlapping_claims_along() {
    let mut world = World::of(3);
    let old = world.granted(0, claim_of("s", want("x", &["src"], None)));
    world.granted(0, claim_of("s", want("y", &["src/a"], None)));
    world.granted(0, claim("z", None));
    assert_eq!(
        world.refused(1, adopt("new", want("x", &[], None))),
        Refusal::Held(old.clone())
    );
    assert!(world.granted(0, adopt("new", want("x", &[], None))).token > old.token);
    let adopted = |work| {
        world
            .register(1)
            .decided()
            .claim(name(work))
            .unwrap()
            .is_held_by(key(0), name("new"))
    };
    assert_eq!(["x", "y", "z"].map(adopted), [true, true, false]);
}

#[test]
fn a_forced_release_frees_anothers_claim_and_its_node_stops_holding() {
    let mut world = World::of(3);
    let held = world.granted(1, claim("x", None));
    assert!(world.register(1).holding(name("x")).is_some());
    let force = Op::Release {
        name: name("x"),
        session: name("admin"),
        force: true,
    };
    assert_eq!(world.ask(0, force), Outcome::Released(held));
    assert_eq!(world.register(1).holding(name("x")), None);
}

#[test]
fn a_finished_task_is_freed_and_refused_to_a_node_that_has_not_read_of_it() {
    let mut world = World::of(3);
    let held = world.granted(0, task("t", None));
    assert_eq!(
        world.refused(1, finish("t", None, false)),
        Refusal::Held(held)
    );
    world.asleep[2] = true;
    assert_eq!(world.ask(0, finish("t", None, false)), Outcome::Done);
    assert_eq!(world.ask(0, finish("t", None, false)), Outcome::Done);
    let head = world.register(0).decided().last_finished();
    world.asleep[0] = true;
    world.asleep[2] = false;
    world.restart(1);
    assert_eq!(world.refused(2, task("t", None)), Refusal::Behind { head });
    let decided = world.register(2).decided();
    assert_eq!(
        (
            decided.claims().len(),
            &decided.finished().last().unwrap().entry[..]
        ),
        (0, &b"t"[..])
    );
    assert_eq!(
        world.refused(2, finish("u", None, true)),
        Refusal::Behind { head }
    );
    world.granted(2, task("u", head));
    assert_eq!(world.ask(1, finish("u", head, true)), Outcome::Done);
}

#[test]
fn the_chain_of_finished_tasks_keeps_only_its_end() {
    let mut world = World::of(3);
    for number in 0..40 {
        let head = world.register(0).decided().last_finished();
        assert_eq!(
            world.ask(0, finish(&number.to_string(), head, true)),
            Outcome::Done
        );
    }
    let kept: Vec<_> = world
        .register(1)
        .decided()
        .finished()
        .map(|finish| finish.id.stamp)
        .collect();
    assert_eq!(kept, (9..=40).collect::<Vec<_>>());
}

#[test]
fn oversized_claims_are_refused() {
    let mut world = World::of(1);
    let label = Label::new(vec![0; MAX_LABEL + 1]);
    let deep = "a/".repeat(MAX_DEPTH + 1);
    let wide = want("x", &["a"; MAX_PATHS + 1], None);
    for want in [
        Want {
            label,
            ..want("x", &[], None)
        },
        want("x", &[&deep], None),
        wide,
    ] {
        assert_eq!(world.refused(0, claim_of("s", want)), Refusal::TooLarge);
    }
    let heavy = |n: usize| {
        claim_of(
            "s",
            Want {
                label: Label::new(vec![0; MAX_LABEL]),
                ..want(&n.to_string(), &[], None)
            },
        )
    };
    assert!((0..MAX_CLAIMS / 2).any(|n| world.ask(0, heavy(n)) == Outcome::Refused(Refusal::Full)));
}
