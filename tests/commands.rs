//! What holds for every command.

use std::{fs, io, os::unix::fs::symlink, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::*;

#[test]
fn envelope_has_the_same_shape_for_a_result_a_failure_and_a_misuse() {
    let home = Home::new();
    let envelope = |words: &[&str]| {
        let outcome = Outcome::of(&mut home.parlor(words));
        let mut envelope = outcome.envelope();
        assert!(
            envelope["meta"]["ts"]
                .take()
                .as_str()
                .unwrap()
                .ends_with('Z')
                && outcome.stdout.lines().count() == 1
        );
        (outcome.code.unwrap(), envelope)
    };
    let data = json!({ "version": env!("CARGO_PKG_VERSION"), "program": PARLOR });
    let expected = json!({ "version": 1, "status": "ok", "command": "version", "data": data, "meta": { "ts": null }, "error": {} });
    assert_eq!(envelope(&["--json", "version"]), (0, expected));
    for (words, exit, code) in [
        (&["room", "read", "nowhere", "--json"][..], 6, "not_found"),
        (&["room", "--json", "read"], 2, "usage"),
    ] {
        let (exited, failed) = envelope(words);
        assert_eq!(
            (
                exited,
                [
                    &failed["status"],
                    &failed["command"],
                    &failed["error"]["code"]
                ]
            ),
            (exit, [&json!("error"), &json!("room/read"), &json!(code)])
        );
    }
}

#[test]
fn closed_pipe_ends_a_command_quietly() {
    let [a] = room(["a"]);
    a.post_all((0..1000).map(|_| json!({ "text": "x".repeat(200) })));
    let piped = Outcome::of(a.home.program("sh").args([
        "-c",
        "parlor --node a room read work --limit 1000 | head -1",
    ]));
    assert_eq!(
        (piped.stderr.as_str(), piped.stdout.lines().count()),
        ("", 1)
    );
}

#[test]
fn failure_keeps_its_exit_code_when_nobody_reads_it() {
    let home = Home::new();
    for (words, exit) in [
        (["room", "read", "nowhere", "--json"], 6),
        (["agent", "doctor", "--room", "x"], 1),
    ] {
        let closed = io::pipe().unwrap().1;
        let mut command = home.parlor(&words);
        command.env("PATH", "").stdout(closed).stderr(Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(exit), "{words:?}");
    }
}

#[test]
fn long_batch_waits_for_a_recipient_that_only_its_first_line_names() {
    let [a, b, c] = team(["a", "b", "c"]);
    c.stop();
    let line = |to| format!("{}\n", json!({ "text": "hello", "to": [to] }));
    let mut post = a.command(&["room", "post", ROOM, "--batch", "--wait", "1", "--json"]);
    let posted = Outcome::fed(&mut post, line("c") + &line("self").repeat(1000));
    posted.refused(5, "did not reach c");
    assert_eq!(
        posted.envelope()["data"]["ids"].as_array().unwrap().len(),
        1001
    );
    until("all have come", || b.texts().len() == 1001);
}

#[test]
fn service_runs_the_link_that_outlasts_an_upgrade() {
    let a = Node::new("a");
    let link = a.home.path().join("parlor-bin/parlor");
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(PARLOR, &link).unwrap();
    for manager in ["systemd", "launchd"] {
        let mut print = a.command(&["node", "service", "--manager", manager]);
        let unit = Outcome::of(print.env("PATH", link.parent().unwrap())).stdout;
        assert!(unit.contains(link.to_str().unwrap()), "{unit}");
    }
}

#[test]
fn agent_cannot_export_the_keyrings_of_other_nodes() {
    let a = Node::new("a");
    let mut export = a.home.parlor(&["trust", "export", "--all-nodes"]);
    export.envs([
        ("PARLOR_AGENT", "1"),
        ("PARLOR_NODE", "a"),
        ("PARLOR_SESSION", "s"),
    ]);
    Outcome::of(&mut export).refused(6, "only the operator");
}

#[test]
fn demo_cleans_up_when_it_is_interrupted_or_loses_its_reader() {
    let home = Home::new();
    let mut demo = Running::start(home.parlor(&["demo"]).env("TMPDIR", home.path()));
    while !demo
        .line_within(Duration::from_secs(60))
        .unwrap()
        .contains("room create")
    {}
    kill_process(Pid::from_child(&demo.child), Signal::TERM).unwrap();
    demo.child.wait().unwrap();
    let piped = Outcome::of(
        home.program("sh")
            .args(["-c", "parlor demo | head -9"])
            .env("TMPDIR", home.path()),
    );
    assert_eq!(
        (
            piped.stderr.as_str(),
            fs::read_dir(home.path()).unwrap().count()
        ),
        ("", 0)
    );
}

#[test]
fn demo_shows_what_the_hook_gets_and_the_visitor_cannot_read_and_cleans_up() {
    let home = Home::new();
    let demo = Outcome::of(home.parlor(&["demo"]).env("TMPDIR", home.path()));
    assert_eq!(demo.code, Some(0), "{demo:?}");
    assert!(
        demo.stdout
            .contains(r#"to self, ask: "Which port does the API use?""#),
        "{}",
        demo.stdout
    );
    assert!(
        demo.stdout
            .contains("1 message from planner cannot be read"),
        "{}",
        demo.stdout
    );
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn misuse_is_refused_with_its_cause() {
    let [a] = room(["a"]);
    for (words, cause) in [
        (&["invite", ROOM, "--ttl", "30M"][..], "minutes or months"),
        (
            &["search", ROOM, "x", "--since", "1h 30M"],
            "minutes or months",
        ),
        (
            &[
                "ask",
                ROOM,
                "why?",
                "--to",
                "self",
                "--timeout",
                "0.1",
                "--type",
                "alert",
            ],
            "'--type'",
        ),
        (&["claim", ROOM], "--work <REF>|--path <PATH>"),
        (&["voters", "--set", "self"], "name the room"),
        (
            &["task", "show", ROOM, "x", "--timeout", "1"],
            "'--timeout'",
        ),
    ] {
        a.run(&[&["room"], words].concat()).refused(2, cause);
    }
}

#[test]
fn help_explains_room_and_who_on_each_page() {
    let home = Home::new();
    for words in [
        &["room", "remove", "--help"][..],
        &["help", "room", "ping"],
        &["room", "role", "-h"],
    ] {
        let help = Outcome::of(&mut home.parlor(words)).stdout;
        assert!(help.contains("Usage: parlor room"), "{help}");
        assert!(
            help.contains("the start of one") && help.contains("An alias"),
            "{help}"
        );
    }
}

#[test]
fn advice_fits_the_node_and_the_room() {
    let [a] = room(["a"]);
    let says = |words: &[&str], advice: &str| {
        let text = a.text(words);
        assert!(text.contains(advice), "{text}");
    };
    a.post("why?", &["--to", "self", "--type", "ask", "--session", "s"]);
    says(&["room", "read", ROOM, "--limit", "0"], "1 message");
    says(&["room", "inbox"], "parlor --node a room post");
    assert!(!a.text(&["room", "create", "other"]).contains("same title"));
    says(&["room", "create", "WORK"], "same title");

    let b = a.home.node("b");
    a.stop();
    b.run(&["room", "read", "other"])
        .refused(6, "(a), add --node");
    assert!(!a.client().is_running().unwrap());
}

#[test]
fn agent_is_advised_nothing_that_it_may_not_do() {
    let [a] = room(["a"]);
    let list = |session| {
        Outcome::of(
            a.home
                .parlor(&["room", "list"])
                .env("CLAUDE_CODE_SESSION_ID", session),
        )
    };
    let unbound = list("unknown");
    unbound.refused(6, "parlor agent setup");
    assert!(!unbound.stderr.contains("room list"), "{unbound:?}");

    fs::create_dir(a.home.path().join("shop")).unwrap();
    a.ok(&["room", "bind", ROOM, "shop"]);
    a.hook("s");
    let outside = list("s").stdout;
    assert!(
        outside.contains("bound") && !outside.contains("room create"),
        "{outside}"
    );
}
