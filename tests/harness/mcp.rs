use super::*;
use crate::harness::mcp_client::Mcp;

#[test]
fn server_offers_the_tools_and_none_for_trust_or_membership() {
    let [b] = room(["b"]);
    let listed = Mcp::start(&mut b.command(&["agent", "mcp"])).request("tools/list", json!({}));
    let names: Vec<&str> =
        listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    for name in
        ["read", "post", "claim", "renew", "release", "handoff", "decline", "board", "send_file", "get_file"]
    {
        assert!(names.contains(&name), "{names:?}");
    }
    assert!(!["trust", "invite", "join", "remove", "bind"].iter().any(|word| names.concat().contains(word)));
}

#[test]
fn call_acts_as_the_session_that_it_names_or_else_as_its_harnesss_latest() {
    let [b] = room(["b"]);
    let mut server = Mcp::start(b.command(&["agent", "mcp"]).env("CLAUDE_CODE_SESSION_ID", "stale"));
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
        session_of(json!({ "name": "post", "arguments": { "text": "a", "parlor_session": "open" } })),
        "open"
    );
}

#[test]
fn failure_is_a_result_that_the_model_can_read_and_the_persons_node_is_never_used() {
    let [person] = room(["default"]);
    let mut server = Mcp::start(person.home.parlor(&["agent", "mcp"]).env("PARLOR_NODE", "default"));
    let result = server.request("tools/call", json!({ "name": "post", "arguments": { "text": "hello" } }));
    assert_eq!((&result["isError"], person.texts()), (&json!(true), vec![]));
    holds(&result, 1, "parlor agent setup");
}

#[test]
fn call_that_waits_holds_up_no_other() {
    let [a, b] = briefed();
    tell(&a, "hello", &[]);
    let (mut server, voter) = (Mcp::start(&mut b.command(&["agent", "mcp"])), a.freeze());
    server.send("tools/call", json!({ "name": "claim", "arguments": { "work": "gh:acme/shop#1" } }));
    holds(&server.request("tools/call", json!({ "name": "read" })), 1, "hello");
    drop(voter);
    holds(&server.result(), 0, "hello");
}
