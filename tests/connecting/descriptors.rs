//! A daemon that has run out of descriptors says so, and blames nothing else.

use std::{fs, path::Path};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::support::*;

/// Leaves the daemon one descriptor, for a command's connection. Returns the limit that it had.
fn leave_one_descriptor(daemon: Pid) -> Rlimit {
    let open = format!("/proc/{}/fd", daemon.as_raw_nonzero());
    let first_free =
        (0..).find(|number: &u64| !Path::new(&open).join(number.to_string()).is_symlink());
    let limit = Rlimit {
        current: first_free.map(|number| number + 1),
        ..getrlimit(Resource::Nofile)
    };
    prlimit(Some(daemon), Resource::Nofile, limit).unwrap()
}

#[test]
fn lack_of_descriptors_is_not_blamed_on_the_disk_or_a_folder() {
    let [a] = room(["a"]);
    fs::write(a.home.path().join("notes.txt"), "notes").unwrap();
    let daemon = a.pid();
    let usual = leave_one_descriptor(daemon);
    let send = || a.run(&["room", "send", ROOM, "notes.txt"]);
    let claim_in_a_new_room = || {
        let room =
            a.ok(&["room", "create", &format!("room-{}", rand::random::<u32>())])["room"].take();
        a.run(&["room", "claim", room.as_str().unwrap(), "--work", "x"])
    };
    for command in [&send as &dyn Fn() -> Outcome, &claim_in_a_new_room] {
        // A descriptor that the daemon closes meanwhile lets a command through.
        let outcome = eventually("the command fails", || {
            leave_one_descriptor(daemon);
            Some(command()).filter(|outcome| outcome.code != Some(0))
        });
        outcome.refused(6, "raise the limit");
        assert_ne!(outcome.envelope()["error"]["code"], "storage");
    }
    prlimit(Some(daemon), Resource::Nofile, usual).unwrap();
    a.ok(&["room", "send", ROOM, "notes.txt"]);
}
