//! A spawned agent's tools are held to the rule that all agents are.

use std::fs;

use super::*;

#[test]
fn no_tool_gives_a_spawned_agent_credentials_or_git() {
    let stage = Stage::new(using(vec![
        ("read_file", json!({ "path": ".env" })),
        ("read_file", json!({ "path": "nested/.git/config" })),
        (
            "search_files",
            json!({ "path": "prod.env", "pattern": "." }),
        ),
        (
            "edit_file",
            json!({ "path": ".env", "old": "buried", "new": "x" }),
        ),
        ("write_file", json!({ "path": ".env", "text": "x" })),
        ("send_file", json!({ "path": ".env" })),
        ("search_files", json!({ "pattern": "." })),
        ("list_files", json!({})),
    ]));
    fs::create_dir_all(stage.workspace.join("nested/.git")).unwrap();
    for name in [".env", "prod.env", "nested/.git/config"] {
        fs::write(stage.workspace.join(name), "buried treasure").unwrap();
    }
    fs::write(stage.workspace.join("plain"), "text").unwrap();
    stage.spawn("helper", &["--allow-write"]);
    stage.answer("helper", "go");

    let request = stage.server.last();
    let results = request.results();
    assert!(
        results[..6]
            .iter()
            .all(|result| result.contains("not for an agent")),
        "{results:?}"
    );
    assert_eq!(results[6..], ["plain:1: text\n", "plain\n"]);
    assert_eq!(stage.file(".env"), "buried treasure");
}
