use std::{
    io::Read,
    os::unix::net::UnixListener,
    path::PathBuf,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use parlor_api::sessions::WAKE_NOTICE;

use super::*;

/// A wake takes a fraction of this. On a slow machine a wrong one is missed, and a right test never fails.
const SILENCE: Duration = Duration::from_millis(400);

/// Stands for one Claude Code process, with its inbox.
struct Claude<'a> {
    node: &'a Node,
    session: &'a str,
    socket: PathBuf,
    inbox: Receiver<String>,
}

impl<'a> Claude<'a> {
    fn idle(node: &'a Node, session: &'a str) -> Self {
        let (socket, (sender, inbox)) = (node.home.path().join(session), mpsc::channel());
        let listener = UnixListener::bind(&socket).unwrap();
        thread::spawn(move || {
            listener.incoming().try_for_each(|stream| {
                let mut text = String::new();
                stream.unwrap().read_to_string(&mut text).unwrap();
                sender.send(text)
            })
        });
        let claude = Self {
            node,
            session,
            socket,
            inbox,
        };
        claude.turn("hello");
        claude
    }

    fn fire(&self, name: &str, prompt: &str) -> Value {
        let mut hook = self.node.command(&["agent", "hook", "claude"]);
        hook.env("CLAUDE_CODE_MESSAGING_SOCKET", &self.socket)
            .env("CLAUDE_CODE_MESSAGING_TOKEN", "the-token");
        feed(
            &mut hook,
            json!({ "session_id": self.session, "hook_event_name": name, "prompt": prompt }),
        )
    }

    fn turn(&self, prompt: &str) -> Value {
        let context = self.fire("UserPromptSubmit", prompt);
        self.fire("Stop", "");
        context
    }

    #[track_caller]
    fn is_woken(&self) -> String {
        self.inbox
            .recv_timeout(Duration::from_secs(60))
            .expect("a wake")
    }

    fn sleeps_on(&self) -> bool {
        self.inbox.recv_timeout(SILENCE).is_err()
    }
}

#[test]
fn only_an_addressed_urgent_message_wakes_and_with_one_fixed_notice() {
    let [a, b] = team(["a", "b"]);
    let claude = Claude::idle(&b, "s");
    a.post("for all", &["--urgent"]);
    b.post("my own", &["--urgent", "--to", "self", "--session", "s"]);
    tell(&a, "no hurry", &[]);
    assert!(claude.sleeps_on());

    tell(&a, "first", &["--urgent"]);
    let lines: Vec<Value> = claude
        .is_woken()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let notice = lines[1]["message"]["content"]
        .as_str()
        .unwrap()
        .replace(char::is_numeric, "");
    assert_eq!(
        (&lines[0]["token"], notice),
        (&json!("the-token"), format!("{WAKE_NOTICE} (Notice )"))
    );
    tell(&a, "second", &["--urgent"]);
    assert!(claude.sleeps_on());
    holds(&claude.turn(WAKE_NOTICE), 1, "second");
    assert!(claude.sleeps_on() && files_holding(&b.dir(), "the-token").is_empty());

    b.stop();
    b.start();
    tell(&a, "after a restart", &["--urgent"]);
    claude.is_woken();
}

#[test]
fn one_session_is_woken_the_named_or_else_the_last_active_in_the_room() {
    let [a, b] = team(["a", "b"]);
    let [first, second] = ["first", "second"].map(|session| Claude::idle(&b, session));
    let wakes = |to: &str, woken: &Claude, other: &Claude| {
        a.post("up", &["--urgent", "--to", to]);
        woken.is_woken();
        assert!(other.sleeps_on());
        woken.turn(WAKE_NOTICE);
    };
    wakes("b", &second, &first);
    b.ok(&["session", "name", "reviewer", "--session", "first"]);
    wakes("b/reviewer", &first, &second);
    b.post("I am on it", &["--session", "first"]);
    second.turn("something else");
    wakes("b", &first, &second);
}

#[test]
fn working_closed_and_cleared_sessions_are_not_woken() {
    let [a, b] = team(["a", "b"]);
    let mut claude = Claude::idle(&b, "old");
    claude.fire("UserPromptSubmit", "work");
    tell(&a, "while working", &["--urgent"]);
    assert!(claude.sleeps_on());
    holds(&claude.fire("Stop", ""), 1, "while working");
    claude.fire("Stop", "");

    // Even if the end of the old one was not reported.
    claude.session = "new";
    claude.fire("SessionStart", "");
    a.post("too late", &["--urgent", "--to", "b/old", "--wait", "60"]);
    assert!(claude.sleeps_on());
    claude.fire("SessionEnd", "");
    tell(&a, "nobody there", &["--urgent"]);
    assert!(claude.sleeps_on());
}

#[test]
fn agents_that_answer_each_other_urgently_stop_being_woken_until_a_person_prompts() {
    let [a, b] = team(["a", "b"]);
    let agents = [Claude::idle(&b, "s"), Claude::idle(&a, "s")];
    tell(&a, "volley 0", &["--urgent"]);
    let reply = |from: usize, text: &str| {
        let to = &agents[1 - from].node.name;
        agents[from].node.post(
            text,
            &["--urgent", "--to", to, "--session", "s", "--wait", "60"],
        );
    };
    for volley in 0..8 {
        agents[volley % 2].is_woken();
        holds(
            &agents[volley % 2].turn(WAKE_NOTICE),
            1,
            &format!("volley {volley}"),
        );
        reply(volley % 2, &format!("volley {}", volley + 1));
    }
    assert!(agents[0].sleeps_on() && agents[0].fire("Stop", "").is_null());
    holds(&agents[0].turn("any news?"), 1, "volley 8");
    reply(0, "a fresh start");
    agents[1].is_woken();
}

#[test]
fn listener_is_given_the_notice_and_ends_with_its_harness() {
    let [a, b] = team(["a", "b"]);
    fire(&b, "opencode", "s", "SessionStart");
    let wakes = || b.ok(&["session", "list"])["sessions"][0]["wakes"] == true;
    let mut listener =
        Running::start(&mut b.command(&["agent", "listen", "opencode", "--session", "s"]));
    until("it listens", wakes);
    tell(&a, "up", &["--urgent"]);
    assert_eq!(
        listener.line_within(Duration::from_secs(60)).unwrap(),
        WAKE_NOTICE
    );
    drop(listener.child.stdin.take());
    until("it is gone", || !wakes());
}
