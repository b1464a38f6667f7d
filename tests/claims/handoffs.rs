use super::*;

#[test]
fn handoff_reaches_the_member_that_the_sender_meant_and_nobody_gets_in_between() {
    let [a, b, c] = voting(["a", "b", "c"]);
    a.ok(&["trust", "rename", "b", "laptop"]);
    b.ok(&["trust", "rename", "c", "laptop"]);
    for node in [&b, &c] {
        node.hook("s");
    }
    let first = claim(&a, "x", &["--path", "src"]).data();
    let handed = act(
        &a,
        "handoff",
        &["x", "--to", "laptop", "--note", "tests still fail"],
    )
    .data();
    assert_eq!(
        (&handed["state"], &handed["holder"]["fingerprint"]),
        (&"reserved".into(), &b.fingerprint.clone().into())
    );
    claim(&c, "x", &[]).refused(1, "is reserved for b");
    claim(&a, "x", &[]).refused(1, "(in 60m)");
    act(&a, "handoff", &["x", "--to", "laptop"]).data();

    let told = eventually("the recipient hears", || {
        Some(b.hook("s")).filter(|turn| turn.contains("handoff"))
    });
    assert!(
        told.contains("to self, handoff") && told.contains("tests still fail"),
        "{told}"
    );
    let taken = claim(&b, "x", &["--session", "s"]).data();
    assert_eq!(
        (&taken["paths"], &taken["expires"]),
        (&first["paths"], &Value::Null)
    );
    assert!(token(&taken) > token(&first));
    c.hears("took up x (paths: src)");
    assert_eq!(
        c.texts()
            .iter()
            .filter(|text| text.contains("reserved for you"))
            .count(),
        1
    );
}

#[test]
fn declined_withdrawn_and_forgotten_handoffs_free_the_work() {
    let [a, b] = voting(["a", "b"]);
    let hand = |ttl| {
        claim(&a, "x", &[]).data();
        act(&a, "handoff", &["x", "--to", "b", "--ttl", ttl]).data();
    };
    hand("1h");
    act(&a, "decline", &["x"]).refused(1, "is reserved for b");
    act(&b, "decline", &["x"]).data();
    a.hears("declined x, which is now free");
    hand("1h");
    act(&a, "release", &["x"]).data();
    hand("500ms");
    until("it lapses", || claim(&a, "x", &[]).code == Some(0));
    act(&b, "handoff", &["x", "--to", "a"]).refused(1, "is held by a");
    act(&a, "handoff", &["x", "--to", "nobody"]).refused(6, "Its members");
}

#[test]
fn handoff_that_takes_effect_unconfirmed_is_still_announced() {
    let [a, b] = voting(["a", "b"]);
    // It does only if `a` still has its ballot, which upkeep by `b` may have taken.
    until("it takes effect", || {
        claim(&a, "x", &[]).data();
        let frozen = b.freeze();
        act(&a, "handoff", &["x", "--to", "b", "--timeout", "200ms"])
            .refused(5, "b did not answer");
        a.kill();
        drop(frozen);
        claim(&a, "other", &[]).data();
        board(&a).iter().any(|claim| claim["state"] == "reserved")
    });
    until("the recipient hears", || {
        b.texts()
            .iter()
            .any(|text| text.contains("x is reserved for you"))
    });
}

#[test]
fn paths_alone_are_taken_up_by_the_name_that_the_message_gives() {
    let [a, b] = voting(["a", "b"]);
    let origin = repository(&a, "api");
    act_in(&a, &origin, "claim", &["--path", "src"]).data();
    act_in(&a, &origin.join("src"), "handoff", &[".", "--to", "b"]).data();
    board(&b);
    assert_eq!(claim(&b, "src", &[]).data()["paths"][0], "src");
    assert_eq!(board(&a).len(), 1);
}
