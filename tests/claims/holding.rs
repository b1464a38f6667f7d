use std::{process::Stdio, thread, time::Duration};

use super::*;

fn size_of_votes(node: &Node) -> u64 {
    let files = files_under(&node.dir().join("votes"));
    files
        .iter()
        .filter_map(|file| Some(file.metadata().ok()?.len()))
        .sum()
}

#[test]
fn eight_sessions_on_three_nodes_race_a_hundred_times_and_one_wins_each_time() {
    let nodes = voting(["a", "b", "c"]);
    let mut last_token = 0;
    for race in 0..100 {
        let racers: Vec<_> = (0..8)
            .map(|session| {
                let work = format!("item {race}");
                let name = format!("s{session}");
                let words = words("claim", &["--work", &work, "--session", &name, "--json"]);
                nodes[(session + race) % 3]
                    .command(&words)
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap()
            })
            .collect();
        let outcomes = racers
            .into_iter()
            .map(|racer| Outcome::from(racer.wait_with_output().unwrap()));
        let (won, lost): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.code == Some(0));
        let [winner] = &won[..] else {
            panic!("{won:?} {lost:?}")
        };
        let winner = winner.data();
        for loser in lost {
            loser.refused(1, "is held by");
            assert_eq!(loser.envelope()["data"]["session_id"], winner["session_id"]);
        }
        assert!(token(&winner) > last_token);
        last_token = token(&winner);
    }
}

#[test]
fn loser_is_told_who_holds_it_and_until_when_and_the_holder_is_told_already() {
    let [a, b] = voting(["a", "b"]);
    let first = claim(&a, "gh:acme/api#12", &["--ttl", "1h"]).data();
    assert_eq!(
        (&first["already"], &first["holder"]["alias"]),
        (&false.into(), &"self".into())
    );
    let lost = claim(&b, "gh:acme/api#12", &[]);
    lost.refused(1, r#""gh:acme/api#12" is held by a/"terminal" until 2"#);
    lost.refused(1, "(in 60m)");
    claim(&a, "gh:acme/api#12", &["--session", "other"]).refused(1, "--adopt");
    act(&b, "release", &["gh:acme/api#12"]).refused(1, "is held by a");
    let again = claim(&a, "gh:acme/api#12", &[]).data();
    assert_eq!(
        (&again["already"], token(&again)),
        (&true.into(), token(&first))
    );
    assert!(
        b.text(&["room", "board", ROOM])
            .contains(r#"gh:acme/api#12  held   a/"terminal""#)
    );

    act(&a, "renew", &["gh:acme/api#12", "--ttl", "2h"]).data();
    act(&a, "release", &["gh:acme/api#12"]).data();
    act(&a, "release", &["gh:acme/api#12"]).refused(1, "nobody holds");
    assert!(board(&b).is_empty());
    b.hears("released gh:acme/api#12");
    assert_eq!(
        b.texts(),
        ["claimed gh:acme/api#12", "released gh:acme/api#12"]
    );
}

#[test]
fn dead_holders_claim_lapses_and_its_late_release_and_renewal_are_refused() {
    let [a, b, _c] = voting(["a", "b", "c"]);
    let old = settled(|| claim(&a, "x", &["--ttl", "2s"])).data();
    a.kill();
    let new = eventually("it lapses", || {
        Some(claim(&b, "x", &[])).filter(|outcome| outcome.code != Some(1))
    })
    .data();
    assert!(token(&new) > token(&old));
    act(&a, "release", &["x"]).refused(1, "is held by b");
    act(&a, "renew", &["x"]).refused(1, "is held by b");
    assert_eq!(token(&board(&a)[0]), token(&new));
}

#[test]
fn grant_that_comes_after_its_time_has_run_out_is_not_confirmed() {
    let [a, b] = voting(["a", "b"]);
    let frozen = b.freeze();
    let before = size_of_votes(&a);
    let late = thread::scope(|scope| {
        let claiming = scope.spawn(|| claim(&a, "x", &["--ttl", "1"]));
        until("it is proposed", || size_of_votes(&a) != before);
        thread::sleep(Duration::from_secs(2));
        drop(frozen);
        claiming.join().unwrap()
    });
    late.refused(5, "its time had run out");
}

#[test]
fn claims_outlive_the_death_of_every_daemon_and_many_compactions() {
    let [a, b] = voting(["a", "b"]);
    let held = claim(&a, "kept", &["--ttl", "1h"]).data();
    let size = || size_of_votes(&b);
    let paths: Vec<String> = (0..200)
        .map(|number| format!("--path={number:x>200}"))
        .collect();
    let (paths, mut largest): (Vec<&str>, u64) = (paths.iter().map(String::as_str).collect(), 0);
    until("the votes are compacted", || {
        claim(&a, "wide", &paths).data();
        act(&a, "release", &["wide"]).data();
        largest = largest.max(size());
        size() < largest / 2
    });
    for node in [&a, &b] {
        node.kill();
    }
    a.start();
    claim(&b, "kept", &[]).refused(1, "is held by a");
    assert_eq!(token(&claim(&a, "kept", &[]).data()), token(&held));
}

#[test]
fn repeated_op_gives_the_first_result_only_while_it_is_true() {
    let [a] = room(["a"]);
    let first = claim(&a, "x", &["--op", "1"]).data();
    assert_eq!(claim(&a, "x", &["--op", "1"]).data(), first);
    claim(&a, "y", &["--op", "1"]).refused(4, "already used");
    let released = act(&a, "release", &["x", "--op", "2"]).data();
    assert_eq!(act(&a, "release", &["x", "--op", "2"]).data(), released);
    claim(&a, "x", &["--op", "1"]).refused(1, "has since ended");
}

#[test]
fn member_without_trust_contends_and_reads_no_name_and_no_disk_holds_one() {
    let [a, b] = room(["a", "b"]);
    claim(
        &a,
        "secret-work",
        &["--path", "secret-folder", "--session", "secret-session"],
    )
    .data();
    let seen = board(&b);
    assert!(!seen[0].to_string().contains("secret"), "{seen:?}");
    claim(&b, "secret-work", &[]).refused(1, r#""secret-work" is held by parlor1"#);
    for (node, name) in [&a, &b]
        .into_iter()
        .flat_map(|node| ["secret-work", "secret-folder"].map(|name| (node, name)))
    {
        assert_eq!(files_holding(&node.dir(), name), [] as [PathBuf; 0]);
    }
    claim(&b, "theirs", &[]).data();
    let sealed = board(&a)[1]["work"].as_str().unwrap().to_owned();
    act(&a, "release", &[&sealed, "--force"]).data();
    assert_eq!(board(&b).len(), 1);
}

#[test]
fn only_an_admins_operator_releases_by_force_and_observers_only_look() {
    let [a, b] = voting(["a", "b"]);
    let watcher = Node::new("watcher");
    watcher.join(&a, "observer");
    claim(&a, "x", &[]).data();
    act(&b, "release", &["x", "--force"]).refused(6, "this takes admin");
    let mut by_agent = a.command(&words("release", &["x", "--force"]));
    Outcome::of(
        by_agent
            .env("PARLOR_AGENT", "1")
            .env("PARLOR_NODE", "a")
            .env("PARLOR_SESSION", "s"),
    )
    .refused(6, "only the operator");
    claim(&watcher, "y", &[]).refused(6, "this takes member");
    until("the observer sees it", || board(&watcher).len() == 1);
}

#[test]
fn bad_requests_are_refused_and_a_peers_words_stay_on_their_line() {
    let [a, b] = voting(["a", "b"]);
    act(&a, "claim", &[]).refused(2, "--work");
    claim(&a, " ", &[]).refused(2, "--work takes");
    claim(&a, "x", &["--ttl", "0"]).refused(2, "--ttl");
    claim(&a, "two\nlines\u{1b}[2J", &[]).data();
    assert_eq!(board(&b).len(), 1);
    let shown = Outcome::of(&mut b.command(&["room", "board", ROOM])).stdout;
    assert!(
        shown.lines().count() == 2 && !shown.contains('\u{1b}'),
        "{shown}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn voter_that_cannot_store_gives_no_vote_and_recovers_unaided() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let [a, b] = voting(["a", "b"]);
    b.stop();
    // With the signal ignored, a write past the limit fails as on a full disk.
    assert!(
        b.home
            .program("sh")
            .args(["-c", "trap '' XFSZ; parlor --node b node attach"])
            .output()
            .unwrap()
            .status
            .success()
    );
    claim(&b, "before", &[]).data();
    let pid = b.pid();
    let limit = |current| {
        prlimit(
            Some(pid),
            Resource::Fsize,
            Rlimit {
                current,
                maximum: None,
            },
        )
        .unwrap()
    };
    limit(Some(1));
    claim(&a, "x", &["--timeout", "500ms"]).refused(5, "b did not answer");
    claim(&b, "y", &[]).refused(6, "store its votes");
    limit(None);
    claim(&a, "x", &[]).data();
    claim(&b, "x", &[]).refused(1, "is held by a");
}
