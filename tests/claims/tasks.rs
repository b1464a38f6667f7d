//! A task's id where a claim is meant.

use super::*;

#[test]
fn tasks_id_stands_for_its_claim_and_a_handoff_shows_as_reserved() {
    let [a, b] = voting(["a", "b"]);
    let id = a.add_task("work", &[]);
    let shown = |node: &Node| node.task("show", &[&id]).data()["task"].take();
    in_step(&[&a, &b]);
    claim(&b, &id, &[]).refused(2, "task claim");
    a.task("claim", &[&id]).data();
    claim(&b, &id[..6], &[]).refused(2, "is a task");
    act(&a, "renew", &[&id.to_uppercase()]).data();

    act(&a, "handoff", &[&id, "--to", "b"]).data();
    assert_eq!(shown(&a)["state"], "reserved");
    assert!(
        a.text(&["room", "task", "show", ROOM, &id])
            .contains("reserved, for b")
    );
    until("b has heard", || shown(&b)["state"] == "reserved");
    b.task("complete", &[&id])
        .refused(1, "Take it with `task claim`");
    act(&b, "decline", &[&id[..4]]).data();

    a.task("claim", &[&id]).data();
    act(&a, "handoff", &[&format!("task:{}", &id[..5]), "--to", "b"]).data();
    a.task("next", &[]).refused(1, "none of 1 open task");
    assert_eq!(b.task("next", &[]).data()["task"]["state"], "in_progress");
    claim(&b, &id, &["--adopt", "--session", "other"]).data();
    act(&b, "release", &[&id, "--session", "other"]).data();
    assert!(board(&a).is_empty());
}
