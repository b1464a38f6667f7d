//! Who becomes a voter without being named.

use super::*;

/// Has `newcomer` take part in a decision, by when it would have been made a voter.
fn takes_part(newcomer: &Node, founder: &Node) {
    in_step(&[founder, newcomer]);
    board(newcomer);
    founder.ok(&["room", "voters", ROOM]);
}

#[test]
fn jobs_that_join_and_vanish_never_stop_the_claims_of_three_machines() {
    let [a, b, c] = voting(["a", "b", "c"]);
    for name in ["one", "two", "three"] {
        let job = Node::new(name);
        a.trust(&job);
        job.join(&a, "member");
        takes_part(&job, &a);
        job.stop();
    }
    has_voters(&a, &[&a, &b, &c]);
    c.stop();
    claim(&b, "x", &[]).data();
}

#[test]
fn observer_or_untrusted_member_votes_only_when_named_and_a_member_once_an_admin_trusts_it() {
    let [a, b] = room(["a", "b"]);
    let observer = Node::new("observer");
    a.trust(&observer);
    observer.join(&a, "observer");
    takes_part(&b, &a);
    takes_part(&observer, &a);
    has_voters(&a, &[&a]);
    assert!(
        a.text(&["room", "voters", ROOM])
            .contains("that no admin trusts do not vote")
    );

    act(&a, "voters", &["--set", "self", "observer"]).data();
    has_voters(&a, &[&a, &observer]);
    act(&a, "voters", &["--auto"]).data();
    a.trust(&b);
    has_voters(&a, &[&a, &b]);
    assert_eq!(a.ok(&["room", "voters", ROOM])["named"], false);
}
