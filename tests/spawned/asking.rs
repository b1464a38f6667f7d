use super::*;

#[test]
fn person_asks_an_agent_that_lives_on_another_node_in_a_private_room() {
    let stage = Stage::on(Node::new("default"), echo);
    std::fs::write(stage.workspace.join("rules"), "Be terse.").unwrap();
    let spawned = stage.spawn("helper", &["--system-prompt", "@rules"]);
    assert_eq!(
        (&spawned["node"], &spawned["exec_mode"]),
        (&json!("agents"), &json!("reactive"))
    );

    let asked = stage
        .ask(spawned["agent_id"].as_str().unwrap(), "a secret question")
        .data();
    assert_eq!(asked["answer"], "heard a secret question");
    assert_eq!(
        (
            &asked["message"]["alias"],
            &asked["message"]["session_name"]
        ),
        (&json!("agents"), &json!("helper"))
    );
    let request = stage.server.last();
    assert!(request.texts("system")[0].ends_with("Be terse.") && request.tools().is_empty());
    assert_eq!(
        request.asked(),
        "Parlor: work from your operator.\na secret question"
    );
    stage.until_status("helper", "idle");
    assert_eq!(stage.info("helper")["input_tokens"], INPUT_TOKENS);
    for secret in ["a secret question", "Be terse.", KEY] {
        assert_eq!(
            files_holding(&stage.node.home.path().join("parlor"), secret),
            [""; 0].map(std::path::PathBuf::from)
        );
    }
}

#[test]
fn accepted_member_on_another_machine_asks_and_gets_the_reply() {
    let [a, b] = team(["a", "b"]);
    let stage = Stage::on(a, echo);
    stage.spawn("helper", &["--room", ROOM, "--accept-from", "b"]);
    let asked = b.ok(&[
        "agent",
        "ask",
        "a/helper",
        "--room",
        ROOM,
        "--question",
        "two\nlines",
        "--wait",
    ]);
    assert_eq!(asked["answer"], r#"heard "two\nlines""#);
    let pinged = b.ok(&["room", "ping", ROOM, "a", "--timeout", "60"]);
    assert_eq!(pinged["sessions"][0]["name"], "helper");
}

#[test]
fn each_conversation_and_each_room_has_a_history_of_its_own() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, |_| say("ok"));
    stage.spawn("helper", &["--prompt", "remember the plum"]);
    let remembers = |options: &[&str]| {
        Outcome::of(stage.asking("helper", "well?").args(options)).data();
        stage.server.last().has("plum")
    };
    assert!(remembers(&[]) && !remembers(&["--conversation-id", "side"]));
    Outcome::of(stage.asking("helper", "well?").args(["--room", ROOM])).refused(6, "agent join");
    stage.agent(&["join", "helper", ROOM]).data();
    assert!(!remembers(&["--room", ROOM]) && remembers(&[]));
    assert_eq!(stage.node.texts(), ["well?", "ok"]);
}

#[test]
fn watch_shows_each_step_with_its_tokens_and_ends_with_the_agent() {
    let stage = Stage::new(using(vec![("list_files", json!({}))]));
    stage.spawn("helper", AUTONOMOUS);
    let watch = Running::start(&mut stage.command(&["watch", "helper"]));
    assert_eq!(watch.json()["data"]["event"], "started");
    stage.answer("helper", "look around");
    let steps: Vec<_> = (0..6).map(|_| watch.json()["data"].take()).collect();
    let events: Vec<_> = steps
        .iter()
        .map(|step| step["event"].as_str().unwrap())
        .collect();
    assert_eq!(
        events,
        [
            "began", "answered", "calling", "returned", "answered", "ended"
        ]
    );
    assert_eq!(
        steps[1]["usage"],
        json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS })
    );
    stage.agent(&["kill", "helper"]).data();
    assert_eq!(
        eventually("the watch ends", || Some(watch.json())
            .filter(|line| line["status"] == "ok"))["data"]["status"],
        "killed"
    );
}

#[test]
fn run_keeps_the_agent_in_the_foreground() {
    let stage = Stage::new(echo);
    let running = Running::start(&mut stage.making("run", "helper", &["--prompt", "hello"]));
    let ended = eventually("an answer", || {
        Some(running.json()).filter(|line| line["data"]["event"] == "ended")
    });
    assert_eq!(
        (&ended["data"]["text"], &stage.info("helper")["pid"]),
        (&json!("heard hello"), &json!(running.child.id()))
    );
    stage
        .agent(&["run", "helper"])
        .refused(6, "already running");
    drop(running);
    stage
        .ask("helper", "there?")
        .refused(6, "agent resume helper");
}

#[test]
fn model_cannot_move_the_cursor_of_a_terminal_and_keeps_its_tabs_in_a_pipe() {
    let stage = Stage::new(|_| say("all:\n\tred\x1b[31m\u{202e}"));
    stage.spawn("helper", &[]);
    let asked = stage
        .node
        .text(&["agent", "ask", "helper", "--question", "hi", "--wait"]);
    assert!(asked.starts_with("all:\n\tred"), "{asked}");
    stage.until_status("helper", "idle");
    stage.agent(&["kill", "helper"]).data();
    for shown in [asked, stage.node.text(&["agent", "watch", "helper"])] {
        assert!(shown.contains(r"red\u001b[31m\u202e"), "{shown}");
    }
}

#[test]
fn bad_options_are_refused_with_the_cause_and_leave_nothing() {
    let stage = Stage::new(echo);
    for (name, options, code, cause) in [
        ("a/b", &[][..], 2, "cannot be a name"),
        ("terminal", &[], 6, "is taken"),
        (
            "x",
            &["--exec-mode", "reactive", "--every", "5m"],
            2,
            "--every",
        ),
        (
            "x",
            &["--exec-mode", "reactive", "--allow-write"],
            2,
            "no tools",
        ),
        (
            "x",
            &["--allow-write", "--workspace", ".."],
            2,
            "your nodes' keys",
        ),
        (
            "x",
            &["--workspace", "nowhere"],
            2,
            "cannot be the workspace",
        ),
        ("x", &["--system-prompt", "@nowhere"], 2, "cannot read"),
        ("x", &["--accept-from", "nobody"], 6, "trusts nobody called"),
        ("x", &["--room", "nowhere"], 6, "has no room"),
    ] {
        Outcome::of(&mut stage.making("spawn", name, options)).refused(code, cause);
    }
    stage
        .agent(&["spawn", "--harness", "opencode", "--allow-write"])
        .refused(2, "its own tools");
    assert_eq!(stage.agent(&["list", "--all"]).data()["agents"], json!([]));
    assert_eq!(stage.node.ok(&["room", "list"])["rooms"], json!([]));
    stage.spawn("x", &[]);
    Outcome::of(&mut stage.making("spawn", "x", &[])).refused(6, "is taken");
}

#[test]
fn remark_on_a_question_is_not_taken_for_the_agents_answer() {
    let [a, b] = team(["a", "b"]);
    let asked = std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            b.ok(&[
                "agent",
                "ask",
                "a/helper",
                "--room",
                ROOM,
                "--question",
                "why?",
                "--wait",
            ])
        });
        let id = eventually("it arrives", || {
            a.ok(&["room", "inbox"])["messages"][0]["id"]
                .as_str()
                .map(str::to_owned)
        });
        for (text, kind, session) in [
            ("looking", "info", "helper"),
            ("no idea", "answer", "other"),
            ("because", "answer", "helper"),
        ] {
            a.post(text, &["--re", &id, "--type", kind, "--session", session]);
        }
        asking.join().unwrap()
    });
    assert_eq!(asked["answer"], "because");
}
