//! A turn that a coding harness takes, headless, in place of our loop. It keeps its own settings,
//! permissions and history; we keep the id of its session.

use std::{io, process::ExitStatus, time::Duration};

use parlor_api::{
    Result,
    agents::{Engine, Usage},
    fail,
    reasons::AgentReason,
    text::{clip, count, printable},
};
use parlor_hooks::{
    Harness,
    harness::{Headless, Report},
    install::on_path,
};

use crate::{
    Step,
    keys::without_keys,
    prompt,
    runner::Runner,
    subprocess::{self, Line},
};

/// How one run of the harness ended.
enum Run {
    /// With why the turn stopped early, if it did.
    Ended(Option<String>),
    /// Its session may hold text that has been erased meanwhile.
    Outdated,
}

/// What a harness has said about its own failure.
#[derive(Default)]
struct Complaints {
    reported: Option<String>,
    last_on_stderr: String,
}

/// The names of the harnesses that can take an agent's turns.
pub fn names() -> impl Iterator<Item = &'static str> {
    let headless = Harness::all().filter(|harness| harness.headless().is_some());
    headless.map(|harness| harness.name())
}

/// Those of them that are on `PATH`.
pub(crate) fn installed() -> Vec<String> {
    names()
        .filter(|name| on_path(name).is_some())
        .map(str::to_owned)
        .collect()
}

/// Fails for a harness that is not on `PATH`.
pub fn check_installed(engine: &Engine) -> Result<()> {
    if let Engine::Harness { program, .. } = engine {
        find(program)?;
    }
    Ok(())
}

fn find(name: &str) -> Result<&'static dyn Headless> {
    match name.parse::<Harness>()?.headless() {
        Some(harness) if on_path(name).is_some() => Ok(harness),
        _ => fail!(AgentReason::HarnessMissing {
            harness: name.to_owned()
        }),
    }
}

/// Returns why the turn stopped early, if it did.
pub(crate) fn take_turn(runner: &mut Runner) -> Result<Option<String>> {
    let Engine::Harness { program, model } = runner.agent.spec.engine.clone() else {
        fail!(Failed, "the agent has no harness.")
    };
    let harness = match find(&program) {
        Ok(harness) => harness,
        Err(error) => return Ok(Some(format!("{program} failed: {error}"))),
    };
    loop {
        runner.journal.forget_erased()?;
        if let Some(why) = runner.work_is_erased().or(over_a_limit(runner)?) {
            return Ok(Some(why));
        }
        if let Run::Ended(stopped) = run(runner, &program, harness, model.as_deref())? {
            return Ok(stopped);
        }
    }
}

/// It goes to standard input, where no option can hide in it and no other user sees it.
fn input(runner: &Runner) -> Result<String> {
    let (open, conversation) = runner.journal.history.current()?;
    let asked = open.turn.prompt();
    Ok(match conversation.harness_session {
        // It may have died before it stored the prompt.
        Some(_) if open.interrupted => format!(
            "{}\nThis is what you had been given:\n\n{asked}",
            prompt::INTERRUPTED
        ),
        Some(_) => asked,
        None => format!("{}\n\n{asked}", prompt::system(&runner.agent.spec)),
    })
}

fn run(
    runner: &mut Runner,
    program: &str,
    harness: &dyn Headless,
    model: Option<&str>,
) -> Result<Run> {
    let agent = runner.agent.clone();
    let (open, conversation) = runner.journal.history.current()?;
    let mut command = subprocess::command(&agent, open.work.room, program);
    command.args(harness.arguments(model, conversation.harness_session.as_deref()));

    let mut complaints = Complaints::default();
    let mut early_end = Ok(None);
    let status = subprocess::run(&agent, command, input(runner)?, Duration::MAX, |line| {
        match line {
            Line::Err(line) if line.trim().is_empty() => {}
            Line::Err(line) => complaints.last_on_stderr = line,
            Line::Out(line) => {
                let event = serde_json::from_str(&without_keys(line)).unwrap_or_default();
                let report = harness.read(&event);
                if let Some(error) = report.error {
                    complaints.reported = Some(error.to_owned());
                }
                early_end = record(runner, report);
            }
        }
        matches!(early_end, Ok(None))
    });
    let describe = |cause| {
        format!(
            "{program} failed: {}",
            printable(clip(&without_keys(cause), 500))
        )
    };
    let stopped = complaints.failure(status).map(describe);
    Ok(early_end?.unwrap_or(Run::Ended(stopped)))
}

impl Complaints {
    /// Why a run that ended with `status` failed, if it did.
    fn failure(self, status: io::Result<Option<ExitStatus>>) -> Option<String> {
        match status {
            Err(error) => Some(error.to_string()),
            Ok(Some(status)) if !status.success() && self.reported.is_none() => {
                Some(format!("{status}: {}", self.last_on_stderr.trim()))
            }
            Ok(_) => self.reported,
        }
    }
}

/// Whether an erasure has just reached the conversation that the harness is in.
fn is_outdated(runner: &mut Runner) -> Result<bool> {
    let observe = |runner: &Runner| -> Result<_> {
        let (open, conversation) = runner.journal.history.current()?;
        Ok((open.erased_steps, conversation.harness_session.clone()))
    };
    let before = observe(runner)?;
    Ok(runner.journal.forget_erased()? && observe(runner)? != before)
}

/// Returns how the run ends, if the harness must stop.
fn record(runner: &mut Runner, report: Report) -> Result<Option<Run>> {
    if is_outdated(runner)? {
        return Ok(Some(Run::Outdated));
    }
    let (_, conversation) = runner.journal.history.current()?;
    if let Some(id) = report.session
        && conversation.harness_session.as_deref() != Some(id)
    {
        runner
            .journal
            .record(Step::HarnessSession { id: id.to_owned() })?;
    }
    let usage = Usage {
        input_tokens: report.input_tokens,
        output_tokens: report.output_tokens,
    };
    if report.text.is_some() || report.tool.is_some() || usage.total() > 0 {
        runner.journal.record(Step::Harness {
            text: report.text.map(str::to_owned),
            tool: report.tool.map(str::to_owned),
            usage,
        })?;
    }
    if report.tool.is_some()
        && let Some(why) = over_a_limit(runner)?
    {
        return Ok(Some(Run::Ended(Some(why))));
    }
    Ok(None)
}

fn over_a_limit(runner: &Runner) -> Result<Option<String>> {
    let limit = runner.agent.spec.limits.max_iterations;
    let (open, _) = runner.journal.history.current()?;
    if open.iterations > limit {
        let calls = count(limit, "tool call");
        return Ok(Some(format!(
            "it made more than {calls} in this turn (--max-iterations)"
        )));
    }
    Ok(runner.over_budget())
}
