//! `agent spawn --harness`: each harness in place of Parlor's own loop.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    agent::{Agent, Program, Program::*},
    headless::{message, with_peer},
    isolation::isolated,
    support::*,
};

/// `parlor agent WORDS` for another node than the one that the harness was set up with.
fn operate(agent: &Agent, words: &[&str]) -> Value {
    Outcome::of(
        agent
            .command(PARLOR)
            .args(["--json", "--node", "crew", "agent"])
            .args(words),
    )
    .data()
}

fn spawn(agent: &Agent, peer: &Node, options: &[&str]) -> Pid {
    let crew = agent.node.home.node("crew");
    crew.join(peer, "member");
    trust_all(&[peer, &crew]);
    let words = [
        "spawn",
        "--name",
        "coder",
        "--room",
        ROOM,
        "--accept-from",
        "peer",
        "--harness",
    ];
    let spawned = operate(
        agent,
        &[&words[..], &[agent.program.name()], options].concat(),
    );
    Pid::from_raw(spawned["pid"].as_i64().unwrap() as i32).unwrap()
}

/// Returns what waits for the answer.
fn ask(peer: &Node, question: &str) -> impl FnOnce() -> Outcome + use<> {
    let mut command = peer.command(&[
        "agent",
        "ask",
        "crew/coder",
        "--room",
        ROOM,
        "--wait",
        "--json",
    ]);
    let asking = command
        .args(["--timeout", "120", "--question", question])
        .stdout(Stdio::piped())
        .spawn();
    || asking.unwrap().wait_with_output().unwrap().into()
}

fn answers_and_resumes_its_session(program: Program) {
    let (agent, peer) = with_peer(program);
    let pid = spawn(&agent, &peer, &[]);
    let answer = ask(&peer, "remember the plum");
    let step = agent
        .asks()
        .holds(1, "You are `coder`")
        .holds(1, "remember the plum");
    agent
        .calls(step, "post", json!({ "text": "on it" }))
        .say("Plum noted.");
    assert_eq!(answer().data()["answer"], "Plum noted.");
    let posted = message(&peer, "on it");
    assert_eq!(
        [&posted["alias"], &posted["session_name"]],
        ["crew", "coder"]
    );
    // The mock counts no tokens in OpenCode's dialect.
    assert!(
        program == OpenCode
            || operate(&agent, &["info", "coder"])["output_tokens"].as_u64() > Some(0)
    );

    let answer = ask(&peer, "which fruit?");
    let _unanswered = agent.asks().holds(1, "Plum noted.");
    kill_process(pid, Signal::KILL).unwrap();
    until("it has stopped", || {
        operate(&agent, &["info", "coder"])["status"] == "stopped"
    });
    operate(&agent, &["resume", "coder"]);
    agent
        .asks()
        .holds(1, "Plum noted.")
        .holds(1, "you were interrupted")
        .say("The plum.");
    assert_eq!(answer().data()["answer"], "The plum.");
}

#[test]
fn spawned_claude_answers_and_resumes_its_session() {
    isolated(|| answers_and_resumes_its_session(Claude));
}

#[test]
fn spawned_codex_answers_and_resumes_its_session() {
    isolated(|| answers_and_resumes_its_session(Codex));
}

#[test]
fn spawned_opencode_answers_and_resumes_its_session() {
    isolated(|| answers_and_resumes_its_session(OpenCode));
}

#[test]
fn spawned_claude_keeps_its_own_permissions_and_is_stopped_by_max_iterations() {
    isolated(|| {
        let (agent, peer) = with_peer(Claude);
        spawn(&agent, &peer, &["--max-iterations", "1"]);
        let answer = ask(&peer, "go");
        let step = agent.runs(
            agent.asks(),
            "python3 -c 'open(\"made\", \"w\")'; touch made",
        );
        assert!(!agent.folder().join("made").exists());
        let arguments = json!({ "command": "true" });
        step.answer(crate::dialects::Answer::Call {
            namespace: None,
            name: "Bash",
            arguments,
        });
        answer().refused(1, "--max-iterations");
    });
}
