use std::thread;

use crate::support::*;

/// What `node` owes, as `text: debt`.
fn owed(node: &Node) -> Vec<String> {
    let inbox = node.ok(&["room", "inbox"]);
    inbox["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| {
            format!(
                "{}: {}",
                one["text"].as_str().unwrap(),
                one["owed"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn ask_returns_the_recipients_answer_and_not_a_bystanders_or_an_acknowledgement() {
    let [a, b, c] = team(["a", "b", "c"]);
    let answer = thread::scope(|scope| {
        let asking = scope.spawn(|| a.ok(&["room", "ask", ROOM, "which port?", "--to", "b"]));
        let id = eventually("it arrives", || {
            b.ok(&["room", "inbox", ROOM])["messages"][0]["id"]
                .as_str()
                .map(str::to_owned)
        });
        c.hears("which port?");
        assert!(
            c.text(&["room", "status", ROOM])
                .contains("1 open question")
        );
        b.ok(&["room", "ack", ROOM, &id]);
        c.post("no idea", &["--re", &id, "--wait", "30"]);
        assert_eq!(owed(&b), ["which port?: answer"]);
        b.post("8080", &["--re", &id]);
        asking.join().unwrap()
    });
    assert_eq!(
        (&answer["message"]["text"], owed(&b)),
        (&"8080".into(), vec![])
    );
    assert!(!a.text(&["room", "status", ROOM]).contains("open question"));
}

#[test]
fn inbox_holds_each_message_until_what_it_asks_for_is_done() {
    let [a, b] = team(["a", "b"]);
    a.post("for everyone", &[]);
    a.post("for you", &["--to", "b"]);
    let receipt = a.post("confirm", &["--to", "b", "--ack"]);
    a.run(&["room", "ask", ROOM, "why?", "--to", "b", "--timeout", "0.1"])
        .refused(5, "stays open");
    in_step(&[&a, &b]);
    assert_eq!(owed(&b), ["for you: read", "confirm: ack", "why?: answer"]);
    b.texts();
    b.kill();
    assert_eq!(owed(&b), ["confirm: ack", "why?: answer"]);
    assert_eq!(
        b.ok(&["room", "ack", ROOM, &receipt]),
        b.ok(&["room", "ack", ROOM, &receipt])
    );
    in_step(&[&a, &b]);
    assert_eq!(
        (owed(&b), owed(&a)),
        (vec!["why?: answer".to_owned()], vec![])
    );
}

#[test]
fn overdue_answer_is_brought_up_three_times_at_most() {
    let [a, b] = team(["a", "b"]);
    b.hook("s");
    a.run(&["room", "ask", ROOM, "why?", "--to", "b", "--timeout", "0.2"])
        .refused(5, "did not answer");
    b.hears("why?");
    // Well past the last reminder, which comes at sixteen times the time-out.
    let asked = std::time::Instant::now();
    let mut reminders = 0;
    until("the time is over", || {
        let is_over = asked.elapsed().as_secs() >= 5;
        reminders += b.hook("s").matches("for an answer to \"why?\"").count();
        is_over
    });
    assert!((1..=3).contains(&reminders), "{reminders}");
}
