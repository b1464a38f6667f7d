//! A harness's own terminal interface, on a private tmux server.

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    agent::{Agent, Program},
    support::{Outcome, until},
};

pub struct Terminal<'a>(&'a Agent);

impl<'a> Terminal<'a> {
    pub fn open(agent: &'a Agent) -> Self {
        let terminal = Self(agent);
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "50",
            &format!("exec {}", agent.program.name()),
        ]);
        terminal.shows(if agent.program == Program::Claude {
            "❯"
        } else {
            "Ask anything"
        });
        terminal
    }

    fn tmux(&self, words: &[&str]) -> String {
        let socket = self.0.node.home.path().join("tmux");
        Outcome::of(
            self.0
                .command("tmux")
                .args(["-f", "/dev/null", "-S"])
                .arg(socket)
                .args(words),
        )
        .stdout
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        until(&format!("the screen shows {text:?}"), || {
            self.screen().contains(text)
        });
    }

    #[track_caller]
    pub fn types(&self, text: &str) {
        self.tmux(&["send-keys", "-l", text]);
        self.shows(text);
    }

    pub fn enter(&self) {
        self.tmux(&["send-keys", "Enter"]);
    }

    #[track_caller]
    pub fn submits(&self, text: &str) {
        self.types(text);
        self.enter();
    }

    /// `kill -9`, so that no hook runs.
    pub fn kill(&self) {
        let pid = self
            .tmux(&["display-message", "-p", "#{pane_pid}"])
            .trim()
            .parse()
            .unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- screen\n{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}
