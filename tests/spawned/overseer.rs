use serde_json::Value;

use super::*;

const OVERSEER: &[&str] = &["--role", "overseer", "--room", ROOM];

fn task_in(result: &str) -> &str {
    result
        .split_once("- task ")
        .unwrap_or_else(|| panic!("{result}"))
        .1
        .split(' ')
        .next()
        .unwrap()
}

fn spawn(name: &str, prompt: &str) -> (&'static str, Value) {
    ("spawn_agent", json!({ "name": name, "prompt": prompt }))
}

/// Three tasks, each needing the one before: the first and the last for `ann`, the second for `bo`.
fn boss(request: &Request) -> Reply {
    let all = request.texts("tool");
    let asked = request.asked();
    let add = |title, after: &[&str]| {
        call(
            "task",
            json!({ "action": "add", "title": title, "depends_on": after }),
        )
    };
    match all.len() {
        0 => add("design", &[]),
        1 => add("build", &[task_in(all[0])]),
        2 => add("test", &[task_in(all[1])]),
        3 => calls([spawn("ann", task_in(all[0]))]),
        4 if asked.contains("`ann` reports") => calls([spawn("bo", task_in(all[1]))]),
        5 if asked.contains("`bo` reports") => call(
            "instruct_agent",
            json!({ "name": "ann", "prompt": task_in(all[2]) }),
        ),
        6 if asked.contains("`ann` reports") => say(format!("All three are done. Last: {asked}")),
        _ => say("waiting"),
    }
}

fn worker(request: &Request) -> Reply {
    let task = request.asked().lines().last().unwrap();
    match request.results()[..] {
        [] => calls(
            ["claim", "complete"].map(|action| ("task", json!({ "action": action, "task": task }))),
        ),
        [.., last] => say(if last.contains("completed") {
            "finished it"
        } else {
            last
        }),
    }
}

#[test]
fn overseer_with_two_children_finishes_three_dependent_tasks() {
    let [a, b] = team(["a", "b"]);
    let stage = Stage::on(a, |request| {
        if request.is_from("boss") {
            boss(request)
        } else {
            worker(request)
        }
    });
    stage.spawn("boss", &[OVERSEER, &["--accept-from", "b"]].concat());
    let report = b.ok(&[
        "agent",
        "ask",
        "a/boss",
        "--room",
        ROOM,
        "--question",
        "ship it",
        "--wait",
        "--timeout",
        "60",
    ]);
    let report = report["answer"].as_str().unwrap();
    assert!(
        report.starts_with("All three are done") && report.contains("\"finished it\""),
        "{report}"
    );
    let tasks = b.ok(&["room", "task", "list", ROOM]);
    let states: Vec<&Value> = tasks["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| &task["state"])
        .collect();
    assert_eq!(states, ["completed"; 3]);
    let tree = &stage.agent(&["hierarchy"]).data()["agents"][0];
    let children = tree["children"].as_array().unwrap().iter();
    let turns: Vec<_> = children
        .map(|child| {
            (
                child["name"].as_str().unwrap(),
                child["turns"].as_u64().unwrap(),
            )
        })
        .collect();
    assert_eq!(turns, [("ann", 2), ("bo", 1)]);
}

#[test]
fn depth_children_budget_and_permissions_only_shrink_down_the_tree() {
    let child = |name: &str, more: Value| {
        let mut arguments = spawn(name, "go").1;
        arguments
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        ("spawn_agent", arguments)
    };
    let greedy = json!({ "role": "overseer", "allow_write": false, "max_iterations": 999, "max_children": 999 });
    let [a] = room(["a"]);
    let stage = Stage::on(a, move |request| match request.texts("tool").len() {
        0 if request.is_from("boss") => calls([
            child("runner", json!({ "allow_commands": true })),
            child("deputy", greedy.clone()),
            child("second", json!({})),
            child("third", json!({})),
        ]),
        0 if request.is_from("deputy") => calls([
            child("deeper", json!({ "role": "overseer" })),
            child("writer", json!({ "allow_write": true })),
            child("leaf", json!({ "max_tokens": 999_999 })),
        ]),
        0 => calls([child("beneath", json!({}))]),
        _ => say("ok"),
    });
    stage.spawn(
        "boss",
        &[
            OVERSEER,
            &[
                "--allow-write",
                "--max-children",
                "2",
                "--max-tokens",
                "9107",
            ],
        ]
        .concat(),
    );
    stage.answer("boss", "go");
    until("the leaf has been refused", || {
        stage
            .server
            .requests()
            .iter()
            .any(|one| one.is_from("leaf") && one.has("no tool"))
    });
    let boss = stage
        .server
        .requests()
        .into_iter()
        .rfind(|request| request.is_from("boss"))
        .unwrap();
    assert!(
        boss.texts("tool")[0].contains("a permission that you lack")
            && boss.texts("tool")[3].contains("no more than 2 children")
    );

    let agents = stage.agent(&["list"]).data();
    let mut names: Vec<_> = agents["agents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| agent["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    assert_eq!(names, ["boss", "deputy", "leaf", "second"]);
    let deputy = stage.info("deputy");
    let leaf = stage.info("leaf");
    let limits = |agent: &Value| {
        ["max_depth", "max_children", "max_iterations", "max_tokens"]
            .map(|limit| agent["limits"][limit].as_u64().unwrap())
    };
    assert_eq!(
        [limits(&deputy), limits(&leaf)],
        [
            [2, 2, 40, 3000],
            [1, 2, 40, 3000 - INPUT_TOKENS - OUTPUT_TOKENS]
        ]
    );
    assert_eq!(
        leaf["permissions"],
        json!({ "write": false, "commands": false })
    );
}

/// An overseer whose child claims work and then waits in a command for the file `go`.
fn with_busy_child() -> (Stage, Running) {
    let busy = using(vec![
        ("claim", json!({ "work": "the-parser" })),
        (
            "run_command",
            json!({ "command": "echo $$ >> shell; until [ -e go ]; do sleep 0.05; done" }),
        ),
    ]);
    let [a] = room(["a"]);
    let stage = Stage::on(a, move |request| match request.texts("tool").len() {
        _ if request.is_from("ann") => busy(request),
        0 => calls([spawn("ann", "work")]),
        _ => say(request.asked().lines().next().unwrap()),
    });
    stage.spawn("boss", &[OVERSEER, &["--allow-commands"]].concat());
    let waiting = Running::start(&mut stage.asking("boss", "go"));
    until("the child is busy", || stage.file("shell").ends_with('\n'));
    (stage, waiting)
}

#[test]
fn killing_a_parent_ends_its_children_and_frees_their_claims() {
    let (stage, waiting) = with_busy_child();
    stage
        .node
        .run(&["room", "claim", ROOM, "--work", "the-parser"])
        .refused(1, "ann");
    let child = stage.info("ann")["pid"].to_string();
    assert_eq!(
        stage.agent(&["kill", "boss"]).data(),
        json!({ "killed": ["boss", "ann"], "released": ["the-parser"] })
    );
    stage
        .node
        .ok(&["room", "claim", ROOM, "--work", "the-parser"]);
    assert!(
        waiting.json()["error"]["message"]
            .as_str()
            .unwrap()
            .ends_with("[Stopped: it was killed]")
    );
    until("its processes have ended", || {
        [&child, &stage.file("shell")]
            .iter()
            .all(|pid| !is_alive(&stage.node.home, pid))
    });
    stage
        .agent(&["resume", "ann"])
        .refused(1, "Resume `boss` first");
}

#[test]
fn overseer_is_told_of_a_child_that_dies() {
    let (stage, waiting) = with_busy_child();
    stage.crash("ann");
    assert!(
        waiting.json()["data"]["answer"]
            .as_str()
            .unwrap()
            .contains("`ann` has stopped without a result")
    );
}

#[test]
fn resumed_overseer_gets_the_result_that_came_while_it_was_dead() {
    let (stage, waiting) = with_busy_child();
    until("the overseer waits", || {
        stage
            .server
            .requests()
            .iter()
            .filter(|one| one.is_from("boss"))
            .count()
            == 2
    });
    stage.crash("boss");
    std::fs::write(stage.workspace.join("go"), "").unwrap();
    stage.node.hears("done");
    stage.agent(&["resume", "boss"]).data();
    assert!(
        waiting.json()["data"]["answer"]
            .as_str()
            .unwrap()
            .ends_with("reports, as information: \"done\"")
    );
    assert_eq!(stage.file("shell").lines().count(), 1);
}
