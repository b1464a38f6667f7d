use crate::support::{impostor::Impostor, *};

/// The sealed body of the first message, as `holder` stores it. `via` must be stopped.
fn first_body(holder: &Node, via: &Node) -> Vec<u8> {
    let stored = Impostor::connect(via.identity(), holder, &[]).rooms().pull(holder.room_id());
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
    assert!([&a, &b, &away].iter().all(|node| files_holding(node.home.path(), &body).len() == 1));

    b.run(&["room", "redact", ROOM, &id]).refused(6, "only its author");
    a.ok(&["room", "redact", ROOM, &id]);
    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &late]);
    in_step(&[&a, &b, &away, &late]);
    assert!(!b.hook("s").contains("secret") && b.ok(&["room", "inbox"])["messages"] == serde_json::json!([]));
    for node in [&a, &b, &away, &late] {
        assert!(files_holding(node.home.path(), &body).is_empty(), "{}", node.name);
        node.stop();
        std::fs::remove_dir_all(node.dir().join("index")).unwrap();
        assert_eq!(
            (node.texts(), &node.ok(&["room", "read", ROOM])["unreadable"]),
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
    b.run(&["room", "set", ROOM, "--retention", "2s"]).refused(6, "this takes admin");
    a.ok(&["room", "set", ROOM, "--retention", "2s"]);
    a.post("as well", &[]);
    // With nothing asked of either daemon.
    until("it is overwritten", || {
        [&a, &b].iter().all(|node| files_holding(node.home.path(), &body).is_empty())
    });
    until("both expire", || a.texts().is_empty());

    let late = Node::new("late");
    late.join(&a, "member");
    trust_all(&[&a, &late]);
    assert_eq!(late.ok(&["room", "read", ROOM])["unreadable"], 0);
    assert_eq!(late.ok(&["room", "note", "get", ROOM, "stays"])["text"], "too");
    assert_eq!(late.task("list", &[]).data()["tasks"][0]["title"], "stays");
    a.ok(&["room", "set", ROOM, "--retention", "0"]);
    assert!(a.ok(&["room", "status", ROOM])["retention"].is_null());
}
