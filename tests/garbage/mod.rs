//! Seeded mutation of what comes in on this machine: calls to the socket, and a hook's input.
//! `PARLOR_SEEDS` sets how many of each.

mod calls;

use std::{
    io::{BufRead, BufReader, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::*;

fn rounds(usual: usize) -> usize {
    std::env::var("PARLOR_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// Replaces some of the leaves of `value` with values that are of their type, and awkward.
fn mutate(value: &mut Value, rng: &mut StdRng) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| mutate(field, rng)),
        Value::Array(items) => items.iter_mut().for_each(|item| mutate(item, rng)),
        _ if rng.random_bool(0.75) => {}
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) => {
            *value = json!([0, 1, u64::from(u32::MAX), i64::MAX as u64, u64::MAX].choose(rng))
        }
        _ => {
            *value = json!(
                [
                    "",
                    " ",
                    ".",
                    "é\0\u{202e}",
                    "self/",
                    "../..",
                    "0",
                    &"é".repeat(3000),
                    &"v".repeat(24)
                ]
                .choose(rng)
            )
        }
    }
}

/// The JSON of `value`, now and then with a byte changed or its end cut off.
fn spoil(value: &Value, rng: &mut StdRng) -> Vec<u8> {
    let mut value = value.clone();
    mutate(&mut value, rng);
    let mut bytes = value.to_string().into_bytes();
    let at = rng.random_range(0..bytes.len());
    match rng.random_range(0..20) {
        0 => bytes.truncate(at),
        1 => bytes[at] = rng.random(),
        _ => {}
    }
    bytes
}

#[test]
fn no_call_makes_the_daemon_panic() {
    let [a] = room(["a"]);
    let id = a.post("first", &["--to", "self", "--type", "ask"]);
    let task = a.add_task("first", &[]);
    let ticket = a.ticket(&[]);
    let calls = calls::examples(ROOM, &id, &task, &ticket);
    let pid = a.pid();
    let mut rng = StdRng::seed_from_u64(1);
    let mut answered = 0;
    for _ in 0..rounds(600) {
        let (call, arguments) = calls.choose(&mut rng).unwrap();
        let mut caller =
            json!({ "session": "s", "agent": false, "folder": a.home.path(), "room": null });
        mutate(&mut caller["session"], &mut rng);
        let mut socket = UnixStream::connect(a.dir().join("socket")).unwrap();
        socket
            .write_all(&calls::request(call, &caller, spoil(arguments, &mut rng)))
            .unwrap();
        // A call that waits is left to find that its caller has gone.
        socket
            .set_read_timeout(Some(std::time::Duration::from_millis(50)))
            .unwrap();
        answered += BufReader::new(&socket)
            .lines()
            .next()
            .and_then(Result::ok)
            .is_some_and(|line| line.starts_with(r#"{"ok""#)) as usize;
        _ = socket.shutdown(Shutdown::Both);
    }
    assert!(
        answered > 0 && !a.log().contains("panic"),
        "{answered} answered"
    );
    assert_eq!((a.pid(), &a.texts()[0]), (pid, &"first".to_owned()));
}

#[test]
fn no_input_makes_a_hook_fail_or_print_more_than_one_object() {
    let [a] = room(["a"]);
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..rounds(150) {
        let harness = *["claude", "codex", "gemini", "opencode"]
            .choose(&mut rng)
            .unwrap();
        let name = *[
            "UserPromptSubmit",
            "PostToolUse",
            "Stop",
            "SessionEnd",
            "BeforeAgent",
            "AfterTool",
        ]
        .choose(&mut rng)
        .unwrap();
        let event = json!({ "session_id": "s", "hook_event_name": name, "cwd": a.home.path(), "prompt": "p", "stop_hook_active": false });
        let outcome = Outcome::fed(
            &mut a.command(&["agent", "hook", harness]),
            spoil(&event, &mut rng),
        );
        let is_one_object =
            serde_json::from_str::<Value>(&outcome.stdout).is_ok_and(|output| output.is_object());
        assert!(
            outcome.code == Some(0)
                && (outcome.stdout.is_empty() || is_one_object)
                && !outcome.stderr.contains("panic"),
            "{outcome:?}"
        );
    }
    assert!(!a.log().contains("panic"));
}
