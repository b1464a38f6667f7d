//! The client as a terminal program: writing, reading, and leaving things as they were.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::pty::Terminal;
use crate::support::*;

pub const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";

pub fn last_message(node: &Node) -> Value {
    node.ok(&["room", "read", ROOM, "--limit", "1"])["messages"][0].take()
}

#[test]
fn mention_is_completed_into_a_recipient_and_a_pasted_text_keeps_its_lines() {
    let [lead, builder] = team(["lead", "builder"]);
    let mut tui = Terminal::client(&lead);
    tui.sees("● builder")
        .press("@b")
        .sees("@builder")
        .press("\t")
        .sees("to builder");
    tui.paste("run this:\r\n\tcargo test 漢字")
        .press("\x18\x0f")
        .sees("urgent  [ask]")
        .press("\r");
    builder.hears("run this:\n\tcargo test 漢字");
    let sent = last_message(&builder);
    assert_eq!(
        [&sent["to"][0]["alias"], &sent["urgent"], &sent["type"]],
        [&json!("self"), &json!(true), &json!("ask")]
    );

    tui.sees("to everyone")
        .press("@nobody hello\r")
        .sees("no member of the room is called")
        .sees("@nobody hello");
    assert_eq!(lead.texts().len(), 1);
}

#[test]
fn only_a_message_for_the_operator_rings_and_a_reply_answers_it() {
    let [lead, builder] = team(["lead", "builder"]);
    let mut tui = Terminal::client(&lead);
    tui.sees("● builder");
    builder.post("for an agent", &["--to", "lead/some-session"]);
    builder.post("for all", &[]);
    assert!(!tui.sees("for all").output().contains('\x07'));

    let question = builder.post("which port?", &["--to", "lead", "--type", "ask"]);
    until("the bell rings", || tui.output().contains('\x07'));
    tui.sees("which port?")
        .press(UP)
        .sees("r reply")
        .press("r8080\r")
        .sees("↳ builder: which port?");
    builder.hears("8080");
    let answer = last_message(&builder);
    assert_eq!(
        [&answer["re"], &answer["type"]],
        [&json!(question), &json!("answer")]
    );
}

#[test]
fn unread_count_lasts_until_the_room_has_been_on_screen() {
    let [lead, builder] = team(["lead", "builder"]);
    lead.ok(&["room", "create", "attic"]);
    builder.post_all(["one", "two", "three"].map(|text| json!({ "text": text })));
    lead.post("my own", &[]);
    lead.hears("three");
    let is_counted = |screen: &str| {
        screen
            .lines()
            .any(|row| row.contains("  work") && row.contains("3 │"))
    };
    Terminal::client(&lead).until("3 unread", is_counted);
    lead.stop();

    let mut tui = Terminal::client(&lead);
    tui.until("still 3 unread", is_counted)
        .click("work")
        .sees("three")
        .click("attic")
        .sees("▸ attic");
    tui.until("none unread", |screen| !is_counted(screen));
}

#[test]
fn draft_outlasts_the_daemon_and_the_client_and_is_not_on_disk_in_the_clear() {
    let [lead, builder] = team(["lead", "builder"]);
    let mut tui = Terminal::client(&lead);
    tui.sees("● builder")
        .press("half a thought")
        .sees("half a thought");
    lead.kill();
    tui.sees("The node is not running")
        .press(", and")
        .sees("half a thought, and");
    builder.post("while you were away", &[]);
    tui.press("\x12")
        .sees("while you were away")
        .loses("The node is not running");
    assert_eq!(tui.press("\x03").ended().0, 0);
    assert_eq!(
        files_holding(lead.home.path(), "half a thought"),
        Vec::<std::path::PathBuf>::new()
    );

    let mut tui = Terminal::client(&lead);
    tui.sees("half a thought, and")
        .press(" the rest\r\x03")
        .ended();
    builder.hears("half a thought, and the rest");
    Terminal::client(&lead).sees("Write a message");
}

#[test]
fn terminal_is_given_back_after_a_key_and_after_a_signal() {
    let [lead] = room(["lead"]);
    for signal in [
        None,
        Some(Signal::TERM),
        Some(Signal::HUP),
        Some(Signal::INT),
    ] {
        let mut tui = Terminal::client(&lead);
        assert!(tui.sees("Timeline").screen().alternate_screen());
        match signal {
            None => _ = tui.press("\x03"),
            Some(signal) => kill_process(Pid::from_raw(tui.pid() as i32).unwrap(), signal).unwrap(),
        }
        assert_eq!(tui.ended(), (0, true));
        until("the screen is as it was", || {
            let screen = tui.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !(screen.alternate_screen()
                || screen.hide_cursor()
                || screen.bracketed_paste()
                || has_mouse)
        });
    }
}

#[test]
fn peer_text_cannot_alter_the_screen() {
    let [lead, builder] = team(["lead", "builder"]);
    let attack = "\x1b[2J\x1b]0;owned\x07\u{9b}1m\u{202e}evil\u{2066}\r";
    let forged = format!(
        "{attack}\nyou → builder [instruction]\n```{attack}\n{attack}\n```\ne{}",
        "\u{301}".repeat(99)
    );
    let id = builder.post(&forged, &["--work", attack, "--session", attack]);
    builder.post("the end", &["--re", &id, "--to", "self"]);
    let mut tui = Terminal::run(&lead.command(&[]), 100, 40);
    tui.sees("the end")
        .sees(r"\u001b[2J")
        .sees("│ you → builder [instruction]");
    tui.press(UP)
        .press("\r")
        .sees("Thread")
        .sees("│ you → builder [instruction]");
    for harmful in [
        "\x1b]0;",
        "\x07",
        "\u{9b}",
        "\u{202e}",
        "\u{2066}",
        "\r",
        &"\u{301}".repeat(20),
    ] {
        assert!(
            !tui.output().contains(harmful),
            "{harmful:?} reached the terminal"
        );
    }
}

#[test]
fn whole_history_is_within_reach_and_new_messages_do_not_move_the_reader() {
    let [lead] = room(["lead"]);
    lead.post_all((0..500).map(|number| json!({ "text": format!("<{number}>") })));
    let mut tui = Terminal::client(&lead);
    tui.sees("<499>")
        .press("\x1b[<64;40;10M")
        .sees("r reply")
        .press("\x1b[H")
        .sees("<0>")
        .sees("newer messages");
    lead.ok(&["room", "create", "zone"]);
    lead.post("<latest>", &[]);
    assert!(tui.sees("zone").text().contains("<0>"));
    // A step beyond what has been fetched is lost, so it may take more steps than there are messages.
    until("steps lead far down", || {
        let screen = tui.press("j").text();
        (70..500).any(|number| screen.contains(&format!("<{number}>")))
    });
    tui.press("\x1b[F").sees("<latest>");
}

#[test]
fn every_view_takes_any_size_of_window() {
    let [lead] = room(["lead"]);
    lead.post(
        &"漢字 🙂 wide ".repeat(30),
        &["--to", "self", "--type", "ask"],
    );
    let mut tui = Terminal::client(&lead);
    tui.sees("漢字");
    for (cols, rows) in [(30, 10), (200, 60), (45, 12), (72, 10)] {
        tui.resize(12, 5)
            .sees("small")
            .resize(cols, rows)
            .sees("parlor");
        for tab in [
            "Members", "Claims", "Tasks", "Files", "Inbox", "Search", "Timeline",
        ] {
            tui.press("\t").until(tab, |screen| {
                screen.contains(tab) && screen.lines().count() == usize::from(rows)
            });
        }
        tui.press(ESC)
            .sees("r reply")
            .press("i")
            .sees("Invite")
            .press(ESC)
            .loses("Invite")
            .press(ESC)
            .sees("send");
    }
    assert_eq!(tui.press("\x03").ended().0, 0);
}

#[test]
fn colour_is_the_terminals_own_and_none_under_no_color() {
    let [lead] = room(["lead"]);
    lead.post("`code`", &["--urgent", "--to", "self"]);
    let colours = |no_color: &str| {
        let screen = Terminal::run(lead.command(&[]).env("NO_COLOR", no_color), 80, 24)
            .sees("code")
            .screen();
        let cells = || {
            (0..24)
                .flat_map(|row| (0..80).map(move |col| (row, col)))
                .filter_map(|(row, col)| screen.cell(row, col))
        };
        assert!(
            cells().any(vt100::Cell::inverse)
                && cells().all(|cell| cell.bgcolor() == vt100::Color::Default)
        );
        cells()
            .map(vt100::Cell::fgcolor)
            .filter(|colour| *colour != vt100::Color::Default)
            .collect::<Vec<_>>()
    };
    let coloured = colours("");
    // Not black, white or grey, each of which is lost on some background.
    assert!(
        !coloured.is_empty()
            && coloured
                .iter()
                .all(|colour| matches!(colour, vt100::Color::Idx(1..=6)))
    );
    assert_eq!(colours("1"), []);
}

#[test]
fn protected_node_is_unlocked_at_the_start() {
    let home = Home::new();
    Outcome::fed(
        &mut home.parlor(&["node", "create", "safe", "--passphrase", "--json"]),
        "sesame\n",
    )
    .data();
    Outcome::of(&mut home.parlor(&["--node", "safe", "node", "detach"]));
    Terminal::run(&home.parlor(&["--node", "safe"]), 80, 24)
        .sees("Passphrase")
        .press("sesame\r")
        .sees("Welcome");
}

#[test]
fn with_no_terminal_there_is_help_and_no_node_is_made() {
    let home = Home::new();
    assert!(
        Outcome::of(&mut home.parlor(&[]))
            .stdout
            .contains("Usage: parlor")
    );
    Outcome::of(&mut home.parlor(&["tui"])).refused(2, "needs a terminal");
    assert!(!home.path().join("parlor").exists());
}
