//! What a person does from the client, checked on the other node.

use std::fs;

use super::{client::ESC, pty::Terminal};
use crate::support::*;

#[test]
fn two_newcomers_are_led_to_a_room_in_which_they_read_each_other() {
    let lead = Node::new("lead");
    let builder = Node::new("builder");
    let mut here = Terminal::client(&lead);
    let mut there = Terminal::client(&builder);
    here.sees("Welcome")
        .press("n\r")
        .sees("Title is needed")
        .press("work\r")
        .click("Invite another machine");
    here.sees("Lasts")
        .press("\r")
        .sees("ticket1")
        .press("y")
        .sees("Copied");
    let output = here.output();
    let copied = output
        .split_once("\x1b]52;c;")
        .unwrap()
        .1
        .split_once('\x07')
        .unwrap()
        .0;
    let ticket =
        String::from_utf8(data_encoding::BASE64.decode(copied.as_bytes()).unwrap()).unwrap();
    there
        .sees("Welcome")
        .press("j")
        .paste(&ticket)
        .press("\r")
        .sees("Joined room")
        .sees("1 member not trusted yet");

    here.press(ESC)
        .sees("1 member not trusted yet")
        .press("\tj")
        .sees("Press t")
        .press("tbuilder\r");
    here.paste(&lead.fingerprint)
        .press("\r")
        .sees("They differ");
    assert_eq!(lead.member(&builder).unwrap()["trusted"], false);
    here.press("\x15")
        .paste(&builder.fingerprint)
        .press("\r")
        .sees("Trusted builder");
    there
        .press("\t")
        .sees("It trusts you")
        .press("tlead\rsame\r")
        .sees("You can read each other now");
    there.sees("● lead").press("mhello\r");
    here.press("1").sees("builder → you").sees("hello");
}

#[test]
fn claims_and_tasks_are_steered_from_their_views() {
    let [lead, builder] = team(["lead", "builder"]);
    let mut tui = Terminal::client(&lead);
    tui.click("Claims")
        .sees("Nothing is claimed")
        .press("capi\t\t20m\r")
        .sees("is yours")
        .sees("20m");
    builder
        .run(&["room", "claim", ROOM, "--work", "api"])
        .refused(1, "lead");
    // A form takes the keys until its call returns, and the list behind it may change before that.
    tui.press("r\r").sees("Released").sees("Nothing is claimed");
    builder.ok(&["room", "claim", ROOM, "--work", "api"]);
    tui.sees("held by builder")
        .press("r\r")
        .sees("Confirm is needed")
        .press(ESC)
        .loses("Confirm");

    tui.press("4")
        .sees("There are no tasks")
        .press("aWrite the docs\r")
        .sees("is pending");
    tui.sees("○ Write the docs")
        .press("sbuilder\r")
        .sees("with builder");
    until("builder has the task", || {
        builder.ok(&["room", "task", "list", ROOM, "--mine"])["tasks"][0]["title"]
            == "Write the docs"
    });
    builder.ok(&["room", "task", "next", ROOM]);
    tui.sees("◐ Write the docs");
}

#[test]
fn files_are_fetched_and_sent() {
    let [lead, builder] = team(["lead", "builder"]);
    fs::write(builder.home.path().join("report.txt"), "all green").unwrap();
    builder.ok(&["room", "send", ROOM, "report.txt"]);
    let mut tui = Terminal::client(&lead);
    tui.sees("report.txt").click("Files").sees("SHA-256");
    let frozen = builder.freeze();
    tui.press("g\r").sees("░░░   0% of 9 B");
    drop(frozen);
    tui.sees("Saved");
    assert_eq!(
        fs::read_to_string(lead.home.path().join("report.txt")).unwrap(),
        "all green"
    );

    fs::write(lead.home.path().join("plan.txt"), "ship it").unwrap();
    tui.press("s~/plan.txt\r").sees("Offered");
    until("builder fetches it", || {
        builder.run(&["room", "get", ROOM, "plan.txt"]).code == Some(0)
    });
}

#[test]
fn search_and_inbox_lead_to_their_messages() {
    let [lead, builder] = team(["lead", "builder"]);
    builder.post("the needle", &["--to", "lead", "--ack"]);
    builder
        .post_all((0..200).map(|number| serde_json::json!({ "text": format!("straw {number}") })));
    let mut tui = Terminal::client(&lead);
    // The inbox's count moves the tab after it.
    tui.sees("straw 199").sees("Inbox 1");
    tui.click("Search")
        .press("NEEDLE")
        .sees("the needle")
        .press("\r\r")
        .sees("wants ack");
    tui.press("6")
        .sees("NEEDS")
        .press("a")
        .sees("Nothing waits for you");
    assert_eq!(
        lead.ok(&["room", "inbox"])["messages"],
        serde_json::json!([])
    );
}
