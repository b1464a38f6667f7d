//! The demo's temporary home, and the running and showing of its commands.

use std::{
    cell::RefCell,
    io::Write,
    path::Path,
    process::{Child, Command, Output, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{Caller, Client, Code, Explain, Home, Result, fail, text::shell_word};
use parlor_hooks::install::this_program;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    app::App,
    output::{BOLD, NAME, paint},
};

const CANNOT_GO_ON: &str = "the demo cannot go on";

pub struct Demo<'a> {
    app: &'a App,
    folder: TempDir,
    interrupted: &'a AtomicBool,
    /// They run in the foreground, so that whatever ends the demo's process group ends them too.
    daemons: RefCell<Vec<Child>>,
}

impl<'a> Demo<'a> {
    pub fn new(app: &'a App, interrupted: &'a AtomicBool) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("parlor-demo-")
            .tempdir()
            .explain(Code::Storage, CANNOT_GO_ON)?;
        Ok(Self {
            app,
            folder,
            interrupted,
            daemons: RefCell::default(),
        })
    }

    /// Where the commands run.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn say(&self, text: &str) -> Result<()> {
        self.app.out.progress(&json!({ "step": text }), |_| {
            paint(BOLD, format_args!("\n# {text}"))
        })
    }

    /// Creates a node and starts its daemon. Returns its fingerprint.
    pub fn add_node(&self, name: &str) -> Result<String> {
        let fingerprint = self.run(name, &["node", "create", name])?;
        let daemon = self
            .command(name, &["node", "run"])?
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        self.daemons
            .borrow_mut()
            .push(daemon.explain(Code::Failed, CANNOT_GO_ON)?);
        self.until(name, |client| client.is_running())?;
        Ok(fingerprint)
    }

    /// Waits, unseen, for something that the next command is to show.
    pub fn until(
        &self,
        node: &str,
        mut ready: impl FnMut(&mut Client) -> Result<bool>,
    ) -> Result<()> {
        let mut client = Client::new(self.home()?.node(node)?, Caller::terminal());
        client.starts = false;
        let deadline = Instant::now() + Duration::from_secs(30);
        while !ready(&mut client)? {
            self.check_interrupted()?;
            if Instant::now() > deadline {
                fail!(
                    Timeout,
                    "{CANNOT_GO_ON}: node `{node}` did not get there in time."
                );
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Runs and shows a command that must succeed. Returns its standard output.
    pub fn run(&self, node: &str, words: &[&str]) -> Result<String> {
        let output = self.run_together(&[node], words)?.remove(0);
        if !output.status.success() {
            fail!(Failed, "{CANNOT_GO_ON}: that command failed.");
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Runs one command as each of `nodes` at the same moment, and shows each with its output.
    pub fn run_together(&self, nodes: &[&str], words: &[&str]) -> Result<Vec<Output>> {
        let started: Vec<Result<Child>> =
            nodes.iter().map(|node| self.start(node, words)).collect();
        // All end before anything can fail: one that outlived its daemon would start another.
        let ended: Vec<Result<Output>> = started
            .into_iter()
            .map(|child| {
                child?
                    .wait_with_output()
                    .explain(Code::Failed, CANNOT_GO_ON)
            })
            .collect();
        let outputs = ended.into_iter().collect::<Result<Vec<_>>>()?;
        for (node, output) in nodes.iter().zip(&outputs) {
            let printed = [&output.stderr, &output.stdout]
                .map(|bytes| String::from_utf8_lossy(bytes))
                .concat();
            self.show(&command_line(node, words), &printed)?;
        }
        Ok(outputs)
    }

    /// Shows what an agent's model is given at the start of its turn.
    pub fn hook(&self, node: &str) -> Result<()> {
        let words = ["agent", "hook", "claude"];
        let event = json!({ "session_id": "demo" }).to_string();
        let mut child = self.start(node, &words)?;
        if let Some(mut input) = child.stdin.take() {
            _ = input.write_all(event.as_bytes());
        }
        let output = child
            .wait_with_output()
            .explain(Code::Failed, CANNOT_GO_ON)?
            .stdout;
        let output: serde_json::Value = serde_json::from_slice(&output).unwrap_or_default();
        let context = output["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or("(nothing)");
        self.show(
            &format!("echo '{event}' | {}", command_line(node, &words)),
            context,
        )
    }

    fn show(&self, command: &str, output: &str) -> Result<()> {
        let mut text = paint(NAME, format_args!("$ {command}"));
        for line in output.lines() {
            text += &format!("\n  {line}");
        }
        self.app
            .out
            .progress(&json!({ "run": command, "output": output }), |_| text)
    }

    fn home(&self) -> Result<Home> {
        Home::at(&self.folder().join("home"))
    }

    fn check_interrupted(&self) -> Result<()> {
        if self.interrupted.load(Ordering::SeqCst) {
            fail!(Failed, "{CANNOT_GO_ON}: it was interrupted.");
        }
        Ok(())
    }

    fn start(&self, node: &str, words: &[&str]) -> Result<Child> {
        let child = self
            .command(node, words)?
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        child.explain(Code::Failed, CANNOT_GO_ON)
    }

    fn command(&self, node: &str, words: &[&str]) -> Result<Command> {
        self.check_interrupted()?;
        let mut command = Command::new(this_program()?);
        command
            .args(["--node", node])
            .args(words)
            .current_dir(self.folder())
            .stdin(Stdio::piped())
            .env_clear();
        command
            .env("HOME", self.folder())
            .env("PARLOR_HOME", self.home()?.path());
        command.env(
            "PARLOR_LISTEN",
            "/ip4/127.0.0.1/udp/0/quic-v1,/ip4/127.0.0.1/tcp/0",
        );
        Ok(command)
    }
}

/// A command as a person would type it.
fn command_line(node: &str, words: &[&str]) -> String {
    let mut line = if words.starts_with(&["node", "create"]) {
        "parlor".to_owned()
    } else {
        format!("parlor --node {node}")
    };
    for word in words {
        line += &format!(" {}", shell_word(word));
    }
    line
}

impl Drop for Demo<'_> {
    fn drop(&mut self) {
        for daemon in self.daemons.get_mut() {
            _ = daemon.kill();
            _ = daemon.wait();
        }
        // A command that found its daemon gone, as after Ctrl-C, has started one in the background.
        for dir in self.home().iter().flat_map(Home::nodes) {
            _ = Client::new(dir, Caller::terminal()).detach();
        }
    }
}
