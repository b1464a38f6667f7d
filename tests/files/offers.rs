//! Making, finding and ending offers.

use std::os::unix::{
    fs::{PermissionsExt, symlink},
    net::UnixListener,
};

use parlor_sync::ShortId;

use super::{liar::FILES, *};
use crate::support::impostor::Impostor;

#[test]
fn a_file_arrives_as_it_was_when_sent_and_is_never_stored_in_the_clear() {
    let [a, b] = team(["a", "b"]);
    b.hook("s");
    let bytes = [b"the secret plan".as_slice(), &content(600_000)].concat();
    let id = a.offer("blueprint.bin", &bytes, &["--text", "as promised"]);
    fs::write(a.path("blueprint.bin"), "edited since").unwrap();
    a.kill();
    a.start();
    b.sees(&id, "offered");

    let context = b.hook("s");
    let command = context
        .split_once("(fetch: parlor ")
        .unwrap()
        .1
        .split_once(')')
        .unwrap()
        .0;
    let mut shell = b.home.program("sh");
    let got = Outcome::of(shell.args([
        "-c",
        &format!("umask 027; parlor {command} --timeout 60 --json"),
    ]));
    assert!(fetched(&got) == bytes && context.contains("as promised"));
    assert_eq!(got.data()["sha256"], Hash::of(&bytes).to_string());
    assert_eq!(
        b.path("blueprint.bin")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert!(fetched(&a.get(&id, &[])) == bytes);
    for secret in ["the secret plan", "blueprint"] {
        assert_eq!(
            [&a, &b].map(|node| files_holding(&node.dir(), secret).len()),
            [0, 0],
            "{secret}"
        );
    }
}

#[test]
fn nothing_is_overwritten() {
    let [a] = room(["a"]);
    a.offer("notes.txt", "new", &[]);
    a.offer("empty", "", &[]);
    fs::create_dir(a.path("in")).unwrap();
    fs::write(a.path("in/notes.txt"), "old").unwrap();
    symlink("nowhere", a.path("in/notes-2.txt")).unwrap();
    assert_eq!(fetched(&a.get("notes.txt", &[])), b"new");
    for taken in ["in/notes.txt", "in/notes-2.txt", "in"] {
        a.run(&["room", "get", ROOM, "notes.txt", "--out", taken])
            .refused(6, "never overwrites");
    }
    assert_eq!(
        fetched(&a.run(&["room", "get", ROOM, "empty", "--out", "in/other"])),
        b""
    );
    assert_eq!(
        a.received(),
        ["notes-2.txt", "notes-3.txt", "notes.txt", "other"]
    );
    assert_eq!(fs::read(a.path("in/notes.txt")).unwrap(), b"old");
}

#[test]
fn a_name_means_the_newest_offer_unless_senders_differ() {
    let [a, b] = team(["a", "b"]);
    let first = a.offer("log", "first", &[]);
    let second = a.offer("log", "second", &[]);
    b.sees(&second, "offered");
    assert!(
        b.text(&["room", "get", ROOM, "log"])
            .contains("the newest of 2 offers")
    );
    assert_eq!(fs::read(b.path("log")).unwrap(), b"second");
    assert_eq!(fetched(&b.get(&first, &[])), b"first");

    let own = b.offer("log", "third", &[]);
    b.get("log", &[]).refused(6, &format!("{own} from self"));
    b.ok(&["room", "unsend", ROOM, "log"]);
    assert_eq!(fetched(&b.get("log", &[])), b"second");
    b.get("lgo", &[]).refused(6, r#"On offer: "log"."#);
}

#[test]
fn a_withdrawn_or_expired_offer_says_so_and_frees_its_space() {
    let [a, b] = team(["a", "b"]);
    let id = a.offer("draft", "text", &[]);
    b.sees(&id, "offered");
    b.run(&["room", "unsend", ROOM, "draft"])
        .refused(6, "only its sender");
    b.post("not mine to end", &["--type", "unsend", "--re", &id]);
    assert_eq!(fetched(&b.get(&id, &[])), b"text");
    assert_eq!(a.stored_blobs().len(), 1);
    a.ok(&["room", "unsend", ROOM, "draft"]);
    assert!(a.stored_blobs().is_empty());
    b.sees(&id, "withdrawn");
    b.get("draft", &[]).refused(6, "was withdrawn");

    let id = a.offer("brief", "text", &["--ttl", "1"]);
    until("the snapshot is freed", || a.stored_blobs().is_empty());
    b.sees(&id, "expired");
    b.get("brief", &[]).refused(6, "expired");
    assert!(
        b.text(&["room", "files", ROOM])
            .contains("Nothing is on offer")
    );
}

#[test]
fn a_redacted_offer_is_served_no_more_and_every_copy_is_freed() {
    let [a, b, c] = team(["a", "b", "c"]);
    let id = a.offer("mistake", "text", &["--to", "b", "--wait", "60"]);
    c.sees(&id, "offered");
    c.stop();
    a.ok(&["room", "redact", ROOM, &id]);

    // A member that has not heard of the redaction still asks.
    let (room, offer): (_, ShortId) = (a.room_id(), id.parse().unwrap());
    let behind = Impostor::connect(c.identity(), &a, &[]);
    let mut wire = behind.open(FILES);
    assert!(wire.send(&(0u8, room, offer, 0u64)));
    let refused_as_gone = [2u8, 1];
    assert_eq!(wire.receive(), Some(refused_as_gone));

    until("both are freed", || {
        a.stored_blobs().is_empty() && b.stored_blobs().is_empty()
    });
    for name in [&id, "mistake"] {
        b.get(name, &[]).refused(6, "On offer: none");
    }
}

#[test]
fn bytes_go_only_to_a_member_that_is_trusted_at_that_moment() {
    let [a, b, c] = team(["a", "b", "c"]);
    let id = a.offer("plan", "text", &[]);
    [&b, &c].iter().for_each(|node| node.sees(&id, "offered"));
    a.ok(&["trust", "remove", "b"]);
    b.get(&id, &[]).refused(6, "does not trust this node");
    assert!(b.received().is_empty());
    assert_eq!(fetched(&c.get(&id, &[])), b"text");
}

#[test]
fn what_cannot_be_sent_is_refused_with_its_cause() {
    let [a] = room(["a"]);
    assert!(
        a.home
            .program("mkfifo")
            .arg("pipe")
            .status()
            .unwrap()
            .success()
    );
    let _socket = UnixListener::bind(a.path("socket")).unwrap();
    symlink("loop", a.path("loop")).unwrap();
    fs::write(a.path("plain"), "text").unwrap();
    for (path, cause) in [
        ("missing", "there is no"),
        ("loop", "cannot read"),
        ("pipe", "is a pipe"),
        ("socket", "is a socket"),
        ("/dev/null", "is a device"),
        ("parlor/nodes/a/key", "keys and stores"),
        (".", "holds the keys"),
    ] {
        a.send(path, &[]).refused(6, cause);
    }
    a.send("plain", &["--to", "nobody"]).refused(6, "no member");
    a.send("plain", &["--wait", "1"]).refused(2, "Add --to");
    a.send("plain", &["--ttl", "0"]).refused(2, "--ttl");
    if !rustix::process::geteuid().is_root() {
        fs::set_permissions(a.path("plain"), PermissionsExt::from_mode(0o000)).unwrap();
        a.send("plain", &[]).refused(6, "Permission denied");
    }
    assert!(a.offers().is_empty() && a.stored_blobs().is_empty());
}

#[test]
fn a_repeat_with_the_same_op_offers_nothing_again() {
    let [a] = room(["a"]);
    assert_eq!(
        a.offer("log", "one", &["--op", "x"]),
        a.offer("log", "two", &["--op", "x"])
    );
    a.send("other", &["--op", "x"]).refused(4, "something else");
    assert_eq!((a.offers().len(), a.stored_blobs().len()), (1, 1));
}

#[test]
fn a_name_of_255_bytes_arrives_unchanged_and_can_still_be_numbered() {
    let [a] = room(["a"]);
    let name = "é".repeat(125) + "x.txt";
    a.offer(&name, "text", &[]);
    for _ in 0..2 {
        assert_eq!(fetched(&a.get(&name, &[])), b"text");
    }
    assert_eq!(a.received(), ["é".repeat(124) + "-2.txt", name]);
}
