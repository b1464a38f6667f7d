//! One turn of our own loop. What comes next follows from the journal alone, so a turn that was
//! interrupted goes on through the same code.

use std::thread;

use genai::chat::{ChatMessage, ChatRequest, ToolCall};
use parlor_api::{Result, agents::Usage, text::count};
use parlor_hooks::tools::describe_error;

use crate::{
    Step,
    keys::without_keys,
    memory::{self, BYTES_PER_TOKEN, cut_to_fit},
    model::{Answer, Failure, FailureKind, Model},
    prompt,
    runner::Runner,
    tools::{self, reports},
};

const OUTCOME_UNKNOWN: &str = "You were interrupted while this call ran. It was not run again, and may or may not have \
                       taken effect: check before you repeat it.";
/// In fewer bytes than this, summaries would take a great many calls and hold nothing.
const LEAST_FOR_SUMMARIES: usize = 1000;

/// What a turn does next.
enum Next {
    UseTool {
        call: ToolCall,
        was_started: bool,
    },
    WaitForChildren,
    Summarize {
        turns: usize,
    },
    Ask(Vec<ChatMessage>),
    /// With why, if that is early.
    End(Option<String>),
}

/// Returns why the turn stopped early, if it did.
pub fn take(runner: &mut Runner, model: &Model) -> Result<Option<String>> {
    let spec = &runner.agent.spec;
    let mut empty_request = ChatRequest::default().with_system(prompt::system(spec));
    let offered = tools::offered(spec);
    if !offered.is_empty() {
        empty_request.tools = Some(offered);
    }
    let allowed_tokens = spec
        .limits
        .max_context_tokens
        .saturating_sub(memory::tokens_of_request(&empty_request));
    let allowed_bytes = usize::try_from(allowed_tokens)
        .unwrap_or(usize::MAX)
        .saturating_mul(BYTES_PER_TOKEN);
    loop {
        runner.journal.forget_erased()?;
        let space = allowed_bytes.min(runner.accepted_bytes);
        let mut stopped = None;
        match decide(runner, space)? {
            Next::UseTool { call, was_started } => use_tool(runner, call, was_started, space)?,
            Next::WaitForChildren => reports::wait_for_any(runner, space)?,
            Next::Summarize { turns } => stopped = summarize(runner, model, turns, space)?,
            Next::Ask(messages) => {
                stopped = ask(
                    runner,
                    model,
                    ChatRequest {
                        messages,
                        ..empty_request.clone()
                    },
                )?
            }
            Next::End(why) => return Ok(why),
        }
        if stopped.is_some() {
            return Ok(stopped);
        }
    }
}

/// `space` is how many bytes of history a request may have.
fn decide(runner: &Runner, space: usize) -> Result<Next> {
    let (open, conversation) = runner.journal.history.current()?;
    if let Some(why) = runner.work_is_erased() {
        return Ok(Next::End(Some(why)));
    }
    if let Some(call) = open.calls.first() {
        return Ok(Next::UseTool {
            call: call.clone(),
            was_started: open.calling,
        });
    }
    if open.is_answered() {
        return Ok(if open.delegations.is_empty() {
            Next::End(None)
        } else {
            Next::WaitForChildren
        });
    }
    let max_iterations = runner.agent.spec.limits.max_iterations;
    if open.iterations >= max_iterations {
        let calls = count(max_iterations, "model call");
        return Ok(Next::End(Some(format!(
            "it made {calls} in this turn (--max-iterations)"
        ))));
    }
    if let Some(why) = runner.over_budget() {
        return Ok(Next::End(Some(why)));
    }
    let turns = conversation.overflow(&open.turn, space);
    if turns > 0 && space >= LEAST_FOR_SUMMARIES {
        return Ok(Next::Summarize { turns });
    }
    Ok(match conversation.fit(&open.turn, space) {
        Some(messages) => Next::Ask(messages),
        None => Next::End(Some(why_too_long(runner, space))),
    })
}

fn why_too_long(runner: &Runner, space: usize) -> String {
    if space == runner.accepted_bytes {
        return "this turn alone is longer than the model's context".to_owned();
    }
    let limit = runner.agent.spec.limits.max_context_tokens;
    format!("this turn does not fit in {limit} tokens (--max-context-tokens)")
}

/// `None` if part of the history is erased meanwhile, which the request may hold.
fn call(
    runner: &mut Runner,
    model: &Model,
    request: ChatRequest,
) -> Option<Result<Answer, Failure>> {
    let mut current = true;
    let outcome = model.call(request, |cause, pause| {
        _ = runner.journal.record(Step::Retrying {
            cause: cause.to_owned(),
            pause_ms: pause.as_millis() as u64,
        });
        thread::sleep(pause);
        current = is_history_current(runner);
        current
    });
    current.then_some(outcome)
}

fn ask(runner: &mut Runner, model: &Model, request: ChatRequest) -> Result<Option<String>> {
    let sent_bytes = memory::bytes_of(&request.messages);
    let Some(outcome) = call(runner, model, request) else {
        return Ok(None);
    };
    let (message, usage, stopped) = match outcome {
        Ok(Answer {
            message,
            usage,
            cut_short,
        }) => {
            // A call that was cut short is answered as malformed, and the model can try again.
            let stopped = cut_short.filter(|_| !message.content.contains_tool_call());
            (message, usage, stopped.map(str::to_owned))
        }
        Err(Failure {
            kind: FailureKind::TooLong,
            cause,
            ..
        }) => {
            return send_less(runner, sent_bytes, cause);
        }
        Err(Failure { cause, partial, .. }) if partial.is_empty() => return Ok(Some(cause)),
        Err(Failure { cause, partial, .. }) => (
            ChatMessage::assistant(partial),
            Usage::default(),
            Some(cause),
        ),
    };
    runner
        .journal
        .record(Step::Answered { message, usage })
        .map(|()| stopped)
}

/// The model takes less than `--max-context-tokens` says. With less space, the turn summarises and goes on.
fn send_less(runner: &mut Runner, refused_bytes: usize, cause: String) -> Result<Option<String>> {
    let space = refused_bytes / 3 * 2;
    if space < LEAST_FOR_SUMMARIES {
        return Ok(Some(cause));
    }
    runner.accepted_bytes = space;
    runner
        .journal
        .record(Step::Retrying { cause, pause_ms: 0 })
        .map(|()| None)
}

/// Why a summary was given up.
enum Unfinished {
    HistoryErased,
    Failed(Failure),
}

fn summarize(
    runner: &mut Runner,
    model: &Model,
    turns: usize,
    space: usize,
) -> Result<Option<String>> {
    let (_, conversation) = runner.journal.history.current()?;
    let conversation = conversation.clone();
    let mut usage = Usage::default();
    let remembered = conversation.remember(turns, space, |request| {
        summarize_piece(runner, model, request, &mut usage)
    });
    let unfinished = match remembered {
        Ok(memory) => {
            runner.journal.record(Step::Summarized {
                turns,
                memory,
                usage,
            })?;
            return Ok(None);
        }
        Err(unfinished) => unfinished,
    };
    // The tokens are spent all the same.
    let (_, conversation) = runner.journal.history.current()?;
    let memory = conversation.memory.clone();
    runner.journal.record(Step::Summarized {
        turns: 0,
        memory,
        usage,
    })?;
    match unfinished {
        Unfinished::HistoryErased => Ok(None),
        Unfinished::Failed(failure) if failure.kind == FailureKind::TooLong => {
            send_less(runner, space, failure.cause)
        }
        Unfinished::Failed(failure) => Ok(Some(failure.cause)),
    }
}

fn summarize_piece(
    runner: &mut Runner,
    model: &Model,
    request: ChatRequest,
    usage: &mut Usage,
) -> Result<String, Unfinished> {
    let outcome = call(runner, model, request).ok_or(Unfinished::HistoryErased)?;
    let answer = outcome.map_err(Unfinished::Failed)?;
    *usage += answer.usage;
    if !is_history_current(runner) {
        return Err(Unfinished::HistoryErased);
    }
    Ok(answer.message.content.joined_texts().unwrap_or_default())
}

/// If the journal is failing, the next step that matters says so.
fn is_history_current(runner: &mut Runner) -> bool {
    runner.journal.forget_erased().is_ok_and(|forgot| !forgot)
}

/// A call is recorded before it runs, so that it runs at most once whatever becomes of the process.
fn use_tool(runner: &mut Runner, call: ToolCall, interrupted: bool, space: usize) -> Result<()> {
    let ToolCall {
        fn_name: tool,
        fn_arguments: arguments,
        ..
    } = call;
    let (result, failed) = if interrupted {
        (OUTCOME_UNKNOWN.to_owned(), true)
    } else {
        runner.journal.record(Step::Calling {
            tool: tool.clone(),
            arguments: arguments.clone(),
        })?;
        match tools::call(runner, &tool, arguments) {
            Ok(result) => (result, false),
            Err(error) => (format!("Error: {}", describe_error(&error)), true),
        }
    };
    let result = cut_to_fit(without_keys(result), space / 4);
    runner.journal.record(Step::Returned {
        tool,
        result,
        failed,
    })
}
