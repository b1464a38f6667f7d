use parlor_api::sessions::{Fetch, Host, Process};

use super::*;

fn fire(node: &Node, name: &str) {
    let event = serde_json::json!({ "session_id": "s", "hook_event_name": name });
    Outcome::of_hook(&mut node.command(&["agent", "hook", "codex"]), &event);
}

#[test]
fn urgent_post_that_wakes_nobody_says_why() {
    let [a, b] = team(["a", "b"]);
    let post =
        |options: &[&str]| a.text(&[&["room", "post", ROOM, "now", "--urgent"], options].concat());
    let says = |reason: &str| until(reason, || post(&["--to", "b"]).contains(reason));
    assert!(post(&[]).contains("names no recipient"));
    says("b has no live session");
    fire(&b, "SessionStart");
    says("no session of b can be woken");
    fire(&b, "UserPromptSubmit");
    assert!(!post(&["--to", "b"]).contains("It is posted, but"));
    b.stop();
    says("until that node connects");
}

#[test]
fn urgent_question_or_offer_that_wakes_nobody_says_why() {
    const WARNING: &str = "wakes nobody: self has no live session";
    let [a] = room(["a"]);
    let ask = |options: &[&str]| {
        let ask = [
            "room",
            "ask",
            ROOM,
            "now?",
            "--to",
            "self",
            "--timeout",
            "1",
        ];
        Outcome::of(&mut a.command(&[&ask, options].concat()))
    };
    ask(&["--urgent"]).refused(5, WARNING);
    assert!(ask(&["--urgent", "--json"]).stdout.contains(WARNING));
    assert!(!ask(&[]).stderr.contains(WARNING));

    fs::write(a.home.path().join("log"), "text").unwrap();
    let send = |options: &[&str]| {
        let send = ["room", "send", ROOM, "log", "--to", "self"];
        a.text(&[&send, options].concat())
    };
    assert!(send(&["--urgent"]).contains(WARNING));
    assert!(send(&["--urgent", "--json"]).contains(WARNING));
    assert!(!send(&[]).contains(WARNING));
}

#[test]
fn tool_for_an_urgent_question_that_wakes_nobody_says_why() {
    let [a] = room(["a"]);
    let mut client = a.client();
    let question =
        serde_json::json!({ "text": "now?", "to": "self", "urgent": true, "timeout": "1s" });
    let error = parlor_hooks::tools::call(&mut client, "ask", question).unwrap_err();
    assert!(
        error.message.contains("self has no live session"),
        "{error}"
    );
    assert!(error.message.contains("did not answer"), "{error}");
}

#[test]
fn session_whose_process_cannot_be_seen_is_not_shown_as_live() {
    let [a, b] = team(["a", "b"]);
    let mut hook = b.client();
    hook.caller.session = "boxed".to_owned();
    let host = Host {
        process: Some(Process {
            pid: 1,
            birth: u64::MAX,
        }),
        inbox: None,
    };
    hook.call(&Fetch {
        host: Some(host),
        ..Fetch::turn("claude")
    })
    .unwrap();
    assert_eq!(
        b.ok(&["session", "list"])["sessions"][0]["state"],
        "unknown"
    );
    let pong = a.text(&["room", "ping", ROOM, "b", "--timeout", "60"]);
    assert!(
        pong.contains("0 live sessions in this room, and 1 that may have ended"),
        "{pong}"
    );
}

#[test]
fn each_session_has_operation_ids_of_its_own() {
    let [a] = room(["a"]);
    let post = |session, text| a.post(text, &["--op", "1", "--session", session]);
    let first = post("one", "done");
    assert_ne!(post("two", "done"), first);
    post("three", "something else");
    assert_eq!(post("one", "done"), first);
    assert_eq!(a.texts(), ["done", "done", "something else"]);
}
