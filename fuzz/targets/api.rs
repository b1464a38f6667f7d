//! Any call on the node's socket: the daemon answers or refuses it, and serves the next.

#![no_main]

#[path = "../../tests/garbage/calls.rs"]
mod calls;
mod daemon;

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    sync::LazyLock,
    time::Duration,
};

use daemon::ROOM;
use serde_json::{Value, json};

static SOCKET: LazyLock<PathBuf> = LazyLock::new(|| daemon::start().dir.file("socket"));
static EXAMPLES: LazyLock<Vec<(&str, Value)>> = LazyLock::new(|| {
    let made = |call: &str, arguments: Value, pointer: &str| {
        let request = calls::request(call, &caller(), arguments.to_string().into_bytes());
        let reply: Value = serde_json::from_str(&ask(&request, Duration::from_secs(60))).unwrap();
        reply
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_else(|| panic!("{reply}"))
            .to_owned()
    };
    let example = |call: &str| {
        calls::examples(ROOM, "", "", "")
            .into_iter()
            .find(|found| found.0 == call)
    };
    let question = json!({ "text": "first", "type": "ask", "to": ["self"] });
    let id = made(
        "room/post",
        json!({ "room": ROOM, "drafts": [question], "dry_run": false }),
        "/ok/ids/0",
    );
    let mut add = example("task/add").unwrap().1;
    add["edit"]["depends_on"] = json!([]);
    let task = made("task/add", add, "/ok/task/id");
    calls::examples(
        ROOM,
        &id,
        &task,
        &made(
            "room/invite",
            example("room/invite").unwrap().1,
            "/ok/ticket",
        ),
    )
});

fn caller() -> Value {
    json!({ "session": "s", "agent": false, "folder": SOCKET.parent(), "room": null })
}

/// The first line of the answer, or nothing from a call that waits for longer.
fn ask(request: &[u8], patience: Duration) -> String {
    let mut socket = UnixStream::connect(&*SOCKET).unwrap();
    socket.set_read_timeout(Some(patience)).unwrap();
    _ = socket.write_all(request);
    BufReader::new(socket)
        .lines()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default()
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

// The first byte picks a call. After it, each part between two bytes of 0xff picks a leaf and gives its new value.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((pick, changes)) = bytes.split_first() else {
        return;
    };
    let patience = Duration::from_millis(50);
    let Some((call, arguments)) = EXAMPLES.get(usize::from(*pick) % (EXAMPLES.len() + 1)) else {
        return drop(ask(&[changes, b"\n\n"].concat(), patience));
    };
    let mut both = json!([caller(), arguments]);
    let mut leaves = leaves(&mut both);
    for (at, new) in changes
        .split(|byte| *byte == 0xff)
        .filter_map(<[u8]>::split_first)
    {
        let at = usize::from(*at) % leaves.len();
        *leaves[at] = match &leaves[at] {
            Value::Bool(flag) => json!(!flag),
            Value::Number(_) => json!(
                new.iter()
                    .fold(0u64, |sum, byte| sum << 8 | u64::from(*byte))
            ),
            _ => {
                serde_json::from_slice(new).unwrap_or_else(|_| json!(String::from_utf8_lossy(new)))
            }
        };
    }
    ask(
        &calls::request(call, &both[0], both[1].to_string().into_bytes()),
        patience,
    );
});
