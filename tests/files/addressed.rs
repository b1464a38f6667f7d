//! Offers that are fetched at once.

use super::{liar::Liar, *};

#[test]
fn after_send_wait_the_sender_can_go_offline() {
    let [a, b, c] = team(["a", "b", "c"]);
    let bytes = [b"the secret plan".as_slice(), &content(1_000_000)].concat();
    let id = a.offer("model", &bytes, &["--to", "b", "--wait", "60"]);
    c.sees(&id, "offered");
    a.stop();
    b.kill();
    b.sees(&id, "stored");
    assert!(fetched(&b.get("model", &[])) == bytes);
    assert!(files_holding(&b.dir(), "the secret plan").is_empty() && c.stored_blobs().is_empty());
    c.get("model", &["--timeout", "1"]).refused(5, "is away");
    assert!(c.received().is_empty());

    a.ok(&["room", "unsend", ROOM, &id]);
    until("the copy is freed", || b.stored_blobs().is_empty());
}

#[test]
fn a_recipient_that_was_away_fetches_when_it_returns() {
    let [a, b] = team(["a", "b"]);
    b.stop();
    fs::write(a.path("late"), "text").unwrap();
    let waited = a.send("late", &["--to", "b", "--wait", "0.3"]);
    waited.refused(5, "did not reach b");
    b.sees(waited.envelope()["data"]["id"].as_str().unwrap(), "stored");
}

#[test]
fn a_damaged_copy_is_made_up_for_by_the_sender() {
    let [a, b] = team(["a", "b"]);
    let bytes = content(1_000_000);
    a.offer("model", &bytes, &["--to", "b", "--wait", "60"]);
    let damage = |node: &Node| {
        fs::File::options()
            .write(true)
            .open(&node.stored_blobs()[0])?
            .set_len(600_000)
    };
    damage(&b).unwrap();
    assert!(fetched(&b.get("model", &[])) == bytes);
    damage(&a).unwrap();
    b.get("model", &[])
        .refused(6, "snapshot of \"model\" is damaged");
}

#[test]
fn nothing_past_the_size_limit_or_the_quota_is_fetched_unasked() {
    let (a, mut liar) = Liar::beside_a_node();
    let mut address = |size| liar.announce("big", size, Hash::default(), false, Some(&a));
    let ids = [(1 << 30) + 1, 1 << 30, 1 << 30, 1 << 30, 1 << 30, 1].map(&mut address);
    until("the last is over the quota", || {
        liar.holding(&ids[5]) == [2, 1]
    });
    assert_eq!(liar.holding(&ids[0]), [2, 0]);
    assert_eq!(liar.holding(&ids[4]), [0, 0]);
}
