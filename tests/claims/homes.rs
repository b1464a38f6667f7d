//! A home that is moved, copied or renamed.

use std::fs;

use super::*;

fn home_of(node: &Node) -> PathBuf {
    node.home.path().join("parlor")
}

/// Two voters in one home, of which the first holds `deploy`.
fn sharing_a_home() -> [Node; 2] {
    let [a] = room(["a"]);
    let b = a.home.node("b");
    b.join(&a, "member");
    trust_all(&[&a, &b]);
    has_voters(&a, &[&a, &b]);
    claim(&a, "deploy", &[]).data();
    until("b has heard", || board(&b).len() == 1);
    [a, b]
}

/// A folder that nothing can be renamed onto, as the top of another disk.
fn empty_disk(node: &Node, name: &str) -> PathBuf {
    let disk = node.home.path().join(name);
    fs::create_dir_all(disk.join("lost+found")).unwrap();
    disk
}

fn move_to(node: &Node, folder: &Path) -> Outcome {
    node.run(&["node", "move", folder.to_str().unwrap()])
}

/// Puts a copy of the home in its place.
fn replace_with_copy(node: &Node) {
    let script = "mv parlor original && cp -a original parlor";
    assert_eq!(
        Outcome::of(node.home.program("sh").args(["-c", script])).code,
        Some(0)
    );
}

#[test]
fn moved_home_keeps_its_votes_and_claims_on_another_disk_on_the_same_and_back() {
    let [a, b] = sharing_a_home();
    let places = [
        empty_disk(&a, "disk"),
        a.home.path().join("renamed"),
        home_of(&a),
    ];
    for (number, place) in places.iter().enumerate() {
        assert_eq!(move_to(&a, place).data()["linked"], true);
        assert_eq!(
            home_of(&a).canonicalize().unwrap(),
            place.canonicalize().unwrap()
        );
        assert!(b.client().is_running().unwrap());
        claim(&b, "deploy", &[]).refused(1, "is held by a");
        claim(&b, &format!("work {number}"), &[]).data();
    }
    assert!(!home_of(&a).is_symlink());
    assert!(
        places[..2].iter().all(|place| place.is_symlink()),
        "a copy was left behind"
    );
    let mut beside = fs::read_dir(a.home.path()).unwrap();
    assert!(!beside.any(|entry| {
        entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with(".parlor-moved")
    }));
}

#[test]
fn move_that_cannot_be_made_changes_nothing() {
    let [a] = room(["a"]);
    let taken = repository(&a, "taken");
    let disk = empty_disk(&a, "disk");
    move_to(&a, &taken).refused(6, "is not empty");
    move_to(&a, &home_of(&a).join("inside")).refused(2, "lies inside it");
    move_to(&a, &a.home.path().join("unmounted/parlor")).refused(6, "nothing was moved");

    let in_use = fs::File::create(a.dir().join("in use")).unwrap();
    in_use.lock().unwrap();
    move_to(&a, &disk).refused(6, "is in use");
    assert_eq!(fs::read_dir(&disk).unwrap().count(), 1);
    assert!(a.client().is_running().unwrap());
    claim(&a, "x", &[]).data();
}

#[test]
fn copied_home_shows_the_claims_that_it_knew_and_grants_nothing_even_once_moved() {
    let [a, b] = sharing_a_home();
    for node in [&a, &b] {
        node.stop();
    }
    replace_with_copy(&a);
    move_to(&a, &empty_disk(&a, "disk")).data();
    for _restart in 0..2 {
        for node in [&a, &b] {
            node.start();
        }
        let shown = b.ok(&["room", "board", ROOM]);
        assert_eq!(
            (&shown["claims"][0]["work"], &shown["confirmed"]),
            (&"deploy".into(), &false.into())
        );
        claim(&b, "new", &["--timeout", "1"]).refused(5, "not confirmed");
        for node in [&a, &b] {
            node.stop();
        }
    }
    b.start();
    act(&a, "voters", &["--set", "self", "--force"]).data();
    claim(&b, "deploy", &[]).refused(1, "is held by");
}

#[test]
fn board_that_knows_of_no_claims_does_not_say_that_there_are_none() {
    let [a] = room(["a"]);
    claim(&a, "deploy", &[]).data();
    a.stop();
    fs::remove_dir_all(a.dir().join("votes")).unwrap();
    assert!(
        a.text(&["room", "board", ROOM])
            .contains("there may be some")
    );
}

#[test]
fn write_after_the_home_was_renamed_or_replaced_under_its_daemon_is_kept() {
    let [a] = room(["a"]);
    let stranger = Node::new("stranger");
    let renamed = a.home.path().join("renamed");
    let in_renamed =
        |words: &[&str]| Outcome::of(a.command(words).arg("--json").env("PARLOR_HOME", &renamed));
    fs::rename(home_of(&a), &renamed).unwrap();
    let trusted = in_renamed(&["trust", "add", "stranger", &stranger.fingerprint]);
    let posted = in_renamed(&["room", "post", ROOM, "after the rename"]);
    in_renamed(&["node", "detach"]).data();
    for outcome in [trusted, posted] {
        outcome.data();
    }
    assert!(!home_of(&a).exists(), "the old folder was made again");

    fs::rename(&renamed, home_of(&a)).unwrap();
    assert!(a.text(&["trust", "list"]).contains("stranger"));
    a.hears("after the rename");

    let pid = a.pid();
    replace_with_copy(&a);
    let original = parlor_api::Home::at(&a.home.path().join("original"))
        .unwrap()
        .node("a")
        .unwrap();
    until("the daemon has noticed by itself", || {
        !original.file("socket").exists()
    });
    assert_ne!(a.pid(), pid);
}
