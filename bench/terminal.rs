//! The terminal client, in a pseudo-terminal. Each time runs until an emulator has the result on screen.

#[path = "../tests/terminal/pty.rs"]
#[expect(dead_code, reason = "the tests use the rest of it")]
pub mod pty;

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use parlor_api::messages::{Draft, Post};
use pty::Terminal;
use serde_json::json;

use crate::{
    messages::text,
    report::{Samples, Target::*, memory_of, row, timed},
    support::*,
};

const LARGE: usize = 100_000;
const KEYS: usize = 400;
/// A fast typist's.
const BETWEEN_KEYS: Duration = Duration::from_millis(20);
const PER_SECOND: u32 = 500;
const IDLE: Duration = Duration::from_secs(10);

pub fn run() {
    let ([small], [large, peer]) = (room(["small"]), team(["large", "peer"]));
    for (node, count) in [(&small, 100), (&large, LARGE)] {
        node.post_all((0..count).map(|number| json!({ "text": text(number) })));
    }
    in_step(&[&large, &peer]);
    let open = |node: &Node, count: usize| {
        let mut tui = Terminal::client(node);
        tui.sees(&format!("message {}\n", count - 1));
        tui
    };
    let first = Samples::of(20, |_| timed(|| open(&large, LARGE)).0);
    row(
        "client, first screen among 100,000",
        first.median(),
        "ms",
        AtMost(100.0),
    );

    let mut few = open(&small, 100);
    let mut many = open(&large, LARGE);
    typing(&mut few);
    row(
        "key drawn among 100,000, p99",
        typing(&mut many).percentile(99),
        "ms",
        AtMost(16.0),
    );
    many.press("\x1b[A");
    let steps = Samples::of(KEYS, |step| {
        thread::sleep(BETWEEN_KEYS);
        timed(|| {
            _ = many
                .press("k")
                .sees(&format!("message {}\n", LARGE - 2 - step))
        })
        .0
    });
    row(
        "step back in history drawn, p99",
        steps.percentile(99),
        "ms",
        AtMost(16.0),
    );
    many.press("\x1b[F").sees("Write a message");
    let beside = Some(memory_of(few.pid()));
    row(
        "client memory among 100,000",
        memory_of(many.pid()),
        "MB",
        Times(1.2, "among 100", beside),
    );

    thread::sleep(Duration::from_secs(1));
    let before = processor_time(many.pid());
    thread::sleep(IDLE);
    if let Some((before, after)) = before.zip(processor_time(many.pid())) {
        row(
            "client CPU in 10 idle seconds",
            (after - before).as_secs_f64() * 1e3,
            "ms",
            AtMost(1.0),
        );
    }

    let flooding = AtomicBool::new(true);
    let (rate, keys) = thread::scope(|scope| {
        let flood = scope.spawn(|| flood(&peer, &flooding));
        many.sees("flood");
        let keys = typing(&mut many);
        flooding.store(false, Ordering::SeqCst);
        (flood.join().unwrap(), keys)
    });
    row(
        &format!("key drawn while {rate:.0} messages a second arrive, p99"),
        keys.percentile(99),
        "ms",
        AtMost(16.0),
    );
}

pub fn typing(tui: &mut Terminal) -> Samples {
    let mut samples = Samples::default();
    for _ in 0..KEYS / 20 {
        for length in 1..=20 {
            thread::sleep(BETWEEN_KEYS);
            samples.add(timed(|| _ = tui.press("#").sees(&"#".repeat(length))).0);
        }
        tui.press("\x15").loses("#");
    }
    samples
}

/// Posts one message at a time from another node, and returns how many a second that was.
fn flood(peer: &Node, flooding: &AtomicBool) -> f64 {
    let mut client = peer.client();
    let started = Instant::now();
    let mut sent = 0;
    while flooding.load(Ordering::SeqCst) {
        let draft = Draft {
            text: format!("flood {}", text(sent as usize)),
            ..Draft::default()
        };
        client.call(&Post::one(ROOM, draft)).unwrap();
        sent += 1;
        thread::sleep(
            (Duration::from_secs(1) * sent / PER_SECOND).saturating_sub(started.elapsed()),
        );
    }
    f64::from(sent) / started.elapsed().as_secs_f64()
}

/// Of all a process's threads. Only Linux tells it this finely.
fn processor_time(pid: u32) -> Option<Duration> {
    let of_thread = |thread: fs::DirEntry| {
        let figures = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        figures
            .split(' ')
            .next()?
            .parse()
            .ok()
            .map(Duration::from_nanos)
    };
    fs::read_dir(format!("/proc/{pid}/task"))
        .ok()?
        .flatten()
        .map(of_thread)
        .sum()
}
