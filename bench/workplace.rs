//! Tasks, the inbox and search, in a small room and in a large one.

use std::time::Duration;

use parlor_api::workplace::{AddTask, TaskEdit};
use serde_json::json;

use crate::{
    prose::Prose,
    report::{Samples, Target::*, row},
    support::*,
};

const TASKS: usize = 10_000;
const MESSAGES: usize = 100_000;
const ROUNDS: usize = 100;

pub fn run() {
    tasks();
    messages();
}

/// `chains` lines of tasks in which each waits for the one before, so that so many are ready.
fn board(name: &str, chains: usize) -> Node {
    let [node] = room([name]);
    let mut client = node.client();
    let mut ids = Vec::new();
    for number in 0..TASKS {
        let depends_on = number
            .checked_sub(chains)
            .map(|before| ids[before..=before].to_vec())
            .unwrap_or_default();
        let edit = TaskEdit {
            title: Some(format!("Task number {number}")),
            depends_on,
            ..TaskEdit::default()
        };
        ids.push(
            client
                .call(&AddTask {
                    room: ROOM.to_owned(),
                    edit,
                    to: Option::None,
                })
                .unwrap()
                .task
                .task
                .id
                .to_string(),
        );
    }
    node
}

fn tasks() {
    let [empty] = room(["empty"]);
    let large = board("large", 100);
    let flat = board("flat", TASKS);
    for (node, ready) in [(&large, "100"), (&flat, "all")] {
        let mut list = Samples::default();
        (0..20).for_each(|_| {
            _ = list.run(
                &mut node.command(&["room", "task", "list", ROOM, "--ready"]),
                "",
            )
        });
        row(
            &format!("`task list --ready` among 10,000, {ready} ready"),
            list.median(),
            "ms",
            AtMost(15.0),
        );
    }
    let mut times: [[Samples; 2]; 2] = Default::default();
    for _ in 0..ROUNDS {
        for (node, [add, next]) in [&empty, &large].into_iter().zip(&mut times) {
            add.run(
                &mut node.command(&["room", "task", "add", ROOM, "--title", "One more"]),
                "",
            );
            let started = next.run(&mut node.command(&["room", "task", "next", ROOM]), "");
            node.ok(&[
                "room",
                "task",
                "complete",
                ROOM,
                started.split(' ').nth(1).unwrap(),
            ]);
        }
    }
    for (verb, (small, big)) in ["add", "next"].iter().zip(times[0].iter().zip(&times[1])) {
        row(
            &format!("`task {verb}` among 10,000"),
            big.median(),
            "ms",
            Times(1.5, "empty board", Some(small.median())),
        );
    }
}

fn messages() {
    let [a, b] = team(["a", "b"]);
    let mut prose = Prose::default();
    a.post("the zymurgy service is down", &[]);
    a.post_all((0..MESSAGES).map(|number| match number % 10 {
        0 => json!({ "text": prose.text(200), "to": ["b"], "type": if number % 1000 == 0 { "ask" } else { "info" } }),
        _ => json!({ "text": prose.text(200) }),
    }));
    in_step(&[&a, &b]);
    std::thread::sleep(Duration::from_secs(1));
    let mut inbox = Samples::default();
    let mut search = Samples::default();
    for _ in 0..20 {
        assert!(
            inbox
                .run(&mut b.command(&["room", "inbox"]), "")
                .contains("To answer")
        );
        assert!(
            search
                .run(&mut b.command(&["room", "search", ROOM, "zymurgy"]), "")
                .contains("is down")
        );
    }
    row(
        "`room inbox` among 100,000",
        inbox.median(),
        "ms",
        AtMost(5.0),
    );
    row(
        "`room search` for a word only in the oldest of 100,000",
        search.median(),
        "ms",
        AtMost(200.0),
    );
}
