//! A node with a workspace and a scripted model, whose agents end with the test.

use std::{path::PathBuf, process::Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::server::{Reply, Request, Server};
use crate::support::{Node, Outcome, until};

pub const KEY: &str = "dummy-key-for-the-scripted-server";

pub struct Stage {
    pub node: Node,
    pub server: Server,
    pub workspace: PathBuf,
}

impl Stage {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::on(Node::new("worker"), script)
    }

    pub fn on(node: Node, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let workspace = node.home.path().join("project");
        std::fs::create_dir(&workspace).unwrap();
        Self {
            node,
            server: Server::start(script),
            workspace,
        }
    }

    /// `parlor agent WORDS --json` in the workspace, with the key set.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self
            .node
            .command(&[&["agent"], words, &["--json"]].concat());
        command
            .current_dir(&self.workspace)
            .env("PARLOR_LLM_API_KEY", KEY);
        command
    }

    pub fn agent(&self, words: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(words))
    }

    /// `verb` is `spawn` or `run`.
    pub fn making(&self, verb: &str, name: &str, options: &[&str]) -> Command {
        let model = [
            verb,
            "--name",
            name,
            "--llm-base-url",
            &self.server.url,
            "--llm-model",
            "scripted",
        ];
        self.command(&[&model, options].concat())
    }

    #[track_caller]
    pub fn spawn(&self, name: &str, options: &[&str]) -> Value {
        Outcome::of(&mut self.making("spawn", name, options)).data()
    }

    pub fn asking(&self, name: &str, question: &str) -> Command {
        self.command(&[
            "ask",
            name,
            "--question",
            question,
            "--wait",
            "--timeout",
            "60",
        ])
    }

    pub fn ask(&self, name: &str, question: &str) -> Outcome {
        Outcome::of(&mut self.asking(name, question))
    }

    #[track_caller]
    pub fn answer(&self, name: &str, question: &str) -> String {
        self.ask(name, question).data()["answer"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn info(&self, name: &str) -> Value {
        self.agent(&["info", name]).data()
    }

    #[track_caller]
    pub fn until_status(&self, name: &str, status: &str) {
        until(&format!("{name} is {status}"), || {
            self.info(name)["status"] == status
        });
    }

    /// `kill -9`.
    pub fn crash(&self, name: &str) {
        kill_process(
            Pid::from_raw(self.info(name)["pid"].as_i64().unwrap() as i32).unwrap(),
            Signal::KILL,
        )
        .unwrap();
        self.until_status(name, "stopped");
    }

    /// Empty if it is not there.
    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.workspace.join(name)).unwrap_or_default()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let listed: Value = self.agent(&["list"]).stdout.parse().unwrap_or_default();
        for agent in listed["data"]["agents"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|agent| agent["parent"].is_null())
        {
            self.agent(&["kill", agent["agent_id"].as_str().unwrap()]);
        }
    }
}
