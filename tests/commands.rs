//! What holds for every command.

use serde_json::json;

use crate::support::*;

#[test]
fn envelope_has_the_same_shape_for_a_result_a_failure_and_a_misuse() {
    let home = Home::new();
    let envelope = |words: &[&str]| {
        let outcome = Outcome::of(&mut home.parlor(words));
        let mut envelope = outcome.envelope();
        assert!(
            envelope["meta"]["ts"].take().as_str().unwrap().ends_with('Z')
                && outcome.stdout.lines().count() == 1
        );
        (outcome.code.unwrap(), envelope)
    };
    let data = json!({ "version": env!("CARGO_PKG_VERSION") });
    let expected = json!({ "version": 1, "status": "ok", "command": "version", "data": data, "meta": { "ts": null }, "error": {} });
    assert_eq!(envelope(&["--json", "version"]), (0, expected));
    for (words, exit, code) in [
        (&["room", "read", "nowhere", "--json"][..], 6, "not_found"),
        (&["room", "--json", "read"], 2, "usage"),
    ] {
        let (exited, failed) = envelope(words);
        assert_eq!(
            (exited, [&failed["status"], &failed["command"], &failed["error"]["code"]]),
            (exit, [&json!("error"), &json!("room/read"), &json!(code)])
        );
    }
}

#[test]
fn closed_pipe_ends_a_command_quietly() {
    let [a] = room(["a"]);
    a.post_all((0..1000).map(|_| json!({ "text": "x".repeat(200) })));
    let piped = Outcome::of(
        a.home.program("sh").args(["-c", "parlor --node a room read work --limit 1000 | head -1"]),
    );
    assert_eq!((piped.stderr.as_str(), piped.stdout.lines().count()), ("", 1));
}

#[test]
fn demo_shows_what_the_hook_gets_and_the_visitor_cannot_read_and_cleans_up() {
    let home = Home::new();
    let demo = Outcome::of(home.parlor(&["demo"]).env("TMPDIR", home.path()));
    assert_eq!(demo.code, Some(0), "{demo:?}");
    assert!(demo.stdout.contains(r#"to self, ask: "Which port does the API use?""#), "{}", demo.stdout);
    assert!(demo.stdout.contains("1 message from planner cannot be read"), "{}", demo.stdout);
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 0);
}
