//! Calls of the local API as they are on the socket, to be spoiled here and by the fuzzer.

use serde_json::{Value, json};

/// Each call's name and sound arguments. `id` is a message's.
pub fn examples(room: &str, id: &str, task: &str, ticket: &str) -> Vec<(&'static str, Value)> {
    let span = json!({ "secs": 1, "nanos": 0 });
    let edit = json!({ "title": "t", "description": "d", "depends_on": [task], "drop_dependencies": [], "paths": ["src"], "drop_paths": [] });
    let attempt = json!({ "timeout": span, "op": null });
    let draft = json!({ "text": "x", "type": "ask", "to": ["self"], "urgent": true, "re": id, "work": "w", "op": null });
    vec![
        (
            "room/post",
            json!({ "room": room, "drafts": [draft], "wait": null, "dry_run": false }),
        ),
        (
            "room/ask",
            json!({ "room": room, "draft": draft, "timeout": span }),
        ),
        (
            "room/read",
            json!({ "room": room, "limit": 5, "after": null, "from": id, "before": null, "thread": id, "glance": false }),
        ),
        (
            "room/search",
            json!({ "room": room, "text": "x", "author": "self", "limit": 5, "before": id }),
        ),
        ("room/inbox", json!({ "room": room, "limit": 5 })),
        (
            "room/invite",
            json!({ "room": room, "role": "member", "ttl": span, "uses": 1, "at": null }),
        ),
        ("room/join", json!({ "ticket": ticket, "timeout": span })),
        (
            "room/claim",
            json!({ "room": room, "work": "w", "paths": ["src"], "ttl": span, "adopt": true, "attempt": attempt }),
        ),
        (
            "room/handoff",
            json!({ "room": room, "work": "w", "to": "self", "ttl": span, "urgent": false, "note": "n", "attempt": attempt }),
        ),
        (
            "task/add",
            json!({ "room": room, "edit": edit, "to": "self" }),
        ),
        (
            "task/act",
            json!({ "room": room, "task": task, "action": { "Edit": edit }, "timeout": span }),
        ),
        (
            "task/next",
            json!({ "room": room, "ttl": span, "timeout": span }),
        ),
        (
            "note/put",
            json!({ "room": room, "name": "n", "text": "t" }),
        ),
        ("note/get", json!({ "room": room, "name": "n" })),
        ("room/ack", json!({ "room": room, "id": id })),
        (
            "room/renew",
            json!({ "room": room, "work": "w", "ttl": span, "attempt": attempt }),
        ),
        (
            "room/release",
            json!({ "room": room, "work": "w", "force": false, "attempt": attempt }),
        ),
        (
            "room/decline",
            json!({ "room": room, "work": "w", "attempt": attempt }),
        ),
        ("room/board", json!({ "room": room, "local": false })),
        ("session/name", json!({ "name": "n" })),
        ("trust/rename", json!({ "old": "x", "new": "y" })),
    ]
}

pub fn request(call: &str, caller: &Value, arguments: Vec<u8>) -> Vec<u8> {
    let head = json!({ "build": { "version": [0], "modified": 0, "path": "" }, "call": call, "caller": caller });
    [head.to_string().into_bytes(), arguments, vec![]].join(&b'\n')
}
