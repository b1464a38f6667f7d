//! A process that passes for Claude Code: it fires hooks, and runs its agent's commands.

use std::{fs, io::Write, os::unix::process::CommandExt, path::Path, time::Duration};

use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

const SERVE: &str =
    r#"while read -r line; do /bin/sh -c "$line" <"$0/in" >"$0/out" 2>"$0/err"; echo $?; done"#;

pub struct StandIn {
    process: Running,
    files: TempDir,
    node: String,
    event: String,
}

impl StandIn {
    /// It has begun the first turn of `session`.
    pub fn start(node: &Node, session: &str, folder: &Path) -> Self {
        let files = tempfile::tempdir().unwrap();
        let mut harness = node.home.program("/bin/sh");
        harness.arg0("claude").args(["-c", SERVE]).arg(files.path());
        harness
            .current_dir(folder)
            .env("CLAUDE_CODE_SESSION_ID", session);
        let event =
            json!({ "session_id": session, "hook_event_name": "UserPromptSubmit", "cwd": folder });
        let process = Running::start(&mut harness);
        let mut harness = Self {
            process,
            files,
            node: node.name.clone(),
            event: event.to_string(),
        };
        harness.hook();
        harness
    }

    pub fn hook(&mut self) -> String {
        let line = format!("parlor agent hook claude --node {}", self.node);
        let event = self.event.clone();
        eventually("the hook is answered", || {
            Some(self.feed(&line, &event).context())
                .filter(|context| !context.contains("did not answer in time"))
        })
    }

    pub fn run(&mut self, line: &str) -> Outcome {
        self.feed(line, "")
    }

    pub fn feed(&mut self, line: &str, input: &str) -> Outcome {
        fs::write(self.files.path().join("in"), input).unwrap();
        writeln!(self.process.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        let code = self
            .process
            .line_within(Duration::from_secs(60))
            .unwrap()
            .parse()
            .ok();
        let read = |name| fs::read_to_string(self.files.path().join(name)).unwrap();
        Outcome {
            code,
            stdout: read("out"),
            stderr: read("err"),
        }
    }
}
