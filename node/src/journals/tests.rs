use std::time::Duration;

use parlor_api::{
    Caller, DeliveryPosition,
    journals::{Append, Check, List, Revision, Save},
    messages::{Draft, Post},
    rooms,
    workplace::Redact,
};
use parlor_sync::{RoomId, ShortId};
use serde_json::{Value, json};

use super::store;
use crate::testing::{ROOM, TestNode, team, until};

const AGENT: &str = "helper";

/// Writes an agent's journal as its process would.
struct Writer {
    node: TestNode,
    room: RoomId,
    steps: u64,
}

impl Writer {
    fn new() -> Self {
        let [node] = team(["a"]);
        let room = node.state().rooms().next().unwrap().id;
        let spec = json!({ "rooms": [{ "room": room }], "workspace": "/" }).to_string();
        node.call(&Save {
            agent: AGENT.into(),
            spec,
        })
        .unwrap();
        Self {
            node,
            room,
            steps: 0,
        }
    }

    fn check(&self) -> Revision {
        self.node
            .call(&Check {
                agent: AGENT.into(),
            })
            .unwrap()
    }

    fn append(&mut self, step: Value, seen: Revision) {
        let append = Append {
            agent: AGENT.into(),
            at: self.steps,
            step: step.to_string(),
            tally: "{}".into(),
            seen: Some(seen),
        };
        self.node.call(&append).unwrap();
        self.steps += 1;
    }

    /// A turn of two steps. Returns the message that asked for it.
    fn turn(&mut self, conversation: &str) -> ShortId {
        let draft = Draft {
            text: "question".into(),
            ..Draft::default()
        };
        let id = self
            .node
            .call(&Post::one(ROOM.to_owned(), draft))
            .unwrap()
            .ids[0];
        let work = json!({ "room": self.room, "conversation": conversation, "message": [DeliveryPosition::default(), id] });
        let seen = self.check();
        self.append(
            json!({ "event": "began", "work": work, "prompt": "Parlor: work from you" }),
            seen,
        );
        self.append(json!({ "event": "answered", "message": "answer" }), seen);
        id
    }

    fn redact(&self, id: ShortId) {
        self.node
            .call(&Redact {
                room: ROOM.into(),
                id,
            })
            .unwrap();
    }

    /// The numbers of the steps that are erased.
    fn erased(&self) -> Vec<u64> {
        let state = self.node.state();
        let is_erased = |at: &u64| {
            store::read(&state, AGENT, *at)
                .unwrap()
                .unwrap()
                .contains("erased")
        };
        (0..self.steps).filter(is_erased).collect()
    }
}

#[test]
fn redaction_takes_its_turn_and_the_later_answers_of_that_conversation_unasked() {
    let mut writer = Writer::new();
    let [_, redacted, _, _] =
        ["main", "main", "other", "main"].map(|conversation| writer.turn(conversation));
    writer.redact(redacted);
    until("it is erased", || !writer.erased().is_empty());
    assert_eq!(writer.erased(), [2, 3, 7]);
}

#[test]
fn expiry_takes_only_its_own_turn() {
    let day = Duration::from_secs(86_400);
    let mut writer = Writer::new();
    writer.turn("main");
    writer.node.advance(2 * day);
    writer.turn("main");
    let retention = rooms::Set {
        room: ROOM.into(),
        title: None,
        description: None,
        retention: Some(3 * day),
        erase: false,
    };
    writer.node.call(&retention).unwrap();
    writer.node.advance(2 * day);
    assert_eq!(writer.check().erasures, 1);
    assert_eq!(writer.erased(), [0, 1]);
}

#[test]
fn answer_that_was_made_before_an_erasure_is_not_kept() {
    let mut writer = Writer::new();
    let id = writer.turn("main");
    let before = writer.check();
    writer.redact(id);
    writer.append(json!({ "event": "answered", "message": "late" }), before);
    assert_eq!(writer.erased(), [0, 1, 2]);
}

#[test]
fn agent_of_a_bound_room_is_not_listed_elsewhere() {
    let writer = Writer::new();
    let project = tempfile::tempdir().unwrap();
    let bind = rooms::Bind {
        room: ROOM.into(),
        folder: project.path().into(),
        bound: true,
    };
    writer.node.call(&bind).unwrap();
    let listed_in = |folder: &std::path::Path| {
        let caller = Caller {
            session: "s".into(),
            agent: true,
            folder: Some(folder.into()),
            room: None,
        };
        writer.node.call_as(caller, &List).unwrap().len()
    };
    assert_eq!(listed_in(project.path()), 1);
    assert_eq!(listed_in("/".as_ref()), 0);
}
