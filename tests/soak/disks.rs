//! What is acknowledged is on disk, and a disk that is full loses nothing.

use std::fs;

use crate::{member::Disk, support::*};

/// Traces a daemon's system calls into `trace` in its home, until dropped.
fn strace(node: &Node, options: &[&str]) -> Running {
    let pid = node.pid().as_raw_nonzero().to_string();
    let tracer = Running::start(
        node.home
            .program("strace")
            .args(["-f", "-y", "-o", "trace", "-p", &pid])
            .args(options),
    );
    let is_traced = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("status"))
            .map_or(true, |status| !status.contains("TracerPid:\t0\n"))
    };
    until("every thread is traced", || {
        fs::read_dir(format!("/proc/{pid}/task"))
            .unwrap()
            .flatten()
            .all(is_traced)
    });
    tracer
}

#[test]
fn post_and_vote_are_written_and_then_synced_before_their_answer() {
    let [a] = room(["a"]);
    a.ok(&["room", "claim", ROOM, "--work", "first"]);
    for (words, folder) in [
        (&["room", "post", ROOM, "hello"][..], "/log/"),
        (&["room", "claim", ROOM, "--work", "w"], "/votes/"),
    ] {
        until("the timeline has its claim", || !a.texts().is_empty());
        let _tracer = strace(&a, &["-e", "trace=write,pwrite64,sendto,fdatasync,fsync"]);
        a.ok(words);
        let answered = |trace: String| {
            trace
                .split_once(r#"{\"ok\""#)
                .map(|(before, _)| before.to_owned())
        };
        let before = eventually("the answer is traced", || {
            answered(fs::read_to_string(a.home.path().join("trace")).ok()?)
        });
        let calls: Vec<&str> = before
            .lines()
            .filter(|line| line.contains(folder))
            .collect();
        assert!(
            calls.iter().any(|call| call.contains("write"))
                && calls.last().unwrap().contains("sync("),
            "{before}"
        );
    }
}

#[test]
fn node_whose_syncs_fail_acknowledges_no_post_no_peers_entry_and_no_vote() {
    let [a, b] = team(["a", "b"]);
    until("both vote", || {
        a.ok(&["room", "voters", ROOM])["voters"]
            .as_array()
            .unwrap()
            .len()
            == 2
    });
    a.ok(&["room", "claim", ROOM, "--work", "first", "--timeout", "30"]);
    in_step(&[&a, &b]);
    let failing = strace(
        &b,
        &[
            "-e",
            "trace=fdatasync,fsync",
            "-e",
            "inject=fdatasync,fsync:error=EIO",
        ],
    );
    a.run(&["room", "claim", ROOM, "--work", "second", "--timeout", "2"])
        .refused(5, "b");
    a.run(&["room", "post", ROOM, "from a", "--wait", "2"])
        .refused(5, "did not reach");
    b.run(&["room", "post", ROOM, "from b"])
        .refused(6, "nothing was stored");
    drop(failing);
    b.hears("from a");
    a.ok(&["room", "claim", ROOM, "--work", "second", "--timeout", "60"]);
    assert!(!b.texts().contains(&"from b".to_owned()));
}

#[test]
fn full_disk_fails_posts_clearly_keeps_reading_and_resumes_unaided() {
    let [a, b] = team(["a", "b"]);
    b.post("before", &["--wait", "30"]);
    b.stop();
    let disk = Disk::under(&b.home);
    in_step(&[&a, &b]);
    b.hook("s");
    a.post("for the hook", &["--wait", "30"]);
    disk.fill();
    let long = "x".repeat(20_000);
    b.run(&["room", "post", ROOM, &long])
        .refused(6, "free some space");
    a.run(&[
        "room",
        "post",
        ROOM,
        &format!("meanwhile {long}"),
        "--wait",
        "1",
    ])
    .refused(5, "did not reach");
    assert!(b.hook("s").contains("for the hook"));
    b.kill();
    assert_eq!(b.texts(), ["before", "for the hook"]);

    disk.free();
    b.hears(&format!("meanwhile {long}"));
    b.post("after", &["--wait", "30"]);
    b.kill();
    assert_eq!((b.texts().len(), b.texts()), (4, a.texts()));
    b.stop();
}

#[test]
fn disk_that_fills_during_a_transfer_fails_it_clearly_and_gets_its_space_back() {
    let [a, b] = team(["a", "b"]);
    b.stop();
    let disk = Disk::under(&b.home);
    let bytes: Vec<u8> = (0..3_000_000).map(|at| (at % 251) as u8).collect();
    fs::write(a.home.path().join("large"), &bytes).unwrap();
    a.ok(&["room", "send", ROOM, "large"]);
    in_step(&[&a, &b]);

    // Progress is first reported once the space has been checked, and no byte comes before the thaw.
    let words = [
        "room",
        "get",
        ROOM,
        "large",
        "--dir",
        "parlor/in",
        "--timeout",
        "60",
    ];
    let frozen = a.freeze();
    let get = Running::start(b.command(&words).arg("--json"));
    assert_eq!(get.json()["status"], "progress");
    disk.fill_all_but(1_000_000);
    drop(frozen);
    let ended = std::iter::repeat_with(|| get.json())
        .find(|line| line["status"] != "progress")
        .unwrap();
    assert!(
        ended["error"]["message"]
            .to_string()
            .contains("The disk is full"),
        "{ended}"
    );
    let folder = b.home.path().join("parlor/in");
    assert_eq!(files_under(&folder), [] as [std::path::PathBuf; 0]);
    assert!(disk.free_bytes() > 900_000);

    b.run(&words).refused(6, "is too full");
    disk.free();
    b.ok(&words);
    assert!(fs::read(folder.join("large")).unwrap() == bytes);
    b.stop();
}

#[test]
fn revoking_removing_and_erasing_work_on_a_disk_that_another_program_has_filled() {
    let [a, b, c] = team(["a", "b", "c"]);
    a.stop();
    let disk = Disk::under(&a.home);
    in_step(&[&a, &b, &c]);
    let regretted = a.post("regretted", &[]);
    a.post("old", &[]);
    disk.fill();
    a.run(&["room", "post", ROOM, "more"])
        .refused(6, "kept for revoking");
    a.ok(&["trust", "remove", "b"]);
    a.ok(&["room", "remove", ROOM, "c"]);
    a.ok(&["room", "redact", ROOM, &regretted]);
    a.ok(&["room", "set", ROOM, "--retention", "1s", "--yes"]);
    until("all is erased", || {
        a.texts().is_empty() && b.texts().is_empty()
    });
    assert!(b.member(&c).is_none() && b.member(&a).unwrap()["trusts_me"] == false);
    a.stop();
}

#[test]
fn untrusted_member_gets_a_share_of_the_disk_and_the_rest_comes_with_trust() {
    let [a, heavy] = room(["a", "heavy"]);
    heavy.trust(&a);
    a.stop();
    let disk = Disk::of_size(&a.home, "64m");
    in_step(&[&a, &heavy]);
    let free = disk.free_bytes();
    let text = "x".repeat(500_000);
    heavy.post_all((0..40).map(|_| serde_json::json!({ "text": text })));
    until("all entries arrive", || {
        a.ok(&["room", "read", ROOM])["unreadable"] == 40
    });
    in_step(&[&a, &heavy]);
    assert!(
        free - disk.free_bytes() < 6_000_000,
        "{}",
        free - disk.free_bytes()
    );
    assert!(
        a.text(&["room", "status", ROOM])
            .contains("used up its share")
    );

    a.trust(&heavy);
    until("all can be read", || {
        a.ok(&["room", "read", ROOM, "--limit", "1"])["total"] == 40
    });
    a.stop();
}
