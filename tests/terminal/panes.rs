//! Real tmux and zellij, each on sockets of its own, with scripts standing in for the harnesses.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use super::{client::last_message, pty::Terminal};
use crate::support::*;

/// Says how it was started, runs a hook that was installed for another node, and posts as an agent would.
const STAND_IN: &str = r#"#!/bin/sh
echo "$(basename "$0") started with [$*]"
echo "{\"session_id\": \"$$\"}" | parlor agent hook claude --node elsewhere >/dev/null
CLAUDE_CODE_SESSION_ID=$$ parlor room post . "$(basename "$0") is here" >/dev/null
exec cat
"#;

/// The operator's machine. Its multiplexers end when it is dropped.
struct Machine {
    lead: Node,
}

impl Machine {
    fn new() -> Self {
        let [lead] = room(["lead"]);
        fs::create_dir(lead.home.path().join("bin;")).unwrap();
        for harness in ["claude", "codex"] {
            let program = lead.home.path().join("bin;").join(harness);
            // Written by a child: a file that this process has open might be open in a fork, and not run.
            Outcome::fed(lead.home.program("tee").arg(&program), STAND_IN);
            fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
        }
        Self { lead }
    }

    fn with_agents() -> Self {
        let machine = Self::new();
        let [claude, reviewer] = ["claude", "reviewer"].map(|name| machine.lead.home.node(name));
        [&claude, &reviewer]
            .into_iter()
            .for_each(|agent| agent.join(&machine.lead, "member"));
        trust_all(&[&machine.lead, &claude, &reviewer]);
        machine
    }

    /// The last folder on its `PATH` ends in a character that means something to tmux.
    fn command(&self, program: &str, words: &[&str]) -> Command {
        let home = self.lead.home.path();
        let mut command = self.lead.home.program(program);
        let parlor = std::path::Path::new(PARLOR).parent().unwrap();
        let zellij = parlor.with_file_name("zellij").join("bin");
        let path = format!(
            "{0}/bin;:{1}:{2}:/usr/bin:/bin:{0}/bin;",
            home.display(),
            parlor.display(),
            zellij.display()
        );
        command
            .args(words)
            .env("PATH", path)
            .env("LANG", "C.UTF-8")
            .env("SHELL", "/bin/sh");
        command
            .env("TMUX_TMPDIR", home)
            .env("ZELLIJ_SOCKET_DIR", home.join("z"))
            .env("TMPDIR", home);
        command
    }

    fn mux(&self, words: &[&str]) -> Outcome {
        Outcome::of(
            self.command(PARLOR, &["--node", "lead", "--json", "mux"])
                .args(words),
        )
    }

    #[track_caller]
    fn tmux(&self, words: &[&str]) -> String {
        let outcome = Outcome::of(&mut self.command("tmux", words));
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        outcome.stdout.trim_end().to_owned()
    }

    #[track_caller]
    fn shows(&self, pane: &str, text: &str) {
        let read = || {
            self.mux(&["read", pane]).envelope()["data"]["text"]
                .as_str()
                .map(str::to_owned)
        };
        until(&format!("pane {pane} shows {text}"), || {
            read().is_some_and(|shown| shown.contains(text))
        });
    }

    fn panes(&self) -> Vec<Value> {
        self.mux(&["list"]).data()["panes"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Checks that each pane has started, and acts as its own node in the room.
    fn create(&self, with: &str) {
        let words = [
            "create",
            ROOM,
            "--agent",
            "claude",
            "--agent",
            "codex=reviewer",
            "--with",
            with,
            "--name",
            "s",
        ];
        self.mux(&words).data();
        let bound: Vec<Value> = self
            .panes()
            .iter()
            .map(|pane| json!([pane["name"], pane["node"], pane["with"]]))
            .collect();
        let expected = [
            ["claude", "claude"],
            ["client", "lead"],
            ["reviewer", "reviewer"],
        ];
        assert_eq!(
            bound,
            expected.map(|[name, node]| json!([name, node, with]))
        );
        for (text, node) in [("claude is here", "claude"), ("codex is here", "reviewer")] {
            self.lead.hears(text);
            let page = self.lead.ok(&["room", "read", ROOM]);
            let message = page["messages"]
                .as_array()
                .unwrap()
                .iter()
                .find(|message| message["text"] == text);
            assert_eq!(message.unwrap()["alias"], node);
        }
        self.mux(&words).refused(6, "is open already");
    }

    fn check_panes(&self) {
        self.shows("claude", "claude started with []");
        self.shows("work/reviewer", "codex started with [--no-daemon]");
        self.shows("client", "codex is here");
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        _ = self.command("tmux", &["kill-server"]).output();
        // Zellij now and then overlooks a session.
        (0..3).for_each(|_| {
            _ = self
                .command("zellij", &["kill-all-sessions", "--yes"])
                .output()
        });
    }
}

#[test]
fn create_launches_nothing_for_an_agent_or_for_a_node_that_is_not_ready() {
    let machine = Machine::new();
    let create = |agent| machine.mux(&["create", ROOM, "--with", "tmux", "--agent", agent]);
    create("claude").refused(6, "parlor agent setup claude --room");
    let second = create("claude=second");
    second.refused(6, "| parlor --node second room join -");
    assert!(!format!("{second:?}").contains("agent setup"), "{second:?}");
    create("claude=lead").refused(2, "the operator's own");
    create("vim").refused(2, "not a harness");
    let mut as_agent = machine.command(PARLOR, &["mux", "create", ROOM, "--agent", "claude"]);
    Outcome::of(as_agent.env("PARLOR_AGENT", "1").env("PARLOR_NODE", "lead"))
        .refused(6, "only the operator");
    machine
        .mux(&["bind", ROOM])
        .refused(2, "this is not a pane");
    machine.mux(&["read", "claude"]).refused(6, "no open pane");
}

#[test]
#[ignore = "needs tmux: run .ci/terminal"]
fn client_in_tmux_trusts_a_new_member_writes_to_it_and_shows_its_reply() {
    let machine = Machine::new();
    let builder = Node::new("builder");
    machine.tmux(&[
        "new-session",
        "-d",
        "-x",
        "80",
        "-y",
        "24",
        PARLOR,
        "--node",
        "lead",
    ]);
    let sees = |text: &str| {
        until(text, || {
            machine.tmux(&["capture-pane", "-p"]).contains(text)
        })
    };
    let press = |keys: &[&str]| machine.tmux(&[&["send-keys"], keys].concat());
    sees("nothing to read");
    builder.join(&machine.lead, "member");
    builder.trust(&machine.lead);
    sees("1 member not trusted yet");
    press(&[
        "Tab",
        "Down",
        "t",
        "builder",
        "Enter",
        &builder.fingerprint,
        "Enter",
    ]);
    sees("● builder");
    sees("Trusted builder");
    press(&["1", "@builder are the tests green?", "Enter"]);
    builder.hears("are the tests green?");
    builder.post(
        "all 212 pass",
        &["--re", last_message(&builder)["id"].as_str().unwrap()],
    );
    sees("all 212 pass");
}

#[test]
#[ignore = "needs tmux: run .ci/terminal"]
fn tmux_panes_act_as_their_nodes_and_are_found_when_moved_or_made_by_hand() {
    let machine = Machine::with_agents();
    machine.create("tmux");
    machine.check_panes();
    let as_claude = |pane| {
        let mut read = machine.command(PARLOR, &["mux", "read", pane]);
        Outcome::of(read.env("PARLOR_AGENT", "1").env("PARLOR_NODE", "claude"))
    };
    assert!(as_claude("claude").stdout.contains("claude started"));
    as_claude("client").refused(6, "only the operator");

    let by_hand = machine.tmux(&[
        "new-session",
        "-d",
        "-s",
        "other",
        "-P",
        "-F",
        "#{pane_id}",
        "echo by hand; cat",
    ]);
    machine.tmux(&[
        "move-pane",
        "-s",
        machine.panes()[0]["id"].as_str().unwrap(),
        "-t",
        &by_hand,
    ]);
    assert_eq!(machine.panes()[0]["session"], "other");
    machine
        .mux(&[
            "bind",
            ROOM,
            "--agent",
            "codex=reviewer",
            "--pane",
            &by_hand,
        ])
        .data();
    machine.shows("reviewer", "by hand");
    machine.tmux(&["kill-session", "-t", "other"]);
    assert_eq!(machine.panes().len(), 1);
}

#[test]
#[ignore = "needs zellij: run .ci/terminal"]
fn zellij_panes_act_as_their_nodes_and_reading_one_gives_the_focus_back() {
    let machine = Machine::with_agents();
    machine.create("zellij");
    machine
        .mux(&["read", "claude"])
        .refused(6, "only while a terminal is attached");
    let mut terminal = Terminal::run(&machine.command("zellij", &["attach", "s"]), 160, 40);
    terminal.sees("Timeline");
    machine.check_panes();
    machine.shows("claude", "claude started");
    terminal.press("typed in the client\r");
    machine.lead.hears("typed in the client");
}
