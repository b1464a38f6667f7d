//! Mixed messages from three authors, from a thousand to a million, and thirty sessions at once.

use std::{
    thread,
    time::{Duration, Instant},
};

use parlor_api::messages::{Draft, Post};
use serde_json::json;

use crate::{
    harness::{mcp_client::Mcp, use_tool},
    messages::{Turn, newcomer, text},
    prose::Prose,
    report::{Samples, Target::*, flat, memory, row, timed},
    support::*,
    terminal::{pty::Terminal, typing},
};

const ROUNDS: usize = 150;
/// Each size, and how long the first hook after a start may take there.
const SIZES: [(usize, &str, f64); 3] = [
    (1_000, "1,000", 200.0),
    (100_000, "100,000", 200.0),
    (1_000_000, "1,000,000", 1000.0),
];

pub fn run() {
    crowd();
    let nodes = team(["a", "b", "c"]);
    let mut prose = Prose::default();
    let mut posted = 0;
    let [empty] = room(["empty"]);
    empty.post_all((0..50).map(|number| json!({ "text": text(number) })));
    for (size, name, cold_limit) in SIZES {
        for turn in 0.. {
            let Some(count) = Some((size - posted).min(size / 30)).filter(|count| *count > 0)
            else {
                break;
            };
            nodes[turn % 3].post_all((0..count).map(|_| prose.draft(&nodes[(turn + 1) % 3].name)));
            posted += count;
        }
        in_step(&nodes.each_ref());
        // Both alone, so that the size is all that differs.
        nodes[1..].iter().for_each(Node::stop);
        let large = &nodes[0];
        let session = format!("among {size}");
        large.hook(&session);
        let mut small = Turn::default();
        let mut big = Turn::default();
        for number in 0..ROUNDS {
            small.measure(&empty, "s", number);
            big.measure(large, &session, number);
        }
        big.report(name, &small);
        through_mcp(name, [large, &empty]);
        through_client(name, [large, &empty]);
        row(
            &format!("daemon memory with {name}"),
            memory(large),
            "MB",
            None,
        );
        let cold = Samples::of(5, |round| {
            large.post("before the kill", &[]);
            if round % 2 == 0 {
                large.kill()
            } else {
                large.stop()
            }
            let (time, turn) = timed(|| large.hook(&session));
            assert!(turn.contains("before the kill"), "{turn}");
            time
        });
        row(
            &format!("first hook after a stop or a kill, among {name}, slowest"),
            cold.percentile(100),
            "ms",
            AtMost(cold_limit),
        );
        in_step(&nodes.each_ref());
        let (time, joined) = newcomer(&format!("new{size}"), &nodes.each_ref());
        row(
            &format!("new member, until {name} are readable"),
            time.as_secs_f64() * 1e3,
            "ms",
            None,
        );
        joined.ok(&["room", "leave", ROOM]);
    }
}

/// `nodes` are the large room's and the small one's, here and below.
fn through_mcp(size: &str, nodes: [&Node; 2]) {
    let mut servers = nodes.map(|node| Mcp::start(&mut node.command(&["agent", "mcp"])));
    for (tool, arguments) in [
        ("post", json!({ "room": ROOM, "text": text(0) })),
        ("read", json!({ "room": ROOM })),
    ] {
        let mut samples: [Samples; 2] = Default::default();
        for turn in 0..2 * ROUNDS {
            samples[turn % 2].add(use_tool(&mut servers[turn % 2], tool, arguments.clone()));
        }
        flat(&format!("MCP {tool}"), size, &samples[0], &samples[1]);
    }
}

fn through_client(size: &str, nodes: [&Node; 2]) {
    let open = |node: &Node| {
        let mut tui = Terminal::client(node);
        tui.sees("the latest");
        tui
    };
    nodes
        .iter()
        .for_each(|node| _ = node.post("the latest", &[]));
    let mut first: [Samples; 2] = Default::default();
    for turn in 0..ROUNDS / 2 {
        first[turn % 2].add(timed(|| open(nodes[turn % 2])).0);
    }
    flat("client, first screen", size, &first[0], &first[1]);
    let keys = typing(&mut open(nodes[0]));
    row(
        &format!("client, key drawn among {size}, p99"),
        keys.percentile(99),
        "ms",
        AtMost(16.0),
    );
}

fn crowd() {
    const SPAN: Duration = Duration::from_secs(5);
    let nodes = team(["a", "b", "c"]);
    let session = |node: &Node, number: usize| {
        let mut client = node.client();
        let mut prose = Prose::default();
        let started = Instant::now();
        client.caller.session = number.to_string();
        let post = |_: &usize| {
            started.elapsed() < SPAN
                && client
                    .call(&Post::one(
                        ROOM,
                        Draft {
                            text: prose.text(200),
                            ..Draft::default()
                        },
                    ))
                    .is_ok()
        };
        (0..usize::MAX).take_while(post).count()
    };
    let (time, posts) = timed(|| {
        let posts: usize = thread::scope(|scope| {
            let sessions: Vec<_> = nodes
                .iter()
                .cycle()
                .zip(0..30)
                .map(|(node, number)| scope.spawn(move || session(node, number)))
                .collect();
            sessions
                .into_iter()
                .map(|session| session.join().unwrap())
                .sum()
        });
        until("all have all", || {
            nodes
                .iter()
                .all(|node| node.ok(&["room", "read", ROOM, "--limit", "0"])["total"] == posts)
        });
        posts
    });
    row(
        "30 sessions on three nodes: each post, until all three can read it",
        time.as_secs_f64() * 1e3 / posts as f64,
        "ms",
        AtMost(1.0),
    );
}
