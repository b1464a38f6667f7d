//! Waking, clearing and killing a session in a harness's terminal interface.

use std::time::Duration;

use parlor_api::sessions::WAKE_NOTICE;
use serde_json::{Value, json};

use crate::{
    agent::{Agent, Program, Program::*},
    headless::{message, tell, with_peer},
    isolation::isolated,
    support::*,
    terminal::Terminal,
};

/// A wake takes a fraction of this. On a slow machine a wrong one is missed, and a right test never fails.
const SILENCE: Duration = Duration::from_secs(2);

/// The agent's one live session, once it waits at its prompt and can be woken.
fn idle(agent: &Agent, peer: &Node) -> Value {
    eventually("the session is idle", || match &agent.pinged_by(peer)[..] {
        [only] if only["state"] == "idle" && only["wakes"] == true => Some(only.clone()),
        _ => None,
    })
}

fn after_one_turn<'a>(agent: &'a Agent, peer: &Node) -> Terminal<'a> {
    let terminal = Terminal::open(agent);
    terminal.submits("first prompt");
    agent.asks().say("First answer.");
    terminal.shows("First answer.");
    idle(agent, peer);
    terminal
}

fn wakes_without_touching_the_draft(
    program: Program,
    afterwards: impl FnOnce(&Agent, &Node, &Terminal),
) {
    let (agent, peer) = with_peer(program);
    let terminal = after_one_turn(&agent, &peer);
    terminal.types("half a thou");
    tell(&peer, "no hurry", &[]);
    peer.post("urgent for all", &["--urgent", "--wait", "60"]);
    peer.ok(&["room", "claim", ROOM, "--work", "other", "--timeout", "60"]);
    peer.ok(&["room", "renew", ROOM, "other", "--timeout", "60"]);
    assert!(agent.model.request_within(SILENCE).is_none());

    tell(&peer, "the build is red", &["--urgent"]);
    let woken = agent
        .asks()
        .holds(1, WAKE_NOTICE)
        .holds(1, "the build is red")
        .holds(1, "no hurry");
    woken.holds(0, "half a thou").say("Second answer.");
    terminal.shows("Second answer.");
    idle(&agent, &peer);
    terminal.submits("ght");
    agent
        .asks()
        .holds(1, "half a thought")
        .holds(1, "the build is red")
        .say("Third answer.");
    terminal.shows("Third answer.");
    afterwards(&agent, &peer, &terminal);
}

#[test]
fn claude_is_woken_with_the_draft_untouched_and_is_not_listed_once_killed() {
    isolated(|| {
        wakes_without_touching_the_draft(Claude, |agent, peer, terminal| {
            terminal.kill();
            until("the session is not listed", || {
                agent.pinged_by(peer).is_empty()
            });
        });
    });
}

#[test]
fn opencode_1_is_woken_with_the_draft_untouched_and_not_once_cleared() {
    isolated(|| {
        wakes_without_touching_the_draft(OpenCode, |agent, peer, terminal| {
            idle(agent, peer);
            terminal.submits("/new");
            until("it cannot be woken", || {
                agent.pinged_by(peer)[0]["wakes"] == false
            });
            tell(peer, "too late", &["--urgent"]);
            assert!(agent.model.request_within(SILENCE).is_none());
            terminal.kill();
            until("the session is not listed", || {
                agent.pinged_by(peer).is_empty()
            });
        });
    });
}

#[test]
fn claude_after_clear_is_a_new_session_that_adopts_the_old_ones_claim() {
    isolated(|| {
        let (agent, peer) = with_peer(Claude);
        let terminal = Terminal::open(&agent);
        terminal.submits("take it");
        agent
            .calls(agent.asks(), "claim", json!({ "work": "gh:acme/shop#7" }))
            .say("Taken.");
        terminal.shows("Taken.");
        let old = idle(&agent, &peer);

        terminal.submits("/compact");
        until("it has compacted", || {
            let request = agent.model.request_within(Duration::from_millis(100));
            request
                .into_iter()
                .for_each(|request| request.say("<summary>A claim was taken.</summary>"));
            terminal.screen().contains("Compacted")
        });
        assert_eq!(idle(&agent, &peer)["id"], old["id"]);

        terminal.submits("/clear");
        let new = eventually("a new session", || {
            Some(idle(&agent, &peer)).filter(|new| new["id"] != old["id"])
        });
        terminal.submits("go on");
        let step = agent.asks().holds(1, "--adopt");
        let step = agent.calls(
            step,
            "claim",
            json!({ "work": "gh:acme/shop#7", "adopt": true }),
        );
        agent
            .calls(step, "post", json!({ "text": "adopted" }))
            .say("Adopted.");
        assert_eq!(message(&peer, "adopted")["session"], new["id"]);
        agent.node.ok(&[
            "room",
            "release",
            ROOM,
            "gh:acme/shop#7",
            "--session",
            new["id"].as_str().unwrap(),
        ]);
    });
}

#[test]
fn two_claudes_that_answer_each_other_urgently_stop_being_woken() {
    isolated(|| {
        let [peer] = room(["peer"]);
        let agents = ["agent", "other"].map(|name| Agent::set_up(Claude, name, &peer));
        trust_all(&[&peer, &agents[0].node, &agents[1].node]);
        let terminals = agents.each_ref().map(|agent| after_one_turn(agent, &peer));
        tell(&peer, "volley 0", &["--urgent"]);
        for volley in 0..8 {
            let agent = &agents[volley % 2];
            let other = &agents[1 - volley % 2];
            let step = agent.asks().holds(1, &format!("volley {volley}"));
            idle(other, &peer);
            let reply = json!({ "text": format!("volley {}", volley + 1), "to": [other.node.name], "urgent": true });
            agent.calls(step, "post", reply).say("Sent.");
        }
        agents[0].node.hears("volley 8");
        assert!(agents[0].model.request_within(SILENCE).is_none());
        terminals[0].submits("any news?");
        agents[0].asks().holds(1, "volley 8").say("Yes.");
    });
}
