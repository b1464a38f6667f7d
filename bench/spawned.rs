//! What a spawned agent adds to a model's own time, and what it costs while it waits.

use std::{thread, time::Duration};

use serde_json::json;

use crate::{
    report::{Samples, Target, installed, row},
    support::{Node, Outcome, program_under_test},
};

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/spawned/server.rs"]
mod server;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/spawned/stage.rs"]
mod stage;

const WAIT: Duration = Duration::from_secs(10);

pub fn run() {
    for (node, place) in [
        ("worker", "on its node"),
        ("default", "from the operator's node"),
    ] {
        let stage = stage::Stage::on(Node::new(node), |_| server::say("pong"));
        stage.spawn("helper", &["--exec-mode", "autonomous"]);
        stage.answer("helper", "ping");
        let mut asks = Samples::default();
        (0..100).for_each(|_| _ = asks.run(&mut stage.asking("helper", "ping"), ""));
        let what = format!("`agent ask --wait` {place}, with a model that answers at once");
        row(&what, asks.median(), "ms", Target::AtMost(20.0));
        if node == "worker" {
            waiting(&stage);
        }
    }
    hook();
}

fn waiting(stage: &stage::Stage) {
    stage.until_status("helper", "idle");
    let threads = format!("/proc/{}/task", stage.info("helper")["pid"]);
    // The time on a processor, in nanoseconds, and the times that it was given one.
    let used = || {
        let each = std::fs::read_dir(&threads).ok()?.flatten();
        let lines: Vec<String> = each
            .flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")))
            .collect();
        Some([0, 2].map(|field| {
            lines
                .iter()
                .map(|line| {
                    line.split_whitespace()
                        .nth(field)
                        .unwrap()
                        .parse::<f64>()
                        .unwrap()
                })
                .sum::<f64>()
        }))
    };
    thread::sleep(Duration::from_secs(1));
    let Some(before) = used() else { return };
    thread::sleep(WAIT);
    let after = used().unwrap();
    row(
        "Processor time of an agent that waits for 10 s",
        (after[0] - before[0]) / 1e6,
        "ms",
        Target::AtMost(0.0),
    );
    row(
        "Times that it wakes",
        after[1] - before[1],
        "",
        Target::AtMost(0.0),
    );
}

/// Beside a build without the `agents` crate, if there is one on `PATH`. Each has a daemon of its own.
fn hook() {
    let programs = [
        Some(program_under_test()),
        installed("parlor-without-agents"),
    ];
    let mut sides: Vec<_> = programs
        .into_iter()
        .flatten()
        .map(|program| (program, Node::new("claude"), Samples::default()))
        .collect();
    let event = json!({ "session_id": "bench", "hook_event_name": "UserPromptSubmit" }).to_string();
    for (program, node, _) in &sides {
        Outcome::of(
            node.home
                .program(program)
                .args(["--node", "claude", "room", "create", "quiet", "--json"]),
        )
        .data();
    }
    for _round in 0..500 {
        for (program, node, samples) in &mut sides {
            samples.run(
                node.home
                    .program(program)
                    .args(["--node", "claude", "agent", "hook", "claude"]),
                &event,
            );
        }
    }
    let before = Target::Times(
        1.05,
        "parlor-without-agents",
        sides.get(1).map(|side| side.2.median()),
    );
    row(
        "The hook in a quiet room, with the `agents` crate linked",
        sides[0].2.median(),
        "ms",
        before,
    );
}
