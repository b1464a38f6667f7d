use std::time::Duration;

use parlor_api::{
    messages::{Draft, Post},
    workplace::{PutNote, Search},
};

use crate::{
    core::Clock,
    testing::{ROOM, TestNode, team},
};

fn post(node: &TestNode, text: &str) {
    let draft = Draft {
        text: text.into(),
        ..Draft::default()
    };
    node.call(&Post::one(ROOM, draft)).unwrap();
}

fn search(text: &str) -> Search {
    Search {
        room: ROOM.into(),
        text: text.into(),
        limit: 10,
        ..Search::default()
    }
}

#[test]
fn every_word_must_be_there_in_any_case_and_order() {
    let [a] = team(["a"]);
    post(&a, "the Rate limit is low");
    post(&a, "the rate is fine");
    let note = PutNote {
        room: ROOM.into(),
        name: "rate".into(),
        text: Some("first\nthe limit".into()),
    };
    a.call(&note).unwrap();

    let found = a.call(&search("LIMIT rate")).unwrap();
    assert_eq!(found.messages.len(), 1);
    assert_eq!(found.messages[0].text, "the Rate limit is low");
    assert_eq!(found.notes[0].text, "the limit");
}

#[test]
fn since_leaves_out_what_is_older() {
    let [a] = team(["a"]);
    post(&a, "old news");
    a.advance(Duration::from_secs(7200));
    post(&a, "fresh news");

    let since = Some(a.clock.date().minus(Duration::from_secs(3600)));
    let found = a
        .call(&Search {
            since,
            ..search("news")
        })
        .unwrap();
    assert_eq!(found.messages.len(), 1);
    assert_eq!(found.messages[0].text, "fresh news");
}
