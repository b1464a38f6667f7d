use std::time::Duration;

use parlor_api::{
    Caller, Code,
    messages::{Draft, Post},
    sessions::Notice,
    workplace::{Ack, Ask, Inbox, Needs, Owed},
};

use crate::{
    sessions::Session,
    testing::{ROOM, TestNode, team, until},
};

fn to_b(text: &str) -> Draft {
    Draft {
        text: text.into(),
        to: vec!["b".into()],
        ..Draft::default()
    }
}

fn inbox(node: &TestNode, limit: usize) -> Owed {
    node.call(&Inbox { room: None, limit }).unwrap()
}

#[test]
fn what_needs_a_reply_is_kept_before_what_is_newer_and_only_unread() {
    let [a, b] = team(["a", "b"]);
    for draft in [
        Draft {
            ack: true,
            ..to_b("confirm")
        },
        to_b("by the way"),
    ] {
        a.call(&Post::one(ROOM, draft)).unwrap();
    }
    until("both arrive", || inbox(&b, 9).messages.len() == 2);
    let Owed { messages, more } = inbox(&b, 1);
    assert!(more);
    assert_eq!(messages[0].owed, Needs::Ack);

    b.call(&Ack {
        room: ROOM.into(),
        id: messages[0].message.id,
    })
    .unwrap();
    assert_eq!(inbox(&b, 1).messages[0].message.text, "by the way");
}

#[test]
fn unanswered_question_stays_in_the_inbox_after_its_time_out() {
    let [a, b] = team(["a", "b"]);
    let ask = Ask {
        room: ROOM.into(),
        draft: to_b("why?"),
        timeout: Duration::ZERO,
        final_types: Vec::new(),
    };
    assert!(a.call(&ask).is_err_and(|error| error.code == Code::Timeout));
    until("it is owed", || {
        inbox(&b, 9)
            .messages
            .iter()
            .any(|item| item.owed == Needs::Answer)
    });
}

#[test]
fn reminders_come_after_ten_forty_and_160_minutes_and_then_no_more() {
    let [a, b] = team(["a", "b"]);
    a.call(&Post::one(
        ROOM,
        Draft {
            ack: true,
            ..to_b("confirm")
        },
    ))
    .unwrap();
    until("it arrives", || inbox(&b, 9).messages.len() == 1);
    let room = inbox(&b, 9).messages[0].message.room;
    let session = Session::of(&b.state(), &Caller::terminal()).unwrap();

    let mut told: Vec<Notice> = Vec::new();
    for (minutes, expected) in [(9, 0), (2, 1), (28, 0), (2, 1), (120, 1), (10_000, 0)] {
        b.advance(Duration::from_secs(60 * minutes));
        let was_told = |key: &str| told.iter().any(|notice| notice.key == key);
        let new = super::reminders(b.node(), &session, &[room], &|_, key| was_told(key));
        assert_eq!(new.len(), expected, "after {minutes} more minutes");
        told.extend(new);
    }
}
