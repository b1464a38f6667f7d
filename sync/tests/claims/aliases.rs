//! Spellings of one thing, also beside claims that carry no aliases.

use parlor_sync::claims::*;

use crate::world::*;

fn spelled(work: &str, paths: &[&str]) -> Op {
    claim_of("s", want_in_any_case(work, paths, None))
}

#[test]
fn claims_conflict_by_their_aliases_also_after_a_handoff_and_a_restart() {
    let mut world = World::of(3);
    world.granted(0, spelled("Fix", &["Src/Net"]));
    let reserved = world.granted(0, handoff("Fix", 1, HOUR));
    (0..3).for_each(|node| world.restart(node));
    for op in [
        spelled("FIX", &[]),
        spelled("y", &["src"]),
        spelled("y", &["SRC/NET/dial.rs"]),
    ] {
        assert_eq!(world.refused(2, op), Refusal::Held(reserved.clone()));
    }
    world.granted(2, spelled("y", &["src/network"]));
}

#[test]
fn an_uncertain_alias_conflicts_only_with_a_certain_one() {
    let mut world = World::of(3);
    let with = |work, certain| {
        claim_of(
            "s",
            Want {
                label: label_with(&[alias("12", certain)]),
                ..want(work, &[], None)
            },
        )
    };
    world.granted(0, with("api#12", false));
    world.granted(1, with("web#12", false));
    assert!(matches!(
        world.refused(2, with("#12", true)),
        Refusal::Held(_)
    ));
}

#[test]
fn a_second_spelling_is_recorded_for_members_that_compare_no_aliases() {
    let mut world = World::of(3);
    world.granted(0, spelled("Docs", &["Docs"]));
    world.granted(0, spelled("docs/a", &["docs/a"]));
    assert!(matches!(
        world.refused(1, claim_of("s", want("y", &["docs/a"], None))),
        Refusal::Held(_)
    ));
}

#[test]
fn one_spelling_of_two_files_holds_both() {
    let mut world = World::of(3);
    let in_folder = |work, folder| {
        let file = Path {
            label: label_with(&[alias(folder, true)]),
            ..path(work)
        };
        claim_of(
            "s",
            Want {
                paths: vec![file],
                ..want(work, &[], None)
            },
        )
    };
    let first = world.granted(0, in_folder("a.rs", "one/a.rs"));
    let both = world.granted(0, in_folder("a.rs", "two/a.rs"));
    assert!(both.token > first.token);
    assert_eq!(
        world.refused(1, in_folder("one/a.rs", "one/a.rs")),
        Refusal::Held(both)
    );
}

#[test]
fn nothing_is_granted_past_a_claim_without_aliases_that_the_asker_has_not_read() {
    let mut world = World::of(3);
    let older = world.granted(0, claim("Fix", None));
    let having = |up_to, overlapping| {
        let examined = Some(Examined { up_to, overlapping });
        claim_of(
            "s",
            Want {
                examined,
                ..want_in_any_case("fix", &[], None)
            },
        )
    };
    assert_eq!(world.refused(1, having(None, vec![])), Refusal::Unexamined);
    assert_eq!(
        world.refused(1, having(Some(older.token), vec![older.token])),
        Refusal::Held(older.clone())
    );
    world.granted(2, spelled("other", &[]));
    world.granted(1, having(Some(older.token), vec![]));
}

#[test]
fn a_label_is_stored_as_its_bytes_alone() {
    let label = label_with(&[alias("a/b", true), alias("c", false)]);
    let stored = postcard::to_stdvec(&label).unwrap();
    let bytes: Vec<u8> = postcard::from_bytes(&stored).unwrap();
    assert_eq!(
        Label::new(bytes).aliases(),
        [alias("a/b", true), alias("c", false)]
    );
}
