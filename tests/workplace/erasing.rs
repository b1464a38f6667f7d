use crate::support::{impostor::Impostor, *};

/// The sealed body of the first message, as `holder` stores it. `via` must be stopped.
fn first_body(holder: &Node, via: &Node) -> Vec<u8> {
    let stored = Impostor::connect(via.identity(), holder, &[])
        .rooms()
        .pull(holder.room_id());
    stored.into_iter().find_map(|(_, body)| body).unwrap()
}

#[test]
fn redacted_body_goes_from_every_disk_and_a_late_joiner_still_syncs() {
    let [a, b, away] = team(["a", "b", "away"]);
    b.hook("s");
    let id = a.post("the secret", &["--to", "b", "--type", "ask"]);
    a.post("kept", &[]);
    in_step(&[&a, &b, &away]);
    away.stop();
    let body = first_body(&a, &away);
    assert!(
        [&a, &b, &away]
            .iter()
            .all(|node| files_holding(node.home.path(), &body).len() == 1)
    );

    b.run(&["room", "redact", ROOM, &id])
        .refused(6, "only its author");
    a.ok(&["room", "redact", ROOM, &id]);
    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &late]);
    in_step(&[&a, &b, &away, &late]);
    assert!(
        !b.hook("s").contains("secret")
            && b.ok(&["room", "inbox"])["messages"] == serde_json::json!([])
    );
    for node in [&a, &b, &away, &late] {
        assert!(
            files_holding(node.home.path(), &body).is_empty(),
            "{}",
            node.name
        );
        node.stop();
        std::fs::remove_dir_all(node.dir().join("index")).unwrap();
        assert_eq!(
            (
                node.texts(),
                &node.ok(&["room", "read", ROOM])["unreadable"]
            ),
            (vec!["kept".to_owned()], &0.into())
        );
    }
}

#[test]
fn retention_erases_messages_everywhere_and_leaves_tasks_and_notes() {
    let [a, b] = team(["a", "b"]);
    a.post("short-lived", &["--wait", "30"]);
    a.stop();
    let body = first_body(&b, &a);
    a.add_task("stays", &[]);
    a.ok(&["room", "note", "put", ROOM, "stays", "too"]);
    b.run(&["room", "set", ROOM, "--retention", "2s"])
        .refused(6, "this takes admin");
    a.ok(&["room", "set", ROOM, "--retention", "2s", "--yes"]);
    a.post("as well", &[]);
    // With nothing asked of either daemon.
    until("it is overwritten", || {
        [&a, &b]
            .iter()
            .all(|node| files_holding(node.home.path(), &body).is_empty())
    });
    until("both expire", || a.texts().is_empty());

    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &late]);
    assert_eq!(late.ok(&["room", "read", ROOM])["unreadable"], 0);
    assert_eq!(
        late.ok(&["room", "note", "get", ROOM, "stays"])["text"],
        "too"
    );
    assert_eq!(late.task("list", &[]).data()["tasks"][0]["title"], "stays");
    a.ok(&["room", "set", ROOM, "--retention", "0"]);
    assert!(a.ok(&["room", "status", ROOM])["retention"].is_null());
}

#[test]
fn retention_takes_a_unit_and_erases_nothing_at_once_without_a_yes() {
    let [a] = room(["a"]);
    let set = |options: &[&str]| a.run(&[&["room", "set", ROOM, "--retention"], options].concat());
    a.post("one", &[]);
    a.post("two", &[]);
    let posted = std::time::Instant::now();
    set(&["10"]).refused(2, "needs a unit");
    set(&["30d"]).data();
    until("both are a second old", || {
        posted.elapsed().as_millis() > 1100
    });
    set(&["1s", "--title", "other"]).refused(1, "erase 2 messages");
    assert_eq!(
        (
            a.texts().len(),
            &a.ok(&["room", "status", ROOM])["retention"]
        ),
        (2, &(30 * 86_400).into())
    );
    set(&["1s", "--yes"]).data();
    until("both are erased", || a.texts().is_empty());

    set(&["0"]).data();
    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &late]);
    until("it is told why", || {
        late.text(&["room", "read", ROOM])
            .contains("a retention erased")
    });
}
