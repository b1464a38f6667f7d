use super::*;

fn backup(node: &Node) -> String {
    let file = node.home.path().join("backup").display().to_string();
    node.ok(&["node", "backup", &file]);
    file
}

fn restore_elsewhere(node: &Node, file: &str) -> Node {
    node.stop();
    let restored = Node {
        home: Home::new(),
        ..node.clone()
    };
    restored.ok(&["node", "restore", file]);
    restored
}

/// Each posts, and waits until the other holds it.
fn exchange(restored: &Node, other: &Node) {
    in_step(&[restored, other]);
    restored.post(
        "from the restored node",
        &["--to", &other.name, "--wait", "30"],
    );
    other.post(
        "to the restored node",
        &["--to", &restored.name, "--wait", "30"],
    );
    in_step(&[restored, other]);
}

#[test]
fn restore_revives_no_trust_though_the_removed_node_is_the_first_it_meets() {
    let [a, b, x] = team(["a", "b", "x"]);
    let file = backup(&a);
    x.stop();
    a.ok(&["trust", "remove", "x"]);
    in_step(&[&a, &b]);
    b.stop();
    let restored = restore_elsewhere(&a, &file);
    exchange(&restored, &x);
    x.run(&["room", "ping", ROOM, "a"]).refused(5, "trust");
    assert_eq!(
        [x.texts(), restored.texts()],
        [["to the restored node"], ["from the restored node"]]
    );

    b.hears("from the restored node");
    import(&restored, &line(&x));
    in_step(&[&restored, &b, &x]);
    assert_eq!(trusted_by(&restored), ["b"]);
    assert_eq!(
        [x.texts(), restored.texts()],
        [["to the restored node"], ["from the restored node"]]
    );
}

#[test]
fn restore_in_place_gives_no_key_to_a_member_that_was_removed_since() {
    let [a, b, x] = team(["a", "b", "x"]);
    let file = backup(&a);
    x.stop();
    a.ok(&["room", "remove", ROOM, "x"]);
    in_step(&[&a, &b]);
    b.stop();
    a.ok(&["node", "restore", &file]);
    exchange(&a, &x);
    b.hears("from the restored node");
    assert_eq!(x.texts(), ["to the restored node"]);
}

#[test]
fn trust_stays_on_hold_and_says_so_until_the_operator_confirms_it() {
    let [a, b, gone] = team(["a", "b", "gone"]);
    gone.stop();
    let restored = restore_elsewhere(&a, &backup(&a));
    exchange(&restored, &b);
    restored.stop();
    let posted = restored.text(&["room", "post", ROOM, "anyone?", "--to", "b"]);
    for said in [
        posted,
        restored.text(&["room", "read", ROOM]),
        restored.text(&["trust", "list"]),
        restored.hook("s"),
    ] {
        assert!(said.contains("trust confirm"), "{said}");
    }
    assert_eq!(b.texts(), ["to the restored node"]);

    assert_eq!(
        each(&restored.ok(&["trust", "confirm"])["trusted"], "alias"),
        ["b", "gone"]
    );
    b.hears("from the restored node");
    restored.hears("to the restored node");
}

#[test]
fn restore_obeys_what_the_machine_has_removed() {
    let own = Node::new("default");
    let [agent, x] = [own.home.node("agent"), Node::new("x")];
    agent.trust(&x);
    let file = backup(&agent);
    agent.stop();
    std::fs::remove_dir_all(agent.dir()).unwrap();
    on_machine(&own, &["trust", "remove", &x.fingerprint]).data();
    agent.ok(&["node", "restore", &file]);
    assert_eq!(trusted_by(&agent), [""; 0]);
}

#[test]
fn restore_revives_no_spent_or_revoked_ticket() {
    let [a] = room(["a"]);
    let [spent, revoked] = [a.ticket(&[]), a.ticket(&[])];
    let file = backup(&a);
    let [b, c] = ["b", "c"].map(Node::new);
    b.ok(&["room", "join", &spent]);
    b.stop();
    a.run(&["room", "revoke", ROOM, &revoked]);
    a.ok(&["node", "restore", &file]);
    a.start();
    for ticket in [spent, revoked] {
        c.run(&["room", "join", &ticket]).refused(6, "void");
    }
    c.join(&a, "member");
}

#[test]
fn restore_revives_no_trust_that_no_room_records() {
    let [a] = room(["a"]);
    let x = Node::new("x");
    a.trust(&x);
    x.trust(&a);
    let file = backup(&a);
    a.ok(&["trust", "remove", "x"]);
    let restored = restore_elsewhere(&a, &file);
    x.join(&restored, "member");
    exchange(&restored, &x);
    assert_eq!(x.texts(), ["to the restored node"]);
}
