//! Redaction and retention reach what Parlor itself has copied from a message.

use serde_json::{Value, json};

use crate::support::*;

/// Completes a new task with `notes`. Returns the ids of the task and of the message that announces it.
pub fn complete_with(node: &Node, notes: &str) -> (String, String) {
    let task = node.add_task("deploy", &[]);
    node.task("claim", &[&task]).data();
    node.task("complete", &[&task, "--notes", notes]).data();
    let found = node.ok(&["room", "search", ROOM, notes]);
    (
        task,
        found["messages"][0]["id"].as_str().unwrap().to_owned(),
    )
}

/// Whether anything that `node` can read of the room holds `text`.
pub fn shows(node: &Node, text: &str) -> bool {
    let found = node.ok(&["room", "search", ROOM, text]);
    let is_found = ["messages", "tasks", "notes"]
        .iter()
        .any(|kind| found[kind] != json!([]));
    is_found || node.text(&["room", "export", ROOM]).contains(text)
}

pub fn rebuild_index(node: &Node) {
    node.stop();
    std::fs::remove_dir_all(node.dir().join("index")).unwrap();
}

#[test]
fn notes_of_a_task_go_with_the_message_that_announced_them() {
    let [a, b] = team(["a", "b"]);
    let (task, message) = complete_with(&a, "made-up-password");
    complete_with(&a, "other-notes");
    in_step(&[&a, &b]);
    assert!(shows(&b, "made-up-password"));
    a.ok(&["room", "redact", ROOM, &message]);
    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &b, &late]);
    rebuild_index(&a);

    for node in [&a, &b, &late] {
        assert!(
            !shows(node, "made-up-password") && shows(node, "other-notes"),
            "{}",
            node.name
        );
        let shown = node.task("show", &[&task]).data()["task"].take();
        assert_eq!(
            [
                &shown["title"],
                &shown["state"],
                &shown["notes"],
                &shown["problems"]
            ],
            [
                &json!("deploy"),
                &json!("completed"),
                &Value::Null,
                &json!([])
            ]
        );
    }
}

#[test]
fn retention_takes_the_notes_of_a_task_and_nothing_else_of_it() {
    let [a] = room(["a"]);
    let canceled = a.add_task("canceled at once", &["--to", "self"]);
    a.task("cancel", &[&canceled]).data();
    complete_with(&a, "made-up-password");
    a.ok(&["room", "set", ROOM, "--retention", "1s", "--yes"]);
    until("the messages expire", || a.texts().is_empty());
    assert!(!shows(&a, "made-up-password"));
    assert!(shows(&a, "deploy") && shows(&a, "canceled at once"));
}

#[test]
fn note_of_a_handoff_is_on_disk_only_in_its_message() {
    let [a, b] = team(["a", "b"]);
    let filled_bytes = || -> usize {
        let segments = files_under(&a.dir().join("log"))
            .into_iter()
            .map(|file| std::fs::read(file).unwrap());
        segments
            .map(|bytes| bytes.iter().filter(|byte| **byte != 0).count())
            .sum()
    };
    crate::claims::settled(|| {
        a.run(&["room", "claim", ROOM, "--work", "deploy", "--timeout", "30"])
    })
    .data();
    let before = filled_bytes();
    let note = "x".repeat(50_000);
    a.ok(&[
        "room",
        "handoff",
        ROOM,
        "deploy",
        "--to",
        "b",
        "--note",
        &note,
        "--timeout",
        "30",
    ]);
    let found = a.ok(&["room", "search", ROOM, "--type", "handoff"]);
    let id = found["messages"][0]["id"].as_str().unwrap();
    until("it arrives whole", || {
        b.run(&["room", "show", ROOM, id]).stdout.contains(&note)
    });

    a.ok(&["room", "redact", ROOM, id]);
    assert!(filled_bytes() < before + note.len() / 2);
}
