//! One member cannot use up the others' memory or time.

use parlor_crypto::{Identity, PublicKey};
use parlor_sync::*;

use crate::support::{
    impostor::{Impostor, entries, next},
    *,
};

#[test]
fn member_that_forks_without_end_is_refused_and_the_room_goes_on() {
    let [a, forker, c] = team(["a", "forker", "c"]);
    forker.stop();
    let (room, author) = (a.room_id(), forker.identity());
    let mut impostor = Impostor::connect(forker.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let header = next(&wire.pull(room), &author, Record::Message(Sealed::describe(KeyId([0; 8]), b"body")));
    for time in 0..200 {
        let fork = Header { time, ..header.clone() }.sign(&author).unwrap();
        wire.send(&entries(room, fork.bytes(), Some(b"body")));
    }
    until("it is refused", || a.log().contains("has forked its own history"));
    a.post("carrying on", &[]);
    c.hears("carrying on");
    assert_eq!([&a, &c].map(|node| node.ok(&["room", "read", ROOM])["unreadable"].take()), [64, 64]);
}

#[test]
fn grants_to_made_up_readers_take_no_memory_and_hide_no_real_trust() {
    let [a, b] = room(["a", "b"]);
    b.stop();
    let (room, author) = (a.room_id(), b.identity());
    let mut impostor = Impostor::connect(b.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let mut stored = wire.pull(room);
    // The last of these comes after the limit, so it is forgotten, as its later admission shows.
    let (first, last) = (Node::new("first"), Node::new("last"));
    let made_up = (0..300).map(|_| Identity::generate().public());
    let real = [last.identity().public(), a.identity().public()];
    let readers: Vec<PublicKey> =
        [first.identity().public()].into_iter().chain(made_up).chain(real).collect();
    for reader in readers {
        let grant = Record::Grant { reader, serial: 1, keys: vec![], wrapped: vec![] };
        let entry = next(&stored, &author, grant).sign(&author).unwrap();
        wire.send(&entries(room, entry.bytes(), None));
        stored.push((entry, None));
    }
    until("the real trust arrives", || a.member(&b).unwrap()["trusts_me"] == true);
    for (reader, remembered) in [(&first, true), (&last, false)] {
        reader.join(&a, "member");
        assert_eq!(reader.member(&b).unwrap()["trusts_me"], remembered);
    }
}
