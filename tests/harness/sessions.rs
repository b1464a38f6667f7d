use std::fs;

use super::*;

fn pinged(asker: &Node) -> Vec<String> {
    let pong = asker.ok(&["room", "ping", ROOM, "b", "--timeout", "60"]);
    holds(&pong, 0, "parlor-test-");
    pong["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|session| session["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn ping_lists_live_sessions_that_the_room_reaches_and_not_one_whose_harness_was_killed() {
    let [a, b] = team(["a", "b"]);
    let shop = b.home.path().join("shop");
    fs::create_dir(&shop).unwrap();
    b.ok(&["room", "bind", ROOM, "shop"]);
    b.hook("elsewhere");
    // A harness that is no shell, and runs its hook through one.
    let hook = format!(
        "cd shop; echo '{}' | parlor agent hook codex --node b; echo; read _",
        event("doomed", "SessionStart")
    );
    let mut harness = Running::start(b.home.program("find").args([
        ".",
        "-maxdepth",
        "0",
        "-exec",
        "sh",
        "-c",
        &hook,
        ";",
    ]));
    until("it is listed", || pinged(&a) == ["doomed"]);
    assert!(
        a.text(&["room", "ping", ROOM, "b", "--timeout", "60"])
            .contains("no: Codex would also run the turn")
    );
    harness.child.kill().unwrap();
    until("it is not", || pinged(&a).is_empty());
    holds(&b.ok(&["session", "list"]), 0, "doomed");
    holds(&b.ok(&["session", "list", "--all"]), 1, "ended");
}

#[test]
fn ping_fails_for_a_member_that_is_away_or_does_not_trust_us() {
    let [a, b] = room(["a", "b"]);
    b.hook("s");
    let ping = |timeout| a.run(&["room", "ping", ROOM, &b.fingerprint, "--timeout", timeout]);
    ping("60").refused(5, "only members that it trusts");
    b.trust(&a);
    ping("60").refused(6, "this node does not trust it");
    b.stop();
    ping("0.2").refused(5, "did not answer");
}

#[test]
fn renamed_session_gets_messages_to_either_name_and_its_name_stays_text() {
    let [a, b] = briefed();
    let old = b.ok(&["session", "list"])["sessions"][0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    b.run(&["session", "name", "two\nlines", "--session", "s"])
        .refused(2, "one line");
    b.ok(&["session", "name", "reviewer", "--session", "s"]);
    for name in [&old, "reviewer", "someone"] {
        a.post(
            &format!("to {name}."),
            &["--to", &format!("b/{name}"), "--wait", "60"],
        );
    }
    let told = fire(&b, "claude", "s", "PostToolBatch");
    holds(&told, 2, "info: ");
    holds(&told, 0, "someone");
    b.hook("x\x1b[2J\ny");
    assert!(
        !a.text(&["room", "ping", ROOM, "b", "--timeout", "60"])
            .contains('\x1b')
    );
}

#[test]
fn post_to_a_session_that_is_not_there_says_so() {
    let [a, b] = briefed();
    let post = |node: &Node, to, options: &[&str]| {
        node.text(&[&["room", "post", ROOM, "hello", "--to", to], options].concat())
    };
    assert!(post(&b, "self/nosuch", &[]).contains(r#"no live session "nosuch""#));
    until("the other node says", || {
        post(&a, "b/nosuch", &["--wait", "60"]).contains("no live session")
    });
    for to in ["b", "b/s", "b/terminal"] {
        assert!(
            !post(&a, to, &["--wait", "60"]).contains("no live session"),
            "{to}"
        );
    }
}
