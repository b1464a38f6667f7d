//! Each harness confirms what setup and doctor say of its settings, and setup meets mounts and other owners.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{MetadataExt, chown},
    path::PathBuf,
};

use serde_json::json;

use crate::{
    agent::{Agent, Program, Program::*},
    headless::{tell, with_peer},
    ignored::CASES,
    isolation::isolated,
    support::*,
};

/// Whether a new session is given both a waiting message and Parlor's tools.
fn takes_part(agent: &Agent, peer: &Node, message: &str) -> bool {
    tell(peer, message, &[]);
    let mut turn = agent.prompt("hello");
    let Some(mut step) = agent.asks_unless_it_exits(&mut turn) else {
        return false;
    };
    let has_tools = |body: &serde_json::Value| body.to_string().contains("send_file");
    // These may start a turn while they are still connecting to the server.
    if !has_tools(&step.body) && matches!(agent.program, Codex | OpenCode2) {
        step = agent.runs(step, "sleep 3");
    }
    let takes_part = has_tools(&step.body) && step.conversation().contains(message);
    turn.ends_with(step);
    takes_part
}

fn confirms_each_cause(program: Program) {
    let (agent, peer) = with_peer(program);
    agent.parlor(&["agent", "doctor"]).data();
    assert!(takes_part(&agent, &peer, "with sound settings"));
    let home = agent.node.home.path();
    let cases = CASES.iter().filter(|case| case.harness == program.name());
    for (number, case) in cases.enumerate() {
        let file = home.join(case.file);
        let before = fs::read(&file).ok();
        case.apply(home);
        let doctor = agent.parlor(&["agent", "doctor"]);
        assert!(
            doctor.code == Some(1) && doctor.stdout.contains(case.cause),
            "{}: {doctor:?}",
            case.cause
        );
        assert!(
            !takes_part(&agent, &peer, &format!("case {number}")),
            "it works despite {}",
            case.cause
        );
        match before {
            Some(before) => fs::write(file, before).unwrap(),
            None => fs::remove_file(file).unwrap(),
        }
    }
    assert!(takes_part(&agent, &peer, "with sound settings again"));
}

#[test]
fn claude_ignores_parlor_where_doctor_says_so() {
    isolated(|| confirms_each_cause(Claude));
}

#[test]
fn codex_ignores_parlor_where_doctor_says_so() {
    isolated(|| confirms_each_cause(Codex));
}

#[test]
fn gemini_ignores_parlor_where_doctor_says_so() {
    isolated(|| confirms_each_cause(Gemini));
}

#[test]
fn opencode_ignores_parlor_where_doctor_says_so() {
    isolated(|| confirms_each_cause(OpenCode));
}

#[test]
fn setup_and_doctor_leave_no_lock_that_holds_up_opencodes_next_session() {
    isolated(|| {
        let (agent, _peer) = with_peer(OpenCode);
        agent.parlor(&["agent", "doctor"]).data();
        let locks = agent.node.home.path().join(".local/state/opencode/locks");
        assert_eq!(files_under(&locks), [] as [PathBuf; 0]);
    });
}

#[test]
fn opencode2_passes_doctor_and_fails_it_with_the_tools_denied() {
    isolated(|| {
        let (agent, peer) = with_peer(OpenCode2);
        let checks = agent.parlor(&["agent", "doctor"]).data()["checks"].take();
        let settings = checks
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["check"] == "settings")
            .unwrap();
        assert_eq!(settings["status"], "ok", "{settings}");
        CASES
            .iter()
            .find(|case| case.cause == "`tools`")
            .unwrap()
            .apply(agent.node.home.path());
        agent.parlor(&["agent", "doctor"]).refused(1, "failed");
        assert!(!takes_part(&agent, &peer, "with its tools denied"));
    });
}

fn succeeds(home: &Home, line: &str) {
    let outcome = Outcome::of(home.program("sh").args(["-ec", line]));
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
}

fn contents(home: &Home) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = files_under(home.path())
        .into_iter()
        .filter(|file| !file.starts_with(home.path().join("parlor")));
    files
        .map(|file| (file.clone(), fs::read(file).unwrap()))
        .collect()
}

#[test]
fn bind_mounted_file_is_written_through_and_a_read_only_one_stops_all() {
    isolated(|| {
        let home = Home::new();
        succeeds(
            &home,
            "echo '{}' > from-host; touch .claude.json; mount --bind from-host .claude.json",
        );
        let before = contents(&home);
        succeeds(
            &home,
            "parlor agent setup claude --yes; grep -q mcpServers from-host",
        );
        succeeds(&home, "parlor agent remove claude");
        assert_eq!(contents(&home), before);

        succeeds(&home, "mount -o remount,bind,ro .claude.json");
        Outcome::of(&mut home.parlor(&["agent", "setup", "claude", "--yes"]))
            .refused(6, "nothing was changed");
        assert_eq!(contents(&home), before);
    });
}

#[test]
fn setup_by_root_keeps_owners_and_gives_new_files_to_the_homes_owner() {
    isolated(|| {
        let home = Home::new();
        let state = home.path().join(".claude.json");
        fs::write(&state, json!({ "numStartups": 1 }).to_string()).unwrap();
        chown(home.path(), Some(1000), Some(1000)).unwrap();
        chown(&state, Some(1001), Some(1002)).unwrap();
        succeeds(&home, "parlor agent setup claude --yes");
        let owners = [".claude.json", ".claude", ".claude/settings.json"].map(|name| {
            let file = fs::metadata(home.path().join(name)).unwrap();
            (file.uid(), file.gid())
        });
        assert_eq!(owners, [(1001, 1002), (1000, 1000), (1000, 1000)]);
    });
}
