use std::{
    fs,
    time::{Duration, Instant},
};

use super::*;
use crate::support::impostor::Impostor;

fn summary(node: &Node) -> String {
    node.text(&["room", "voters", ROOM])
}

#[test]
fn one_of_three_away_stops_nothing_and_two_give_exit_five_in_time_until_forced() {
    let [a, b, c] = voting(["a", "b", "c"]);
    assert!(!summary(&a).contains("They stop"));
    let frozen = c.freeze();
    let before = claim(&a, "x", &[]).data();
    b.stop();
    let unconfirmed = claim(&a, "y", &["--timeout", "1"]);
    unconfirmed.refused(5, "not confirmed in 1s");
    unconfirmed.refused(5, "--set self --force");
    assert_eq!(
        unconfirmed.envelope()["data"]["silent"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(a.ok(&["room", "board", ROOM])["confirmed"], false);

    act(&a, "voters", &["--set", "self", "--force"]).data();
    assert!(token(&claim(&a, "z", &[]).data()) > token(&before) + u64::from(u32::MAX));
    drop(frozen);
    claim(&c, "z", &[]).refused(1, "is held by a");
    claim(&b, "x", &[]).refused(1, "is held by a");
    act(&a, "voters", &["--auto"]).data();
    has_voters(&b, &[&a, &b, &c]);
}

#[test]
fn room_that_waits_for_all_gives_exit_five_with_one_away() {
    let [a, b, c] = ["a", "b", "c"].map(Node::new);
    a.ok(&["room", "create", ROOM, "--agreement", "all"]);
    for node in [&b, &c] {
        node.join(&a, "member");
    }
    trust_all(&[&a, &b, &c]);
    has_voters(&a, &[&a, &b, &c]);
    claim(&a, "x", &[]).data();
    let frozen = c.freeze();
    let unconfirmed = claim(&a, "y", &["--timeout", "1"]);
    unconfirmed.refused(5, "did not answer");
    assert!(
        unconfirmed.envelope()["data"]["silent"]
            .to_string()
            .contains(&c.fingerprint)
    );
    drop(frozen);
    claim(&a, "y", &[]).data();
}

#[test]
fn two_machines_are_warned_and_one_can_be_made_the_only_voter() {
    let [a, b] = voting(["a", "b"]);
    assert!(summary(&b).contains("make an always-on machine the only voter"));
    act(&b, "voters", &["--set", "b"]).refused(6, "this takes admin");
    a.stop();
    until("it says so", || {
        summary(&b).contains("Claims cannot be agreed now, for want of a")
    });
    a.ok(&["room", "voters", "--timeout", "30", "--set", "b", ROOM]);
    a.stop();
    claim(&b, "x", &[]).data();
}

#[test]
fn voters_follow_a_removal_and_a_departure_and_their_claims_are_freed() {
    let [a, b, c] = voting(["a", "b", "c"]);
    claim(&b, "x", &[]).data();
    claim(&c, "y", &[]).data();
    c.stop();
    assert_eq!(a.ok(&["room", "remove", ROOM, "c"])["advice"], Value::Null);
    has_voters(&a, &[&a, &b]);
    // It waits three seconds to be relieved, and gives advice only if that was not enough.
    let started = Instant::now();
    let left = b.ok(&["room", "leave", ROOM]);
    assert!(
        left["advice"].is_null() || started.elapsed() >= Duration::from_secs(3),
        "{left}"
    );
    has_voters(&a, &[&a]);
    b.stop();
    for work in ["x", "y"] {
        claim(&a, work, &[]).data();
    }
}

#[test]
fn removing_a_needed_voter_that_is_away_prints_the_line_that_mends_it() {
    let [a, b] = voting(["a", "b"]);
    b.stop();
    let advice = a.ok(&["room", "remove", ROOM, "b"])["advice"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        Outcome::of(
            a.home
                .program("sh")
                .args(["-c", advice.split('`').nth(1).unwrap()])
        )
        .code,
        Some(0)
    );
    claim(&a, "x", &[]).data();
}

#[test]
fn relay_votes_blind_and_one_node_votes_for_each_of_three_homes() {
    let [a, b] = voting(["a", "b"]);
    let relay = Node::new("relay");
    let second = a.home.node("second");
    a.trust(&second);
    second.join(&a, "member");
    relay.join(&a, "relay");
    has_voters(&b, &[&a, &b, &relay]);
    second.stop();
    a.stop();
    claim(&b, "x", &[]).data();
    relay.run(&["room", "board", ROOM]).refused(6, "relay");
}

#[test]
fn starting_a_node_starts_the_voters_of_its_home_unless_detached() {
    let [a] = room(["a"]);
    let [b, c] = ["b", "c"].map(|name| a.home.node(name));
    for node in [&b, &c] {
        node.join(&a, "member");
    }
    for node in [&b, &c] {
        a.trust(node);
    }
    for node in [&a, &b, &c] {
        has_voters(node, &[&a, &b, &c]);
    }
    until("b knows that it votes", || {
        b.dir().join("votes/voting").exists()
    });
    c.stop();
    let pids = [&a, &b].map(Node::pid);
    _ = pids.map(|pid| rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap());
    until("both are gone", || {
        [&a, &b]
            .iter()
            .all(|node| !node.client().is_running().unwrap())
    });
    claim(&a, "x", &[]).data();
    assert!(!c.client().is_running().unwrap());
}

#[test]
fn node_whose_votes_are_lost_or_damaged_does_not_vote_as_before() {
    let [a, b, c] = voting(["a", "b", "c"]);
    c.stop();
    for work in ["w", "x"] {
        claim(&b, work, &[]).data();
    }
    for node in [&a, &b] {
        node.stop();
    }
    fs::remove_dir_all(a.dir().join("votes").join(b.room_id().to_string())).unwrap();
    b.stop();
    a.start();
    claim(&c, "x", &["--timeout", "1"]).refused(5, "did not answer");
    b.start();
    has_voters(&c, &[&a, &b, &c]);

    b.stop();
    let log = files_under(&b.dir().join("votes"))
        .into_iter()
        .find(|file| file.extension().is_some())
        .unwrap();
    let mut bytes = fs::read(&log).unwrap();
    bytes[100] ^= 1;
    fs::write(log, bytes).unwrap();
    claim(&b, "x", &["--session", "other"]).refused(1, "is held by self");
    assert!(b.log().contains("starting as a new voter"));
}

#[test]
fn member_of_another_claims_protocol_is_named_with_exit_three() {
    const CLAIMS: &str = "/parlor/claims/1";
    let [a, b] = voting(["a", "b"]);
    let room = a.room_id();
    b.stop();
    let gone = || {
        until("b is gone", || {
            summary(&a).contains("for want of b.") && !summary(&a).contains("take part")
        })
    };
    gone();
    let silent_on_claims = Impostor::connect(b.identity(), &a, &[]);
    until("it is noticed", || {
        summary(&a).contains("b cannot take part")
    });
    claim(&a, "x", &[]).refused(3, "claims need b, but it runs a version");
    drop(silent_on_claims);
    gone();

    let later = Impostor::connect(b.identity(), &a, &[CLAIMS]);
    let mut wire = later.open(CLAIMS);
    until("it is noticed", || {
        wire.send(&(0u8, room, vec![2u8, 0])) && summary(&a).contains("b cannot take part")
    });
    claim(&a, "x", &[]).refused(3, "claims need b, but it speaks claims protocol 2");
    wire.send_bytes(&u32::MAX.to_be_bytes());
    assert_eq!(wire.receive_bytes(1), None);
}
