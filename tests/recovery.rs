//! Damage, backups, and stores from earlier releases.

use std::{fs, path::Path};

use serde_json::json;

use crate::support::*;

/// Flips a byte of the log, so far into it.
fn damage(node: &Node, at: impl Fn(usize) -> usize) {
    let segment = files_under(&node.dir().join("log")).remove(0);
    let mut bytes = fs::read(&segment).unwrap();
    let at = at(bytes.len());
    bytes[at..at + 200]
        .iter_mut()
        .for_each(|byte| *byte ^= 0x55);
    fs::write(segment, bytes).unwrap();
    fs::remove_dir_all(node.dir().join("index")).unwrap();
}

fn log_size(node: &Node) -> usize {
    files_under(&node.dir().join("log"))[0]
        .metadata()
        .unwrap()
        .len() as usize
}

#[test]
fn repair_refetches_what_was_damaged_and_keeps_what_only_this_node_had() {
    let [a, b] = team(["a", "b"]);
    // The second returns only when the first's cursor is in the log, out of the way of the damage.
    (0..2).for_each(|_| _ = b.hook("s"));
    let before = log_size(&b);
    for number in 0..5 {
        a.post(&format!("from a {number}"), &["--wait", "30"]);
    }
    a.stop();
    b.post("only on b", &[]);
    b.stop();
    damage(&b, |_| before + 10);
    b.run(&["room", "read", ROOM]).refused(6, "node repair");

    assert!(b.ok(&["node", "repair"])["damaged"].as_u64() > Some(0));
    assert!(b.text(&["room", "status", ROOM]).contains("Damage"));
    a.hears("only on b");
    in_step(&[&a, &b]);
    assert_eq!((b.texts().len(), b.texts()), (6, a.texts()));
    assert_eq!(b.hook("s").matches("\"from a").count(), 5);
    assert_eq!(
        b.ok(&["trust", "list"])["trusted"][0]["fingerprint"],
        a.fingerprint
    );
    // The same again from the log alone.
    b.stop();
    fs::remove_dir_all(b.dir().join("index")).unwrap();
    assert_eq!((b.texts(), b.hook("s")), (a.texts(), String::new()));
    assert!(!b.text(&["room", "status", ROOM]).contains("Damage"));
}

#[test]
fn repair_finds_its_way_back_when_the_roster_itself_was_lost() {
    let [a, b] = team(["a", "b"]);
    // Its address again, in a frame of its own that the damage leaves whole.
    a.stop();
    Outcome::of(
        a.command(&["node", "attach", "--json"])
            .env("PARLOR_LISTEN", "/ip4/127.0.0.1/tcp/0"),
    )
    .data();
    a.post("hello", &["--wait", "30"]);
    b.stop();
    damage(&b, |_| 900);
    b.ok(&["node", "repair"]);
    until("it is a member again", || {
        b.ok(&["room", "list"])["rooms"][0]["role"] == "member"
    });
    b.hears("hello");
    b.post("back", &[]);
    a.hears("back");
}

#[test]
fn node_restored_from_an_old_backup_rejoins_and_gets_its_own_later_messages_back() {
    let [a, b] = team(["a", "b"]);
    b.post("in the backup", &["--wait", "30"]);
    let file = a.home.path().join("b.backup").display().to_string();
    b.ok(&["node", "backup", &file]);
    b.run(&["node", "backup", &file]).refused(6, "exists");
    b.post("after the backup", &["--wait", "30"]);
    [&a, &b].into_iter().for_each(Node::stop);

    let moved = Node {
        home: Home::new(),
        ..b.clone()
    };
    assert_eq!(
        moved.ok(&["node", "restore", &file])["fingerprint"],
        b.fingerprint
    );
    moved.post("on the new machine", &[]);
    in_step(&[&a, &moved]);
    a.hears("on the new machine");
    assert_eq!(
        [a.texts(), moved.texts()],
        [["in the backup", "after the backup", "on the new machine"]; 2]
    );
}

#[test]
fn bad_backup_restores_nothing_and_no_identity_is_overwritten() {
    let [a] = room(["a"]);
    a.post("kept", &[]);
    a.ok(&["node", "backup", "good"]);
    let good = fs::read(a.home.path().join("good")).unwrap();
    let other = a.home.node("other");
    let mut flipped = good.clone();
    flipped[600] ^= 1;
    for bad in [&good[..good.len() / 2], &flipped, b"not a backup"] {
        fs::write(a.home.path().join("bad"), bad).unwrap();
        a.run(&["node", "restore", "bad"])
            .refused(6, "cut off, damaged");
    }
    other
        .run(&["node", "restore", "good"])
        .refused(6, "must not run twice");
    assert_eq!(
        (a.texts(), &other.ok(&["node", "id"])["fingerprint"]),
        (vec!["kept".to_owned()], &json!(other.fingerprint))
    );
    a.ok(&["node", "restore", "good"]);
    assert_eq!(a.texts(), ["kept"]);
}

#[test]
fn stray_file_in_the_log_does_not_spoil_a_backup() {
    let [a] = room(["a"]);
    a.post("kept", &[]);
    fs::write(a.dir().join("log/.DS_Store"), "").unwrap();
    a.ok(&["node", "backup", "file"]);
    a.ok(&["node", "restore", "file"]);
    assert_eq!(a.texts(), ["kept"]);
}

#[test]
fn log_that_cannot_be_listed_fails_a_backup() {
    let a = Node::new("a");
    fs::write(a.dir().join("log"), "not a folder").unwrap();
    a.run(&["node", "backup", "file"]).refused(6, "cannot read");
    assert!(!a.home.path().join("file").exists());
}

/// `tests/fixtures/store-1` was written by the first release, and must never be changed. Its key guards nothing.
#[test]
fn store_of_the_first_release_opens_whole() {
    let home = Home::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-1");
    assert!(
        home.program("cp")
            .arg("-R")
            .arg(fixture)
            .arg("parlor")
            .status()
            .unwrap()
            .success()
    );
    let node = Node {
        home,
        name: "planner".to_owned(),
        fingerprint: String::new(),
    };
    let texts = node.texts();
    assert_eq!(
        [&texts[0], &texts[1], &texts[4]],
        ["Which port?", "8080", "Not yet delivered"]
    );
    let status = node.ok(&["room", "status", ROOM]);
    assert_eq!(
        [&status["description"], &status["members"][1]["alias"]],
        ["Ship it", "builder"]
    );
    assert_eq!(
        node.ok(&["room", "note", "get", ROOM, "plan"])["text"],
        "First the API"
    );
    let tasks = node.ok(&["room", "task", "list", ROOM])["tasks"].take();
    assert_eq!(
        [
            &tasks[0]["state"],
            &tasks[1]["title"],
            &tasks[1]["depends_on"][0]
        ],
        [&json!("completed"), &json!("Deploy"), &tasks[0]["id"]]
    );
    let turn = node.hook("kept");
    assert!(
        turn.contains("Not yet delivered") && !turn.contains("8080"),
        "{turn}"
    );
    node.post(
        "Which port?",
        &["--type", "ask", "--to", "builder", "--op", "first"],
    );
    assert_eq!(node.texts(), texts);
}

#[test]
fn index_that_turns_out_damaged_is_rebuilt_with_nothing_asked_of_the_user() {
    let [a] = room(["a"]);
    a.post_all((0..300).map(|number| json!({ "text": number.to_string() })));
    a.stop();
    let pages = a.dir().join("index/pages");
    fs::write(&pages, vec![0x55; pages.metadata().unwrap().len() as usize]).unwrap();
    until("it reads again", || {
        a.run(&["room", "read", ROOM]).envelope()["data"]["total"] == 300
    });
    assert_eq!(a.texts()[299], "299");
}
