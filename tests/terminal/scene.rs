//! A room in the middle of a day's work, for the snapshots and the README's picture.

use std::fs;

use crate::support::*;

pub struct Scene {
    pub laptop: Node,
    pub agents: [Node; 2],
    /// The ids of its tasks.
    pub tasks: Vec<String>,
}

pub fn stage() -> Scene {
    let [laptop, planner, builder] = team(["laptop", "planner", "builder"]);
    laptop.ok(&[
        "room",
        "set",
        ROOM,
        "--description",
        "Ship version 2 of the API",
    ]);
    laptop.ok(&["room", "create", "x86-port"]);
    let mut tasks: Vec<String> = Vec::new();
    for title in ["Rate limits", "Load test", "Release notes"] {
        let after = tasks
            .last()
            .map_or(vec![], |last| vec!["--depends-on", last]);
        let added =
            planner.ok(&[&["room", "task", "add", ROOM, "--title", title], &after[..]].concat());
        tasks.push(added["task"]["id"].as_str().unwrap().to_owned());
    }
    // Each step waits for the one before, so that the timeline has one order.
    let step = |node: &Node, session: &str, words: &[&str]| {
        in_step(&[&laptop, &planner, &builder]);
        node.ok(&[&["--session", session, "room"], words].concat())["id"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    };
    step(&builder, "api@limits", &["task", "claim", ROOM, &tasks[0]]);
    laptop.hears(&format!("claimed task:{}", tasks[0]));
    step(
        &planner,
        "api@main",
        &["claim", ROOM, "--work", "docs/limits.md", "--ttl", "3h"],
    );
    laptop.hears("claimed docs/limits.md");
    let asked = step(
        &planner,
        "api@main",
        &[
            "post",
            ROOM,
            "Is the limit per key or per address?",
            "--type",
            "ask",
            "--to",
            "builder",
        ],
    );
    let answer = "Per key, with a burst of 20:\n```diff\n-let bucket = buckets.get(peer.ip());\n\
                  +let bucket = buckets.get(request.key());\n```";
    step(
        &builder,
        "api@limits",
        &["post", ROOM, answer, "--type", "answer", "--re", &asked],
    );
    fs::write(
        builder.home.path().join("latency.csv"),
        "p99,12\n".repeat(6000),
    )
    .unwrap();
    step(&builder, "api@limits", &["send", ROOM, "latency.csv"]);
    step(
        &builder,
        "api@limits",
        &[
            "post",
            ROOM,
            "All tests pass, and p99 is **12 ms**.",
            "--type",
            "result",
        ],
    );
    let question = "Clients that retry at once will now get `429`. Do we ship today?";
    step(
        &planner,
        "api@main",
        &[
            "post", ROOM, question, "--type", "ask", "--to", "laptop", "--urgent",
        ],
    );
    laptop.hears(question);
    Scene {
        laptop,
        agents: [planner, builder],
        tasks,
    }
}
