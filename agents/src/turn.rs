//! One turn of our own loop. What comes next follows from the journal alone, so a turn that was
//! interrupted goes on through the same code.

use genai::chat::{ChatMessage, ChatRequest, ToolCall};
use parlor_node::{
    Result,
    text::{clip, count},
};

use crate::{
    Step, Usage,
    memory::{self, BYTES_PER_TOKEN},
    model::{Answer, Failure, Model},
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
    let space = limits.max_context_tokens.saturating_sub(memory::tokens_of_request(&frame));
    let space = usize::try_from(space).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN);
    loop {
        let (open, conversation) = running.journal.current()?;
        if let Some(call) = open.calls.first() {
            use_tool(running, call.clone(), open.calling, space)?;
        } else if open.is_answered() && open.errands.is_empty() {
            return Ok(None);
        } else if open.is_answered() {
            children::hear(running, space)?;
        } else if open.iterations >= limits.max_iterations {
            let calls = count(limits.max_iterations, "model call");
            return Ok(Some(format!("it made {calls} in this turn (--max-iterations)")));
        } else if let Some(why) = running.over_budget() {
            return Ok(Some(why));
        } else if let turns @ 1.. = conversation.overflow(&open.turn, space)
            && space >= LEAST_FOR_SUMMARIES
        {
            if let Some(why) = summarize(running, model, turns, space)? {
                return Ok(Some(why));
            }
        } else if let Some(messages) = conversation.fit(&open.turn, space) {
            if let Some(why) = ask(running, model, ChatRequest { messages, ..frame.clone() })? {
                return Ok(Some(why));
            }
        } else {
            let limit = limits.max_context_tokens;
            return Ok(Some(format!("this turn does not fit in {limit} tokens (--max-context-tokens)")));
        }
    }
}

fn call(running: &mut Running, model: &Model, request: ChatRequest) -> Result<Answer, Failure> {
    model.call(request, |cause, pause| {
        // If the journal is failing, the next step that matters says so.
        _ = running
            .journal
            .record(Step::Retrying { cause: cause.to_owned(), pause_ms: pause.as_millis() as u64 });
    })
}

fn ask(running: &mut Running, model: &Model, request: ChatRequest) -> Result<Option<String>> {
    let (message, usage, stopped) = match call(running, model, request) {
        Ok(Answer { message, usage, cut_short }) => {
            // A call that was cut short is answered as malformed, and the model can try again.
            let stopped = cut_short.filter(|_| !message.content.contains_tool_call());
            (message, usage, stopped.map(str::to_owned))
        }
        Err(Failure { cause, partial, .. }) if partial.is_empty() => return Ok(Some(cause)),
        Err(Failure { cause, partial, .. }) => {
            (ChatMessage::assistant(partial), Usage::default(), Some(cause))
        }
    };
    running.journal.record(Step::Answered { message, usage }).map(|()| stopped)
}

fn summarize(running: &mut Running, model: &Model, turns: usize, space: usize) -> Result<Option<String>> {
    let (conversation, mut usage) = (running.journal.current()?.1.clone(), Usage::default());
    let remembered = conversation.remember(turns, space, |request| {
        let answer = call(running, model, request)?;
        usage += answer.usage;
        Ok::<_, Failure>(answer.message.content.joined_texts().unwrap_or_default())
    });
    match remembered {
        Ok(memory) => running.journal.record(Step::Summarized { turns, memory, usage }).map(|()| None),
        Err(failure) => {
            let unchanged = Step::Summarized { turns: 0, memory: conversation.memory, usage };
            running.journal.record(unchanged).map(|()| Some(failure.cause))
        }
    }
}

/// A call is recorded before it runs, so that it runs at most once whatever becomes of the process.
fn use_tool(running: &mut Running, call: ToolCall, interrupted: bool, space: usize) -> Result<()> {
    let ToolCall { fn_name: tool, fn_arguments: arguments, .. } = call;
    let (result, failed) = if interrupted {
        (UNKNOWN.to_owned(), true)
    } else {
        running.journal.record(Step::Calling { tool: tool.clone(), arguments: arguments.clone() })?;
        match tools::call(running, &tool, arguments) {
            Ok(result) => (result, false),
            Err(error) => (format!("Error: {error}"), true),
        }
    };
    let result = within(without_keys(result), space / 4);
    running.journal.record(Step::Returned { tool, result, failed })
}

/// `text` in about `limit` bytes, cut where a line ends so that no quotation is left open.
fn within(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    let start = clip(&text, limit);
    let start = start.rfind('\n').map_or(start, |end| &start[..end]);
    format!("{start}\n(cut from {} bytes to fit your context)", text.len())
}
