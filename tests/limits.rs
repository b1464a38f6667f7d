//! One member cannot use up the others' memory or time.

use parlor_sync::*;

use crate::support::{
    impostor::{Impostor, entries, next},
    *,
};

#[test]
fn member_that_forks_without_end_is_refused_and_the_room_goes_on() {
    let [a, forker, c] = team(["a", "forker", "c"]);
    forker.stop();
    let room = a.room_id();
    let author = forker.identity();
    let mut impostor = Impostor::connect(forker.identity(), &a, &[]);
    let mut wire = impostor.rooms();
    let header = next(
        &wire.pull(room),
        &author,
        Record::Message(Sealed::describe(KeyId([0; 8]), b"body")),
    );
    for time in 0..200 {
        let fork = Header {
            time,
            ..header.clone()
        }
        .sign(&author)
        .unwrap();
        wire.send(&entries(room, fork.bytes(), Some(b"body")));
    }
    until("it is refused", || {
        a.log().contains("has forked its own history")
    });
    a.post("carrying on", &[]);
    c.hears("carrying on");
    assert_eq!(
        [&a, &c].map(|node| node.ok(&["room", "read", ROOM])["unreadable"].take()),
        [64, 64]
    );
}
