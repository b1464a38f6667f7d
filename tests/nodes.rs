use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::SystemTime,
};

use serde_json::json;

use crate::support::*;

#[test]
fn racing_commands_make_one_node_and_start_one_daemon() {
    let home = Home::new();
    let status = || Outcome::of(&mut home.parlor(&["node", "status", "--json"])).data();
    let seen: Vec<_> = thread::scope(|scope| {
        [(); 12]
            .map(|()| scope.spawn(status))
            .map(|racer| racer.join().unwrap())
            .into()
    });
    let daemons: BTreeSet<_> = seen
        .iter()
        .map(|status| format!("{} {}", status["pid"], status["fingerprint"]))
        .collect();
    assert_eq!(daemons.len(), 1);
    let log = fs::read_to_string(home.path().join("parlor/nodes/default/daemon.log")).unwrap();
    assert_eq!(log.matches("listening").count(), 1);
    Outcome::of(&mut home.parlor(&["node", "run"])).refused(6, "already running");
}

#[test]
fn no_acknowledged_post_is_lost_or_doubled_by_repeated_kills() {
    let [a, b] = team(["a", "b"]);
    let killing = AtomicBool::new(true);
    let post = |writer: usize| {
        let mut texts = Vec::new();
        let more = || killing.load(Ordering::SeqCst);
        while more() {
            let text = format!("{writer}-{}", texts.len());
            // A command that the kill cut short is repeated under the same operation id.
            until("a post is acknowledged", || {
                a.run(&["room", "post", ROOM, &text, "--op", &text]).code == Some(0)
            });
            texts.push(text);
        }
        texts
    };
    let mut acknowledged = thread::scope(|scope| {
        let writers = [0, 1, 2].map(|writer| scope.spawn(move || post(writer)));
        for round in 1..=12 {
            until("more is posted", || {
                a.run(&["room", "read", ROOM, "--limit", "0"]).envelope()["data"]["total"].as_u64()
                    > Some(round * 10)
            });
            _ = rustix::process::kill_process(
                if round % 4 == 0 { b.pid() } else { a.pid() },
                rustix::process::Signal::KILL,
            );
        }
        killing.store(false, Ordering::SeqCst);
        writers.map(|writer| writer.join().unwrap()).concat()
    });
    until("both are up", || {
        [&a, &b]
            .iter()
            .all(|node| node.run(&["node", "attach"]).code == Some(0))
    });
    in_step(&[&a, &b]);
    assert_eq!(a.texts(), b.texts());
    let mut stored = a.texts();
    stored.sort();
    acknowledged.sort();
    assert_eq!(stored, acknowledged);
}

#[test]
fn torn_tail_is_cut_off_and_a_lost_index_is_rebuilt_with_its_cursors() {
    let [a] = room(["a"]);
    a.post_all((0..6000).map(|n| json!({ "text": format!("old {n}") })));
    a.hook("s");
    a.post("kept", &[]);
    a.kill();
    let segment = files_under(&a.dir().join("log")).remove(0);
    let frame = fs::read(&segment).unwrap()[..20].to_vec();
    File::options()
        .append(true)
        .open(&segment)
        .unwrap()
        .write_all(&frame[..15])
        .unwrap();
    a.post("after the tear", &[]);
    a.stop();
    files_under(&a.dir().join("index/sled"))
        .iter()
        .for_each(|file| fs::write(file, "rubbish").unwrap());
    assert_eq!(a.texts()[5999..], ["old 5999", "kept", "after the tear"]);
    let turn = a.hook("s");
    assert!(turn.contains("kept") && !turn.contains("old"), "{turn}");
}

#[test]
fn upgraded_binary_replaces_the_daemon_and_keeps_it_unlocked() {
    let home = Home::new();
    let program = home.path().join("parlor-installed");
    let secret = home.path().join("secret");
    // By `cp`, since a file that this process had open for writing could not be run while others fork.
    let install = || {
        _ = fs::remove_file(&program);
        assert!(
            home.program("cp")
                .arg(PARLOR)
                .arg(&program)
                .status()
                .unwrap()
                .success()
        );
        File::open(&program)
            .unwrap()
            .set_modified(SystemTime::now())
            .unwrap();
    };
    let run = |words: &[&str]| {
        Outcome::of(
            home.program(&program)
                .args(words)
                .args(["--node", "n", "--json"]),
        )
    };
    install();
    fs::write(&secret, "sesame").unwrap();
    run(&[
        "node",
        "create",
        "n",
        "--passphrase",
        "--passphrase-file",
        "secret",
    ])
    .data();
    run(&["room", "create", ROOM, "--passphrase-file", "secret"]).data();
    install();
    thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| run(&["room", "post", ROOM, "across"]).data())))
    });
    assert_eq!(run(&["room", "read", ROOM]).data()["total"], 4);
    // An older program uses the newer daemon as it is.
    Outcome::of(&mut home.parlor(&["--node", "n", "--json", "node", "status"])).data();
    let log = fs::read_to_string(home.path().join("parlor/nodes/n/daemon.log")).unwrap();
    assert_eq!(log.matches("listening").count(), 2, "{log}");
}

#[test]
fn protected_node_opens_only_with_its_passphrase_however_the_file_was_saved() {
    let [a] = room(["a"]);
    let write = |name: &str, text: &str| fs::write(a.home.path().join(name), text).unwrap();
    write("clean", "open sesame");
    write("windows", "\u{feff}open sesame\r\n\r\n");
    write("wrong", "barley\n");
    a.ok(&["node", "passphrase", "--new-file", "clean"]);
    a.stop();
    a.run(&["room", "list"]).refused(6, "is locked");
    a.run(&["node", "attach", "--passphrase-file", "wrong"])
        .refused(6, "passphrase is wrong");
    assert!(a.hook("s").contains("is locked"));
    assert_eq!(a.ok(&["node", "id"])["fingerprint"], a.fingerprint);
    a.ok(&["room", "list", "--passphrase-file", "windows"]);
    a.run(&["node", "passphrase", "--remove"])
        .refused(6, "takes the present one");
    a.ok(&[
        "node",
        "passphrase",
        "--remove",
        "--passphrase-file",
        "clean",
    ]);
    a.stop();
    assert_eq!(a.ok(&["room", "list"])["rooms"][0]["title"], ROOM);
}

#[test]
fn node_listens_where_it_did_also_when_started_without_the_setting() {
    let a = Node::new("a");
    let addresses = || a.ok(&["node", "status"])["addresses"].take();
    let before = eventually("it listens", || {
        Some(addresses()).filter(|found| found[1].is_string())
    });
    a.stop();
    assert_eq!(a.ok(&["node", "list"])["nodes"][0]["running"], false);
    Outcome::of(
        a.command(&["node", "attach", "--json"])
            .env_remove("PARLOR_LISTEN"),
    )
    .data();
    until("it listens there again", || addresses() == before);
    a.stop();
    Outcome::of(
        a.command(&["node", "attach"])
            .env("PARLOR_LISTEN", "everywhere"),
    )
    .refused(2, "PARLOR_LISTEN holds");
}

#[test]
fn only_the_owner_can_enter_a_node_and_a_long_home_works() {
    let home = Home::new();
    let long = home.path().join("x".repeat(150));
    let run = |words: &[&str]| {
        Outcome::of(home.parlor(words).arg("--json").env("PARLOR_HOME", &long)).data()
    };
    run(&["room", "create", ROOM]);
    let modes = ["", "key", "socket"].map(|name| {
        long.join("nodes/default")
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o77
    });
    run(&["node", "detach"]);
    assert_eq!(modes, [0; 3]);
}

#[test]
fn passphrase_file_protects_a_new_node_and_the_variable_alone_only_unlocks() {
    let home = Home::new();
    fs::write(home.path().join("secret"), "sesame").unwrap();
    for words in [
        &["a", "--passphrase-file", "secret"][..],
        &["b", "--passphrase"],
        &["c"],
    ] {
        let mut create = home.parlor(&["node", "create", "--json"]);
        Outcome::of(create.args(words).env("PARLOR_PASSPHRASE_FILE", "secret")).data();
    }
    Outcome::of(&mut home.parlor(&[
        "--passphrase-file",
        "secret",
        "--json",
        "node",
        "create",
        "d",
    ]))
    .data();
    let nodes = Outcome::of(&mut home.parlor(&["node", "list", "--json"])).data();
    assert_eq!(
        [0, 1, 2, 3].map(|at| nodes["nodes"][at]["protected"] == true),
        [true, true, false, true]
    );
}

#[test]
fn background_client_that_calls_during_a_detach_does_not_start_the_node_again() {
    let a = Node::new("a");
    a.start();
    a.stop();
    // As the daemon answers a call that comes while it ends.
    let socket = a.dir().join("socket");
    let ending = UnixListener::bind(&socket).unwrap();
    let daemon = thread::spawn(move || {
        let mut call = BufReader::new(ending.accept().unwrap().0);
        assert_eq!((&mut call).lines().take(2).count(), 2);
        fs::remove_file(socket).unwrap();
        call.get_mut().write_all(b"\"upgrading\"\n").unwrap();
    });
    let error = a
        .client()
        .call(&parlor_api::nodes::Status)
        .map(drop)
        .unwrap_err();
    assert!(error.message.contains("is not running"), "{error}");
    daemon.join().unwrap();
}
