use std::time::Duration;

use parlor_api::{
    Code,
    messages::{Draft, KeepArtifact, Post, Read, ReadArtifact},
    reasons::{MessageReason, Reason},
    workplace::Redact,
};

use crate::testing::{ROOM, TestNode, team};

fn draft(text: &str) -> Draft {
    Draft {
        text: text.to_owned(),
        ..Draft::default()
    }
}

fn texts(node: &TestNode) -> Vec<String> {
    let read = Read {
        room: ROOM.to_owned(),
        limit: 10,
        ..Read::default()
    };
    let messages = node.call(&read).unwrap().messages;
    messages.into_iter().map(|message| message.text).collect()
}

fn keep_artifact(node: &TestNode) -> ReadArtifact {
    let artifact = KeepArtifact {
        text: "result".to_owned(),
        age: Duration::ZERO,
    };
    ReadArtifact {
        id: node.call(&artifact).unwrap(),
    }
}

#[test]
fn one_bad_draft_posts_nothing_and_is_named() {
    let [node] = team(["a"]);
    let post = Post {
        room: ROOM.to_owned(),
        drafts: vec![draft("fine"), draft(" ")],
        ..Post::default()
    };
    let error = node.call(&post).err().unwrap();
    assert_eq!(error.index(), Some(1));
    assert!(matches!(
        error.reason.as_deref(),
        Some(Reason::Message(MessageReason::Empty))
    ));
    assert!(texts(&node).is_empty());
}

#[test]
fn operation_is_done_once_also_across_a_restart() {
    let [node] = team(["a"]);
    let post = |text| {
        let op = Some("first".to_owned());
        Post::one(ROOM, Draft { op, ..draft(text) })
    };
    let ids = node.call(&post("hello")).unwrap().ids;

    let node = node.restart();
    assert_eq!(node.call(&post("hello")).unwrap().ids, ids);
    assert_eq!(
        node.call(&post("other")).err().unwrap().code,
        Code::OpConflict
    );
    assert_eq!(texts(&node), ["hello"]);
}

#[test]
fn stored_result_is_kept_for_a_day() {
    let [node] = team(["a"]);
    let kept = keep_artifact(&node);
    node.advance(Duration::from_secs(23 * 3600));
    keep_artifact(&node);
    assert_eq!(node.call(&kept).unwrap().as_deref(), Some("result"));

    node.advance(Duration::from_secs(2 * 3600));
    keep_artifact(&node);
    assert_eq!(node.call(&kept).unwrap(), None);
}

#[test]
fn redaction_drops_the_message_and_the_stored_results() {
    let [node] = team(["a"]);
    let id = node.call(&Post::one(ROOM, draft("secret"))).unwrap().ids[0];
    let kept = keep_artifact(&node);
    let room = ROOM.to_owned();
    node.call(&Redact { room, id }).unwrap();
    assert!(texts(&node).is_empty());
    assert_eq!(node.call(&kept).unwrap_err().code, Code::NotFound);
}
