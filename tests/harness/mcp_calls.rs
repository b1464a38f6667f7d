//! How the MCP server runs a call: its hints, its arguments, its progress, its end and its errors.

use std::fs;

use super::{mcp_client::Mcp, *};

fn call(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// Makes the call that an error advises.
fn follow_advice(server: &mut Mcp, error: &Value) -> Value {
    let (_, advice) = text(error)
        .split_once("the tool `")
        .unwrap_or_else(|| panic!("{error}"));
    let (tool, rest) = advice.split_once("` with ").unwrap();
    let arguments = serde_json::Deserializer::from_str(rest)
        .into_iter::<Value>()
        .next()
        .unwrap()
        .unwrap();
    server.request("tools/call", call(tool, arguments))
}

#[test]
fn only_tools_that_take_something_away_are_marked_destructive() {
    let [b] = room(["b"]);
    let listed = Mcp::start(&mut b.command(&["agent", "mcp"])).request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap().iter();
    let destructive = tools.filter(|tool| tool["annotations"]["destructiveHint"] != false);
    let names: Vec<&Value> = destructive.map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["release", "handoff", "decline", "task", "note"]);
}

#[test]
fn null_is_taken_as_absent() {
    let [b] = room(["b"]);
    let mut server = Mcp::start(&mut b.command(&["agent", "mcp"]));
    let post = json!({ "text": "hello", "room": null, "to": null, "urgent": null, "ack": null });
    holds(
        &server.request("tools/call", call("post", post)),
        1,
        "Posted",
    );
    holds(
        &server.request("tools/call", call("post", json!({ "text": null }))),
        1,
        "missing field `text`",
    );
}

#[test]
fn long_call_reports_progress_that_grows() {
    let [a, b] = briefed();
    let mut server = Mcp::start(&mut b.command(&["agent", "mcp"]));
    let mut ask = call("ask", json!({ "to": "a", "text": "ready?" }));
    ask["_meta"] = json!({ "progressToken": "mine" });
    server.send("tools/call", ask);
    let [first, second] = [(); 2].map(|()| server.message()["params"].take());
    assert_eq!(first["progressToken"], "mine");
    assert!(first["progress"].as_f64().unwrap() < second["progress"].as_f64().unwrap());
    a.hears("ready?");
    a.post("quite", &["--re", last_message(&a)["id"].as_str().unwrap()]);
    holds(&server.result(), 1, "quite");
}

#[test]
fn cancelled_fetch_never_arrives() {
    let [a, b] = briefed();
    fs::write(a.home.path().join("report"), "cancelled content").unwrap();
    fs::write(a.home.path().join("later"), "wanted content").unwrap();
    for name in ["report", "later"] {
        a.ok(&["room", "send", ROOM, name]);
    }
    in_step(&[&a, &b]);
    let shop = b.home.path().join("shop");
    fs::create_dir(&shop).unwrap();
    let mut server = Mcp::start(b.command(&["agent", "mcp"]).current_dir(&shop));
    let sender = a.freeze();
    let mut get = call("get_file", json!({ "offer": "report", "dir": "in" }));
    get["_meta"] = json!({ "progressToken": 1 });
    server.send("tools/call", get);
    holds(&server.message(), 1, "notifications/progress");
    server.cancel_last();
    // By when this is answered, the cancellation before it was read.
    server.request("tools/call", call("files", json!({})));
    drop(sender);
    holds(
        &server.request(
            "tools/call",
            call("get_file", json!({ "offer": "later", "dir": "in" })),
        ),
        1,
        "Fetched",
    );
    assert!(!shop.join("in/report").exists());
}

#[test]
fn call_ends_within_the_harnesss_time_out_and_repeating_it_collects_the_result() {
    let [a, b] = briefed();
    let mut server = b.command(&["agent", "mcp"]);
    let mut server = Mcp::start_as("claude-code", server.env("MCP_TOOL_TIMEOUT", "1200"));
    let ask = call(
        "ask",
        json!({ "to": "a", "text": "ready?", "timeout": "1h" }),
    );
    for _ in 0..2 {
        holds(
            &server.request("tools/call", ask.clone()),
            1,
            "not finished in 1s",
        );
    }
    a.hears("ready?");
    a.post("quite", &["--re", last_message(&a)["id"].as_str().unwrap()]);
    until("it has the answer", || {
        text(&server.request("tools/call", ask.clone())).contains("quite")
    });
    assert_eq!(b.texts(), ["ready?", "quite"]);
}

#[test]
fn advice_in_an_error_is_a_call_that_works() {
    let [_a, b] = briefed();
    let mut server = Mcp::start(&mut b.command(&["agent", "mcp"]));
    for failing in [
        call(
            "ask",
            json!({ "to": "a", "text": "ready?", "timeout": "100ms" }),
        ),
        call("release", json!({ "work": "nothing" })),
        call("task", json!({ "action": "show", "task": "abcd" })),
        call("get_file", json!({ "offer": "nothing" })),
    ] {
        let error = server.request("tools/call", failing);
        assert!(
            error["isError"] == true && !text(&error).contains("`parlor"),
            "{error}"
        );
        assert_eq!(
            follow_advice(&mut server, &error)["isError"],
            false,
            "{error}"
        );
    }
}

#[test]
fn members_shows_missing_trust_and_a_members_sessions() {
    let [a, b] = briefed();
    let stranger = Node::new("stranger");
    stranger.join(&a, "member");
    let mut server = Mcp::start(&mut a.command(&["agent", "mcp"]));
    holds(
        &server.request("tools/call", call("members", json!({}))),
        1,
        &stranger.fingerprint,
    );
    holds(
        &server.request("tools/call", call("members", json!({ "who": b.name }))),
        1,
        "has 1 session",
    );
}
