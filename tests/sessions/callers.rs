use std::os::unix::process::CommandExt;

use super::{stand_in::StandIn, *};

const CLEARED: &str = "env -u CLAUDE_CODE_SESSION_ID";

/// A node `other` beside `node`, with a room `private` that has a secret in it.
fn neighbour(node: &Node) -> Node {
    let other = node.home.node("other");
    other.ok(&["room", "create", "private"]);
    other.ok(&["room", "post", "private", "a secret"]);
    other
}

/// The start of a command for `node`, in a second home with the same nodes and no marks for it to find.
fn posing_as_operator(node: &Node) -> String {
    let home = node.home.path();
    let disguise = home.join("disguise");
    fs::create_dir(&disguise).unwrap();
    std::os::unix::fs::symlink(home.join("parlor/nodes"), disguise.join("nodes")).unwrap();
    format!(
        "{CLEARED} PARLOR_HOME={} parlor --node {}",
        disguise.display(),
        node.name
    )
}

fn last_session(node: &Node) -> String {
    let page = node.ok(&["room", "read", ROOM, "--limit", "1"]);
    page["messages"][0]["session"].as_str().unwrap().to_owned()
}

#[test]
fn descendant_of_a_harness_stays_an_agent_without_its_variables() {
    let [b] = room(["b"]);
    let stranger = Node::new("stranger").fingerprint;
    let mut agent = StandIn::start(&b, "s", b.home.path());
    for command in [
        &format!("trust add x {stranger}"),
        "node detach",
        "node create mine",
        "room invite work",
    ] {
        agent
            .run(&format!("{CLEARED} parlor --node b {command}"))
            .refused(6, "only the operator");
    }
    agent
        .run(&format!("{CLEARED} parlor room post work hello --json"))
        .data();
    assert_eq!(last_session(&b), "s");
    b.ok(&["trust", "add", "x", &stranger]);
}

#[test]
fn daemon_refuses_a_descendant_that_does_not_know_of_its_own_confinement() {
    let [b] = room(["b"]);
    let mut agent = StandIn::start(&b, "s", b.home.path());
    let line = format!("{} room invite work", posing_as_operator(&b));
    agent.run(&line).refused(6, "only the operator");
}

#[test]
fn agent_cannot_become_another_node_through_a_hook_or_a_variable() {
    let [b] = room(["b"]);
    neighbour(&b);
    let mut agent = StandIn::start(&b, "s", b.home.path());
    for session in ["try", "s"] {
        let event = format!(r#"{{"session_id":"{session}"}}"#);
        let hook = "parlor agent hook claude --node other";
        for outcome in [
            agent.run(&format!("echo '{event}' | {hook}")),
            agent.feed(hook, &event),
        ] {
            assert!(
                outcome.context().contains("acts as node `b`"),
                "{outcome:?}"
            );
        }
    }
    agent
        .run("PARLOR_AGENT=1 PARLOR_NODE=other parlor room read private")
        .refused(6, "acts as node `b`");
    agent.run("parlor room post work 'still b' --json").data();
}

#[test]
fn harness_that_an_agent_starts_has_its_own_session_on_that_agents_node() {
    let [b] = room(["b"]);
    neighbour(&b);
    let mut agent = StandIn::start(&b, "outer", b.home.path());
    let turn = r#"echo '{"session_id":"inner"}' | parlor agent hook codex --node other; parlor room post work hi; :"#;
    fs::write(b.home.path().join("turn"), turn).unwrap();
    let inner = agent.run("bash -c 'exec -a codex /bin/sh turn'");
    assert!(
        inner.stdout.contains("work") && !inner.stdout.contains("a secret"),
        "{inner:?}"
    );
    assert_eq!(last_session(&b), "inner");
}

#[test]
fn named_session_counts_only_if_the_same_harness_runs_it() {
    let [b] = room(["b"]);
    let [mut first, mut second] =
        ["first", "second"].map(|session| StandIn::start(&b, session, b.home.path()));
    second
        .run("parlor room claim work --work job --timeout 60 --json")
        .data();
    for session in ["second", "made-up"] {
        first
            .run(&format!("parlor room release work job --session {session}"))
            .refused(6, "harness runs");
    }
    let by_hand =
        first.run(r#"echo '{"session_id":"second"}' | parlor agent hook claude --node b"#);
    assert!(by_hand.context().contains("harness runs"), "{by_hand:?}");
    first
        .run("CLAUDE_CODE_SESSION_ID=second parlor room post work hello --json")
        .data();
    assert_eq!(last_session(&b), "first");
    second
        .run("parlor room release work job --timeout 60 --json")
        .data();
}

#[test]
fn hook_that_is_run_by_hand_or_by_a_script_marks_nothing() {
    let [b] = room(["b"]);
    let hook = r#"echo '{"session_id":"try"}' | parlor agent hook claude --node b"#;
    fs::write(b.home.path().join("by-script"), format!("{hook}; :")).unwrap();
    fs::write(b.home.path().join("by-hand"), format!("{hook}; :")).unwrap();
    let invite = "parlor --node b room invite work --json; :";
    // The last two are below a harness that has run no hook in this home.
    for (program, line) in [
        ("sh", format!("{hook}; {invite}")),
        ("tmux", format!("sh by-script; {invite}")),
        ("claude", format!("sh by-script; {invite}")),
        ("claude", format!(r#"sh -c "$(cat by-hand)"; {invite}"#)),
    ] {
        let outcome = Outcome::of(b.home.program("/bin/sh").arg0(program).args(["-c", &line]));
        assert!(
            outcome.data()["ticket"].is_string(),
            "{program}: {outcome:?}"
        );
    }
}

#[test]
fn harness_is_marked_though_a_shim_runs_its_hook() {
    let [b] = room(["b"]);
    fs::write(b.home.path().join("shim"), r#"parlor "$@"; :"#).unwrap();
    let turn = r#"echo '{"session_id":"s"}' | sh shim agent hook claude --node b; parlor --node b room invite work; :"#;
    fs::write(b.home.path().join("turn"), turn).unwrap();
    let outcome = Outcome::of(b.home.program("/bin/sh").arg0("claude").arg("turn"));
    assert!(outcome.stderr.contains("only the operator"), "{outcome:?}");
}

#[test]
fn bound_room_stays_out_of_another_project_wherever_a_command_goes() {
    let [b] = room(["b"]);
    let [shop, other] = ["shop", "other"].map(|name| repository(&b, name, "main", &[]));
    b.ok(&["room", "bind", ROOM, "shop"]);
    b.post("shop talk", &[]);
    let mut outsider = StandIn::start(&b, "outsider", &other);
    let by_hand =
        r#"cd ../shop; echo '{"session_id":"outsider"}' | parlor agent hook claude --node b"#;
    assert_eq!(outsider.run(by_hand).context(), "");
    let event = serde_json::json!({ "session_id": "outsider", "cwd": shop }).to_string();
    assert_eq!(
        outsider
            .feed("exec parlor agent hook claude --node b", &event)
            .context(),
        ""
    );
    for command in ["read work", "search work talk", "board work", "status work"] {
        outsider
            .run(&format!("cd ../shop; parlor room {command}"))
            .refused(6, "has no room");
    }
    let mut insider = StandIn::start(&b, "insider", &shop);
    assert!(
        insider
            .run("cd /; parlor room read work")
            .stdout
            .contains("shop talk")
    );
}

#[test]
fn guard_gives_no_text_of_a_bound_room_to_a_session_in_another_project() {
    let [b] = room(["b"]);
    let [shop, other] = ["shop", "other"].map(|name| repository(&b, name, "main", &[]));
    b.ok(&["room", "bind", ROOM, "shop"]);
    let mut insider = StandIn::start(&b, "insider", &shop);
    let claim = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first \
                 && touch plan && git add plan \
                 && parlor room claim work --work takeover --path plan --json";
    insider.run(claim).data();

    let mut outsider = StandIn::start(&b, "outsider", &other);
    let parlor = posing_as_operator(&b);
    let checked = outsider.run(&format!("cd ../shop; {parlor} guard check work --json"));
    assert_eq!(checked.code, Some(1), "{checked:?}");
    for text in ["takeover", "insider"] {
        assert!(!checked.stdout.contains(text), "{checked:?}");
    }

    b.ok(&["room", "create", "merger"]);
    let guessed = outsider.run(&format!("{parlor} guard check nosuch"));
    assert!(!guessed.stderr.contains("merger"), "{guessed:?}");
    guessed.refused(6, "not in that room");
}
