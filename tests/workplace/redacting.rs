//! Redacting tasks and notes.

use parlor_sync::{Entry, Known, Record};
use serde_json::{Value, json};

use super::copies::{complete_with, rebuild_index, shows};
use crate::support::{
    impostor::{Impostor, entries, next},
    *,
};

/// Every sealed body that `holder` stores. `via` must be stopped.
fn bodies(holder: &Node, via: &Node) -> Vec<Vec<u8>> {
    let stored = Impostor::connect(via.identity(), holder, &[])
        .rooms()
        .pull(holder.room_id());
    stored.into_iter().filter_map(|(_, body)| body).collect()
}

fn put(node: &Node, text: &str) {
    node.ok(&["room", "note", "put", ROOM, "keys", text]);
}

const REDACT: [&str; 5] = ["room", "note", "redact", ROOM, "keys"];

#[test]
fn redacted_note_goes_from_every_disk_with_all_its_versions() {
    let [a, b, away] = team(["a", "b", "away"]);
    put(&a, "made-up-key");
    in_step(&[&a, &b]);
    put(&b, "made-up-key and more");
    in_step(&[&a, &b, &away]);
    b.run(&REDACT).refused(6, "only an admin");
    a.hook("s");
    Outcome::of(a.command(&REDACT).env("CLAUDE_CODE_SESSION_ID", "s"))
        .refused(6, "only the operator");
    away.stop();
    let sealed = bodies(&a, &away);
    assert_eq!(sealed.len(), 2);

    b.ok(&["room", "note", "remove", ROOM, "keys"]);
    in_step(&[&a, &b]);
    assert_eq!(a.ok(&REDACT)["edits"], 3);
    in_step(&[&a, &b]);
    put(&b, "in the vault");
    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &b, &away, &late]);
    for node in [&a, &b, &away, &late] {
        assert!(
            sealed
                .iter()
                .all(|body| files_holding(node.home.path(), body).is_empty()),
            "{}",
            node.name
        );
        rebuild_index(node);
        let note = node.ok(&["room", "note", "get", ROOM, "keys"]);
        assert_eq!(
            [&note["text"], &note["problems"]],
            [&json!("in the vault"), &json!([])]
        );
    }
}

#[test]
fn edit_made_apart_from_a_redaction_brings_nothing_back_and_is_named() {
    let [a, b] = team(["a", "b"]);
    put(&a, "made-up-key");
    in_step(&[&a, &b]);
    b.stop();
    a.ok(&REDACT);
    a.stop();
    put(&b, "made-up-key for staging");
    in_step(&[&a, &b]);
    for node in [&a, &b] {
        node.run(&["room", "note", "get", ROOM, "keys"])
            .refused(6, "has been redacted");
    }
    put(&b, "in the vault");
    in_step(&[&a, &b]);
    assert!(shows(&a, "in the vault") && !shows(&a, "made-up-key"));
}

#[test]
fn redaction_by_a_removed_member_erases_nothing() {
    let [a, b] = team(["a", "b"]);
    // An observer passes the redaction on, and cannot witness it.
    let observer = Node::new("observer");
    observer.join(&a, "observer");
    put(&b, "the plan");
    in_step(&[&a, &b, &observer]);
    [&b, &observer].into_iter().for_each(Node::stop);
    a.ok(&["room", "remove", ROOM, "b"]);
    a.stop();
    b.ok(&REDACT);
    in_step(&[&b, &observer]);
    in_step(&[&a, &observer]);
    assert!(shows(&a, "the plan"));
}

#[test]
fn member_cannot_erase_the_edits_of_others_whatever_it_sends() {
    let [a, b] = team(["a", "b"]);
    put(&a, "the plan");
    in_step(&[&a, &b]);
    b.stop();
    let room = a.room_id();
    let member = b.identity();
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let mut stored = wire.pull(room);
    let edit = |(entry, _): &(Entry, _)| match entry.header.record {
        Record::Edit { document, .. } => Some((entry.id, document)),
        _ => None,
    };
    let (id, document) = stored.iter().find_map(edit).unwrap();
    for kind in [
        Known::RedactOwnEdits(document),
        Known::RedactEdits(document),
    ] {
        let entry = next(&stored, &member, kind.into_record(vec![id]))
            .sign(&member)
            .unwrap();
        wire.send(&entries(room, entry.bytes(), None));
        stored.push((entry, None));
    }
    until("the second is refused", || {
        a.log().contains("this takes admin")
    });
    assert!(shows(&a, "the plan"));
}

#[test]
fn redaction_reaches_the_copies_that_were_adopted() {
    let [a, b, c] = team(["a", "b", "c"]);
    put(&b, "made-up-key");
    in_step(&[&a, &b, &c]);
    a.ok(&["room", "remove", ROOM, "b"]);
    in_step(&[&a, &c]);
    c.stop();
    a.ok(&REDACT);
    a.stop();
    assert_eq!(c.ok(&["room", "adopt", ROOM, "b"])["notes"], 1);
    in_step(&[&a, &c]);
    assert!(!shows(&a, "made-up-key") && !shows(&c, "made-up-key"));
}

#[test]
fn redacted_task_loses_its_words_and_keeps_its_place_in_the_work() {
    let [a, b] = team(["a", "b"]);
    let (done, _) = complete_with(&b, "made-up-notes");
    let first = b.add_task("first", &[]);
    let options = [
        "--description",
        "made-up-text",
        "--depends-on",
        &first,
        "--path",
        "src",
        "--to",
        "a",
    ];
    let task = b.add_task("made-up-title", &options);
    b.task("block", &[&task, "--reason", "made-up-reason"])
        .data();
    b.add_task("last", &[]);
    in_step(&[&a, &b]);
    for redacted in [&task, &done] {
        a.task("redact", &[redacted]).data();
    }
    in_step(&[&a, &b]);

    for node in [&a, &b] {
        assert!(!shows(node, "made-up"), "{}", node.name);
        let listed = node.task("list", &[]).data()["tasks"].take();
        let column = |name: &str| -> Vec<Value> {
            listed
                .as_array()
                .unwrap()
                .iter()
                .map(|task| task[name].clone())
                .collect()
        };
        assert_eq!(
            column("title"),
            ["(redacted)", "first", "(redacted)", "last"]
        );
        assert_eq!(
            column("state"),
            ["completed", "pending", "blocked", "pending"]
        );
        let shown = node.task("show", &[&task]).data()["task"].take();
        assert_eq!(
            [&shown["depends_on"], &shown["paths"]],
            [&json!([first]), &json!(["src"])]
        );
        assert_eq!(
            [&shown["assignee"]["fingerprint"], &shown["problems"]],
            [&json!(a.fingerprint), &json!([])]
        );
    }
    assert_eq!(
        b.task("edit", &[&task, "--title", "again"]).data()["task"]["title"],
        "again"
    );
}
