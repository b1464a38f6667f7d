use std::time::Duration;

use parlor_api::{events::Event, rooms::Set};
use parlor_sync::{Message, Record, RoomId, encode};

use crate::testing::{ROOM, TestNode, team, until};

const DAY: Duration = Duration::from_secs(86_400);

fn room_of(node: &TestNode) -> RoomId {
    node.state().rooms().next().unwrap().id
}

fn write_message(node: &TestNode) {
    let room = room_of(node);
    let message = Message {
        kind: "info".into(),
        text: "hello".into(),
        ..Message::default()
    };
    let mut state = node.state();
    let (sealed, body) = state.sealer(room).unwrap()(&encode(&message));
    state
        .write(room, (Record::Message(sealed), Some(body)), Vec::new())
        .unwrap();
}

fn readable(node: &TestNode) -> u64 {
    node.state().rooms().next().unwrap().readable
}

#[test]
fn peers_message_emits_an_event_for_those_who_follow_it() {
    let [a, b] = team(["a", "b"]);
    let messages = b
        .node()
        .events
        .follow(|event| matches!(event, Event::Messages { .. }));
    let trust = b.node().events.follow(|event| *event == Event::Trust);
    write_message(&a);
    until("it is readable", || readable(&b) == 1);
    assert_eq!(
        messages.take(),
        [Event::Messages { room: room_of(&b) }].into()
    );
    assert!(trust.take().is_empty());
}

#[test]
fn retention_erases_a_message_once_its_time_has_passed() {
    let [a] = team(["a"]);
    let retention = Some(30 * DAY);
    a.call(&Set {
        room: ROOM.into(),
        title: None,
        description: None,
        retention,
        erase: false,
    })
    .unwrap();
    write_message(&a);
    a.advance(29 * DAY);
    assert_eq!(readable(&a), 1);
    a.advance(2 * DAY);
    assert_eq!(readable(&a), 0);
}
