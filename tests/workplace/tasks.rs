use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use parlor_api::workplace::NextTask;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::{
    claims::{settled, voting},
    support::*,
};

impl Node {
    /// `room task VERB work WORDS`, with time enough to agree on a busy machine.
    pub fn task(&self, verb: &str, words: &[&str]) -> Outcome {
        let agreed = ["next", "claim", "complete", "abandon", "block", "cancel"].contains(&verb);
        let patience: &[&str] = if agreed { &["--timeout", "30"] } else { &[] };
        self.run(&[&["room", "task", verb, ROOM], words, patience].concat())
    }

    pub fn add_task(&self, title: &str, options: &[&str]) -> String {
        self.task("add", &[&["--title", title], options].concat())
            .data()["task"]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn shown(&self, id: &str) -> Value {
        self.task("show", &[id]).data()["task"].take()
    }

    fn ready(&self) -> Vec<String> {
        let tasks = self.task("list", &["--ready"]).data()["tasks"].take();
        tasks
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["title"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn six_sessions_drain_a_graph_once_and_in_order_while_a_node_is_killed() {
    const TASKS: usize = 200;
    let nodes = team(["a", "b", "c"]);
    let mut rng = StdRng::seed_from_u64(1);
    let mut ids = Vec::<String>::new();
    let mut needs = HashMap::new();
    for number in 0..TASKS {
        let on: Vec<String> = (0..number.min(2))
            .map(|_| ids[rng.random_range(number.saturating_sub(20)..number)].clone())
            .collect();
        let options: Vec<&str> = on.iter().flat_map(|id| ["--depends-on", id]).collect();
        ids.push(nodes[0].add_task(&format!("task {number}"), &options));
        needs.insert(ids[number].clone(), on);
    }
    in_step(&nodes.each_ref());
    let worked = Mutex::new(Vec::<String>::new());
    let done = AtomicUsize::new(0);
    let work = |node: &Node, session: &str| {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(300);
        while done.load(Ordering::SeqCst) < TASKS {
            assert!(
                std::time::Instant::now() < deadline,
                "the graph did not drain"
            );
            let next = node.task("next", &["--session", session]).envelope();
            // A kill can take the answer after the task was given. The next refusal names it.
            let Some(id) = next["data"]["task"]["id"]
                .as_str()
                .or(next["data"]["held"][0].as_str())
            else {
                thread::sleep(std::time::Duration::from_millis(30));
                continue;
            };
            let mut worked = worked.lock().unwrap();
            assert!(
                !worked.iter().any(|earlier| earlier == id),
                "{id} was handed out twice"
            );
            assert!(
                needs[id].iter().all(|on| worked.contains(on)),
                "{id} was handed out too early"
            );
            worked.push(id.to_owned());
            drop(worked);
            until("it is completed", || {
                let outcome = node.task("complete", &[id, "--session", session]);
                outcome.code == Some(0) || outcome.stdout.contains("was completed by self")
            });
            done.fetch_add(1, Ordering::SeqCst);
        }
    };
    thread::scope(|scope| {
        let workers: Vec<_> = nodes
            .iter()
            .flat_map(|node| ["one", "two"].map(|session| scope.spawn(move || work(node, session))))
            .collect();
        for reached in [50, 120] {
            while done.load(Ordering::SeqCst) < reached
                && !workers.iter().any(|worker| worker.is_finished())
            {
                thread::sleep(std::time::Duration::from_millis(10));
            }
            rustix::process::kill_process(nodes[1].pid(), rustix::process::Signal::KILL).unwrap();
        }
    });
    for node in &nodes {
        until("all see it done", || {
            node.task("list", &["--open"]).data()["total"] == 0
        });
        node.task("next", &[]).refused(1, "no task is open");
    }
}

#[test]
fn completed_task_is_not_handed_out_to_a_node_that_has_not_heard() {
    let [a, b, c] = voting(["a", "b", "c"]);
    let id = a.add_task("once", &[]);
    in_step(&[&a, &b, &c]);
    c.stop();
    a.task("claim", &[&id]).data();
    a.task("complete", &[&id]).data();
    [&a, &b].into_iter().for_each(Node::stop);
    assert_eq!(c.ready(), ["once"]);
    c.run(&["room", "task", "next", ROOM, "--timeout", "0.3"])
        .refused(5, "");
    // The claim is under way before any peer is there to tell it.
    let claim = thread::scope(|scope| {
        let claim = scope.spawn(|| c.task("claim", &[&id]));
        b.start();
        claim.join().unwrap()
    });
    claim.refused(1, "was completed by a");
}

#[test]
fn assigned_task_is_not_given_to_a_node_that_remembers_an_old_claim_on_it() {
    let [a, b, c] = voting(["a", "b", "c"]);
    let id = a.add_task("theirs", &["--to", "c"]);
    in_step(&[&a, &b, &c]);
    c.task("claim", &[&id]).data();
    b.task("claim", &[&id]).refused(1, "held by c");
    until("b has heard", || b.shown(&id)["state"] == "in_progress");
    b.stop();
    c.ok(&[
        "room",
        "release",
        ROOM,
        &format!("task:{id}"),
        "--timeout",
        "30",
    ]);
    [&a, &c].into_iter().for_each(Node::stop);
    b.start();
    let claim = thread::scope(|scope| {
        let claim = scope.spawn(|| b.task("claim", &[&id]));
        a.start();
        claim.join().unwrap()
    });
    claim.refused(1, "assigned to c");
}

#[test]
fn task_cannot_be_claimed_a_second_time_as_plain_work() {
    let [a] = room(["a"]);
    let id = a.add_task("once", &[]);
    a.task("claim", &[&id]).data();
    let again = [
        "room",
        "claim",
        ROOM,
        "--work",
        &format!("task:{id}"),
        "--session",
        "other",
    ];
    a.run(&again).refused(2, "room task claim");
    a.ok(&[&again[..], &["--adopt"]].concat());
}

#[test]
fn next_task_can_be_asked_for_with_no_time_limit() {
    let [a] = room(["a"]);
    a.add_task("work", &[]);
    let next = NextTask {
        room: ROOM.into(),
        ttl: None,
        timeout: std::time::Duration::MAX,
    };
    a.client().call(&next).unwrap();
}

#[test]
fn wrong_task_state_or_holder_is_refused_and_changes_nothing() {
    let [a, b, c] = team(["a", "b", "c"]);
    let first = a.add_task("first", &["--path", "src"]);
    let second = a.add_task("second", &["--depends-on", &first[..6]]);
    in_step(&[&a, &b, &c]);
    b.task("claim", &[&first]).data();
    in_step(&[&a, &b, &c]);
    let before = eventually("c hears of the claim", || {
        Some(c.task("list", &[]).data()).filter(|list| list["tasks"][0]["state"] == "in_progress")
    });
    c.task("show", &["zz"]).refused(6, "there is no task");
    c.task("add", &["--title", "x", "--depends-on", "zz"])
        .refused(6, "there is no task");
    c.task("add", &["--title", " "]).refused(2, "title");
    c.task("claim", &[&first]).refused(1, "held by b");
    c.run(&[
        "room",
        "claim",
        ROOM,
        "--path",
        "src/main.rs",
        "--timeout",
        "30",
    ])
    .refused(1, "held by b");
    for (verb, options) in [
        ("complete", &[][..]),
        ("abandon", &[]),
        ("cancel", &[]),
        ("block", &["--reason", "x"]),
        ("assign", &["--to", "self"]),
    ] {
        c.task(verb, &[&[first.as_str()], options].concat())
            .refused(1, "in progress, held by b");
    }
    b.task("complete", &[&first, "--session", "other"])
        .refused(1, "--adopt");
    c.task("claim", &[&second]).refused(1, "waits for");
    c.task("complete", &[&second]).refused(1, "Claim it first");
    c.task("unblock", &[&second]).refused(1, "not blocked");
    c.task("edit", &[&first, "--depends-on", &second])
        .refused(1, "cycle");
    assert_eq!(c.task("list", &[]).data(), before);

    let done = b
        .task("complete", &[&first, "--notes", "see the diff"])
        .data()["task"]
        .take();
    let history: Vec<_> = done["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["what"].as_str().unwrap())
        .collect();
    assert_eq!(
        (history, &done["notes"]),
        (
            vec!["added", "started", "wrote notes", "completed"],
            &json!("see the diff")
        )
    );
    b.task("complete", &[&first]).refused(1, "was completed");
    c.ok(&[
        "room",
        "claim",
        ROOM,
        "--path",
        "src/main.rs",
        "--timeout",
        "30",
    ]);
    assert_eq!(c.task("next", &[]).data()["task"]["id"], second);
}

#[test]
fn task_is_ready_again_when_its_claim_or_its_assignee_is_gone() {
    let [a, b, c] = team(["a", "b", "c"]);
    let id = a.add_task("work", &[]);
    settled(|| a.task("claim", &[&id, "--ttl", "1"])).data();
    until("it lapses", || a.ready() == ["work"]);
    a.task("claim", &[&id]).data();
    assert_eq!(a.task("abandon", &[&id]).data()["task"]["ready"], true);
    a.task("claim", &[&id]).data();
    assert_eq!(
        a.task("block", &[&id, "--reason", "no key"]).data()["task"]["state"],
        "blocked"
    );
    a.task("next", &[]).refused(1, "none of 1 open task");
    a.task("unblock", &[&id]).data();

    a.task("assign", &[&id, "--to", "c"]).data();
    in_step(&[&a, &b, &c]);
    until("it is the assignee's to take", || c.ready() == ["work"]);
    b.task("claim", &[&id]).refused(1, "assigned to c");
    a.ok(&["room", "remove", ROOM, "c"]);
    until("the assignee is gone", || b.ready() == ["work"]);
    b.task("next", &[]).data();
    assert_eq!(a.task("cancel", &[&id]).data()["task"]["state"], "canceled");
    assert_eq!(a.ok(&["room", "board", ROOM])["claims"], json!([]));
}

#[test]
fn edits_made_apart_survive_and_their_cycle_is_shown() {
    let [a, b] = team(["a", "b"]);
    let one = a.add_task("one", &[]);
    let two = a.add_task("two", &[]);
    in_step(&[&a, &b]);
    b.stop();
    a.task("edit", &[&one, "--title", "renamed", "--depends-on", &two])
        .data();
    a.task("edit", &[&two, "--title", "by a"]).data();
    a.stop();
    b.task("edit", &[&one, "--description", "described"]).data();
    b.task("edit", &[&two, "--title", "by b", "--depends-on", &one])
        .data();
    in_step(&[&a, &b]);
    for node in [&a, &b] {
        let task = node.shown(&one);
        assert_eq!(
            [&task["title"], &task["description"]],
            ["renamed", "described"]
        );
        assert!(task["waits_for"].as_str().unwrap().contains("a cycle") && node.ready().is_empty());
        assert!(
            node.shown(&two)["problems"][0]
                .as_str()
                .unwrap()
                .contains("at the same time")
        );
    }
    assert_eq!(a.shown(&two)["title"], b.shown(&two)["title"]);
    b.task("edit", &[&one, "--drop-dependency", &two]).data();
    assert_eq!(b.ready(), ["renamed"]);
}

#[test]
fn untrusted_member_sees_that_tasks_exist_and_none_of_their_text() {
    let [a, b] = room(["a", "b"]);
    let id = a.add_task("needle", &["--description", "needle", "--path", "needle"]);
    a.add_task("needle too", &[]);
    a.task("claim", &[&id]).data();
    a.task("complete", &[&id, "--notes", "needle"]).data();
    a.ok(&["room", "note", "put", ROOM, "needle", "needle"]);
    in_step(&[&a, &b]);
    let list = b.task("list", &[]);
    let tasks = &list.data()["tasks"];
    assert_eq!(
        [&tasks[0]["state"], &tasks[1]["state"], &tasks[1]["title"]],
        [&json!("completed"), &json!("pending"), &Value::Null]
    );
    assert!(
        !(list.stdout + &b.task("show", &[&id]).stdout + &b.text(&["room", "export", ROOM]))
            .contains("needle")
    );
    b.task("next", &[]).refused(1, "none of 1 open task");
    assert_eq!(
        a.ok(&["room", "search", ROOM, "needle"])["tasks"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    for node in [a, b] {
        node.stop();
        assert!(files_holding(node.home.path(), "needle").is_empty());
    }
}

#[test]
fn hook_tells_an_assignee_once_when_its_task_is_ready_and_an_admin_when_work_stalls() {
    let [a, b] = team(["a", "b"]);
    _ = (a.hook("s"), b.hook("s"));
    let first = a.add_task("first", &[]);
    let second = a.add_task("second", &["--depends-on", &first, "--to", "b"]);
    in_step(&[&a, &b]);
    let turn = b.hook("s");
    assert!(
        turn.contains(&format!("to self, task, work \"task:{second}\""))
            && !turn.contains("and ready"),
        "{turn}"
    );
    a.task("next", &[]).data();
    a.task("complete", &[&first]).data();
    in_step(&[&a, &b]);
    assert!(
        b.hook("s")
            .contains("Task \"second\" is assigned to you, and ready")
    );
    assert!(!b.hook("s").contains("and ready"));
    b.task("block", &[&second, "--reason", "no key"]).data();
    in_step(&[&a, &b]);
    assert!(
        a.hook("s")
            .contains("Task \"second\" has stalled: blocked by \"no key\"")
    );
    assert!(!(a.hook("s") + &b.hook("s")).contains("stalled"));
    let screen = a.text(&["room", "status", ROOM]);
    assert!(
        screen.contains("1 open of 2")
            && screen.contains("no key")
            && screen.contains("Completed task"),
        "{screen}"
    );
}
