use parlor_api::{
    messages::{Draft, Post},
    terminal::{CountUnseen, LoadState, MarkSeen, SaveState, SavedState, Timeline},
};
use parlor_sync::RoomId;

use crate::testing::{ROOM, TestNode, team, until};

fn room_of(node: &TestNode) -> RoomId {
    node.state().rooms().next().unwrap().id
}

#[test]
fn message_counts_as_unseen_until_it_has_been_on_screen() {
    let [a, b] = team(["a", "b"]);
    let room = room_of(&b);
    let draft = Draft {
        text: "hello".into(),
        ..Draft::default()
    };
    a.call(&Post::one(ROOM.to_owned(), draft)).unwrap();
    until("it is counted", || {
        b.call(&CountUnseen).unwrap() == [(room, 1)]
    });

    let page = b
        .call(&Timeline {
            room,
            around: None,
            reach: 10,
        })
        .unwrap();
    assert_eq!(page.first_unseen, Some(page.entries[0].message.id));
    b.call(&MarkSeen {
        room,
        upto: page.latest,
        read: Vec::new(),
    })
    .unwrap();
    assert_eq!(b.call(&CountUnseen).unwrap(), [(room, 0)]);
}

#[test]
fn draft_outlasts_a_restart_and_a_client_that_did_not_change_it() {
    let [a] = team(["a"]);
    let room = room_of(&a);
    let save = |node: &TestNode, drafts| {
        node.call(&SaveState(SavedState {
            room: Some(room),
            drafts,
        }))
        .unwrap()
    };
    save(&a, vec![(room, "half a thought".to_owned())]);
    save(&a, Vec::new());
    let a = a.restart();
    assert_eq!(
        a.call(&LoadState).unwrap().drafts,
        [(room, "half a thought".to_owned())]
    );

    save(&a, vec![(room, String::new())]);
    assert_eq!(a.call(&LoadState).unwrap().drafts, []);
}
