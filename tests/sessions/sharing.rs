use parlor_api::{
    messages::{Draft, Post},
    sessions::Fetch,
};
use serde_json::json;

use super::*;

/// A node with this many rooms, of which session `s` has heard.
fn with_rooms(count: usize) -> (Node, Vec<String>) {
    let node = Node::new("a");
    let create = |number| {
        node.ok(&["room", "create", &format!("r{number}")])["room"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let rooms = (0..count).map(create).collect();
    until("it is briefed", || node.hook("s").is_empty());
    (node, rooms)
}

fn post(node: &Node, room: &str, text: String, to: &[&str], urgent: bool) {
    let to = to.iter().map(ToString::to_string).collect();
    node.client()
        .call(&Post::one(
            room,
            Draft {
                text,
                to,
                urgent,
                ..Draft::default()
            },
        ))
        .unwrap();
}

#[test]
fn forty_busy_rooms_share_the_hook() {
    let (node, rooms) = with_rooms(40);
    rooms
        .iter()
        .for_each(|room| post(&node, room, "short".to_owned(), &[], false));
    assert_eq!(node.hook("s").matches("\"short\"").count(), 40);

    // Only some fit now, and those that were served have more news at every turn.
    let mut unserved: Vec<&String> = rooms.iter().collect();
    for _turn in 0..4 {
        rooms
            .iter()
            .for_each(|room| post(&node, room, "long ".repeat(40), &[], false));
        let context = node.hook("s");
        assert!(
            rooms.iter().all(|room| context.contains(&room[..10])),
            "{context}"
        );
        unserved.retain(|room| {
            !context
                .lines()
                .any(|line| line.starts_with("- ") && line.contains(&room[..10]))
        });
    }
    assert!(unserved.is_empty(), "{unserved:?}");
}

#[test]
fn urgent_message_passes_a_backlog_of_which_little_is_opened() {
    let (node, rooms) = with_rooms(3);
    for number in 0..30 {
        post(
            &node,
            &rooms[number % 3],
            format!("big {number}. {}", "x".repeat(3000)),
            &["self"],
            false,
        );
    }
    post(
        &node,
        &rooms[2],
        "stop the deploy".to_owned(),
        &["self/s"],
        true,
    );
    let mut hook = node.client();
    hook.caller.session = "s".to_owned();
    let waiting = hook.call(&Fetch::turn("claude")).unwrap();
    assert!(
        waiting
            .rooms
            .iter()
            .map(|news| news.addressed.len())
            .sum::<usize>()
            <= 4
    );
    drop(hook);

    let turns: Vec<String> = std::iter::repeat_with(|| node.hook("s"))
        .take_while(|turn| !turn.is_empty())
        .collect();
    assert!(turns[0].contains("stop the deploy"));
    let all = turns.concat();
    assert_eq!(all.matches("stop the deploy").count(), 1);
    assert!((0..30).all(|number| all.matches(&format!("big {number}.")).count() == 1));
}

#[test]
fn briefing_finds_a_question_behind_many_for_others_and_leaves_out_a_removed_member() {
    let [a, b] = team(["a", "b"]);
    b.post("from one who left", &["--to", "a", "--wait", "60"]);
    a.post("for the newcomer", &["--to", "self/new"]);
    a.post_all((0..250).map(|_| json!({ "text": "for another", "to": ["self/another"] })));
    a.ok(&["room", "remove", ROOM, "b"]);
    let briefing = a.hook("new");
    assert!(
        briefing.contains("for the newcomer") && !briefing.contains("one who left"),
        "{briefing}"
    );
}

#[test]
fn briefing_leaves_out_the_assignment_of_a_finished_task() {
    let [a, b] = team(["a", "b"]);
    let task = a.add_task("Fix the login", &["--to", "b"]);
    in_step(&[&a, &b]);
    assert!(b.hook("early").contains("assigned to you"));
    crate::claims::settled(|| a.task("cancel", &[&task])).data();
    in_step(&[&a, &b]);
    let briefing = b.hook("late");
    assert!(!briefing.contains("assigned to you"), "{briefing}");
}

#[test]
fn half_a_surrogate_pair_does_not_stop_the_hook() {
    let [a] = room(["a"]);
    a.post("news", &[]);
    let event = r#"{"session_id": "s", "prompt": "cut here \ud83d", "\udc00": 1}"#;
    until("it is delivered", || {
        let context = Outcome::fed(&mut a.command(&["agent", "hook", "claude"]), event).context();
        assert!(!context.contains("no hook event"), "{context}");
        context.contains("\"news\"")
    });
}

#[cfg(target_os = "linux")]
#[test]
fn message_comes_once_though_the_disk_takes_no_cursor() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let [a] = room(["a"]);
    a.stop();
    // A write past the limit then fails, as on a full disk, and does not kill the daemon.
    Outcome::of(
        a.home
            .program("sh")
            .args(["-c", "trap '' XFSZ; parlor --node a node attach --json"]),
    )
    .data();
    a.hook("s");
    a.post("only once", &[]);
    prlimit(
        Some(a.pid()),
        Resource::Fsize,
        Rlimit {
            current: Some(1),
            maximum: None,
        },
    )
    .unwrap();
    a.run(&["room", "post", ROOM, "no space"])
        .refused(6, "stored");
    assert!(a.hook("s").contains("only once"));
    assert_eq!(a.hook("s"), "");
}
