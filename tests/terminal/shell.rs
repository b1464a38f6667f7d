//! Completions, through a real bash, and man pages.

use std::fs;

use crate::support::*;

/// What bash offers when Tab is pressed after `words`.
fn offered(home: &Home, words: &[&str]) -> Vec<String> {
    let script = r#"eval "$(parlor completions bash)"
        COMP_WORDS=(parlor "$@"); COMP_CWORD=$#
        _clap_complete_parlor parlor "${COMP_WORDS[$#]}"; printf '%s\n' "${COMPREPLY[@]}""#;
    let outcome = Outcome::of(
        home.program("bash")
            .args(["-c", script, "bash"])
            .args(words),
    );
    assert_eq!(outcome.stderr, "");
    outcome
        .stdout
        .lines()
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .map(str::to_owned)
        .collect()
}

/// Presses Tab again if need be, since completions do not wait for a slow daemon.
#[track_caller]
fn offers(home: &Home, words: &[&str], expected: &[&str]) {
    until(&format!("{words:?} offers {expected:?}"), || {
        offered(home, words) == expected
    });
}

#[test]
fn completions_know_rooms_and_aliases_and_offer_no_title_that_a_shell_would_run() {
    let [lead, _builder] = team(["lead", "builder"]);
    let odd = lead.ok(&["room", "create", "$(touch pwned)"])["room"]
        .as_str()
        .unwrap()[..10]
        .to_owned();
    offers(
        &lead.home,
        &["--node", "lead", "room", "post", ""],
        &[&odd, ROOM],
    );
    offers(
        &lead.home,
        &["room", "post", "--node", "lead", ROOM, "hi", "--to", "b"],
        &["builder"],
    );
    offers(
        &lead.home,
        &["--node", "lead", "agent", "spawn", "--accept-from", "b"],
        &["builder"],
    );
    offers(&lead.home, &["--node", "l"], &["lead"]);
}

#[test]
fn completions_offer_a_harness_only_where_it_is_taken() {
    let home = Home::new();
    assert_eq!(
        offered(&home, &["mux", "bind", ROOM, "--agent", "g"]),
        ["gemini"]
    );
    assert_eq!(offered(&home, &["agent", "kill", "g"]), [""; 0]);
    assert_eq!(
        offered(&home, &["agent", "spawn", "--harness", "g"]),
        [""; 0]
    );
}

#[test]
fn completions_make_no_node_start_no_daemon_and_wait_for_none() {
    let home = Home::new();
    assert_eq!(offered(&home, &["room", "read", ""]), [""; 0]);
    assert!(!home.path().join("parlor").exists());

    let [lead] = room(["lead"]);
    let frozen = lead.freeze();
    let started = std::time::Instant::now();
    assert_eq!(offered(&lead.home, &["--node", "lead", "tui", ""]), [""; 0]);
    assert!(
        started.elapsed().as_secs() < 20,
        "it waited as long as a command would"
    );
    drop(frozen);
    lead.stop();
    offered(&lead.home, &["--node", "lead", "tui", ""]);
    assert!(!lead.client().is_running().unwrap());
}

#[test]
fn every_command_has_a_man_page() {
    let home = Home::new();
    assert!(
        Outcome::of(&mut home.parlor(&["man"]))
            .stdout
            .contains(".TH parlor 1")
    );
    Outcome::of(&mut home.parlor(&["man", "--dir", "man/man1", "--json"])).data();
    let page = fs::read_to_string(home.path().join("man/man1/parlor-room-post.1")).unwrap();
    assert!(
        page.contains(r"\-\-urgent") && page.contains("tests pass"),
        "{page}"
    );
}
