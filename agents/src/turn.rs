//! One turn of our own loop. What comes next follows from the journal alone, so a turn that was
//! interrupted goes on through the same code.

use std::thread;

use genai::chat::{ChatMessage, ChatRequest, ToolCall};
use parlor_api::{Result, text::count};

use crate::{
    Step, Usage,
    memory::{self, BYTES_PER_TOKEN, within},
    model::{Answer, Failure, FailureKind, Model},
    prompt,
    provider::without_keys,
    runner::Running,
    tools::{self, children},
};

const UNKNOWN: &str = "You were interrupted while this call ran. It was not run again, and may or may not have \
                       taken effect: check before you repeat it.";
/// In fewer bytes than this, summaries would take a great many calls and hold nothing.
const LEAST_FOR_SUMMARIES: usize = 1000;

/// Returns why the turn stopped early, if it did.
pub fn take(running: &mut Running, model: &Model) -> Result<Option<String>> {
    let spec = &running.agent.spec;
    let (limits, offered) = (spec.limits, tools::offered(spec));
    let mut frame = ChatRequest::default().with_system(prompt::system(spec));
    frame.tools = Some(offered).filter(|offered| !offered.is_empty());
    let allowed_tokens = limits
        .max_context_tokens
        .saturating_sub(memory::tokens_of_request(&frame));
    let allowed_bytes = usize::try_from(allowed_tokens)
        .unwrap_or(usize::MAX)
        .saturating_mul(BYTES_PER_TOKEN);
    loop {
        running.journal.forget_erased()?;
        let space = allowed_bytes.min(running.accepted_bytes);
        let (open, conversation) = running.journal.current()?;
        if let Some(why) = running.work_is_erased() {
            return Ok(Some(why));
        } else if let Some(call) = open.calls.first() {
            use_tool(running, call.clone(), open.calling, space)?;
        } else if open.is_answered() && open.errands.is_empty() {
            return Ok(None);
        } else if open.is_answered() {
            children::hear(running, space)?;
        } else if open.iterations >= limits.max_iterations {
            let calls = count(limits.max_iterations, "model call");
            return Ok(Some(format!(
                "it made {calls} in this turn (--max-iterations)"
            )));
        } else if let Some(why) = running.over_budget() {
            return Ok(Some(why));
        } else if let turns @ 1.. = conversation.overflow(&open.turn, space)
            && space >= LEAST_FOR_SUMMARIES
        {
            if let Some(why) = summarize(running, model, turns, space)? {
                return Ok(Some(why));
            }
        } else if let Some(messages) = conversation.fit(&open.turn, space) {
            if let Some(why) = ask(
                running,
                model,
                ChatRequest {
                    messages,
                    ..frame.clone()
                },
            )? {
                return Ok(Some(why));
            }
        } else if space < allowed_bytes {
            return Ok(Some(
                "this turn alone is longer than the model's context".to_owned(),
            ));
        } else {
            let limit = limits.max_context_tokens;
            return Ok(Some(format!(
                "this turn does not fit in {limit} tokens (--max-context-tokens)"
            )));
        }
    }
}

/// `None` if part of the history is erased meanwhile, which the request may hold.
fn call(
    running: &mut Running,
    model: &Model,
    request: ChatRequest,
) -> Option<Result<Answer, Failure>> {
    // If the journal is failing, the next step that matters says so.
    let is_current =
        |running: &mut Running| running.journal.forget_erased().is_ok_and(|forgot| !forgot);
    let mut current = true;
    let outcome = model.call(request, |cause, pause| {
        _ = running.journal.record(Step::Retrying {
            cause: cause.to_owned(),
            pause_ms: pause.as_millis() as u64,
        });
        thread::sleep(pause);
        current = is_current(running);
        current
    });
    current.then_some(outcome)
}

fn ask(running: &mut Running, model: &Model, request: ChatRequest) -> Result<Option<String>> {
    let sent_bytes = memory::bytes_of(&request.messages);
    let Some(outcome) = call(running, model, request) else {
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
            return send_less(running, sent_bytes, cause);
        }
        Err(Failure { cause, partial, .. }) if partial.is_empty() => return Ok(Some(cause)),
        Err(Failure { cause, partial, .. }) => (
            ChatMessage::assistant(partial),
            Usage::default(),
            Some(cause),
        ),
    };
    running
        .journal
        .record(Step::Answered { message, usage })
        .map(|()| stopped)
}

/// The model takes less than `--max-context-tokens` says. With less space, the turn summarises and goes on.
fn send_less(running: &mut Running, refused_bytes: usize, cause: String) -> Result<Option<String>> {
    let space = refused_bytes / 3 * 2;
    if space < LEAST_FOR_SUMMARIES {
        return Ok(Some(cause));
    }
    running.accepted_bytes = space;
    running
        .journal
        .record(Step::Retrying { cause, pause_ms: 0 })
        .map(|()| None)
}

fn summarize(
    running: &mut Running,
    model: &Model,
    turns: usize,
    space: usize,
) -> Result<Option<String>> {
    let conversation = running.journal.current()?.1.clone();
    let mut usage = Usage::default();
    // An error of `None` means that some of the history has been erased.
    let remembered = conversation.remember(turns, space, |request| {
        let answer = call(running, model, request).ok_or(None)?.map_err(Some)?;
        usage += answer.usage;
        match running.journal.forget_erased() {
            Ok(false) => Ok(answer.message.content.joined_texts().unwrap_or_default()),
            _ => Err(None::<Failure>),
        }
    });
    let failure = match remembered {
        Ok(memory) => {
            return running
                .journal
                .record(Step::Summarized {
                    turns,
                    memory,
                    usage,
                })
                .map(|()| None);
        }
        Err(failure) => failure,
    };
    let memory = running.journal.current()?.1.memory.clone();
    running.journal.record(Step::Summarized {
        turns: 0,
        memory,
        usage,
    })?;
    match failure {
        Some(Failure {
            kind: FailureKind::TooLong,
            cause,
            ..
        }) => send_less(running, space, cause),
        failure => Ok(failure.map(|failure| failure.cause)),
    }
}

/// A call is recorded before it runs, so that it runs at most once whatever becomes of the process.
fn use_tool(running: &mut Running, call: ToolCall, interrupted: bool, space: usize) -> Result<()> {
    let ToolCall {
        fn_name: tool,
        fn_arguments: arguments,
        ..
    } = call;
    let (result, failed) = if interrupted {
        (UNKNOWN.to_owned(), true)
    } else {
        running.journal.record(Step::Calling {
            tool: tool.clone(),
            arguments: arguments.clone(),
        })?;
        match tools::call(running, &tool, arguments) {
            Ok(result) => (result, false),
            Err(error) => (format!("Error: {error}"), true),
        }
    };
    let result = within(without_keys(result), space / 4);
    running.journal.record(Step::Returned {
        tool,
        result,
        failed,
    })
}
