//! What a harness pays for Parlor: after every tool call, for a post, and in context.

use std::time::Duration;

use mcp_client::Mcp;
use serde_json::{Value, json};

use crate::{
    messages::text,
    report::{Samples, Target::*, row, timed},
    support::*,
};

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/harness/mcp_client.rs"]
pub mod mcp_client;

const ROUNDS: usize = 300;
const ROOMS: usize = 20;
const SESSIONS: usize = 50;

pub fn run() {
    let [peer, node] = team(["peer", "agent"]);
    peer.post_all((0..200).map(|number| json!({ "text": text(number) })));
    node.hears(&text(199));
    row(
        "briefing for one room",
        node.hook("first").len() as f64,
        "bytes",
        AtMost(1500.0),
    );

    for number in 1..ROOMS {
        let title = format!("room {number}");
        node.ok(&["room", "create", &title]);
        node.ok(&["room", "post", &title, &text(number)]);
    }
    for session in (0..SESSIONS).map(|number| format!("s{number}")) {
        while !node.hook(&session).is_empty() {}
    }
    let [mut tool, mut prompt, mut switch, mut start]: [Samples; 4] = Default::default();
    for round in 0..ROUNDS {
        // This process stands for every session's harness, so each round's first hook finds it in another session.
        for (samples, name) in [
            (&mut switch, "UserPromptSubmit"),
            (&mut prompt, "UserPromptSubmit"),
            (&mut tool, "PostToolBatch"),
        ] {
            let event =
                json!({ "session_id": format!("s{}", round % SESSIONS), "hook_event_name": name });
            assert_eq!(
                samples.run(
                    &mut node.command(&["agent", "hook", "claude"]),
                    &event.to_string()
                ),
                ""
            );
        }
        start.run(&mut node.command(&["version"]), "");
    }
    row(
        "quiet hook after a tool call, 20 rooms and 50 sessions",
        tool.median(),
        "ms",
        AtMost(3.0),
    );
    row(
        "quiet hook at the start of a turn",
        prompt.median(),
        "ms",
        AtMost(3.0),
    );
    row(
        "the same, when the harness has changed its session",
        switch.median(),
        "ms",
        AtMost(3.0),
    );
    row(
        "`parlor version`, for what a process costs",
        start.median(),
        "ms",
        None,
    );

    let mut server = Mcp::start(&mut node.command(&["agent", "mcp"]));
    let posts = Samples::of(ROUNDS, |number| {
        use_tool(
            &mut server,
            "post",
            json!({ "room": ROOM, "text": text(number) }),
        )
    });
    row("MCP post, durable", posts.median(), "ms", AtMost(2.0));
}

pub fn use_tool(server: &mut Mcp, name: &str, arguments: Value) -> Duration {
    let (time, result) = timed(|| {
        server.request(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        )
    });
    assert_eq!(result["isError"], false, "{result}");
    time
}
