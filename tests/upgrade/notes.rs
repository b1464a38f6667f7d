//! Notes and tasks across an upgrade.

use serde_json::Value;

use crate::{machines::*, support::*};

fn put(node: &Node, name: &str, text: &str, session: &str) {
    node.ok(&[
        "room",
        "note",
        "put",
        ROOM,
        name,
        text,
        "--session",
        session,
    ]);
}

fn get(node: &Node, name: &str, session: &str) -> Value {
    node.ok(&["room", "note", "get", ROOM, name, "--session", session])
}

#[test]
fn released_notes_open_whole_and_both_versions_keep_editing_them() {
    let [a, b] = released_team(["a", "b"]);
    put(&a, "plan", "build\nport 80\n", "one");
    get(&a, "plan", "two");
    put(&a, "plan", "design\nbuild\nport 80\n", "one");
    put(&a, "plan", "build\nport 80\nship\n", "two");
    upgrade(&a);
    assert_eq!(
        get(&a, "plan", "one")["text"],
        "design\nbuild\nport 80\nship\n"
    );

    in_step(&[&a, &b]);
    b.stop();
    put(&a, "plan", "design\nbuild\nport 8080\nship\n", "one");
    a.stop();
    put(&b, "plan", "design\nbuild\nport 9090\nship\n", "one");
    in_step(&[&a, &b]);
    let plan = get(&a, "plan", "one");
    assert_eq!(
        plan["other_versions"][0]["text"],
        "design\nbuild\nport 8080\nship\n"
    );
    put(&a, "plan", plan["text"].as_str().unwrap(), "one");
    in_step(&[&a, &b]);
    assert_eq!(
        get(&b, "plan", "one")["text"],
        "design\nbuild\nport 9090\nship\n"
    );

    let redact = ["room", "note", "redact", ROOM, "plan"];
    a.run(&redact).refused(3, "later version of Parlor on b");
    upgrade(&b);
    until("the room is upgraded", || a.run(&redact).code == Some(0));
    in_step(&[&a, &b]);
    b.run(&["room", "note", "get", ROOM, "plan"])
        .refused(6, "there is no note");
}

#[test]
fn note_that_the_release_could_not_replace_can_be() {
    let [a, b] = released_team(["a", "b"]);
    put(&a, "plan", "first", "first");
    let writers = ["w", "x", "y", "z"];
    for writer in writers {
        get(&a, "plan", writer);
    }
    for writer in writers {
        put(&a, "plan", &writer.repeat(40_000), writer);
    }
    a.run(&["room", "note", "remove", ROOM, "plan"])
        .refused(6, "more operations");

    upgrade(&a);
    assert_eq!(
        get(&a, "plan", "first")["other_versions"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    put(&a, "plan", "short", "first");
    in_step(&[&a, &b]);
    assert_eq!(get(&b, "plan", "first")["text"], "short");
}

#[test]
fn upgrade_erases_the_notes_of_a_task_whose_message_was_redacted_before() {
    let [a] = released_team(["a"]);
    let added = a.ok(&["room", "task", "add", ROOM, "--title", "deploy"]);
    let task = added["task"]["id"].as_str().unwrap();
    a.ok(&["room", "task", "claim", ROOM, task, "--timeout", "60"]);
    a.ok(&[
        "room",
        "task",
        "complete",
        ROOM,
        task,
        "--notes",
        "made-up-password",
        "--timeout",
        "60",
    ]);
    let found = a.ok(&["room", "search", ROOM, "made-up-password"]);
    a.ok(&[
        "room",
        "redact",
        ROOM,
        found["messages"][0]["id"].as_str().unwrap(),
    ]);
    let show = || a.ok(&["room", "task", "show", ROOM, task])["task"].take();
    assert_eq!(show()["notes"], "made-up-password");

    upgrade(&a);
    assert!(show()["notes"].is_null() && show()["title"] == "deploy");
}
