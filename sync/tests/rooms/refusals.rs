use parlor_sync::{Role::*, *};
use proptest::prelude::*;

use crate::peer::{message, room, room_with};

#[test]
fn forged_entry_is_refused_wherever_it_stands_in_a_group() {
    let (mut founder, [member]) = room_with([Member]);
    for at in 0..3 {
        let mut group = member.sign(vec![message(1), message(2), message(3)]);
        group[at] = Header {
            record: message(9),
            ..group[at].header.clone()
        }
        .sign(&founder.identity)
        .unwrap();
        let cause = if at == 2 {
            Refusal::Forged
        } else {
            Refusal::UnknownAncestor
        };
        assert_eq!(founder.receive(&group), Err(cause));
        assert_eq!(founder.receive(&group[..=at]), Err(Refusal::Forged));
    }
    assert_eq!(founder.timeline(), []);
}

#[test]
fn entry_cannot_vouch_for_another_authors_forgery() {
    let (mut founder, [victim, forger]) = room_with([Member, Member]);
    let forged = victim
        .sign(vec![message(1)])
        .remove(0)
        .header
        .sign(&forger.identity)
        .unwrap();
    let own = forger.sign(vec![message(2)]).remove(0).header;
    let as_previous = Header {
        previous: Some(forged.id),
        ..own.clone()
    }
    .sign(&forger.identity)
    .unwrap();
    let as_head = Header {
        heads: vec![forged.id],
        ..own
    }
    .sign(&forger.identity)
    .unwrap();
    assert_eq!(
        founder.receive(&[forged.clone(), as_previous]),
        Err(Refusal::WrongOwner)
    );
    assert_eq!(founder.receive(&[forged, as_head]), Err(Refusal::Forged));
}

#[test]
fn replayed_entry_changes_nothing() {
    let (mut founder, [member]) = room_with([Member]);
    let entry = member.sign(vec![message(1)]).remove(0);
    founder.receive(&[entry.clone(), entry.clone()]).unwrap();
    founder.receive(std::slice::from_ref(&entry)).unwrap();
    assert_eq!(founder.timeline(), [entry.id]);
}

#[test]
fn each_role_is_held_to_what_it_may_write() {
    let (mut founder, [mut admin, other, mut member, mut observer, mut relay]) =
        room_with([Admin, Admin, Member, Observer, Relay]);
    let refused = |has, needs| Err(Refusal::Role { has, needs });
    assert_eq!(observer.write(message(1)), refused(Observer, Member));
    assert_eq!(
        relay.write(Record::Revoke {
            reader: admin.key(),
            serial: 0
        }),
        refused(Relay, Observer)
    );
    assert_eq!(member.write(Record::Title(vec![])), refused(Member, Admin));
    assert_eq!(member.assign_role(&observer, None), refused(Member, Admin));
    assert_eq!(
        admin.assign_role(&member, Some(Admin)),
        refused(Admin, Founder)
    );
    assert_eq!(admin.assign_role(&other, None), refused(Admin, Founder));
    assert_eq!(admin.assign_role(&founder, None), Err(Refusal::Founder));
    assert_eq!(
        founder.assign_role(&admin, Some(Founder)),
        Err(Refusal::Founder)
    );
    let said = founder.write(message(1)).unwrap();
    admin.pull(&founder);
    assert_eq!(admin.write(Record::Redact(said)), Err(Refusal::WrongOwner));
    let wrong_card = founder
        .replica
        .assign_role(member.key(), Some((Admin, admin.card.clone())));
    assert!(matches!(founder.write(wrong_card), Err(Refusal::Card(_))));
}

#[test]
fn stranger_cannot_borrow_a_seat_or_found_the_room_again() {
    let (mut founder, [member]) = room_with([Member]);
    let stranger = room(3).remove(2);
    let header = Header {
        author: stranger.key(),
        ..member.sign(vec![message(1)]).remove(0).header
    };
    assert_eq!(
        founder.receive(&[header.sign(&stranger.identity).unwrap()]),
        Err(Refusal::WrongOwner)
    );
    let header = Header {
        time: 2,
        ..founder.history.rows[0].1.header.clone()
    };
    assert_eq!(
        founder.receive(&[header.sign(&founder.identity).unwrap()]),
        Err(Refusal::OtherRoom)
    );
}

#[test]
fn oversized_entries_bodies_and_groups_are_refused() {
    let (mut founder, []) = room_with([]);
    assert!(matches!(
        founder.write(Record::Title(vec![0; MAX_ENTRY])),
        Err(Refusal::Oversized(_))
    ));
    let body = Sealed {
        len: u32::MAX,
        ..Sealed::describe(KeyId([0; 8]), &[])
    };
    assert_eq!(
        founder.write(Record::Message(body)),
        Err(Refusal::OversizedBody(u32::MAX))
    );
    let group = founder.sign((0..=MAX_GROUP_ENTRIES as u64).map(message).collect());
    assert_eq!(founder.receive(&group), Err(Refusal::OversizedBatch));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_altered_entry_is_accepted(at: prop::sample::Index, flip in 1..=255u8, cut: bool) {
        let (mut founder, []) = room_with([]);
        let mut bytes = founder.sign(vec![message(1)])[0].bytes().to_vec();
        if cut { bytes.truncate(at.index(bytes.len())) } else { *at.get_mut(&mut bytes) ^= flip }
        prop_assert!(Entry::decode(bytes).and_then(|entry| founder.receive(&[entry])).is_err());
    }

    #[test]
    fn arbitrary_bytes_decode_to_a_frame_no_larger_than_they_are(kind in 0..9u8, rest: Vec<u8>) {
        let bytes = [&[kind][..], &rest].concat();
        if let Ok(frame) = decode::<Frame>(&bytes) {
            prop_assert!(encode(&frame).len() <= bytes.len());
        }
    }
}

#[test]
fn frame_with_too_many_items_does_not_decode() {
    let room = RoomId(Default::default());
    let decodes = |count| {
        let items = (0..count)
            .map(|_| Item {
                entry: Default::default(),
                body: None,
            })
            .collect();
        decode::<Frame>(&encode(&Frame::Entries { room, items })).is_ok()
    };
    assert_eq!([1024, 1025].map(decodes), [true, false]);
}
