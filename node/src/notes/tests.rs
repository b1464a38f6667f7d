use parlor_api::{
    Caller, Code, Result,
    reasons::{Reason, WorkReason},
    workplace::{GetNote, NoteView, PutNote, RedactNote},
};

use crate::testing::{ROOM, TestNode, team, until};

fn session(name: &str) -> Caller {
    Caller {
        session: name.into(),
        ..Caller::terminal()
    }
}

fn put(node: &TestNode, writer: &str, text: &str) -> Result<NoteView> {
    let call = PutNote {
        room: ROOM.into(),
        name: "config".into(),
        text: Some(text.into()),
    };
    node.call_as(session(writer), &call)
}

fn get(node: &TestNode, reader: &str) -> Result<NoteView> {
    let call = GetNote {
        room: ROOM.into(),
        name: "config".into(),
        glance: false,
    };
    node.call_as(session(reader), &call)
}

#[test]
fn overlap_is_a_reason_that_carries_the_current_text() {
    let [a] = team(["a"]);
    put(&a, "one", "port 80").unwrap();
    get(&a, "two").unwrap();
    put(&a, "one", "port 8080").unwrap();
    let reason = *put(&a, "two", "port 9090").unwrap_err().reason.unwrap();
    assert!(
        matches!(reason, Reason::Work(WorkReason::Overlap { text, .. }) if text == "port 8080")
    );
}

#[test]
fn what_a_session_has_read_is_remembered_across_a_restart() {
    let [a] = team(["a"]);
    put(&a, "one", "build\n").unwrap();
    get(&a, "two").unwrap();
    let a = a.restart();
    put(&a, "one", "design\nbuild\n").unwrap();
    assert_eq!(
        put(&a, "two", "build\nship\n").unwrap().text,
        "design\nbuild\nship\n"
    );
}

#[test]
fn redacted_note_is_gone_for_every_member() {
    let [a, b] = team(["a", "b"]);
    put(&a, "one", "made-up-key").unwrap();
    until("it arrives", || get(&b, "one").is_ok());
    let redact = RedactNote {
        room: ROOM.into(),
        name: "config".into(),
    };
    until("both have announced their format", || {
        a.call(&redact).is_ok()
    });
    until("it is gone", || {
        get(&b, "one").is_err_and(|error| error.code == Code::NotFound)
    });
}
