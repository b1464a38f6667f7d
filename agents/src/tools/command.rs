//! Running a shell command.

use std::{collections::VecDeque, time::Duration};

use parlor_api::{Code, Explain, Result, time::roughly};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, clip_line, tool};
use crate::{
    Spec,
    provider::key_variables,
    runner::Running,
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

    fn run(self, running: &mut Running) -> Result<String> {
        let mut command = subprocess::command(&running.agent, "/bin/sh");
        command.args(["-c", &self.command]).env(
            "PARLOR_ROOM",
            running.journal.current()?.0.work.room.to_string(),
        );
        key_variables().for_each(|name| _ = command.env_remove(name));
        let limit = Duration::from_secs(self.timeout_seconds.unwrap_or(120).min(3600));
        let (mut start, mut end, mut held, mut dropped) = (String::new(), VecDeque::new(), 0, 0);
        let status = subprocess::run(
            subprocess::alive(&running.agent)?,
            command,
            String::new(),
            limit,
            |(Line::Out(line) | Line::Err(line))| {
                let line = clip_line(&line, KEPT / 2);
                if start.len() < KEPT {
                    start += &line;
                } else {
                    held += line.len();
                    end.push_back(line);
                }
                while held > KEPT {
                    held -= end.pop_front().map_or(held, |line| line.len());
                    dropped += 1;
                }
                true
            },
        );
        let status = status.explain(Code::Failed, "cannot run a shell in the workspace")?;
        let status = status.map_or_else(
            || format!("ended after {}", roughly(limit)),
            |status| status.to_string(),
        );
        let gap = if dropped > 0 {
            format!("({dropped} lines left out)\n")
        } else {
            String::new()
        };
        Ok(format!(
            "({status})\n{start}{gap}{}",
            String::from_iter(end)
        ))
    }
}
