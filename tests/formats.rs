//! What a later version of Parlor may send.

use parlor_crypto::SealingKey;
use parlor_sync::*;

use crate::support::{
    impostor::{Impostor, entries, next},
    *,
};

#[test]
fn unknown_records_fields_and_frames_are_kept_passed_on_and_reported() {
    let [a, later, away] = team(["a", "later", "away"]);
    later.stop();
    away.stop();
    let room = a.room_id();
    let author = later.identity();
    let reader = a.identity();
    let mut impostor = Impostor::connect(later.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let mut stored = wire.pull(room);

    let id = KeyId([7; 8]);
    let key = SealingKey::generate();
    let context = encode(&(room, author.public(), reader.public(), vec![id]));
    let wrapped = reader
        .card()
        .wrap(&reader.public(), &context, &encode(&vec![&key]))
        .unwrap();
    let seal = |plain: &[u8]| key.seal(&[room.0.0, author.public().0].concat(), plain);
    let message = Message {
        kind: "info".into(),
        text: "with a new field".into(),
        ..Message::default()
    };
    let message = seal(&encode(&(message, "new field")));
    let unknown = seal(b"new kind");
    let body = Some(Sealed::describe(id, &unknown));
    let extension = Extension {
        needs: Role::Member,
        links: vec![],
        content: vec![100, 1, 2],
        body,
    };

    wire.send(&Frame::Extension {
        room,
        content: vec![1, 2, 3].into(),
    });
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
        (Record::Extension(extension), Some(unknown.clone())),
        (
            Record::Message(Sealed::describe(id, &message)),
            Some(message),
        ),
    ] {
        let entry = next(&stored, &author, record).sign(&author).unwrap();
        wire.send(&entries(room, entry.bytes(), body.as_deref()));
        stored.push((entry, body));
    }
    a.hears("with a new field");
    let status = a.text(&["room", "status", ROOM]);
    assert!(
        status.contains("A later version of Parlor wrote parts of 2 records"),
        "{status}"
    );

    in_step(&[&a, &away]);
    assert_eq!(files_holding(&away.dir().join("log"), &unknown).len(), 1);
    assert!(!a.log().contains("is refused") && !away.log().contains("is refused"));
}
