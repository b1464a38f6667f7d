//! No limit hides an item behind others that do not concern its reader.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

/// Runs turns until each of `ids` has been in a line that holds `phrase`, and none twice.
fn is_told_once_of_each(node: &Node, phrase: &str, ids: &[String]) {
    let mut told = BTreeSet::new();
    until("all are told", || {
        for line in node.hook("s").lines().filter(|line| line.contains(phrase)) {
            let id = ids.iter().find(|id| line.contains(*id)).unwrap();
            assert!(told.insert(id), "{line}");
        }
        told.len() == ids.len()
    });
}

#[test]
fn assignee_is_told_of_every_ready_task_however_many_there_are() {
    let [a] = room(["a"]);
    a.hook("s");
    let ids: Vec<String> = (0..25)
        .map(|number| a.add_task(&format!("job {number}"), &["--to", "self"]))
        .collect();
    is_told_once_of_each(&a, "and ready", &ids);
}

#[test]
fn question_behind_thousands_for_other_sessions_is_in_the_inbox_and_brought_up() {
    let [a] = room(["a"]);
    a.hook("s");
    a.run(&[
        "room",
        "ask",
        ROOM,
        "why?",
        "--to",
        "self/s",
        "--timeout",
        "0.05",
    ])
    .refused(5, "stays open");
    a.post_all(
        (0..2010).map(|_| json!({ "text": "not yours", "type": "ask", "to": ["self/other"] })),
    );

    let mut inbox = a.command(&["room", "inbox", "--json"]);
    let inbox = Outcome::of(inbox.env("CLAUDE_CODE_SESSION_ID", "s")).data();
    assert_eq!(
        (&inbox["messages"][0]["text"], &inbox["more"]),
        (&json!("why?"), &json!(false))
    );
    until("it is brought up", || {
        a.hook("s").contains("for an answer to \"why?\"")
    });

    let all = a.ok(&["room", "inbox", "--limit", "5000"]);
    assert!(
        all["messages"].as_array().unwrap().is_empty(),
        "a person's own questions are not owed"
    );
    let all = a.ok(&["room", "inbox", "--limit", "5000", "--session", "third"]);
    assert_eq!(
        (all["messages"].as_array().unwrap().len(), &all["more"]),
        (2011, &json!(false))
    );
}

#[test]
fn search_says_how_many_tasks_and_notes_its_limit_leaves_out() {
    let [a] = room(["a"]);
    for name in ["one", "two", "three"] {
        a.add_task(&format!("needle {name}"), &[]);
        a.ok(&["room", "note", "put", ROOM, name, "needle"]);
    }
    let found = a.text(&["room", "search", ROOM, "needle", "--limit", "1"]);
    assert!(
        found.contains("leaves out 2 more tasks and 2 more notes"),
        "{found}"
    );
}

#[test]
fn finished_task_is_in_no_briefing_and_no_inbox() {
    let [a, b] = team(["a", "b"]);
    let [finished, open] = ["finished", "open"].map(|title| a.add_task(title, &["--to", "b"]));
    a.task("cancel", &[&finished]).data();
    in_step(&[&a, &b]);
    for shown in [b.hook("new"), b.text(&["room", "inbox"])] {
        let is_assigned = |task: &str| shown.contains(&format!("{task} is assigned to you"));
        assert!(is_assigned(&open) && !is_assigned(&finished), "{shown}");
    }
}
