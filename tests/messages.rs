use serde_json::json;

use crate::support::*;

#[test]
fn message_arrives_with_all_its_fields_and_a_reply_goes_to_its_session() {
    let [a, b] = team(["a", "b"]);
    let id = a.post(
        "which port?",
        &[
            "--type",
            "ask",
            "--to",
            "b",
            "--urgent",
            "--work",
            "gh:o/r#1",
            "--session",
            "one",
            "--wait",
            "30",
        ],
    );
    let mut message = b.ok(&["room", "show", ROOM, &id])["message"].take();
    let expected = json!({
        "id": id, "author": a.fingerprint, "alias": "a", "session": "one", "type": "ask", "urgent": true, "re": null,
        "to": [{ "fingerprint": b.fingerprint, "alias": "self" }], "work": "gh:o/r#1", "text": "which port?",
    });
    message
        .as_object_mut()
        .unwrap()
        .retain(|name, _| expected.get(name).is_some());
    assert_eq!(message, expected);
    b.post("aside", &[]);
    b.post("8080", &["--re", &id, "--wait", "30"]);
    let thread = a.ok(&["room", "read", ROOM, "--thread", &id]);
    assert_eq!(
        thread["messages"][1]["to"],
        json!([{ "fingerprint": a.fingerprint, "alias": "self", "session": "one" }])
    );
    a.run(&["room", "post", ROOM, "x", "--to", "nobody"])
        .refused(6, "Its members:");
    a.run(&["room", "post", ROOM, "x", "--re", &"0".repeat(24)])
        .refused(6, "no readable message");
    a.run(&["room", "post", ROOM, "x", "--type", "two words"])
        .refused(2, "one word");
}

#[test]
fn repeat_of_an_operation_gives_the_first_result() {
    let [a] = room(["a"]);
    let first = a.post("once", &["--op", "1"]);
    a.kill();
    assert_eq!(a.post("once", &["--op", "1"]), first);
    a.run(&["room", "post", ROOM, "something else", "--op", "1"])
        .refused(4, "already used");
    a.post_all([(); 2].map(|()| json!({ "text": "twice in a batch", "op": "2" })));
    assert_eq!(a.texts(), ["once", "twice in a batch"]);
}

#[test]
fn wait_fails_while_the_recipient_is_away_and_the_post_still_goes() {
    let [a, b, _c] = team(["a", "b", "c"]);
    b.stop();
    a.post("any peer will do", &["--wait", "30"]);
    a.run(&["room", "post", ROOM, "for b", "--to", "b", "--wait", "0.3"])
        .refused(5, "did not reach b");
    b.hears("for b");
}

#[test]
fn batch_reads_the_same_however_it_was_saved_and_a_bad_line_posts_nothing() {
    let [a] = room(["a"]);
    let batch = |input: &str| {
        Outcome::fed(
            &mut a.command(&["room", "post", ROOM, "--batch", "--json"]),
            input,
        )
    };
    assert_eq!(
        batch("\u{feff}{\"text\":\"one\"}\r\n\r\n {\"text\":\"two\",\"type\":\"status\"}").data()["count"],
        2
    );
    let many = "{\"text\":\"fine\"}\n".repeat(1500);
    batch(&format!("{many}{{\"text\":\"x\",\"to\":[\"nobody\"]}}"))
        .refused(6, "nothing was posted: line 1501");
    batch(&format!("{many}{{\"txt\":\"x\"}}")).refused(2, "line 1501");
    assert_eq!(a.texts(), ["one", "two"]);
}

#[test]
fn pages_join_up_in_both_directions() {
    let [a] = room(["a"]);
    let ids = a.post_all((0..2500).map(|n| json!({ "text": n.to_string() })))["ids"].take();
    let ends = |options: &[&str]| {
        let page = a.ok(&[&["room", "read", ROOM], options].concat());
        let texts: Vec<usize> = page["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|m| m["text"].as_str().unwrap().parse().unwrap())
            .collect();
        assert!(texts.windows(2).all(|pair| pair[0] + 1 == pair[1]) && page["total"] == 2500);
        (texts[0], texts[texts.len() - 1])
    };
    let id = |n: usize| ids[n].as_str().unwrap();
    assert_eq!(ends(&[]), (2450, 2499));
    assert_eq!(ends(&["--after", id(10), "--limit", "2100"]), (11, 2110));
    assert_eq!(ends(&["--from", id(0), "--limit", "2"]), (0, 1));
    assert_eq!(
        ends(&["--before", id(2400), "--limit", "2100"]),
        (300, 2399)
    );
}

#[test]
fn long_message_is_listed_as_an_artifact_and_a_longer_one_is_refused() {
    let [a, b] = team(["a", "b"]);
    let post = |len: usize| {
        Outcome::fed(
            &mut a.command(&["room", "post", ROOM, "-", "--json", "--wait", "30"]),
            "é".repeat(len / 2),
        )
    };
    post((4 << 20) + 2).refused(6, "room send");
    let id = post(4 << 20).data()["id"].take();
    let listed = b.ok(&["room", "read", ROOM])["messages"][0].take();
    assert!(listed["artifact"] == id && listed["text"].as_str().unwrap().len() <= 1000);
    assert!(
        b.ok(&["room", "show", ROOM, id.as_str().unwrap()])["message"]["text"]
            == "é".repeat(2 << 20)
    );
}

#[test]
fn tail_prints_each_message_once_also_across_a_restart() {
    let [a, b] = team(["a", "b"]);
    let tail = b.tail(&a);
    b.kill();
    a.post("while it was down", &[]);
    b.start();
    a.post("after", &[]);
    let lines = [tail.json(), tail.json()];
    assert_eq!(
        lines
            .each_ref()
            .map(|line| &line["data"]["message"]["text"]),
        ["while it was down", "after"]
    );
    assert_eq!(
        (&lines[0]["status"], &lines[0]["command"]),
        (&json!("progress"), &json!("room/tail"))
    );
}
