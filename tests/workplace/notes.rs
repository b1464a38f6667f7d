use crate::support::*;

fn put(node: &Node, name: &str, text: &str) {
    node.ok(&["room", "note", "put", ROOM, name, text]);
}

fn get(node: &Node, name: &str) -> String {
    node.ok(&["room", "note", "get", ROOM, name])["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn notes_edited_or_started_apart_merge_and_lose_nothing() {
    let [a, b] = team(["a", "b"]);
    put(&a, "Plan", "build\ntest\n");
    in_step(&[&a, &b]);
    b.stop();
    put(&a, "plan", "design\nbuild\ntest\n");
    put(&a, "new", "from a\n");
    a.stop();
    put(&b, "plan", "build\ntest\nship\n");
    put(&b, "new", "from b\n");
    in_step(&[&a, &b]);
    assert_eq!(
        [get(&a, "plan"), get(&b, "PLAN")],
        ["design\nbuild\ntest\nship\n"; 2]
    );
    assert!(
        get(&a, "new") == get(&b, "new")
            && ["from a\nfrom b\n", "from b\nfrom a\n"].contains(&&*get(&a, "new"))
    );

    b.ok(&["room", "note", "remove", ROOM, "new"]);
    in_step(&[&a, &b]);
    a.run(&["room", "note", "get", ROOM, "new"])
        .refused(6, "notes: \"Plan\".");
    put(&a, "new", "from a again");
    assert_eq!(get(&a, "new"), "from a again");
}

#[test]
fn edit_that_arrives_between_reading_and_writing_is_kept() {
    let [a, b] = team(["a", "b"]);
    put(&a, "plan", "build\n");
    let read = get(&a, "plan");
    in_step(&[&a, &b]);
    put(&b, "plan", "design\nbuild\n");
    in_step(&[&a, &b]);
    assert!(
        a.text(&["room", "note", "put", ROOM, "plan", &(read + "ship\n")])
            .contains("merged")
    );
    assert_eq!(get(&a, "plan"), "design\nbuild\nship\n");
    put(&a, "plan", "all new");
    assert_eq!(get(&a, "plan"), "all new");
    Outcome::fed(
        &mut a.command(&["room", "note", "put", ROOM, "plan", "-"]),
        "x".repeat(70_000),
    )
    .refused(6, "limit is 65536");
}

#[test]
fn note_that_arrives_after_a_session_found_none_is_kept() {
    let [a, b] = team(["a", "b"]);
    a.run(&["room", "note", "get", ROOM, "plan"])
        .refused(6, "there is no note");
    put(&b, "plan", "from b\n");
    in_step(&[&a, &b]);
    put(&a, "plan", "from a\n");
    let plan = get(&a, "plan");
    assert!(
        ["from a\nfrom b\n", "from b\nfrom a\n"].contains(&&*plan),
        "{plan}"
    );
}

#[test]
fn later_member_reads_a_departed_members_work_once_it_is_adopted() {
    let [a, b] = team(["a", "b"]);
    put(&b, "plan", "by b");
    let id = b.add_task("left behind", &[]);
    in_step(&[&a, &b]);
    put(&a, "plan", "by b and a");
    a.run(&["room", "adopt", ROOM, "b"])
        .refused(6, "still a member");
    a.ok(&["room", "remove", ROOM, "b"]);
    let c = Node::new("c");
    c.join(&a, "member");
    trust_all(&[&a, &c]);
    c.run(&["room", "note", "get", ROOM, "plan"])
        .refused(6, "cannot be read");
    assert!(c.task("show", &[&id]).data()["task"]["title"].is_null());

    for expected in [1, 0] {
        let adopted = a.ok(&["room", "adopt", ROOM, "b"]);
        assert_eq!([&adopted["tasks"], &adopted["notes"]], [expected; 2]);
    }
    in_step(&[&a, &c]);
    assert_eq!([get(&a, "plan"), get(&c, "plan")], ["by b and a"; 2]);
    let task = c.task("show", &[&id]).data()["task"].take();
    assert!(
        task["title"] == "left behind"
            && task["ready"] == true
            && task["history"][0]["by"]["alias"] == "a",
        "{task}"
    );
}
