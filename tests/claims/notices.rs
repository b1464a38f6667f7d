use serde_json::json;

use super::*;

/// Runs hooks until one says `text`, and checks that the next does not.
#[track_caller]
fn is_told_once(node: &Node, session: &str, text: &str) -> String {
    let told = eventually(text, || {
        Some(node.hook(session)).filter(|turn| turn.contains(text))
    });
    (0..4).for_each(|_| assert!(!node.hook(session).contains(text)));
    told
}

#[test]
fn session_is_told_once_that_its_claim_is_about_to_lapse_and_once_that_it_has() {
    let [a, b] = voting(["a", "b"]);
    a.hook("s");
    // On a loaded machine the last quarter of a claim can pass between two turns.
    let told = eventually("a turn comes in time for the warning", || {
        settled(|| claim(&a, "x", &["--ttl", "4s", "--session", "s"])).data();
        let mut told = String::new();
        until("it is told", || {
            told += &a.hook("s");
            told.contains("your claim")
        });
        told += &a.hook("s");
        a.kill();
        until("it lapses", || {
            told += &a.hook("s");
            told.contains("has lapsed")
        });
        Some(told).filter(|told| told.contains("room renew"))
    });
    let count = |news| {
        told.matches(&format!(r#"your claim on "x" {news}"#))
            .count()
    };
    assert_eq!(["lapses in", "has lapsed"].map(count), [1, 1], "{told}");
    until("another gets it", || claim(&b, "x", &[]).code == Some(0));
    assert!(!a.hook("s").contains("your claim"));
}

#[test]
fn renewals_and_a_sessions_own_release_add_nothing_to_any_turn() {
    let [a, b] = voting(["a", "b"]);
    claim(&a, "x", &["--ttl", "1h", "--session", "s"]).data();
    b.hears("claimed x");
    for node in [&a, &b] {
        node.hook("s");
    }
    act(&a, "renew", &["x", "--session", "s"]).data();
    claim(&a, "x", &["--session", "s"]).data();
    in_step(&[&a, &b]);
    assert_eq!(b.hook("s"), "");
    act(&a, "release", &["x", "--session", "s"]).data();
    assert_eq!(a.hook("s"), "");
}

#[test]
fn session_is_told_once_that_its_claim_was_taken() {
    let [a, b] = voting(["a", "b"]);
    claim(&b, "x", &["--session", "s"]).data();
    act(&a, "release", &["x", "--force"]).data();
    is_told_once(&b, "s", r#"your claim on "x" was taken"#);
}

#[test]
fn session_is_told_once_that_an_unconfirmed_claim_took_effect() {
    let [a, b] = voting(["a", "b"]);
    // It does only if `a` still has its ballot, which upkeep by `b` may have taken.
    until("it takes effect", || {
        claim(&a, "first", &[]).data();
        let frozen = b.freeze();
        claim(&a, "x", &["--session", "s", "--timeout", "200ms"])
            .refused(5, "It may yet take effect");
        drop(frozen);
        claim(&a, "first", &[]).data();
        board(&a).len() == 2
    });
    is_told_once(&a, "s", r#"this session holds "x" after all"#);
    assert_eq!(claim(&a, "x", &["--session", "s"]).data()["already"], true);
    b.hears("claimed x");
}

#[test]
fn new_session_is_told_of_an_ended_sessions_claims_and_adopts_them() {
    let [a, b] = voting(["a", "b"]);
    a.hook("old");
    let old = claim(&a, "x", &["--session", "old"]).data();
    assert!(!a.hook("new").contains("--adopt"));
    let end = json!({ "session_id": "old", "hook_event_name": "SessionEnd", "reason": "clear" });
    Outcome::fed(
        &mut a.command(&["agent", "hook", "claude"]),
        end.to_string(),
    );
    assert!(
        is_told_once(&a, "new", r#"has ended, and still holds 1 claim: "x""#)
            .contains("--work x --adopt")
    );
    until("every board marks it", || {
        [&a, &b]
            .iter()
            .all(|node| board(node)[0]["idle"] == "ended")
    });

    claim(&b, "x", &["--adopt"]).refused(1, "(session ended)");
    assert!(token(&claim(&a, "x", &["--session", "new", "--adopt"]).data()) > token(&old));
    assert_eq!(board(&b)[0]["idle"], Value::Null);
    is_told_once(
        &a,
        "old",
        "was taken from this session, and is now held by self",
    );
}
