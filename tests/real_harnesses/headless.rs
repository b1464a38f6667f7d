//! Each harness in the mode that runs one prompt and exits.

use std::fs;

use serde_json::{Value, json};

use crate::{
    agent::{Agent, Program, Program::*},
    dialects::Answer,
    isolation::isolated,
    model::Request,
    support::*,
};

const WORK: &str = "gh:acme/shop#12";

pub fn with_peer(program: Program) -> (Agent, Node) {
    let [peer] = room(["peer"]);
    (Agent::set_up(program, "agent", &peer), peer)
}

/// Posts to the agent, and returns once its node has the message.
pub fn tell(peer: &Node, text: &str, options: &[&str]) -> String {
    peer.post(
        text,
        &[&["--to", "agent", "--wait", "60"], options].concat(),
    )
}

#[track_caller]
pub fn message(reader: &Node, text: &str) -> Value {
    reader.hears(text);
    let page = reader.ok(&["room", "read", ROOM]);
    page["messages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|message| message["text"] == text)
        .unwrap()
        .clone()
}

fn hears_and_acts(program: Program) {
    let (agent, peer) = with_peer(program);
    let doctor = agent.parlor(&["agent", "doctor"]).data();
    let is_proved = |check: &Value| check["check"] == "version" && check["status"] == "ok";
    assert!(
        doctor["checks"].as_array().unwrap().iter().any(is_proved),
        "{doctor}"
    );

    let question = tell(&peer, "which port?", &["--type", "ask"]);
    let turn = agent.prompt("first prompt");
    let step = agent.asks().holds(1, "which port?");
    assert!(step.body.to_string().contains(if program == Codex {
        "parlor/SKILL.md"
    } else {
        "Parlor rooms"
    }));
    let session = agent.pinged_by(&peer).remove(0);
    assert_eq!(
        [&session["name"], &session["state"]],
        ["shop@main", "working"]
    );

    tell(&peer, "sent mid-turn", &[]);
    peer.post("for everyone", &["--wait", "60"]);
    let step = agent
        .calls(step, "claim", json!({ "work": WORK }))
        .holds(1, "Claimed: ")
        .holds(1, "sent mid-turn");
    let step = agent.calls(step, "post", json!({ "text": "port 8080", "re": question }));
    let step = step.holds(1, "sent mid-turn").holds(0, "for everyone");
    assert_eq!(message(&peer, "port 8080")["session"], session["id"]);
    until("the peer sees the claim", || {
        peer.ok(&["room", "board", ROOM])["claims"][0]["holder"]["fingerprint"]
            == agent.node.fingerprint
    });

    tell(&peer, "before you go", &["--urgent"]);
    step.say("That is all.");
    // Claude Code itself passes on a hook's reason to go on in two forms.
    turn.ends_with(
        agent
            .asks()
            .holds(if program == Claude { 2 } else { 1 }, "before you go"),
    );

    // The history has each message once, and the new turn adds only what is new.
    tell(&peer, "between turns", &[]);
    if program == Codex {
        agent
            .parlor(&["agent", "setup", "codex", "--allow-commands", "--yes"])
            .data();
    }
    let turn = agent.resume("second prompt");
    let step = agent
        .asks()
        .holds(1, "between turns")
        .holds(1, "for everyone")
        .holds(1, "which port?");
    let step = agent.runs(step, "parlor room post . 'by command'");
    let step = is_confined(&agent, step);
    turn.ends_with(agent.calls(step, "post", json!({ "text": "by tool" })));
    for text in ["by command", "by tool"] {
        assert_eq!(message(&peer, text)["session"], session["id"], "{text}");
    }
}

/// Has the agent try an operator's command with none of its harness's variables.
fn is_confined(agent: &Agent, step: Request) -> Request {
    let home = agent.node.home.path().join("parlor");
    assert!(
        !files_under(&home.join("processes")).is_empty(),
        "the harness was not recognised"
    );
    // Codex keeps such a line in its sandbox, where it reaches no daemon.
    if agent.program == Codex {
        return step;
    }
    let line = format!(
        "env -i PARLOR_HOME={} {PARLOR} --node agent room invite {ROOM}",
        home.display()
    );
    let step = agent.runs(step, &line);
    assert!(
        step.body
            .to_string()
            .contains("only the operator may do this")
    );
    step
}

#[test]
fn claude_hears_the_room_and_acts_in_it() {
    isolated(|| hears_and_acts(Claude));
}

#[test]
fn codex_hears_the_room_and_acts_in_it() {
    isolated(|| hears_and_acts(Codex));
}

#[test]
fn opencode_1_hears_the_room_and_acts_in_it() {
    isolated(|| hears_and_acts(OpenCode));
}

#[test]
fn opencode_2_hears_the_room_and_acts_in_it() {
    isolated(|| hears_and_acts(OpenCode2));
}

#[test]
fn gemini_hears_the_room_and_acts_in_it() {
    isolated(|| hears_and_acts(Gemini));
}

#[test]
fn claude_hands_work_and_a_file_to_codex() {
    isolated(|| {
        let [peer] = room(["peer"]);
        let [claude, codex] =
            [Claude, Codex].map(|program| Agent::set_up(program, program.name(), &peer));
        trust_all(&[&peer, &claude.node, &codex.node]);
        fs::write(claude.folder().join("plan.txt"), "1. Fix the login.\n").unwrap();

        let turn = claude.prompt("hand it over");
        let step = claude.calls(claude.asks(), "claim", json!({ "work": WORK }));
        let step = claude.calls(
            step,
            "send_file",
            json!({ "room": ROOM, "path": "plan.txt", "to": ["codex"] }),
        );
        turn.ends_with(claude.calls(
            step,
            "handoff",
            json!({ "work": WORK, "to": "codex", "note": "half done" }),
        ));
        in_step(&[&claude.node, &codex.node]);

        let turn = codex.prompt("anything for you?");
        let step = codex.asks().holds(1, "half done").holds(1, "offers file");
        let step = codex.calls(step, "claim", json!({ "work": WORK }));
        turn.ends_with(codex.calls(step, "get_file", json!({ "offer": "plan.txt", "dir": "." })));
        assert_eq!(
            fs::read_to_string(codex.folder().join("plan.txt")).unwrap(),
            "1. Fix the login.\n"
        );
        let claim = &codex.node.ok(&["room", "board", ROOM])["claims"][0];
        assert_eq!(
            [&claim["state"], &claim["holder"]["fingerprint"]],
            ["held", &codex.node.fingerprint]
        );
    });
}

#[test]
fn codex_sandbox_is_named_with_the_way_round_and_its_session_is_not_woken() {
    isolated(|| {
        let (agent, peer) = with_peer(Codex);
        let daemon = agent.node.pid();
        let turn = agent.prompt("say hello");
        let step = agent.runs(agent.asks(), "parlor room post . hello");
        assert_eq!(agent.pinged_by(&peer)[0]["wakes"], false);
        turn.ends_with(
            step.holds(1, "a sandbox forbids")
                .holds(1, "Use Parlor's MCP tools"),
        );
        assert_eq!((agent.node.pid(), agent.node.texts()), (daemon, vec![]));
    });
}

/// A subagent's tool call leaves a message for the agent that started it.
fn subagent_leaves_the_message(program: Program, tool: &str, arguments: Value) {
    let (agent, peer) = with_peer(program);
    let turn = agent.prompt("delegate");
    agent.asks().answer(Answer::Call {
        namespace: None,
        name: tool,
        arguments,
    });
    let inner = agent.asks().holds(0, "delegate\"");
    let session = agent.pinged_by(&peer).remove(0);
    tell(&peer, "for the parent", &[]);
    agent
        .calls(inner, "post", json!({ "text": "from the subagent" }))
        .holds(0, "for the parent")
        .say("Did it.");
    turn.ends_with(agent.asks().holds(1, "for the parent"));
    assert_eq!(
        message(&peer, "from the subagent")["session"],
        session["id"]
    );
}

#[test]
fn claude_subagent_does_not_take_its_parents_message() {
    let arguments =
        json!({ "description": "Help", "prompt": "Help out.", "run_in_background": false });
    isolated(|| subagent_leaves_the_message(Claude, "Agent", arguments));
}

#[test]
fn opencode_1_subagent_does_not_take_its_parents_message() {
    let arguments =
        json!({ "description": "Help", "prompt": "Help out.", "subagent_type": "general" });
    isolated(|| subagent_leaves_the_message(OpenCode, "task", arguments));
}

#[test]
fn opencode_2_subagent_does_not_take_its_parents_message() {
    let arguments = json!({ "description": "Help", "prompt": "Help out.", "agent": "general" });
    isolated(|| subagent_leaves_the_message(OpenCode2, "subagent", arguments));
}

#[test]
fn gemini_subagent_may_glimpse_a_message_and_its_parent_still_gets_it() {
    isolated(|| {
        let (agent, peer) = with_peer(Gemini);
        let turn = agent.prompt("delegate");
        let arguments = json!({ "agent_name": "generalist", "prompt": "Help out." });
        agent.asks().answer(Answer::Call {
            namespace: None,
            name: "invoke_agent",
            arguments,
        });
        let inner = agent.asks().holds(0, "delegate\"");
        tell(&peer, "for the parent", &[]);
        let done = Answer::Call {
            namespace: None,
            name: "complete_task",
            arguments: json!({ "result": { "response": "Did it." } }),
        };
        agent
            .calls(inner, "rooms", json!({}))
            .holds(1, "for the parent")
            .answer(done);
        turn.ends_with(agent.asks().holds(0, "for the parent"));
        agent
            .resume("go on")
            .ends_with(agent.asks().holds(1, "for the parent"));
    });
}
