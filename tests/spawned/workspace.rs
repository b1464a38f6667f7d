use std::{fs, os::unix::fs::symlink};

use super::*;

/// What each of the calls returned.
fn results(stage: &Stage, options: &[&str]) -> Vec<String> {
    stage.spawn("helper", options);
    stage.answer("helper", "go");
    stage
        .server
        .last()
        .results()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn path_outside_the_workspace_is_refused_however_it_is_spelled() {
    let node = Node::new("worker");
    let outside = node.home.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("secret"), "buried treasure").unwrap();
    let absolute = outside.join("secret").display().to_string();
    let paths = [
        "../outside/secret",
        &absolute,
        "door/secret",
        "door/new",
        "window",
        "dangling",
        "new/../../outside/new",
    ];
    let each = |path: &str| {
        [
            ("read_file", json!({ "path": path })),
            ("search_files", json!({ "path": path, "pattern": "." })),
            ("write_file", json!({ "path": path, "text": "overwritten" })),
        ]
    };
    let mut attempts: Vec<_> = paths.into_iter().flat_map(each).collect();
    attempts.push(("search_files", json!({ "pattern": "." })));
    let stage = Stage::on(node, using(attempts));
    for (link, target) in [("door", ""), ("window", "secret"), ("dangling", "new")] {
        symlink(outside.join(target), stage.workspace.join(link)).unwrap();
    }
    let mut results = results(&stage, &["--allow-write"]);
    assert_eq!(results.pop().unwrap(), "(nothing)");
    assert!(
        results.len() == 21
            && results
                .iter()
                .all(|result| result.contains("outside your workspace")),
        "{results:?}"
    );
    assert_eq!(
        files_under(&outside),
        files_holding(&outside, "buried treasure")
    );
}

#[test]
fn writing_and_commands_each_need_their_flag() {
    let attempts = vec![
        ("write_file", json!({ "path": "written", "text": "x" })),
        ("run_command", json!({ "command": "echo x > ran" })),
    ];
    for (options, expected) in [
        (AUTONOMOUS, ["", ""]),
        (&["--allow-write"], ["x", ""]),
        (&["--allow-commands"], ["", "x\n"]),
        (&[], ["", ""]),
    ] {
        let stage = Stage::new(using(attempts.clone()));
        let refused = results(&stage, options)
            .iter()
            .filter(|result| result.contains("you have no tool"))
            .count();
        assert_eq!([stage.file("written"), stage.file("ran")], expected);
        assert_eq!(
            refused,
            expected.iter().filter(|text| text.is_empty()).count()
        );
    }
}

#[test]
fn agent_writes_edits_lists_and_searches_and_keeps_out_of_git() {
    let stage = Stage::new(using(vec![
        (
            "write_file",
            json!({ "path": "src/a.txt", "text": "one\ntwo two\n" }),
        ),
        (
            "edit_file",
            json!({ "path": "src/a.txt", "old": "two", "new": "2" }),
        ),
        (
            "edit_file",
            json!({ "path": "src/a.txt", "old": "one", "new": "three" }),
        ),
        (
            "write_file",
            json!({ "path": ".git/hooks/pre-commit", "text": "x" }),
        ),
        (
            "get_file",
            json!({ "offer": "pre-commit", "dir": ".git/hooks" }),
        ),
        ("list_files", json!({})),
        ("search_files", json!({ "pattern": "t[w]o" })),
    ]));
    fs::write(stage.workspace.join(".gitignore"), "built\n").unwrap();
    fs::write(stage.workspace.join("built"), "two").unwrap();
    let results = results(&stage, &["--allow-write"]);
    assert!(
        results[1].contains("2 times")
            && results[3].contains("git's own")
            && results[4].contains("hidden"),
        "{results:?}"
    );
    assert_eq!(
        results[5..],
        [".gitignore\nsrc/a.txt\n", "src/a.txt:2: two two\n"]
    );
    assert_eq!(stage.file("src/a.txt"), "three\ntwo two\n");
}

#[test]
fn file_is_edited_and_searched_however_it_was_saved_and_a_cut_line_says_so() {
    let stage = Stage::new(using(vec![
        (
            "edit_file",
            json!({ "path": "dos", "old": "one\ntwo", "new": "1\n2" }),
        ),
        ("search_files", json!({ "pattern": "ripe$" })),
        ("read_file", json!({ "path": "long" })),
        ("run_command", json!({ "command": "cat long" })),
    ]));
    fs::write(stage.workspace.join("dos"), "one\r\ntwo\r\nripe\r\n").unwrap();
    fs::write(stage.workspace.join("latin"), b"caf\xe9\nripe\n").unwrap();
    fs::write(
        stage.workspace.join("long"),
        "x".repeat(40_000) + "\nnext\n",
    )
    .unwrap();
    let results = results(&stage, &["--allow-write", "--allow-commands"]);
    let is_cut = |result: &String| result.contains("x (line cut from 40000 bytes)\n");
    assert_eq!(
        (
            stage.file("dos").as_str(),
            results[1].as_str(),
            results[2..].iter().all(is_cut)
        ),
        ("1\r\n2\r\nripe\r\n", "dos:3: ripe\nlatin:2: ripe\n", true)
    );
    assert!(results[3].ends_with("\nnext\n"));
}

#[test]
fn command_acts_as_the_agents_session_without_the_key_and_leaves_nothing_running() {
    let run = |command: &str| {
        (
            "run_command",
            json!({ "command": command, "timeout_seconds": 30 }),
        )
    };
    let [a] = room(["a"]);
    let stage = Stage::on(
        a,
        using(vec![
            run("env > variables; cat dotenv"),
            run("parlor room post . 'from a shell' && parlor room create mine"),
            run("sleep 600 & echo $! > left; seq 100000"),
            (
                "run_command",
                json!({ "command": "sleep 600", "timeout_seconds": 1 }),
            ),
        ]),
    );
    fs::write(stage.workspace.join("dotenv"), format!("KEY={KEY}")).unwrap();
    let results = results(&stage, &["--allow-commands", "--room", ROOM]);
    assert!(
        !stage.file("variables").contains(KEY)
            && stage.file("variables").contains("PARLOR_NODE=a\n")
    );
    assert_eq!(results[0], "(exit status: 0)\nKEY=[key]");
    assert!(
        results[1].contains("only the operator") && results[3].starts_with("(ended after 1s)"),
        "{results:?}"
    );
    assert!(results[2].contains("lines left out") && results[2].ends_with("\n100000\n"));
    assert_eq!(
        stage.node.ok(&["room", "read", ROOM])["messages"][1]["session_name"],
        "helper"
    );
    until("what it left has ended", || {
        !is_alive(&stage.node.home, &stage.file("left"))
    });
}
