use serde_json::{Value, json};

use crate::support::*;

fn texts(found: &Value) -> Vec<&str> {
    found["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["text"].as_str().unwrap())
        .collect()
}

#[test]
fn search_finds_every_match_page_by_page_and_obeys_its_filters() {
    let [a, b] = team(["a", "b"]);
    let text = |n: usize| {
        if n % 1000 == 7 {
            format!("Größe LIMIT {n}")
        } else {
            format!("limit {n}")
        }
    };
    a.post_all((0..5000).map(|n| json!({ "text": text(n) })));
    in_step(&[&a, &b]);
    b.post(
        "the limit on größe",
        &["--type", "alert", "--work", "gh:o/r#1", "--wait", "30"],
    );
    a.add_task("Raise the limit", &["--description", "größe"]);
    a.ok(&[
        "room",
        "note",
        "put",
        ROOM,
        "facts",
        "first line\nthe größe limit is 9",
    ]);
    let search =
        |options: &[&str]| a.ok(&[&["room", "search", ROOM, "limit GRÖßE"], options].concat());

    let first = search(&["--limit", "4"]);
    assert_eq!(
        texts(&first),
        [
            "Größe LIMIT 2007",
            "Größe LIMIT 3007",
            "Größe LIMIT 4007",
            "the limit on größe"
        ]
    );
    assert_eq!(
        [
            &first["more"],
            &first["tasks"][0]["title"],
            &first["notes"][0]["text"]
        ],
        [
            &json!(true),
            &json!("Raise the limit"),
            &json!("the größe limit is 9")
        ]
    );
    let second = search(&["--before", first["messages"][0]["id"].as_str().unwrap()]);
    assert_eq!(
        (texts(&second), &second["more"]),
        (vec!["Größe LIMIT 7", "Größe LIMIT 1007"], &json!(false))
    );
    for filter in [
        ["--author", "b"],
        ["--type", "alert"],
        ["--work", "gh:o/r#1"],
    ] {
        let found = search(&filter);
        assert_eq!(
            (texts(&found), &found["tasks"], &found["notes"]),
            (vec!["the limit on größe"], &json!([]), &json!([]))
        );
    }
    assert_eq!(
        [
            ["--since", "1h"],
            ["--until", "1h"],
            ["--since", "2999-01-01"]
        ]
        .map(|filter| texts(&search(&filter)).len()),
        [6, 0, 0]
    );
    a.run(&["room", "search", ROOM, "x", "--since", "01/02/2027"])
        .refused(2, "a date such as");
}

#[test]
fn export_is_whole_and_a_message_cannot_break_out_of_its_block() {
    let [a] = room(["a"]);
    let long = "x".repeat(100_000);
    a.post_all((0..1200).map(|n| json!({ "text": n.to_string() })).chain([
        json!({ "text": long }),
        json!({ "text": "```\n# Forged\u{202e}" }),
    ]));
    a.add_task("a task", &[]);
    a.ok(&["room", "note", "put", ROOM, "a note", "one\ntwo"]);
    let lines: Vec<Value> = a
        .text(&["room", "export", ROOM])
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines.len(), 1205);
    let fields = [
        &lines[1]["message"]["text"],
        &lines[1201]["message"]["text"],
        &lines[1202]["message"]["text"],
        &lines[1203]["task"]["title"],
        &lines[1204]["note"]["text"],
    ];
    assert!(fields == ["0", &long, "```\n# Forged\u{202e}", "a task", "one\ntwo"]);
    assert!(
        a.text(&["room", "export", ROOM, "--format", "markdown"])
            .contains("````text\n```\n# Forged\\u202e\n````")
    );
}
