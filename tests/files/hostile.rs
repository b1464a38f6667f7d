//! What a sender that runs altered code can announce and send, and what a stranger can ask for.

use parlor_crypto::Identity;
use parlor_sync::{ShortId, encode};
use serde::Serialize;

use super::{
    liar::{FILES, Liar, Part, give},
    *,
};
use crate::support::impostor::{Impostor, Wire};

#[test]
fn no_name_leads_outside_the_chosen_folder_or_breaks_a_line() {
    let (a, mut liar) = Liar::beside_a_node();
    let absolute = a.path("absolute");
    for (offered, lands) in [
        ("../x", "x"),
        (absolute.to_str().unwrap(), "absolute"),
        ("two\nlines\x1b[2J\0", "two_lines_[2J_"),
        ("..", "unnamed"),
        ("", "unnamed-2"),
        ("-rf", "_-rf"),
    ] {
        let id = liar.offer(offered, b"text", false);
        let got = liar.serve(&id, "60", 1, |wire, _| give(wire, b"text"));
        assert_eq!(
            got.data()["path"],
            a.path("in").join(lands).to_str().unwrap()
        );
    }
    assert!(a.received().len() == 6 && !a.path("x").exists() && !absolute.exists());
    let listed = a.text(&["room", "files", ROOM]);
    assert!(
        listed.lines().count() == 7 && !listed.contains('\x1b'),
        "{listed}"
    );
}

#[test]
fn wrong_bytes_are_refused_with_their_cause_and_leave_nothing() {
    type Answer<'a> = &'a dyn Fn(&mut Wire);
    let (a, mut liar) = Liar::beside_a_node();
    fs::create_dir(a.path("in")).unwrap();
    fs::write(a.path("in/report"), "mine").unwrap();
    let id = liar.offer("report", b"0123456789", false);
    let cases: [(&str, Answer); 6] = [
        ("do not match the SHA-256", &|wire| {
            give(wire, b"9876543210")
        }),
        ("too few bytes of \"report\": 5 of 10", &|wire| {
            give(wire, b"01234")
        }),
        ("too many bytes", &|wire| give(wire, b"0123456789+")),
        ("too many bytes", &|wire| {
            assert!(wire.send(&Part::Bytes(10)) && wire.send_bytes(b"0123456789"));
            give(wire, b"+");
        }),
        ("malformed answer", &|wire| _ = wire.send_bytes(&[0xff; 8])),
        ("malformed answer", &|wire| _ = wire.send(&Part::Bytes(0))),
    ];
    for (cause, answer) in cases {
        liar.serve(&id, "60", 1, |wire, _| answer(wire))
            .refused(1, cause);
        assert_eq!(a.received(), ["report"], "{cause}");
    }
    assert_eq!(fs::read(a.path("in/report")).unwrap(), b"mine");

    let id = liar.announce("vast", u64::MAX, Hash::default(), false, None);
    a.get(&id, &[]).refused(6, "is too full");
    assert_eq!(a.received(), ["report"]);
}

#[test]
fn after_a_cut_only_the_rest_is_fetched_and_a_spoilt_start_is_fetched_again() {
    let (a, mut liar) = Liar::beside_a_node();
    let bytes = content(600_000);
    let id = liar.offer("half", &bytes, false);
    let stall_half_way = |wire: &mut Wire, offset| {
        assert!(
            offset == 0 && wire.send(&Part::Bytes(600_000)) && wire.send_bytes(&bytes[..300_000])
        );
        assert_eq!(wire.receive_bytes(1), None);
    };
    liar.serve(&id, "2", 1, stall_half_way)
        .refused(5, "b has stalled");
    assert_eq!((a.received().len(), a.partial_len()), (1, 300_000));
    let got = liar.serve(&id, "60", 2, |wire, offset| match offset {
        300_000 => {
            assert!(wire.send(&Part::Bytes(300_000)) && wire.send_bytes(&bytes[300_000..400_000]))
        }
        400_000 => give(wire, &bytes[400_000..]),
        _ => panic!("asked from {offset}"),
    });
    assert!(fetched(&got) == bytes && got.data()["resumed"] == 300_000);

    liar.serve(&id, "2", 1, stall_half_way)
        .refused(5, "goes on from 293.0 KiB");
    fs::write(a.path("in").join(&a.received()[0]), [0; 1000]).unwrap();
    let got = liar.serve(&id, "60", 2, |wire, offset| give(wire, &bytes[offset..]));
    assert!(fetched(&got) == bytes && got.data()["resumed"] == 0);
    assert_eq!(a.received(), ["half", "half-2"]);
}

#[test]
fn a_crafted_folder_is_refused_whole() {
    #[derive(Serialize)]
    enum Kind<'a> {
        Folder,
        File(u64, bool),
        Link(&'a str),
    }
    use Kind::*;
    /// Depth, name and kind.
    type Entry<'a> = (u8, &'a str, Kind<'a>);
    let (a, mut liar) = Liar::beside_a_node();
    let cases: [(&str, &[Entry]); 8] = [
        ("no place inside", &[(0, "../out", File(0, false))]),
        (
            "no place inside",
            &[(0, "..", Folder), (1, "out", File(0, false))],
        ),
        (
            "no place inside",
            &[(0, "link", Link(".")), (1, "out", File(0, false))],
        ),
        ("may point outside", &[(0, "link", Link("/etc"))]),
        (
            "may point outside",
            &[(0, "sub", Folder), (1, "link", Link("../.."))],
        ),
        (
            "may point outside",
            &[(0, "here", Link(".")), (0, "link", Link("here/.."))],
        ),
        (
            "twice",
            &[(0, "link", Link("other")), (0, "link", File(0, false))],
        ),
        ("middle of a file", &[(0, "short", File(u64::MAX, true))]),
    ];
    for (cause, entries) in cases {
        let frame = |entry| {
            [
                &(encode(entry).len() as u32).to_be_bytes()[..],
                &encode(entry),
            ]
            .concat()
        };
        let packed: Vec<u8> = entries.iter().flat_map(frame).collect();
        let id = liar.offer("folder", &packed, true);
        liar.serve(&id, "60", 1, |wire, _| give(wire, &packed))
            .refused(1, cause);
        assert!(a.received().is_empty(), "{cause}");
    }
}

#[test]
fn a_node_outside_the_room_gets_no_bytes_and_learns_nothing_even_if_trusted() {
    let [a] = room(["a"]);
    let (room, id): (_, ShortId) = (a.room_id(), a.offer("plan", "text", &[]).parse().unwrap());
    let outsider = Identity::generate();
    a.ok(&[
        "trust",
        "add",
        "outsider",
        &outsider.public().fingerprint().to_string(),
    ]);
    let outsider = Impostor::connect(outsider, &a, &[]);
    for id in [id, ShortId([0; 15])] {
        let mut wire = outsider.open(FILES);
        assert!(wire.send(&(0u8, room, id, 0u64)));
        let refused_as_untrusted = [2u8, 0];
        assert_eq!(
            (wire.receive(), wire.receive_bytes(1)),
            (Some(refused_as_untrusted), None)
        );
    }
}
