//! The names of claims and the choice of voters, in a room whose members run both versions.

use std::{fs, path::Path};

use crate::{machines::*, support::*};

fn claim(node: &Node, words: &[&str]) -> Outcome {
    let words = [&["room", "claim", ROOM, "--timeout", "60", "--json"], words].concat();
    Outcome::of(
        node.command(&words)
            .current_dir(node.home.path().join("api")),
    )
}

fn git(node: &Node, folder: &Path, words: &[&str]) {
    let mut git = node.home.program("git");
    git.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    ]);
    assert_eq!(
        Outcome::of(git.args(words).current_dir(folder)).code,
        Some(0)
    );
}

/// Gives each node a clone of one repository, in `api`.
fn share_a_repository(nodes: &[&Node]) {
    let origin = nodes[0].home.path().join("origin");
    fs::create_dir(&origin).unwrap();
    git(nodes[0], &origin, &["init", "-b", "main"]);
    git(
        nodes[0],
        &origin,
        &["commit", "--allow-empty", "-m", "first"],
    );
    for node in nodes {
        git(
            node,
            node.home.path(),
            &["clone", origin.to_str().unwrap(), "api"],
        );
    }
}

fn voter_count(node: &Node) -> Option<usize> {
    let voting = node.ok(&["room", "voters", ROOM]);
    (voting["changing"] == false).then(|| voting["voters"].as_array().unwrap().len())
}

#[test]
fn mixed_room_grants_no_item_twice_and_claims_live_at_the_upgrade_exclude_every_spelling() {
    let [a, b, c] = released_team(["a", "b", "c"]);
    share_a_repository(&[&a, &b, &c]);
    until("all vote", || voter_count(&a) == Some(3));
    claim(&a, &["--work", "gh:Acme/API#12", "--path", "Docs/New.md"]).data();
    let excludes_every_spelling = |rival: &Node| {
        for words in [
            ["--work", "gh:Acme/API#12"],
            ["--work", "https://github.com/acme/api/issues/12"],
            ["--path", "Docs/New.md"],
            ["--path", "docs"],
        ] {
            claim(rival, &words).refused(1, "is held by a");
        }
    };

    upgrade(&b);
    excludes_every_spelling(&b);
    claim(&b, &["--work", "Deploy", "--path", "Src/Net"]).data();
    claim(&c, &["--work", "Deploy"]).refused(1, "is held by b");
    claim(&c, &["--path", "Src/Net/dial.rs"]).refused(1, r#""Deploy", which is held by b"#);

    // Taking it up, the older node writes the claim's label anew.
    b.ok(&[
        "room",
        "handoff",
        ROOM,
        "deploy",
        "--to",
        "c",
        "--timeout",
        "60",
    ]);
    assert_eq!(
        claim(&c, &["--work", "Deploy"]).data()["paths"][0],
        "Src/Net"
    );
    claim(&b, &["--work", "DEPLOY"]).refused(1, "is held by c");

    for node in [&a, &c] {
        upgrade(node);
    }
    excludes_every_spelling(&c);
    assert_eq!(
        claim(&a, &["--work", "acme/api#12"]).data()["already"],
        true
    );
    a.ok(&["room", "release", ROOM, "gh:acme/api#12", "--timeout", "60"]);
    claim(&c, &["--work", "gh:Acme/API#12", "--path", "docs"]).data();
}

#[test]
fn older_members_choose_the_voters_until_all_have_upgraded_and_never_after() {
    let [a, b] = released_team(["a", "b"]);
    let observer = released("observer");
    observer.join(&a, "observer");
    until("the observer votes", || voter_count(&a) == Some(3));
    for node in [&a, &observer] {
        upgrade(node);
    }
    in_step(&[&a, &b, &observer]);
    a.ok(&["room", "claim", ROOM, "--work", "mixed", "--timeout", "60"]);
    assert_eq!(voter_count(&a), Some(3));

    upgrade(&b);
    until("the observer no longer votes", || {
        voter_count(&a) == Some(2)
    });
    for name in ["one", "two"] {
        let job = released(name);
        job.join(&a, "member");
        job.ok(&["room", "claim", ROOM, "--work", name, "--timeout", "60"]);
        assert_eq!(voter_count(&job), Some(2));
        job.stop();
    }
    b.ok(&[
        "room",
        "claim",
        ROOM,
        "--work",
        "afterwards",
        "--timeout",
        "60",
    ]);
}
