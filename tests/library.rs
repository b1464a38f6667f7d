//! The client library, used as another program would.

use std::sync::mpsc;

use parlor_api::{Client, Code, Explain, calls::ListCalls, events::Event, following::Follow};

use crate::support::*;

/// The events that `client` is sent from now on.
fn follow(mut client: Client) -> impl Iterator<Item = Event> {
    let (sender, reports) = mpsc::channel();
    std::thread::spawn(move || {
        client.stream(&Follow, |events| {
            sender.send(events).explain(Code::Failed, "done")
        })
    });
    assert_eq!(reports.recv().unwrap(), []);
    reports.into_iter().flatten()
}

fn room_of_next_message(events: &mut impl Iterator<Item = Event>) -> String {
    let event = events.find(|event| matches!(event, Event::Messages { .. }));
    event.unwrap().room().unwrap().to_string()
}

#[test]
fn follower_hears_of_messages_and_an_agent_only_in_rooms_that_reach_it() {
    let node = Node::new("a");
    let [bound, open] =
        ["bound", "open"].map(|title| node.ok(&["room", "create", title])["room"].take());
    node.ok(&["room", "bind", "bound"]);
    let mut agent = node.client();
    agent.caller.agent = true;
    agent.caller.session = "s".into();
    agent.caller.folder = Some("/".into());
    let mut as_agent = follow(agent);
    let mut as_operator = follow(node.client());

    node.ok(&["room", "post", "bound", "hello"]);
    assert_eq!(bound, room_of_next_message(&mut as_operator));
    node.ok(&["room", "post", "open", "hello"]);
    assert_eq!(open, room_of_next_message(&mut as_agent));
}

#[test]
fn every_call_is_listed_with_its_schemas() {
    let node = Node::new("a");
    node.start();
    let calls = node.client().call(&ListCalls).unwrap();
    let named = |name: &str| calls.iter().find(|call| call.name == name).expect(name);
    let post = named("room/post");
    assert!(!post.operator_only && post.arguments.as_value()["properties"]["room"].is_object());
    assert!(named("trust/add").operator_only && named("node/detach").operator_only);
    assert_eq!(named("events/follow").progress.as_value()["type"], "array");
}
