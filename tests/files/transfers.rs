//! Long transfers between honest nodes, and what happens in the middle of them.

use rustix::process::{Signal, kill_process};

use super::*;

const LARGE: usize = 96 << 20;

/// A `get` that is part of the way through when `interrupt` is called. Returns its last envelope.
fn interrupted(getter: &Node, id: &str, interrupt: impl FnOnce()) -> Value {
    let before = getter.partial_len();
    let get = ["room", "get", ROOM, id, "--dir", "in", "--timeout", "60", "--json"];
    let running = Running::start(&mut getter.command(&get));
    until("bytes arrive", || getter.partial_len() > before);
    interrupt();
    loop {
        let envelope = running.json();
        if envelope["status"] != "progress" {
            return envelope;
        }
        assert!(envelope["data"]["total"] == LARGE && envelope["data"]["done"].is_u64(), "{envelope}");
    }
}

fn large_offer() -> (Node, Node, String) {
    let [a, b] = team(["a", "b"]);
    let id = a.offer("large", content(LARGE), &[]);
    b.sees(&id, "offered");
    (a, b, id)
}

#[test]
fn a_transfer_goes_on_after_either_side_is_killed() {
    let (a, b, id) = large_offer();
    let (sender, receiver) = (a.pid(), b.pid());
    let ended = interrupted(&b, &id, || kill_process(receiver, Signal::KILL).unwrap());
    assert_eq!(ended["status"], "error");
    let had = b.partial_len();
    assert!(!b.path("in/large").exists());

    let ended = interrupted(&b, &id, || {
        kill_process(sender, Signal::KILL).unwrap();
        until("the sender is gone", || !a.client().is_running().unwrap());
        assert!(!b.path("in/large").exists());
        a.start();
    });
    assert_eq!(ended["data"]["resumed"], had, "{ended}");
    assert!(fs::read(b.path("in/large")).unwrap() == content(LARGE));
    assert_eq!(b.received(), ["large"]);
}

#[test]
fn a_transfer_ends_with_the_trust() {
    let (a, b, id) = large_offer();
    let receiver = b.pid();
    let ended = interrupted(&b, &id, || {
        kill_process(receiver, Signal::STOP).unwrap();
        let removed = a.run(&["trust", "remove", "b"]);
        kill_process(receiver, Signal::CONT).unwrap();
        removed.data();
    });
    assert_eq!(ended["error"]["code"], "forbidden", "{ended}");
    assert!(b.partial_len() < LARGE as u64 && !b.path("in/large").exists());
}

#[test]
fn gets_of_one_offer_at_once_each_give_a_whole_file() {
    let [a, b] = team(["a", "b"]);
    let bytes = content(4 << 20);
    let id = a.offer("same", &bytes, &[]);
    b.sees(&id, "offered");
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| assert!(fetched(&b.get(&id, &[])) == bytes))));
    });
    assert_eq!(b.received(), ["same", "same-2", "same-3"]);
}
