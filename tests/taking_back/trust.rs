use std::fs;

use super::*;

#[test]
fn removed_trust_ends_on_every_node_of_the_machine_running_stopped_or_locked() {
    let home = Home::new();
    let [own, running, stopped, locked] =
        ["default", "running", "stopped", "locked"].map(|name| home.node(name));
    let x = Node::new("x");
    own.ok(&["room", "create", ROOM]);
    for node in [&x, &running, &stopped] {
        node.join(&own, "member");
    }
    for node in [&own, &running, &stopped, &locked] {
        node.ok(&[
            "trust",
            "add",
            &format!("x-for-{}", node.name),
            &x.fingerprint,
        ]);
        x.trust(node);
    }
    running.post("before", &[]);
    x.hears("before");
    fs::write(home.path().join("secret"), "sesame").unwrap();
    locked.ok(&["node", "passphrase", "--new-file", "secret"]);
    locked.stop();
    stopped.stop();

    let removal = on_machine(&own, &["trust", "remove", "x-for-default"]).data();
    assert_eq!(
        each(&removal["nodes"], "node"),
        ["default", "locked", "running", "stopped"]
    );
    assert!(!stopped.client().is_running().unwrap());
    for node in [&own, &running, &stopped] {
        node.post("after", &["--to", &x.fingerprint, "--wait", "30"]);
    }
    assert_eq!(x.texts(), ["before"]);
    locked.ok(&["node", "attach", "--passphrase-file", "secret"]);
    assert_eq!(trusted_by(&locked), [""; 0]);
    // It is safe to repeat.
    on_machine(&own, &["trust", "remove", "x-for-default"]).data();
}

#[test]
fn only_a_node_named_on_the_command_line_narrows_a_removal() {
    let home = Home::new();
    let [own, agent] = ["default", "agent"].map(|name| home.node(name));
    let [x, y] = ["x", "y"].map(Node::new);
    for node in [&own, &agent] {
        import(node, &(line(&x) + &line(&y)));
    }
    agent.ok(&["trust", "remove", "x"]);
    assert_eq!(
        [trusted_by(&own), trusted_by(&agent)],
        [vec!["x", "y"], vec!["y"]]
    );
    let later = home.node("later");
    import(&later, &line(&x));
    assert_eq!(trusted_by(&later), ["x"]);

    Outcome::of(
        home.parlor(&["trust", "remove", "y", "--json"])
            .env("PARLOR_NODE", "agent"),
    )
    .data();
    assert_eq!(trusted_by(&own), ["x"]);
}

#[test]
fn alias_that_only_other_nodes_know_is_removed_unless_they_differ() {
    let home = Home::new();
    let [own, one, two] = ["default", "one", "two"].map(|name| home.node(name));
    let [x, y] = ["x", "y"].map(Node::new);
    one.ok(&["trust", "add", "ci", &x.fingerprint]);
    two.ok(&["trust", "add", "ci", &y.fingerprint]);
    on_machine(&own, &["trust", "remove", "ci"]).refused(6, "Give the fingerprint");
    on_machine(&own, &["trust", "remove", &y.fingerprint]).data();
    on_machine(&own, &["trust", "remove", "ci"]).data();
    assert_eq!([trusted_by(&one), trusted_by(&two)], [[""; 0]; 2]);
    on_machine(&own, &["trust", "remove", &own.fingerprint]).refused(2, "this node itself");
}

#[test]
fn no_import_undoes_a_removal_even_on_a_node_that_is_made_later() {
    let own = Node::new("default");
    let [x, y] = ["x", "y"].map(Node::new);
    own.trust(&x);
    on_machine(&own, &["trust", "remove", "x"]).data();
    own.stop();
    let later = own.home.node("later");
    for node in [&own, &later] {
        let imported = import(
            node,
            &format!("another-name {}\n{}", x.fingerprint, line(&y)),
        );
        assert_eq!(
            each(&imported["removed"], "fingerprint"),
            [x.fingerprint.as_str()]
        );
        assert_eq!(trusted_by(node), ["y"]);
    }
    assert!(own.text(&["trust", "list"]).contains("Removed: x."));
    own.trust(&x);
    assert_eq!(trusted_by(&own), ["x", "y"]);
}

#[test]
fn no_import_undoes_a_removal_that_only_a_room_records() {
    let [a, x] = team(["a", "x"]);
    a.ok(&["trust", "remove", "x"]);
    a.stop();
    // As 0.1.0 left it.
    fs::write(a.dir().join("keyring"), "").unwrap();
    import(&a, &line(&x));
    assert_eq!(trusted_by(&a), [""; 0]);
}

#[test]
fn export_lists_only_the_nodes_of_this_machine() {
    let own = Node::new("default");
    let agent = own.home.node("agent");
    own.trust(&Node::new("x"));
    let expected = format!(
        "desk-agent {}\ndesk {}\n",
        agent.fingerprint, own.fingerprint
    );
    assert_eq!(own.text(&["trust", "export", "--as", "desk"]), expected);
    assert_eq!(
        own.text(&["trust", "export", "--as", "desk", "--all-nodes"]),
        expected
    );
}

#[test]
fn nobody_is_advised_to_trust_a_node_whose_trust_was_removed() {
    let [a, x] = team(["a", "x"]);
    a.ok(&["trust", "remove", "x"]);
    x.post("trust me again", &["--wait", "30"]);
    let review = Outcome::fed(&mut a.command(&["trust", "review"]), "x\n");
    for said in [
        a.text(&["room", "read", ROOM]),
        a.text(&["room", "roster", ROOM]),
        a.hook("s"),
        review.stderr,
    ] {
        assert!(
            !said.contains(&x.fingerprint) && !said.contains("cannot be read"),
            "{said}"
        );
    }
    let posted = a.text(&["room", "post", ROOM, "hello", "--to", &x.fingerprint]);
    assert!(posted.contains("was removed"), "{posted}");
}

#[test]
fn setting_up_or_spawning_an_agent_undoes_no_removal() {
    let [own] = room(["default"]);
    let setup = || on_machine(&own, &["agent", "setup", "claude", "--room", ROOM, "--yes"]).data();
    setup();
    assert_eq!(trusted_by(&own), ["claude"]);
    on_machine(&own, &["trust", "remove", "claude"]).data();
    assert!(
        setup()["advice"]
            .to_string()
            .contains("has removed its trust")
    );

    let agents = own.home.node("agents");
    on_machine(&own, &["trust", "remove", &agents.fingerprint]).data();
    let model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", model.local_addr().unwrap());
    on_machine(
        &own,
        &[
            "agent",
            "spawn",
            "--llm-base-url",
            &url,
            "--llm-model",
            "unused",
        ],
    )
    .refused(6, "has removed its trust in agents");
    assert_eq!(trusted_by(&own), [""; 0]);
}
