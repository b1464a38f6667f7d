use std::time::Duration;

use parlor_api::{
    Caller,
    claims::Idle,
    messages::{Draft, Post, Posted, Unwoken},
    sessions::{Commit, Fetch, Waiting},
};

use super::Session;
use crate::testing::{ROOM, TestNode, team};

const DAY: Duration = Duration::from_secs(86_400);

fn agent(session: &str) -> Caller {
    Caller {
        session: session.to_owned(),
        agent: true,
        ..Caller::terminal()
    }
}

fn post_to_self(node: &TestNode, text: &str, urgent: bool) -> Posted {
    let draft = Draft {
        text: text.to_owned(),
        to: vec!["self".to_owned()],
        urgent,
        ..Draft::default()
    };
    node.call(&Post::one(ROOM, draft)).unwrap()
}

fn fetch(node: &TestNode, session: &str) -> Waiting {
    node.call_as(agent(session), &Fetch::turn("claude"))
        .unwrap()
}

fn addressed_texts(waiting: &Waiting) -> Vec<&str> {
    let addressed = waiting.rooms.iter().flat_map(|room| &room.addressed);
    addressed
        .map(|(_, message)| message.text.as_str())
        .collect()
}

#[test]
fn message_waits_for_each_session_until_that_commits() {
    let [node] = team(["a"]);
    post_to_self(&node, "hello", false);
    assert_eq!(addressed_texts(&fetch(&node, "one")), ["hello"]);

    let again = fetch(&node, "one");
    assert_eq!(addressed_texts(&again), ["hello"]);
    let commit = Commit {
        cursors: vec![(again.rooms[0].name.room, again.rooms[0].end)],
        ..Commit::default()
    };
    node.call_as(agent("one"), &commit).unwrap();

    assert!(fetch(&node, "one").rooms.is_empty());
    assert_eq!(addressed_texts(&fetch(&node, "two")), ["hello"]);
}

#[test]
fn briefing_leaves_out_what_has_gone_unanswered_for_over_a_week() {
    let [node] = team(["a"]);
    post_to_self(&node, "old", false);
    node.advance(8 * DAY);
    post_to_self(&node, "new", false);
    assert_eq!(addressed_texts(&fetch(&node, "one")), ["new"]);
}

#[test]
fn session_with_no_process_falls_silent_and_then_counts_as_ended() {
    let [node] = team(["a"]);
    fetch(&node, "one");
    let idle = || Session::idle(&node.state(), "one");
    assert_eq!(idle(), None);

    node.advance(DAY / 24);
    assert_eq!(idle(), Some(Idle::Silent));
    node.advance(DAY);
    assert_eq!(idle(), Some(Idle::Ended));
}

#[test]
fn urgent_post_says_why_it_wakes_nobody() {
    let [node] = team(["a"]);
    let unwoken = || post_to_self(&node, "now", true).unreached.unwoken;
    assert!(matches!(unwoken()[..], [Unwoken::NoLiveSession { .. }]));
    fetch(&node, "one");
    assert!(matches!(unwoken()[..], [Unwoken::MayHaveEnded { .. }]));
}
