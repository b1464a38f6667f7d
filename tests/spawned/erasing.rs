//! Redaction and retention reach the histories of spawned agents.

use std::{
    os::unix::fs::PermissionsExt,
    sync::{Mutex, mpsc},
};

use super::*;

const SECRET: &str = "made-up-secret";

/// A model that repeats the secret whenever it is given it.
fn gossip(request: &Request) -> Reply {
    say(if request.has(SECRET) {
        format!("I know {SECRET}")
    } else {
        "nothing new".to_owned()
    })
}

/// Every step that `agent watch` shows. It ends the agent.
fn history(stage: &Stage) -> String {
    stage.agent(&["kill", "helper"]).data();
    stage.agent(&["watch", "helper", "--last", "1000"]).stdout
}

fn redact(node: &Node, id: &str) {
    node.ok(&["room", "redact", ROOM, id]);
}

/// How many bytes of the node's log have not been overwritten.
fn stored_bytes(node: &Node) -> usize {
    let files = files_under(&node.dir().join("log"));
    files
        .iter()
        .flat_map(|file| std::fs::read(file).unwrap())
        .filter(|byte| *byte != 0)
        .count()
}

#[test]
fn redacted_message_and_what_the_model_made_of_it_leave_the_history() {
    let [a, b] = team(["a", "b"]);
    let stage = Stage::on(a, gossip);
    stage.spawn("helper", &["--room", ROOM]);
    stage.answer("helper", "before");
    let id = b.post(&format!("the token is {SECRET}"), &[]);
    in_step(&[&stage.node, &b]);
    stage.answer("helper", "during");
    assert_eq!(stage.answer("helper", "later"), format!("I know {SECRET}"));

    redact(&b, &id);
    in_step(&[&stage.node, &b]);
    assert_eq!(stage.answer("helper", "after"), "nothing new");
    let request = stage.server.last();
    assert!(
        ["before", "during", "later"]
            .iter()
            .all(|question| request.has(question))
    );
    assert_eq!(
        request.texts("assistant"),
        ["nothing new", "(erased)", "(erased)"]
    );
    let history = history(&stage);
    assert!(
        !history.contains(SECRET) && history.contains("during"),
        "{history}"
    );
    assert_eq!(stage.info("helper")["output_tokens"], 4 * OUTPUT_TOKENS);
}

#[test]
fn redacted_work_goes_from_the_disk_of_an_agent_that_is_not_running() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, |_| say("ok"));
    stage.spawn("helper", &["--room", ROOM]);
    let asked = stage
        .ask("helper", &format!("{SECRET} ").repeat(7000))
        .data();
    stage.agent(&["kill", "helper"]).data();
    assert!(stored_bytes(&stage.node) > 300_000);

    redact(&stage.node, asked["id"].as_str().unwrap());
    until("no copy is left", || stored_bytes(&stage.node) < 50_000);
    stage.node.stop();
    std::fs::remove_dir_all(stage.node.dir().join("index")).unwrap();
    stage
        .agent(&["resume", "helper", "--prompt", "again", "--wait"])
        .data();
    assert_eq!(
        stage.server.last().texts("user"),
        ["Parlor: work from your operator.\nagain"]
    );
}

#[test]
fn redacted_answer_of_the_agents_own_leaves_its_history() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, |request| {
        say(if request.number == 0 { SECRET } else { "ok" })
    });
    stage.spawn("helper", &["--room", ROOM]);
    let asked = stage.ask("helper", "what is in the file?").data();
    redact(&stage.node, asked["message"]["id"].as_str().unwrap());
    stage.answer("helper", "and now?");
    assert!(!stage.server.last().has(SECRET) && !history(&stage).contains(SECRET));
}

#[test]
fn summary_goes_with_a_message_that_went_into_it() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, |request| {
        if request.is_from("helper") {
            say("noted")
        } else {
            gossip(request)
        }
    });
    stage.spawn("helper", &["--room", ROOM, "--max-context-tokens", "2000"]);
    let asked = stage.ask("helper", SECRET).data();
    for _ in 0..7 {
        stage.answer("helper", &"words ".repeat(150));
    }
    assert!(stage.server.last().has("I know"));
    redact(&stage.node, asked["id"].as_str().unwrap());
    stage.answer("helper", "and now?");
    assert!(!stage.server.last().has(SECRET) && !history(&stage).contains(SECRET));
}

#[test]
fn tool_results_go_with_the_message_task_or_note_that_they_quote() {
    let [a] = room(["a"]);
    let message = a.post(SECRET, &[]);
    let task = a.add_task(SECRET, &[]);
    a.ok(&["room", "note", "put", ROOM, "keys", SECRET]);
    let uses = [
        (
            "show",
            json!({ "id": message }),
            vec!["room", "redact", ROOM, &message],
        ),
        (
            "task",
            json!({ "action": "list" }),
            vec!["room", "task", "redact", ROOM, &task],
        ),
        (
            "note",
            json!({ "name": "keys" }),
            vec!["room", "note", "redact", ROOM, "keys"],
        ),
    ];
    let arguments: Vec<_> = uses
        .iter()
        .map(|(tool, arguments, _)| (*tool, arguments.clone()))
        .collect();
    let stage = Stage::on(a, move |request| {
        match arguments
            .iter()
            .find(|(tool, _)| request.asked().ends_with(&format!("use {tool}")))
        {
            Some((tool, arguments)) if request.results().is_empty() => {
                call(tool, arguments.clone())
            }
            _ => say("done"),
        }
    });
    stage.spawn("helper", &[AUTONOMOUS, &["--room", ROOM]].concat());
    for (tool, _, redaction) in &uses {
        stage.answer("helper", &format!("use {tool}"));
        assert!(stage.server.last().results()[0].contains(SECRET), "{tool}");
        stage.node.ok(redaction);
        stage.answer("helper", "and now?");
        assert!(!stage.server.last().has(SECRET), "{tool}");
    }
}

#[test]
fn answer_that_was_under_way_at_a_redaction_is_neither_kept_nor_posted() {
    let [a] = room(["a"]);
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let stage = Stage::on(a, move |request| {
        if request.number == 0 {
            released.lock().unwrap().recv().unwrap();
        }
        gossip(request)
    });
    stage.spawn("helper", &["--room", ROOM]);
    let id = stage.node.post(SECRET, &[]);
    let waiting = Running::start(&mut stage.asking("helper", "well?"));
    until("the model has it", || {
        stage
            .server
            .requests()
            .iter()
            .any(|request| request.has(SECRET))
    });
    redact(&stage.node, &id);
    release.send(()).unwrap();
    assert_eq!(waiting.json()["data"]["answer"], "nothing new");
    assert!(!history(&stage).contains(SECRET));
}

#[test]
fn expired_turns_leave_the_history() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, gossip);
    stage.spawn("helper", &["--room", ROOM]);
    stage.answer("helper", SECRET);
    stage
        .node
        .ok(&["room", "set", ROOM, "--retention", "1s", "--yes"]);
    until("the messages expire", || stage.node.texts().is_empty());
    stage.node.ok(&["room", "set", ROOM, "--retention", "0"]);
    assert_eq!(stage.answer("helper", "and now?"), "nothing new");
    assert!(!history(&stage).contains(SECRET));
}

#[test]
fn harness_session_is_not_resumed_after_a_redaction() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, echo);
    let script = r#"#!/bin/sh
cat > /dev/null
case "$*" in *--resume=*) said=resumed;; *) said=fresh;; esac
echo '{"type":"assistant","session_id":"s","message":{"content":[{"text":"'$said'"}]}}'
"#;
    let harness = stage.workspace.join("claude");
    std::fs::write(&harness, script).unwrap();
    std::fs::set_permissions(&harness, PermissionsExt::from_mode(0o755)).unwrap();
    let mut spawn = stage.command(&[
        "spawn",
        "--name",
        "helper",
        "--harness",
        "claude",
        "--room",
        ROOM,
    ]);
    Outcome::of(spawn.env(
        "PATH",
        format!("{}:/usr/bin:/bin", stage.workspace.display()),
    ))
    .data();
    assert_eq!(
        [stage.answer("helper", "one"), stage.answer("helper", "two")],
        ["fresh", "resumed"]
    );
    // The harness may have read it with its own tools.
    redact(&stage.node, &stage.node.post(SECRET, &[]));
    assert_eq!(
        [
            stage.answer("helper", "three"),
            stage.answer("helper", "four")
        ],
        ["fresh", "resumed"]
    );
}

#[test]
fn steps_stay_out_of_other_projects_if_the_workspace_has_a_bound_room() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, echo);
    Outcome::of(
        stage
            .node
            .command(&["room", "bind", ROOM, "--json"])
            .current_dir(&stage.workspace),
    )
    .data();
    // Its own room is not bound, but its tools can read the one that is.
    stage.spawn("helper", AUTONOMOUS);
    stage.answer("helper", SECRET);
    stage.agent(&["kill", "helper"]).data();
    let other = stage.node.home.path().join("other");
    std::fs::create_dir(&other).unwrap();
    let watch_from = |folder: &std::path::Path| {
        let mut watch = stage.command(&["watch", "helper", "--session", "s"]);
        Outcome::of(
            watch
                .env("PARLOR_AGENT", "1")
                .env("PARLOR_NODE", "a")
                .current_dir(folder),
        )
    };
    assert!(watch_from(&stage.workspace).stdout.contains(SECRET));
    let outcome = watch_from(&other);
    assert!(!outcome.stdout.contains(SECRET));
    outcome.refused(6, "another project");
}
