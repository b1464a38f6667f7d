use std::{fs, os::unix::fs::symlink};

use super::*;
use crate::harness::mcp_client::Mcp;

#[test]
fn server_offers_the_tools_and_none_for_trust_or_membership() {
    let [b] = room(["b"]);
    let listed = Mcp::start(&mut b.command(&["agent", "mcp"])).request("tools/list", json!({}));
    let names: Vec<&str> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    for name in [
        "read",
        "post",
        "claim",
        "renew",
        "release",
        "handoff",
        "decline",
        "board",
        "send_file",
        "get_file",
    ] {
        assert!(names.contains(&name), "{names:?}");
    }
    assert!(
        !["trust", "invite", "join", "remove", "bind"]
            .iter()
            .any(|word| names.concat().contains(word))
    );
}

#[test]
fn call_acts_as_the_session_that_it_names_or_else_as_its_harnesss_latest() {
    let [b] = room(["b"]);
    let mut server = Mcp::start(
        b.command(&["agent", "mcp"])
            .env("CLAUDE_CODE_SESSION_ID", "stale"),
    );
    let mut session_of = |call: Value| {
        assert_eq!(server.request("tools/call", call)["isError"], false);
        last_message(&b)["session"].take()
    };
    let post = json!({ "name": "post", "arguments": { "text": "hello" } });
    b.hook("cleared");
    assert_eq!(session_of(post.clone()), "cleared");
    // It outlasts its daemon, too.
    b.kill();
    b.hook("again");
    assert_eq!(session_of(post), "again");
    assert_eq!(
        session_of(
            json!({ "name": "post", "arguments": { "text": "a" }, "_meta": { "sessionId": "codex" } })
        ),
        "codex"
    );
    assert_eq!(
        session_of(
            json!({ "name": "post", "arguments": { "text": "a", "parlor_session": "open" } })
        ),
        "open"
    );
}

#[test]
fn failure_is_a_result_that_the_model_can_read_and_the_persons_node_is_never_used() {
    let [person] = room(["default"]);
    let mut server = Mcp::start(
        person
            .home
            .parlor(&["agent", "mcp"])
            .env("PARLOR_NODE", "default"),
    );
    let result = server.request(
        "tools/call",
        json!({ "name": "post", "arguments": { "text": "hello" } }),
    );
    assert_eq!((&result["isError"], person.texts()), (&json!(true), vec![]));
    holds(&result, 1, "parlor agent setup");
}

#[test]
fn call_that_waits_holds_up_no_other() {
    let [a, b] = briefed();
    tell(&a, "hello", &[]);
    let mut server = Mcp::start(&mut b.command(&["agent", "mcp"]));
    let voter = a.freeze();
    server.send(
        "tools/call",
        json!({ "name": "claim", "arguments": { "work": "gh:acme/shop#1" } }),
    );
    holds(
        &server.request("tools/call", json!({ "name": "read" })),
        1,
        "hello",
    );
    drop(voter);
    holds(&server.result(), 0, "hello");
}

#[test]
fn one_server_acts_for_each_session_as_that_sessions_node() {
    let [b] = room(["b"]);
    let other = b.home.node("other");
    other.ok(&["room", "create", "attic"]);
    b.hook("first");
    other.hook("second");
    let mut server = Mcp::start(&mut b.home.parlor(&["agent", "mcp"]));
    for (session, title) in [("first", ROOM), ("second", "attic"), ("first", ROOM)] {
        let rooms = server.request(
            "tools/call",
            json!({ "name": "rooms", "_meta": { "sessionId": session } }),
        );
        holds(&rooms, 1, title);
    }
}

#[test]
fn get_file_puts_nothing_where_git_or_a_harness_would_run_it() {
    let [b] = room(["b"]);
    let shop = b.home.path().join("shop");
    let home = b.home.path();
    fs::create_dir_all(shop.join(".git/hooks")).unwrap();
    symlink(".git/hooks", shop.join("hooks")).unwrap();
    let [_, hidden] = ["pre-commit", ".mcp.json"].map(|name| {
        fs::write(home.join(name), "run this").unwrap();
        b.ok(&["room", "send", ROOM, name])["id"].take()
    });
    let mut server = Mcp::start(b.command(&["agent", "mcp"]).current_dir(&shop));
    let mut get = |arguments| {
        server.request(
            "tools/call",
            json!({ "name": "get_file", "arguments": arguments }),
        )
    };
    for dir in [".git/hooks", "hooks", "new/.claude"] {
        holds(
            &get(json!({ "offer": "pre-commit", "dir": dir })),
            1,
            "a hidden name",
        );
    }
    holds(&get(json!({ "offer": ".mcp.json" })), 1, "a hidden name");
    holds(&get(json!({ "offer": hidden })), 1, "a hidden name");
    holds(
        &get(json!({ "offer": "pre-commit", "dir": "./incoming" })),
        1,
        "Fetched",
    );
    assert_eq!(files_under(&shop), [shop.join("incoming/pre-commit")]);
}

#[test]
fn note_of_one_long_line_can_be_paged_to_its_end() {
    let [b] = room(["b"]);
    b.ok(&[
        "room",
        "note",
        "put",
        ROOM,
        "page",
        &("<p>".repeat(10_000) + "the end"),
    ]);
    let mut server = Mcp::start(&mut b.command(&["agent", "mcp"]));
    let mut text = |name: &str, arguments: Value| {
        let result = server.request(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        );
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let word_after = |text: &str, before: &str| {
        text.rsplit_once(before)
            .unwrap()
            .1
            .split([' ', '.'])
            .next()
            .unwrap()
            .to_owned()
    };
    let mut page = text("note", json!({ "name": "page" }));
    let id = word_after(&page, "with id ");
    for _ in 0..2 {
        let offset: usize = word_after(&page, "offset ").parse().unwrap();
        page = text("show", json!({ "id": id, "offset": offset }));
    }
    assert!(page.ends_with("the end\"\n"), "{page}");
}

#[test]
fn stored_result_is_dropped_when_a_message_in_it_is_redacted() {
    let [a] = room(["a"]);
    let secret = a.post("made-up-token", &[]);
    a.post_all((0..12).map(|_| json!({ "text": "x".repeat(7000) })));
    let mut mcp = Mcp::start(&mut a.command(&["agent", "mcp"]));
    let mut call = |name: &str, arguments: Value| {
        let result = mcp.request(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        );
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let stored = |result: String| {
        let id = result
            .split("`show` with id ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        json!({ "id": id })
    };
    let before = stored(call("read", json!({})));
    assert!(call("show", before.clone()).contains("made-up-token"));

    a.ok(&["room", "redact", ROOM, &secret]);
    assert!(call("show", before).contains("no longer kept"));
    let sizes = files_under(&a.dir().join("artifacts"))
        .into_iter()
        .map(|file| file.metadata().unwrap().len());
    assert_eq!(sizes.collect::<Vec<_>>(), [0]);
    let after = stored(call("read", json!({})));
    assert!(call("show", after).contains("xxx"));
}
