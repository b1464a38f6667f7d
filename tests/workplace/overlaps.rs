//! Two edits of the same words, in a note, a task's description and a room's.

use serde_json::{Value, json};

use crate::support::*;

fn put(node: &Node, session: &str, text: &str) -> Outcome {
    node.run(&[
        "room",
        "note",
        "put",
        ROOM,
        "config",
        text,
        "--session",
        session,
    ])
}

fn get(node: &Node, session: &str) -> Value {
    node.ok(&["room", "note", "get", ROOM, "config", "--session", session])
}

#[test]
fn put_that_overlaps_an_edit_which_has_arrived_exits_1_with_the_current_text() {
    let [a] = room(["a"]);
    put(&a, "one", "port 80").data();
    get(&a, "two");
    put(&a, "one", "port 8080").data();
    let refused = put(&a, "two", "port 9090");
    refused.refused(1, "\"port 8080\"");
    assert_eq!(refused.envelope()["data"]["text"], "port 8080");
    assert_eq!(get(&a, "one")["text"], "port 8080");

    // The refusal showed the session the text, so it can now replace it.
    assert_eq!(put(&a, "two", "port 9090").data()["text"], "port 9090");
    assert_eq!(get(&a, "one")["problems"], json!([]));
}

#[test]
fn session_that_keeps_writing_after_one_reading_drops_nothing_of_others() {
    let [a] = room(["a"]);
    put(&a, "one", "build\n").data();
    get(&a, "two");
    put(&a, "two", "build\ntest\n").data();
    put(&a, "one", "design\nbuild\ntest\n").data();
    assert_eq!(
        put(&a, "two", "build\ntest\nship\n").data()["text"],
        "design\nbuild\ntest\nship\n"
    );
    assert_eq!(
        put(&a, "two", "build\ntest\n").data()["text"],
        "design\nbuild\ntest\n"
    );
}

#[test]
fn export_is_no_reading_that_a_put_is_based_on() {
    let [a] = room(["a"]);
    put(&a, "one", "port 80").data();
    a.ok(&["room", "note", "get", ROOM, "config"]);
    put(&a, "one", "port 8080").data();
    a.text(&["room", "export", ROOM]);
    a.run(&["room", "note", "put", ROOM, "config", "port 9090"])
        .refused(1, "overlap");
}

#[test]
fn overlaps_made_apart_keep_one_version_and_show_the_other() {
    let [a, b] = team(["a", "b"]);
    let task = a.add_task("serve", &[]);
    let write = |node: &Node, text: &str| {
        node.ok(&["room", "note", "put", ROOM, "config", text]);
        node.task("edit", &[&task, "--description", text]).data();
    };
    write(&a, "port 80");
    in_step(&[&a, &b]);
    b.stop();
    write(&a, "port 8080");
    a.stop();
    write(&b, "port 9090");
    in_step(&[&a, &b]);
    // An edit of something else settles nothing.
    a.task("edit", &[&task, "--title", "renamed"]).data();

    for node in [&a, &b] {
        let note = node.ok(&["room", "note", "get", ROOM, "config"]);
        assert_eq!(
            [&note["text"], &note["other_versions"][0]["text"]],
            ["port 9090", "port 8080"]
        );
        assert!(
            node.text(&["room", "note", "get", ROOM, "config"])
                .contains("| port 8080")
        );
        let shown = node.task("show", &[&task]).data()["task"].take();
        assert_eq!(
            [&shown["description"], &shown["other_versions"][0]["text"]],
            ["port 9090", "port 8080"]
        );
        let export = node.text(&["room", "export", ROOM, "--format", "markdown"]);
        assert_eq!(export.matches("port 8080").count(), 2, "{export}");
    }

    write(&a, "port 9090");
    in_step(&[&a, &b]);
    assert_eq!(
        b.ok(&["room", "note", "get", ROOM, "config"])["problems"],
        json!([])
    );
    assert_eq!(
        b.task("show", &[&task]).data()["task"]["problems"],
        json!([])
    );
}

#[test]
fn task_description_keeps_an_edit_that_arrived_since_it_was_shown() {
    let [a] = room(["a"]);
    let task = a.add_task("serve", &["--description", "port 80\nhost x"]);
    let edit = |session: &str, text: &str| {
        a.task(
            "edit",
            &[
                &task,
                "--description",
                text,
                "--title",
                session,
                "--session",
                session,
            ],
        )
    };
    for session in ["two", "three"] {
        a.task("show", &[&task, "--session", session]).data();
    }
    edit("one", "port 8080\nhost x").data();
    edit("two", "port 9090\nhost x").refused(1, "\"port 8080\"");
    let merged = edit("three", "port 80\nhost y").data()["task"].take();
    assert_eq!(
        [&merged["description"], &merged["title"]],
        ["port 8080\nhost y", "three"]
    );
    assert_eq!(merged["problems"], json!([]));
}

#[test]
fn note_that_grew_past_the_limit_apart_can_be_replaced_and_removed() {
    let [a, b] = team(["a", "b"]);
    let long = |letter: &str| letter.repeat(40_000) + "\n";
    b.stop();
    put(&a, "one", &long("a")).data();
    a.stop();
    put(&b, "one", &long("b")).data();
    in_step(&[&a, &b]);
    let note = get(&a, "one");
    assert!(note["text"] == long("b") && note["other_versions"][0]["text"] == long("a"));
    assert!(put(&a, "one", &long("c")).data()["text"] == long("c"));
    a.ok(&["room", "note", "remove", ROOM, "config"]);
    a.run(&["room", "note", "get", ROOM, "config"])
        .refused(6, "there is no note");
}

#[test]
fn description_of_a_room_is_guarded_like_a_note() {
    let [a, b] = team(["a", "b"]);
    a.ok(&["room", "role", ROOM, "b", "admin"]);
    let set = |node: &Node, text: &str| node.run(&["room", "set", ROOM, "--description", text]);
    let status = |node: &Node| node.ok(&["room", "status", ROOM]);
    set(&a, "port 80").data();
    in_step(&[&a, &b]);
    status(&b);
    set(&a, "port 81").data();
    in_step(&[&a, &b]);
    set(&b, "port 82").refused(1, "\"port 81\"");

    b.stop();
    set(&a, "port 8080").data();
    a.stop();
    set(&b, "port 9090").data();
    in_step(&[&a, &b]);
    for status in [status(&a), status(&b)] {
        assert_eq!(status["description"], "port 9090");
        assert!(
            status["problems"].to_string().contains("port 8080"),
            "{status}"
        );
    }
}
