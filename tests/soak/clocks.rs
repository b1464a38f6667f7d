//! One wrong clock does no lasting harm.

use std::fs;

use parlor_api::time::Time;
use serde_json::json;

use crate::{
    member::{run_on_its_own_clock, set_clock},
    support::*,
};

const DAY: i64 = 86_400;

/// Starts a stopped node with its date so many seconds from the true one.
fn start_with_clock(node: &Node, offset: i64) -> Running {
    set_clock(node, offset);
    run_on_its_own_clock(node, &[])
}

fn date_of(node: &Node, id: &str) -> Time {
    serde_json::from_value(node.ok(&["room", "show", ROOM, id])["message"]["ts"].take()).unwrap()
}

#[test]
fn clock_that_is_ahead_erases_no_message_and_no_offer_and_disturbs_no_order() {
    let [a, wrong, c] = team(["a", "wrong", "c"]);
    a.ok(&["room", "set", ROOM, "--retention", "30d"]);
    a.post("kept", &[]);
    fs::write(wrong.home.path().join("report"), "figures").unwrap();
    wrong.ok(&["room", "send", ROOM, "report"]);
    in_step(&[&a, &wrong, &c]);
    stop_all(&[&a, &wrong, &c]);

    // Alone, it has nobody to ask for the date.
    let daemon = start_with_clock(&wrong, 400 * DAY);
    let future = wrong.post("future", &[]);
    in_step(&[&a, &wrong, &c]);
    assert!(
        wrong
            .text(&["room", "status", ROOM])
            .contains("clock differs by 400d")
    );
    wrong.stop();
    drop(daemon);
    in_step(&[&a, &wrong, &c]);
    assert!(wrong.texts().contains(&"kept".to_owned()));
    a.ok(&["room", "get", ROOM, "report", "--dir", "in"]);
    for node in [&a, &wrong] {
        until("its date is corrected", || {
            date_of(node, &future).remaining().is_zero()
        });
    }

    c.stop();
    a.post_all((0..60).map(|number| json!({ "text": number.to_string() })));
    stop_all(&[&a, &wrong]);
    let newest = c.post("newest", &[]);
    in_step(&[&a, &c]);
    assert_eq!(
        (a.texts().last().unwrap().as_str(), a.texts()),
        ("newest", c.texts())
    );
    let before = a.ok(&["room", "read", ROOM, "--before", &newest, "--limit", "1"]);
    assert_eq!(before["messages"][0]["text"], "59");
}

#[test]
fn clock_that_is_behind_does_not_have_its_posts_expire_at_once() {
    let [a, wrong] = team(["a", "wrong"]);
    a.ok(&["room", "set", ROOM, "--retention", "1d"]);
    in_step(&[&a, &wrong]);
    stop_all(&[&a, &wrong]);
    let _daemon = start_with_clock(&wrong, -400 * DAY);
    let id = wrong.post("not old", &[]);
    a.hears("not old");
    assert!(date_of(&a, &id).elapsed().as_secs() < 600);
    wrong.stop();
}

#[test]
fn time_that_two_machines_agree_on_has_passed() {
    let [a, b] = team(["a", "b"]);
    a.ok(&["room", "set", ROOM, "--retention", "30d"]);
    a.post("old", &["--wait", "30"]);
    stop_all(&[&a, &b]);
    let _daemons = [&a, &b].map(|node| start_with_clock(node, 40 * DAY));
    until("it is erased", || {
        a.texts().is_empty() && b.texts().is_empty()
    });
    stop_all(&[&a, &b]);
}
