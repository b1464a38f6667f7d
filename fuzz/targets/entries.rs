//! Any header that a member can sign: a replica refuses it or takes it, and two that took it agree.

#![no_main]

#[path = "../../sync/tests/rooms/peer.rs"]
pub mod peer;

use parlor_sync::{Entry, EntryId, Header, Record, Role, decode};

thread_local! {
    static ROOM: Vec<peer::Peer> = {
        let (founder, others) = peer::room_with([Role::Admin, Role::Admin, Role::Member]);
        [founder].into_iter().chain(others).collect()
    };
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = Entry::decode(bytes.to_vec());
    // Keys and hashes cannot be guessed, so small numbers stand for real ones.
    type Step = (u8, u8, u8, Vec<u8>, Vec<u8>, Option<Role>, Option<Record>);
    let Ok(steps) = decode::<Vec<Step>>(bytes) else {
        return;
    };
    let peers = ROOM.with(Clone::clone);
    let mut first = peers[0].clone();
    let mut second = peers[1].clone();
    for (time, (author, authority, previous, replaces, seen, role, record)) in (2..).zip(steps) {
        let rows = &first.history.rows;
        let id = |number: u8| rows[usize::from(number) % rows.len()].1.id;
        let ids = |numbers: Vec<u8>| numbers.into_iter().map(id).collect::<Vec<EntryId>>();
        let writer = &peers[usize::from(author) % 4];
        let member = &peers[usize::from(author) / 4 % 4];
        let record = record.unwrap_or_else(|| match author / 16 % 3 {
            0 => peer::message(time),
            1 => Record::Witness { seen: ids(seen) },
            _ => Record::AssignRole {
                member: member.key(),
                role: role.map(|role| (role, member.card.clone())),
                replaces: ids(replaces),
                seen: ids(seen),
            },
        });
        let authority = Some(id(authority));
        let previous = (previous > 0).then(|| id(previous));
        if let Ok(entry) = (Header {
            author: writer.key(),
            time,
            authority,
            previous,
            heads: vec![],
            record,
        })
        .sign(&writer.identity)
        {
            _ = first.receive(&[entry]);
        }
    }
    peer::settle(&mut [&mut first, &mut second]);
    assert_eq!(first.timeline(), second.timeline());
    assert_eq!(
        first.replica.membership().roster(),
        second.replica.membership().roster()
    );
});
