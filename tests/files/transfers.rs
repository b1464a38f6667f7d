//! Long transfers between honest nodes, and what happens in the middle of them.

use rustix::process::{Signal, kill_process};

use super::*;

const LARGE: usize = 96 << 20;

/// A `get` whose daemon is frozen in the first half of the transfer.
struct Caught {
    get: Running,
    frozen: Frozen,
    /// How many bytes an earlier `get` had left.
    had: u64,
}

fn catch(getter: &Node, id: &str) -> Caught {
    let words = [
        "room",
        "get",
        ROOM,
        id,
        "--dir",
        "in",
        "--timeout",
        "60",
        "--json",
    ];
    let whole = getter.path("in/large");
    eventually("a transfer is caught in time", || {
        let had = getter.partial_len();
        let get = Running::start(&mut getter.command(&words));
        until("bytes arrive", || {
            getter.partial_len() > had || whole.exists()
        });
        let caught = Caught {
            get,
            frozen: getter.freeze(),
            had,
        };
        if (1..LARGE as u64 / 2).contains(&getter.partial_len()) {
            return Some(caught);
        }
        caught.finish();
        fs::remove_file(&whole).unwrap();
        None
    })
}

impl Caught {
    /// Lets it go on, and returns its last envelope.
    fn finish(self) -> Value {
        drop(self.frozen);
        loop {
            let envelope = self.get.json();
            if envelope["status"] != "progress" {
                return envelope;
            }
            assert!(
                envelope["data"]["total"] == LARGE && envelope["data"]["done"].is_u64(),
                "{envelope}"
            );
        }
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
    let receiver = b.pid();
    let caught = catch(&b, &id);
    kill_process(receiver, Signal::KILL).unwrap();
    assert_eq!(caught.finish()["status"], "error");
    assert!(b.partial_len() > 0 && !b.path("in/large").exists());

    let caught = catch(&b, &id);
    a.kill();
    a.start();
    let had = caught.had;
    let ended = caught.finish();
    assert_eq!(ended["data"]["resumed"], had, "{ended}");
    assert!(fs::read(b.path("in/large")).unwrap() == content(LARGE));
    assert_eq!(b.received(), ["large"]);
}

#[test]
fn a_transfer_ends_with_the_trust() {
    let (a, b, id) = large_offer();
    let caught = catch(&b, &id);
    a.ok(&["trust", "remove", "b"]);
    let ended = caught.finish();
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
