//! One call to a model, tried again for as long as its failure may pass.

use std::{thread, time::Duration};

use futures::StreamExt;
use genai::{
    ServiceTarget,
    chat::{
        CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, MessageContent, StopReason,
    },
};
use parlor_node::{
    Code, Explain, Result,
    text::{clip, printable},
};
use tokio::runtime::Runtime;

use crate::{Llm, Provider, Usage, memory, provider::without_keys};

const ATTEMPTS: u32 = 6;
/// It doubles with each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A local model may take this long to read a prompt, or a large one to think.
const SILENCE: Duration = Duration::from_secs(600);

pub struct Model {
    provider: Provider,
    target: ServiceTarget,
    client: genai::Client,
    runtime: Runtime,
}

pub struct Answer {
    pub message: ChatMessage,
    pub usage: Usage,
    /// Why the provider ended it early.
    pub cut_short: Option<&'static str>,
}

pub struct Failure {
    /// One line that is safe to print.
    pub cause: String,
    /// What text had come.
    pub partial: String,
    passing: bool,
    retry_after: Option<Duration>,
}

impl Model {
    pub fn new(llm: &Llm) -> Result<Self> {
        // A worker of its own sees the server close an idle connection, so that no call goes to a dead one.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true)
            .with_stream_header_timeout(SILENCE)
            .with_stream_read_timeout(SILENCE);
        let client = genai::Client::builder().with_chat_options(options).build();
        Ok(Self {
            provider: llm.provider,
            target: llm.target()?,
            client: client
                .explain(Code::Failed, "cannot set up HTTPS; install the system's CA certificates")?,
            runtime: runtime.explain(Code::Failed, "cannot start")?,
        })
    }

    /// `pausing` is told the cause and the length of each pause before another attempt.
    pub fn call(
        &self,
        mut request: ChatRequest,
        mut pausing: impl FnMut(&str, Duration),
    ) -> Result<Answer, Failure> {
        // The others cache a repeated start by themselves.
        if let Some(last) = request.messages.last_mut().filter(|_| self.provider == Provider::Anthropic) {
            last.options = Some(CacheControl::Ephemeral.into());
        }
        let (mut attempt, mut partial) = (0, String::new());
        loop {
            let mut failure = match self.runtime.block_on(self.attempt(request.clone())) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            if failure.partial.len() > partial.len() {
                partial = std::mem::take(&mut failure.partial);
            }
            let backoff = (FIRST_PAUSE * (1 << attempt)).mul_f64(0.75 + parlor_crypto::random::<f64>() / 2.0);
            let pause = failure.retry_after.unwrap_or(backoff);
            attempt += 1;
            if !failure.passing || attempt == ATTEMPTS || pause > LONGEST_PAUSE {
                return Err(Failure { partial, ..failure });
            }
            pausing(&failure.cause, pause);
            thread::sleep(pause);
        }
    }

    async fn attempt(&self, request: ChatRequest) -> Result<Answer, Failure> {
        let (sent, mut partial) = (memory::tokens_of_request(&request), String::new());
        let response = self.client.exec_chat_stream(self.target.clone(), request, None).await;
        let mut stream = response.map_err(|error| self.failure(&error, String::new()))?.stream;
        while let Some(event) = stream.next().await {
            match event.map_err(|error| self.failure(&error, partial.clone()))? {
                ChatStreamEvent::Chunk(chunk) => partial += &chunk.content,
                // For Gemini the library reports an end even where the stream only broke off.
                ChatStreamEvent::End(end)
                    if end.captured_stop_reason.is_some() || self.provider != Provider::Gemini =>
                {
                    let content = end.captured_content.unwrap_or_else(|| MessageContent::from_parts([]));
                    let (message, counted) =
                        (ChatMessage::assistant(content), end.captured_usage.unwrap_or_default());
                    // A budget must hold against a server that does not count.
                    let or = |counted: Option<i32>, estimate| {
                        counted.and_then(|n| n.try_into().ok()).unwrap_or(estimate)
                    };
                    let usage = Usage {
                        input_tokens: or(counted.prompt_tokens, sent),
                        output_tokens: or(counted.completion_tokens, memory::tokens_of([&message])),
                    };
                    let cut_short = match end.captured_stop_reason {
                        Some(StopReason::MaxTokens(_)) => Some("the model reached its longest answer"),
                        Some(StopReason::ContentFilter(_)) => Some("the provider's filter ended the answer"),
                        _ => None,
                    };
                    return Ok(Answer { message, usage, cut_short });
                }
                _ => {}
            }
        }
        let cause = format!("the stream from {} broke off", self.provider);
        Err(Failure { cause, partial, passing: true, retry_after: None })
    }

    fn failure(&self, error: &genai::Error, partial: String) -> Failure {
        use genai::Error::{ChatResponse, HttpError, StreamParse, WebStream};
        let (provider, address) = (self.provider, self.target.endpoint.base_url());
        let (cause, passing) = match error {
            WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => return self.failure(inner, partial),
                None => {
                    let causes =
                        std::iter::successors(Some(&**error as &dyn std::error::Error), |one| one.source());
                    let root = causes.last().map(ToString::to_string).unwrap_or_default();
                    (format!("the connection to {address} failed: {root}"), true)
                }
            },
            HttpError { status, body, .. } => {
                let passing = status.is_server_error() || [408, 409, 425, 429].contains(&status.as_u16());
                (format!("{provider} answered {status}: {}", said(body)), passing)
            }
            ChatResponse { body, .. } => (format!("{provider} reported {}", said(&body.to_string())), true),
            StreamParse { .. } => (format!("{provider} sent a stream that cannot be read"), true),
            other => (other.to_string(), false),
        };
        let asked =
            error.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
        let retry_after = asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Failure { cause: printable(clip(&without_keys(cause), 500)), partial, passing, retry_after }
    }
}

/// The sentence in an error's body, where it has one of the usual shapes.
fn said(body: &str) -> String {
    let json: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    json["error"]["message"].as_str().or(json["message"].as_str()).unwrap_or(body).trim().to_owned()
}
