//! Runner a shell command.

use std::{collections::VecDeque, time::Duration};

use parlor_api::{Code, Explain, Result, agents::Spec, time::roughly};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, clip_line, tool};
use crate::{
    keys::key_variables,
    runner::Runner,
    subprocess::{self, Line},
};

/// How much of the output's start is kept, and as much of its end, in bytes.
const KEPT: usize = 12_000;

pub fn tools() -> [Tool; 1] {
    [tool::<RunCommand>()]
}

/// Run a shell command in your workspace. Whatever it leaves running is ended with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunCommand {
    command: String,
    /// 120 by default, and at most 3600.
    timeout_seconds: Option<u64>,
}

impl Arguments for RunCommand {
    const NAME: &str = "run_command";

    fn is_allowed(spec: &Spec) -> bool {
        spec.permissions.commands
    }

    fn run(self, runner: &mut Runner) -> Result<String> {
        let room = runner.journal.history.room()?;
        let mut command = subprocess::command(&runner.agent, room, "/bin/sh");
        command.args(["-c", &self.command]);
        for name in key_variables() {
            command.env_remove(name);
        }
        let limit = Duration::from_secs(self.timeout_seconds.unwrap_or(120).min(3600));
        let mut output = Output::default();
        let keep = |(Line::Out(line) | Line::Err(line))| {
            output.add(&line);
            true
        };
        let status = subprocess::run(&runner.agent, command, String::new(), limit, keep)
            .explain(Code::Failed, "cannot run a shell in the workspace")?;
        let status = match status {
            Some(status) => status.to_string(),
            None => format!("ended after {}", roughly(limit)),
        };
        Ok(format!("({status})\n{}", output.into_text()))
    }
}

/// The start and the end of what a command prints.
#[derive(Default)]
struct Output {
    start: String,
    end: VecDeque<String>,
    end_bytes: usize,
    lines_left_out: usize,
}

impl Output {
    fn add(&mut self, line: &str) {
        let line = clip_line(line, KEPT / 2);
        if self.start.len() < KEPT {
            self.start += &line;
            return;
        }
        self.end_bytes += line.len();
        self.end.push_back(line);
        while self.end_bytes > KEPT
            && let Some(oldest) = self.end.pop_front()
        {
            self.end_bytes -= oldest.len();
            self.lines_left_out += 1;
        }
    }

    fn into_text(self) -> String {
        let mut text = self.start;
        if self.lines_left_out > 0 {
            text += &format!("({} lines left out)\n", self.lines_left_out);
        }
        text.extend(self.end);
        text
    }
}
