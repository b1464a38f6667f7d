//! One call to a model, tried again for as long as its failure may pass.

mod dialect;
mod failure;
mod frames;
mod thinking;

use std::{sync::Arc, time::Duration};

use dialect::Dialect;
pub use failure::{Failure, FailureKind};
use frames::Frames;
use futures::StreamExt;
use genai::{
    WebConfig,
    chat::{
        ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, MessageContent, StopReason,
        StreamEnd,
    },
};
use parlor_api::{
    Code, Explain, Result,
    agents::{Llm, Usage},
};
use tokio::runtime::Runtime;

use crate::{address, memory};

const ATTEMPTS: u32 = 6;
/// It doubles with each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A local model may take this long to read a prompt, or a large one to think.
const SILENCE: Duration = Duration::from_secs(600);

pub struct Model {
    llm: Llm,
    dialect: Dialect,
    client: genai::Client,
    runtime: Runtime,
}

pub struct Answer {
    pub message: ChatMessage,
    pub usage: Usage,
    /// Why the provider ended it early.
    pub cut_short: Option<&'static str>,
}

impl Model {
    /// Requests with the same `cache_key` start alike.
    pub fn new(llm: &Llm, cache_key: &str) -> Result<Self> {
        // A program that spawns agents through the client library may not have checked it.
        address::checked(llm.provider, &llm.base_url)?;
        // A worker of its own sees the server close an idle connection, so that no call goes to a dead one.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();
        let dialect = Dialect::of(llm, cache_key)?;
        let options = dialect
            .options
            .clone()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_stream_header_timeout(SILENCE)
            .with_stream_read_timeout(SILENCE);
        let client = genai::Client::builder()
            .with_reqwest(http_client(llm)?)
            .with_chat_options(options)
            .build();
        Ok(Self {
            llm: llm.clone(),
            dialect,
            client: client.explain(Code::Failed, "cannot start")?,
            runtime: runtime.explain(Code::Failed, "cannot start")?,
        })
    }

    /// Before another attempt `wait` gets the cause and the pause to make, and returns whether to go on.
    pub fn call(
        &self,
        mut request: ChatRequest,
        mut wait: impl FnMut(&str, Duration) -> bool,
    ) -> Result<Answer, Failure> {
        let context = self
            .dialect
            .binds_thinking
            .then(|| thinking::drop_outdated(&mut request));
        self.dialect.adapt(&mut request);
        let mut attempt = 0;
        let mut partial = String::new();
        loop {
            let mut failure = match self.runtime.block_on(self.attempt(request.clone())) {
                Ok(mut answer) => {
                    if let Some(context) = context {
                        thinking::bind(&mut answer.message, context);
                    }
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if failure.partial.len() > partial.len() {
                partial = std::mem::take(&mut failure.partial);
            }
            let backoff =
                (FIRST_PAUSE * (1 << attempt)).mul_f64(0.75 + parlor_crypto::random::<f64>() / 2.0);
            let pause = failure.retry_after.unwrap_or(backoff);
            attempt += 1;
            let may_pass = failure.kind == FailureKind::Passing
                && attempt < ATTEMPTS
                && pause <= LONGEST_PAUSE;
            if !may_pass || !wait(&failure.cause, pause) {
                return Err(Failure { partial, ..failure });
            }
        }
    }

    async fn attempt(&self, request: ChatRequest) -> Result<Answer, Failure> {
        let estimated_input = memory::tokens_of_request(&request);
        let frames = Arc::new(Frames::default());
        let mut partial = String::new();
        let failure = match self.stream(request, &frames, &mut partial).await {
            Ok(Some(end)) if is_malformed_call(&end) => {
                Failure::malformed_call(&self.llm, &frames.last())
            }
            Ok(Some(end))
                if end.captured_stop_reason.is_some() || !self.dialect.ends_with_reason =>
            {
                return Ok(answer(end, &frames, estimated_input));
            }
            Ok(_) => Failure::broke_off(&self.llm),
            Err(error) => Failure::of(&self.llm, &error, &frames.last()),
        };
        Err(Failure { partial, ..failure })
    }

    /// Sends the request and reads to the stream's end, with its text so far in `partial`.
    async fn stream(
        &self,
        request: ChatRequest,
        frames: &Arc<Frames>,
        partial: &mut String,
    ) -> genai::Result<Option<StreamEnd>> {
        let frames = frames.clone();
        let options =
            ChatOptions::default().with_raw_frame_fn(move |_, frame| frames.add(frame.json()));
        let response = self
            .client
            .exec_chat_stream(self.dialect.target.clone(), request, Some(&options))
            .await?;
        let mut stream = response.stream;
        while let Some(event) = stream.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => partial.push_str(&chunk.content),
                ChatStreamEvent::End(end) => return Ok(Some(end)),
                _ => {}
            }
        }
        Ok(None)
    }
}

fn http_client(llm: &Llm) -> Result<reqwest::Client> {
    let mut builder = WebConfig::default().apply_to_builder(reqwest::Client::builder());
    // A proxy would be given the key in the clear, and could not reach the server anyway.
    if address::is_on_this_machine(&llm.base_url) {
        builder = builder.no_proxy();
    }
    builder.build().explain(
        Code::Failed,
        "cannot set up HTTPS; install the system's CA certificates",
    )
}

/// Gemini ends the answer like this when it cannot use the call that its model wrote.
fn is_malformed_call(end: &StreamEnd) -> bool {
    let reasons = ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"];
    matches!(&end.captured_stop_reason, Some(StopReason::Other(reason)) if reasons.contains(&reason.as_str()))
}

fn answer(end: StreamEnd, frames: &Frames, estimated_input: u64) -> Answer {
    let mut content = end
        .captured_content
        .unwrap_or_else(|| MessageContent::from_parts([]));
    content.extend(frames.reasoning());
    let message = ChatMessage::assistant(content);
    let counted = end.captured_usage.unwrap_or_default();
    // A budget must hold against a server that does not count.
    let or = |counted: Option<i32>, estimate| {
        counted.and_then(|n| n.try_into().ok()).unwrap_or(estimate)
    };
    let usage = Usage {
        input_tokens: or(counted.prompt_tokens, estimated_input),
        output_tokens: or(counted.completion_tokens, memory::tokens_of([&message])),
    };
    let cut_short = match end.captured_stop_reason {
        Some(StopReason::MaxTokens(_)) => Some("the model reached its longest answer"),
        Some(StopReason::ContentFilter(_)) => Some("the provider's filter ended the answer"),
        _ => None,
    };
    Answer {
        message,
        usage,
        cut_short,
    }
}
