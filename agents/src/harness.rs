//! A turn that a coding harness takes, headless, in place of our loop. It keeps its own settings,
//! permissions and history; we keep the id of its session.

use std::{fmt, process::Command, time::Duration};

use parlor_api::{
    Result, fail,
    text::{clip, count, printable},
};
use parlor_hooks::install::on_path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Engine, Step, Usage, prompt,
    provider::without_keys,
    runner::Running,
    subprocess::{self, Line},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Harness {
    Claude,
    Codex,
    OpenCode,
}

/// What one line of a harness's output says.
#[derive(Default)]
struct Report<'a> {
    session: Option<&'a str>,
    text: Option<&'a str>,
    tool: Option<&'a str>,
    usage: Usage,
    error: Option<&'a str>,
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Harness {
    pub(crate) fn installed() -> impl Iterator<Item = Self> {
        [Self::Claude, Self::Codex, Self::OpenCode]
            .into_iter()
            .filter(|harness| harness.check().is_ok())
    }

    pub(crate) fn check(self) -> Result<()> {
        if on_path(&self.to_string()).is_none() {
            fail!(
                NotFound,
                "`{self}` is not on PATH. Install it, or use --llm-provider."
            );
        }
        Ok(())
    }

    /// The prompt goes to standard input, where no option can hide in it and no other user sees it.
    fn arguments(self, command: &mut Command, model: Option<&str>, session: Option<&str>) {
        command.args(match self {
            Self::Claude => &["--print", "--verbose", "--output-format", "stream-json"][..],
            Self::Codex => &["exec", "--json", "--skip-git-repo-check"],
            Self::OpenCode => &["run", "--format", "json"],
        });
        command.args(model.map(|model| format!("--model={model}")));
        match self {
            Self::Claude => command.args(session.map(|id| format!("--resume={id}"))),
            Self::Codex => command
                .args(session.iter().flat_map(|id| ["resume", id]))
                .arg("-"),
            Self::OpenCode => command.args(session.map(|id| format!("--session={id}"))),
        };
    }

    fn read(self, event: &Value) -> Report<'_> {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str);
        let sum = |within, fields: &[&str]| {
            fields
                .iter()
                .filter_map(|field| event.pointer(&format!("{within}/{field}"))?.as_u64())
                .sum()
        };
        let usage = |within, input, output| Usage {
            input_tokens: sum(within, input),
            output_tokens: sum(within, output),
        };
        let session = ["/session_id", "/thread_id", "/sessionID"]
            .into_iter()
            .find_map(text);
        let mut report = Report {
            session,
            ..Report::default()
        };
        match (self, text("/type").unwrap_or_default()) {
            (Self::Claude, "assistant") => {
                let blocks = || event["message"]["content"].as_array().into_iter().flatten();
                report.text = blocks().find_map(|block| block["text"].as_str());
                report.tool = blocks().find_map(|block| block["name"].as_str());
            }
            (Self::Claude, "result") => {
                let input = [
                    "input_tokens",
                    "cache_creation_input_tokens",
                    "cache_read_input_tokens",
                ];
                report.usage = usage("/usage", &input, &["output_tokens"]);
                report.error = text("/result")
                    .or(text("/errors/0"))
                    .or(text("/subtype"))
                    .filter(|_| event["is_error"] == true);
            }
            (Self::Codex, "item.completed") => match text("/item/type") {
                Some("agent_message") => report.text = text("/item/text"),
                Some("reasoning" | "error") => {}
                tool => report.tool = tool,
            },
            (Self::Codex, "turn.completed") => {
                report.usage = usage("/usage", &["input_tokens"], &["output_tokens"])
            }
            (Self::Codex, "turn.failed") => report.error = text("/error/message"),
            (Self::OpenCode, "text") => report.text = text("/part/text"),
            (Self::OpenCode, "tool_use") => report.tool = text("/part/tool"),
            (Self::OpenCode, "step_finish") => {
                report.usage = usage(
                    "/part/tokens",
                    &["input", "cache/read", "cache/write"],
                    &["output", "reasoning"],
                );
            }
            (Self::OpenCode, "error") => {
                report.error = text("/error/data/message").or(text("/error/name"))
            }
            _ => {}
        }
        report
    }
}

/// How one run of the harness ended.
enum Run {
    /// With why the turn stopped early, if it did.
    Ended(Option<String>),
    /// Its session may hold text that has been erased meanwhile.
    Outdated,
}

/// Returns why the turn stopped early, if it did.
pub(crate) fn take_turn(running: &mut Running) -> Result<Option<String>> {
    loop {
        running.journal.forget_erased()?;
        if let Some(why) = running.work_is_erased().or(over_a_limit(running)?) {
            return Ok(Some(why));
        }
        if let Run::Ended(stopped) = run(running)? {
            return Ok(stopped);
        }
    }
}

fn run(running: &mut Running) -> Result<Run> {
    let Engine::Harness { program, model } = running.agent.spec.engine.clone() else {
        fail!(Failed, "the agent has no harness.")
    };
    let (open, conversation) = running.journal.current()?;
    let session = conversation.harness_session.as_deref();
    let asked = open.turn.prompt();
    let input = match session {
        // It may have died before it stored the prompt.
        Some(_) if open.interrupted => {
            format!(
                "{}\nThis is what you had been given:\n\n{asked}",
                prompt::INTERRUPTED
            )
        }
        Some(_) => asked,
        None => format!("{}\n\n{asked}", prompt::system(&running.agent.spec)),
    };
    let mut command = subprocess::command(&running.agent, &program.to_string());
    program.arguments(
        command.env("PARLOR_ROOM", open.work.room.to_string()),
        model.as_deref(),
        session,
    );

    let (mut outcome, mut error, mut complaint) = (Ok(None), None, String::new());
    let status = subprocess::run(
        subprocess::alive(&running.agent)?,
        command,
        input,
        Duration::MAX,
        |line| {
            match line {
                Line::Err(line) if !line.trim().is_empty() => complaint = line,
                Line::Err(_) => {}
                Line::Out(line) => {
                    let event = serde_json::from_str(&without_keys(line)).unwrap_or_default();
                    let report = program.read(&event);
                    error = report.error.map(str::to_owned).or(error.take());
                    outcome = record(running, report);
                }
            }
            matches!(outcome, Ok(None))
        },
    );
    let cause = match status {
        Err(error) => Some(error.to_string()),
        Ok(Some(status)) if !status.success() => {
            error.or(Some(format!("{status}: {}", complaint.trim())))
        }
        Ok(_) => error,
    };
    let cause = cause.map(|cause| {
        format!(
            "{program} failed: {}",
            printable(clip(&without_keys(cause), 500))
        )
    });
    Ok(outcome?.unwrap_or(Run::Ended(cause)))
}

/// Whether an erasure has just reached the conversation that the harness is in.
fn is_outdated(running: &mut Running) -> Result<bool> {
    let observe = |running: &Running| -> Result<_> {
        let (open, conversation) = running.journal.current()?;
        Ok((open.erased_steps, conversation.harness_session.clone()))
    };
    let before = observe(running)?;
    Ok(running.journal.forget_erased()? && observe(running)? != before)
}

/// Returns how the run ends, if the harness must stop.
fn record(
    running: &mut Running,
    Report {
        session,
        text,
        tool,
        usage,
        ..
    }: Report,
) -> Result<Option<Run>> {
    if is_outdated(running)? {
        return Ok(Some(Run::Outdated));
    }
    let conversation = running.journal.current()?.1;
    if let Some(id) = session.filter(|id| conversation.harness_session.as_deref() != Some(id)) {
        running
            .journal
            .record(Step::HarnessSession { id: id.to_owned() })?;
    }
    if text.is_some() || tool.is_some() || usage.total() > 0 {
        running.journal.record(Step::Harness {
            text: text.map(str::to_owned),
            tool: tool.map(str::to_owned),
            usage,
        })?;
    }
    let stopped = if tool.is_some() {
        over_a_limit(running)?
    } else {
        None
    };
    Ok(stopped.map(|why| Run::Ended(Some(why))))
}

fn over_a_limit(running: &Running) -> Result<Option<String>> {
    let limit = running.agent.spec.limits.max_iterations;
    let over = running.journal.current()?.0.iterations > limit;
    let why = over.then(|| {
        format!(
            "it made more than {} in this turn (--max-iterations)",
            count(limit, "tool call")
        )
    });
    Ok(why.or_else(|| running.over_budget()))
}
