use super::*;

#[test]
fn resume_after_kill_9_repeats_no_tool_call_and_answers_whoever_was_waiting() {
    let run = |command: &str| ("run_command", json!({ "command": command }));
    let commands = [
        "echo first >> log",
        "echo second >> log; echo $$ > shell; sleep 600",
        "echo third >> log",
    ];
    let stage = Stage::new(using(commands.map(run).into()));
    stage.spawn("helper", &["--allow-commands"]);
    let waiting = Running::start(&mut stage.asking("helper", "go"));
    until("the second command runs", || {
        stage.file("shell").ends_with('\n')
    });
    stage.crash("helper");
    until("its command has ended too", || {
        !is_alive(&stage.node.home, &stage.file("shell"))
    });

    stage.agent(&["resume", "helper"]).data();
    assert_eq!(waiting.json()["data"]["answer"], "done");
    assert_eq!(stage.file("log"), "first\nsecond\nthird\n");
    let requests = stage.server.requests();
    assert!(requests.len() == 2 && requests[1].results()[1].contains("It was not run again"));
}

#[test]
fn what_came_while_it_was_stopped_is_answered_once_and_nothing_twice() {
    let [a] = room(["a"]);
    a.post("before its time", &["--to", "self/helper"]);
    let stage = Stage::on(a, echo);
    stage.spawn("helper", &["--room", ROOM]);
    stage.answer("helper", "one");
    stage.crash("helper");
    stage.node.post("two", &["--to", "self/helper"]);
    stage.agent(&["resume", "--all"]).data();
    stage.node.hears("heard two");
    assert_eq!(
        stage.node.texts(),
        ["before its time", "one", "heard one", "two", "heard two"]
    );
    assert_eq!(stage.server.last().texts("assistant"), ["heard one"]);
}

#[test]
fn agent_outlives_a_crash_of_its_daemon_and_stops_when_that_is_detached() {
    let stage = Stage::new(echo);
    let pid = stage.spawn("helper", &[])["pid"].to_string();
    stage.answer("helper", "one");
    rustix::process::kill_process(stage.node.pid(), rustix::process::Signal::KILL).unwrap();
    eventually("it answers again", || {
        stage.ask("helper", "two").code.filter(|code| *code == 0)
    });
    assert_eq!(stage.info("helper")["pid"].to_string(), pid);

    stage.node.stop();
    until("the agent has ended", || !is_alive(&stage.node.home, &pid));
    assert!(!stage.node.client().is_running().unwrap());
    stage
        .agent(&["resume", "helper", "--prompt", "three", "--wait"])
        .data();
    assert!(stage.server.last().has("heard one"));
}

#[test]
fn kill_closes_the_turn_so_that_resume_starts_on_the_new_prompt() {
    let stage = Stage::new(|request| match request.number {
        0 => Reply::Says(
            "starting".into(),
            vec![(
                "run_command".into(),
                r#"{"command":"echo x >> log; sleep 600"}"#.into(),
            )],
        ),
        _ => echo(request),
    });
    stage.spawn("helper", &["--allow-commands"]);
    let waiting = Running::start(&mut stage.asking("helper", "go"));
    until("the command runs", || stage.file("log") == "x\n");
    stage.agent(&["kill", "helper"]).data();
    assert_eq!(
        waiting.json()["data"]["answer"],
        "starting\n\n[Stopped: it was killed]"
    );
    assert_eq!(stage.agent(&["list"]).data()["agents"], json!([]));
    let resumed = stage
        .agent(&["resume", "helper", "--prompt", "something else", "--wait"])
        .data();
    assert_eq!(
        (&resumed["answer"], stage.file("log").as_str()),
        (&json!("heard something else"), "x\n")
    );
}

#[test]
fn passphrase_protects_the_turns_and_resume_works_with_it() {
    let stage = Stage::new(echo);
    let file = stage.node.home.path().join("passphrase");
    std::fs::write(&file, "correct horse\n").unwrap();
    let locked = |words: &[&str]| {
        stage
            .node
            .home
            .parlor(&[&["--node", "locked"], words, &["--json"]].concat())
    };
    Outcome::fed(
        &mut stage
            .node
            .home
            .parlor(&["node", "create", "locked", "--passphrase"]),
        "correct horse\ncorrect horse\n",
    );
    let unlocked =
        |words: &[&str]| Outcome::of(locked(words).env("PARLOR_PASSPHRASE_FILE", &file)).data();
    let spawned = unlocked(&[
        "agent",
        "spawn",
        "--name",
        "x",
        "--llm-base-url",
        &stage.server.url,
        "--llm-model",
        "m",
    ]);
    unlocked(&["agent", "ask", "x", "--question", "plum", "--wait"]);
    unlocked(&["node", "detach"]);
    until("the agent has ended", || {
        !is_alive(&stage.node.home, &spawned["pid"].to_string())
    });
    Outcome::of(&mut locked(&["agent", "watch", "x"])).refused(6, "is locked");
    unlocked(&["agent", "resume", "x", "--prompt", "again", "--wait"]);
    assert!(stage.server.last().has("heard plum"));
    unlocked(&["agent", "kill", "x"]);
}
