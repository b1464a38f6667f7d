//! What single frames of replication may and may not bring about.

use parlor_crypto::Identity;
use parlor_sync::*;

use crate::support::{impostor::Impostor, *};

#[test]
fn removal_from_another_room_does_not_dismiss() {
    let [a, b] = team(["a", "b"]);
    a.stop();
    let room = b.room_id();
    let member = b.identity().public();
    let mut founder = Impostor::connect(a.identity(), &b, &[]);
    let mut wire = founder.rooms();
    let founding = wire.pull(room)[0].0.id;
    for (authority, dismissed) in [(EntryId::default(), false), (founding, true)] {
        let record = Record::AssignRole {
            member,
            role: None,
            replaces: vec![],
            seen: vec![],
        };
        let author = a.identity().public();
        let authority = Some(authority);
        let header = Header {
            author,
            time: 1,
            authority,
            previous: None,
            heads: vec![],
            record,
        };
        wire.send(&Frame::Dismissed {
            room,
            entry: header.sign(&a.identity()).unwrap().bytes().to_vec().into(),
        });
        // The answer to this shows that the frame before it has been taken.
        wire.send(&Frame::Offer {
            room,
            tips: vec![],
            proof: vec![],
        });
        while !matches!(wire.receive().unwrap(), Frame::Answer { .. }) {}
        assert_eq!(
            b.ok(&["room", "list"])["rooms"][0]["role"].is_null(),
            dismissed
        );
    }
}

#[test]
fn bad_proof_drops_a_stranger_also_for_a_room_that_is_not_here() {
    let [a] = room(["a"]);
    let mut stranger = Impostor::connect(Identity::generate(), &a, &[]);
    let mut wire = stranger.rooms();
    let room = RoomId(parlor_crypto::Hash([7; 32]));
    wire.send(&Frame::Offer {
        room,
        tips: vec![],
        proof: vec![vec![0xff; 100].into()],
    });
    until("it is dropped", || a.log().contains("dropped"));
    assert!(a.log().contains("malformed"), "{}", a.log());
}

#[test]
fn message_is_acknowledged_only_once_its_text_has_come() {
    let [a, b] = team(["a", "b"]);
    a.stop();
    b.post("text", &[]);
    let room = b.room_id();
    let stored = Impostor::connect(a.identity(), &b, &[]).rooms().pull(room);
    b.stop();
    let mut sender = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = sender.rooms();
    wire.pull(room);
    let message = stored.last().unwrap().0.id;
    let entries = |with_bodies: bool| {
        let item = |(entry, body): &(Entry, Option<Vec<u8>>)| Item {
            entry: entry.bytes().to_vec().into(),
            body: body.clone().filter(|_| with_bodies).map(Into::into),
        };
        Frame::Entries {
            room,
            items: stored.iter().map(item).collect(),
        }
    };
    let acknowledges =
        |frame: &Frame| matches!(frame, Frame::Holds { ids, .. } if ids.contains(&message));
    wire.send(&entries(false));
    let mut until_asked = std::iter::from_fn(|| wire.receive())
        .take_while(|frame| !matches!(frame, Frame::Want { .. }));
    assert!(!until_asked.any(|frame| acknowledges(&frame)));
    wire.send(&entries(true));
    while !acknowledges(&wire.receive().unwrap()) {}
}
