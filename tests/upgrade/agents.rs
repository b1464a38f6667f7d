//! The histories of spawned agents across an upgrade.

#[allow(dead_code, reason = "the tests of spawned agents use the rest")]
#[path = "../spawned/server.rs"]
mod server;
#[allow(dead_code, reason = "the tests of spawned agents use the rest")]
#[path = "../spawned/stage.rs"]
mod stage;

use server::say;
use stage::Stage;

use crate::{machines::*, support::*};

#[test]
fn history_of_the_last_release_opens_without_what_is_redacted_before_or_after() {
    let [a] = released_team(["a"]);
    let stage = Stage::on(a, |request| say(format!("answer {}", request.number)));
    stage.spawn("helper", &["--room", ROOM]);
    stage.answer("helper", "remember the plum");
    let [early, late] = ["early-secret ", "late-secret "]
        .map(|text| stage.ask("helper", &text.repeat(6000)).data());
    stage
        .node
        .ok(&["room", "redact", ROOM, early["id"].as_str().unwrap()]);
    stage.until_status("helper", "idle");
    stage.crash("helper");

    upgrade(&stage.node);
    stage
        .agent(&["resume", "helper", "--prompt", "again", "--wait"])
        .data();
    let request = stage.server.last();
    assert!(request.has("plum") && request.has("answer 0") && request.has("late-secret"));
    assert!(!request.has("early-secret"));

    stage
        .node
        .ok(&["room", "redact", ROOM, late["id"].as_str().unwrap()]);
    stage.answer("helper", "and now?");
    assert!(stage.server.last().has("plum") && !stage.server.last().has("late-secret"));
    stage.agent(&["kill", "helper"]).data();
    stage.node.stop();
    // Each sealed copy of either question would be larger than this.
    let files = ["log", "index"]
        .into_iter()
        .flat_map(|folder| files_under(&stage.node.dir().join(folder)));
    let stored = files
        .flat_map(|file| std::fs::read(file).unwrap())
        .filter(|byte| *byte != 0)
        .count();
    assert!(stored < 70_000, "{stored} bytes");

    std::fs::remove_dir_all(stage.node.dir().join("index")).unwrap();
    assert_eq!(stage.info("helper")["turns"], 5);
    assert!(
        stage
            .agent(&["watch", "helper", "--last", "100"])
            .stdout
            .contains("plum")
    );
}

#[test]
fn process_of_the_last_release_carries_on_and_stops_rather_than_send_redacted_text() {
    let [a] = released_team(["a"]);
    let stage = Stage::on(a, |_| say("ok"));
    stage.spawn("helper", &["--room", ROOM]);
    let asked = stage.ask("helper", "made-up-secret").data();
    upgrade(&stage.node);
    assert_eq!(stage.answer("helper", "still there?"), "ok");

    stage
        .node
        .ok(&["room", "redact", ROOM, asked["id"].as_str().unwrap()]);
    stage.node.post("and now?", &["--to", "self/helper"]);
    stage.until_status("helper", "stopped");
    assert_eq!(stage.server.requests().len(), 2);
    stage
        .agent(&["resume", "helper", "--prompt", "again", "--wait"])
        .data();
    assert!(stage.server.last().has("and now?") && !stage.server.last().has("made-up-secret"));
}
