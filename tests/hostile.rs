//! What a peer that runs altered code can send.

use parlor_crypto::{Identity, SealingKey};
use parlor_sync::*;

use crate::support::{
    impostor::{Impostor, Stored, Wire, entries, next},
    *,
};

type Misdeed<'a> = &'a dyn Fn(&mut Wire, &Stored) -> bool;

#[test]
fn bad_entries_and_frames_drop_the_peer_with_the_cause_and_harm_nothing() {
    let [a, b] = team(["a", "b"]);
    b.post("honest", &["--wait", "30"]);
    b.stop();
    let room = a.room_id();
    let member = b.identity();
    let founder = a.identity();
    let message = || Record::Message(Sealed::describe(KeyId([0; 8]), b"body"));
    let signed = |header: Header| header.sign(&member).unwrap().bytes().to_vec();
    let cases: [(&str, Misdeed); 8] = [
        ("signature is not its author's", &|wire, stored| {
            let header = Header {
                authority: Some(stored[0].0.id),
                ..next(stored, &founder, message())
            };
            wire.send(&entries(room, &signed(header), None))
        }),
        ("role is member, and this takes admin", &|wire, stored| {
            wire.send(&entries(
                room,
                &signed(next(stored, &member, Record::Title(vec![]))),
                None,
            ))
        }),
        ("does not match the hash", &|wire, stored| {
            wire.send(&entries(
                room,
                &signed(next(stored, &member, message())),
                Some(b"else"),
            ))
        }),
        ("not in this room", &|wire, stored| {
            wire.send(&entries(
                room,
                &signed(Header {
                    heads: vec![EntryId::default()],
                    ..next(stored, &member, message())
                }),
                None,
            ))
        }),
        ("it is malformed", &|wire, _| {
            wire.send(&entries(room, &[0xff; 100], None))
        }),
        ("entry has 70000 bytes", &|wire, _| {
            wire.send(&entries(room, &[0; 70_000], None))
        }),
        ("frame has 4294967295 bytes", &|wire, _| {
            wire.send_bytes(&[0xff; 4])
        }),
        ("frame is malformed", &|wire, _| wire.send(&[0xff_u8; 9])),
    ];
    let pid = a.pid();
    for (cause, misbehave) in cases {
        let mut impostor = Impostor::connect(b.identity(), &a, &[]);
        let mut wire = impostor.rooms();
        let stored = wire.pull(room);
        // A replay is no fault, and changes nothing.
        stored.iter().for_each(|(entry, body)| {
            assert!(wire.send(&entries(room, entry.bytes(), body.as_deref())))
        });
        misbehave(&mut wire, &stored);
        while wire.receive::<Frame>().is_some() {}
        until(cause, || a.log().contains(cause));
    }
    assert_eq!(
        (
            a.pid(),
            a.texts(),
            &a.ok(&["room", "read", ROOM])["unreadable"]
        ),
        (pid, vec!["honest".to_owned()], &0.into())
    );
    b.post("still welcome", &[]);
    a.hears("still welcome");
}

#[test]
fn stranger_learns_nothing_and_is_dropped() {
    let [a] = room(["a"]);
    let mut stranger = Impostor::connect(Identity::generate(), &a, &[]);
    let mut wire = stranger.rooms();
    wire.send(&Frame::Offer {
        room: a.room_id(),
        tips: vec![],
        proof: vec![],
    });
    wire.send(&Frame::Answer {
        room: a.room_id(),
        holds: vec![],
    });
    assert!(wire.receive::<Frame>().is_none());
    until("the cause is logged", || a.log().contains("shares no room"));
    until("it is dropped", || {
        a.ok(&["node", "status"])["peers"] == serde_json::json!([])
    });
}

#[test]
fn crafted_change_holds_up_one_document_which_names_its_writer() {
    let [a, b] = team(["a", "b"]);
    a.ok(&["room", "set", ROOM, "--description", "intact"]);
    a.ok(&["room", "role", ROOM, "b", "admin"]);
    in_step(&[&a, &b]);
    b.stop();
    let room = a.room_id();
    let admin = b.identity();
    let pid = a.pid();
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let mut stored = wire.pull(room);

    let id = KeyId([7; 8]);
    let key = SealingKey::generate();
    let reader = a.identity();
    let context = encode(&(room, admin.public(), reader.public(), vec![id]));
    let wrapped = reader
        .card()
        .wrap(&reader.public(), &context, &encode(&vec![&key]))
        .unwrap();
    // Automerge panics at a gap in an actor's numbers.
    let honest = documents::Document::load(&[])
        .0
        .edit([1; 16], documents::Edit::text("gap"))
        .unwrap()
        .remove(0);
    let mut gap = automerge::Change::from_bytes(honest).unwrap().decode();
    gap.seq = 9;
    let body = key.seal(
        &[room.0.0, admin.public().0].concat(),
        automerge::Change::from(gap).raw_bytes(),
    );
    let edit = Record::Edit {
        document: DocumentId::Description,
        change: Sealed::describe(id, &body),
    };
    for (record, body) in [
        (
            Record::Grant {
                reader: reader.public(),
                serial: 1,
                keys: vec![id],
                wrapped,
            },
            None,
        ),
        (edit, Some(body)),
    ] {
        let entry = next(&stored, &admin, record).sign(&admin).unwrap();
        wire.send(&entries(room, entry.bytes(), body.as_deref()));
        stored.push((entry, body));
    }
    let status = eventually("it is reported", || {
        Some(a.text(&["room", "status", ROOM])).filter(|status| status.contains("left out"))
    });
    assert!(
        status.contains("an edit by b is left out") && status.contains("| intact"),
        "{status}"
    );
    a.ok(&["room", "set", ROOM, "--description", "intact still"]);
    assert_eq!(
        (a.pid(), &a.ok(&["room", "status", ROOM])["description"]),
        (pid, &"intact still".into())
    );
}

#[test]
fn withheld_body_holds_up_nothing_and_is_asked_for_again() {
    let [a, b] = team(["a", "b"]);
    a.stop();
    b.post("withheld", &[]);
    b.post("given", &[]);
    let room = b.room_id();
    let mut stored = Impostor::connect(a.identity(), &b, &[]).rooms().pull(room);
    b.stop();
    stored
        .iter_mut()
        .find(|(_, body)| body.is_some())
        .unwrap()
        .1 = None;
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    wire.pull(room);
    stored.iter().for_each(|(entry, body)| {
        assert!(wire.send(&entries(room, entry.bytes(), body.as_deref())))
    });
    a.hears("given");
    assert_eq!(a.ok(&["room", "read", ROOM])["unreadable"], 1);
    b.start();
    a.hears("withheld");
}

#[test]
fn entry_that_is_sent_again_is_acknowledged_again() {
    let [a, b] = team(["a", "b"]);
    b.stop();
    let room = a.room_id();
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let message = Record::Message(Sealed::describe(KeyId([0; 8]), b"body"));
    let entry = next(&wire.pull(room), &b.identity(), message)
        .sign(&b.identity())
        .unwrap();
    // A peer drops an acknowledgement of what it has yet to get from a third, and later sends that on.
    for _ in 0..2 {
        wire.send(&entries(room, entry.bytes(), Some(b"body")));
        while !matches!(wire.receive().unwrap(), Frame::Holds { ids, .. } if ids.contains(&entry.id))
        {
        }
    }
}

#[test]
fn grants_come_ahead_of_a_long_history_and_only_a_genuine_one_opens_it() {
    let [a, b] = room(["a", "b"]);
    b.trust(&a);
    in_step(&[&a, &b]);
    b.stop();
    a.post_all((0..3000).map(|number| serde_json::json!({ "text": number.to_string() })));
    a.trust(&b);
    let room = a.room_id();
    let (grant, stored) = {
        let mut impostor = Impostor::connect(b.identity(), &a, &[]);
        let mut wire = impostor.rooms();
        while !matches!(wire.receive().unwrap(), Frame::Offer { .. }) {}
        wire.send(&Frame::Answer {
            room,
            holds: vec![],
        });
        let mut frames = std::iter::from_fn(|| wire.receive())
            .filter(|frame| matches!(frame, Frame::EarlyGrants { .. } | Frame::Entries { .. }));
        let Some(Frame::EarlyGrants { mut grants, .. }) = frames.next() else {
            panic!("entries came first")
        };
        (grants.remove(0), Vec::from_iter(frames.take(2)))
    };
    a.stop();
    b.start();
    let tell = |grant: &[u8]| {
        let mut impostor = Impostor::connect(a.identity(), &b, &[]);
        let mut wire = impostor.rooms();
        wire.pull(room);
        wire.send(&Frame::EarlyGrants {
            room,
            grants: vec![grant.to_vec().into()],
        });
        stored.iter().for_each(|frame| _ = wire.send(frame));
        wire.send_bytes(&[0xff; 4]);
        while wire.receive::<Frame>().is_some() {}
        b.ok(&["room", "read", ROOM, "--limit", "1"])["total"]
            .as_u64()
            .unwrap()
    };
    let mut forged = grant.to_vec();
    *forged.last_mut().unwrap() ^= 1;
    assert_eq!(tell(&forged), 0);
    let readable = tell(&grant);
    assert!((1..3000).contains(&readable), "{readable}");
    b.stop();
    std::fs::remove_dir_all(b.dir().join("index")).unwrap();
    assert_eq!(
        b.ok(&["room", "read", ROOM, "--limit", "1"])["total"],
        readable
    );
}

#[test]
fn grant_that_only_its_successor_vouches_for_stops_nobody_from_catching_up() {
    let [a, b, c] = team(["a", "b", "c"]);
    [&b, &c].into_iter().for_each(Node::stop);
    a.post_all((0..3000).map(|number| serde_json::json!({ "text": number.to_string() })));
    let room = a.room_id();
    let member = c.identity();
    let mut impostor = Impostor::connect(c.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let mut stored = wire.pull(room);
    let grant = Record::Grant {
        reader: b.identity().public(),
        serial: 1,
        keys: vec![],
        wrapped: vec![],
    };
    let unsigned = next(&stored, &member, grant)
        .sign(&Identity::generate())
        .unwrap();
    stored.push((unsigned.clone(), None));
    let successor = next(&stored, &member, Record::Presence(Presence::default()))
        .sign(&member)
        .unwrap();
    let items = [&unsigned, &successor].map(|entry| Item {
        entry: entry.bytes().to_vec().into(),
        body: None,
    });
    wire.send(&Frame::Entries {
        room,
        items: items.into(),
    });
    while !matches!(wire.receive().unwrap(), Frame::Holds { ids, .. } if ids.contains(&successor.id))
    {
    }
    a.post("the last", &[]);
    in_step(&[&a, &b]);
}

#[test]
fn room_is_offered_again_to_a_peer_that_takes_the_node_to_be_out_of_it() {
    let [a, b] = team(["a", "b"]);
    b.stop();
    let room = a.room_id();
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let stored = wire.pull(room);
    // As a peer does that has heard of a removal and not of the readmission. It ignores all entries from then on.
    wire.send(&Frame::Dismissed {
        room,
        entry: stored[0].0.bytes().to_vec().into(),
    });
    assert_eq!(wire.pull(room)[..stored.len()], stored);
}
