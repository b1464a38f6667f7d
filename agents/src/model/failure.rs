//! Why a call to a model failed, in the provider's own words, and what can be done about it.

use std::time::Duration;

use parlor_api::{
    agents::Llm,
    text::{clip, printable},
};
use serde_json::Value;

use crate::keys::without_keys;

/// How providers and local servers say that a request is more than the model takes, in lower case.
const TOO_LONG: [&str; 10] = [
    "prompt is too long",
    "input is too long",
    "context length",
    "context_length",
    "context window",
    "context size",
    "context limit",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
];
/// Where an error's body has words: the message, and what a gateway passes on from the provider behind it.
const WORDS: [&str; 4] = ["/message", "/detail", "/metadata/raw", ""];

pub struct Failure {
    /// One line that is safe to print.
    pub cause: String,
    pub kind: FailureKind,
    /// What text had come.
    pub partial: String,
    pub(super) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The same request may work later.
    Passing,
    /// A shorter request may work.
    TooLong,
    Lasting,
}

impl Failure {
    fn new(cause: String, kind: FailureKind) -> Self {
        let cause = printable(clip(&without_keys(cause), 1000));
        Self {
            cause,
            kind,
            partial: String::new(),
            retry_after: None,
        }
    }

    pub(super) fn broke_off(llm: &Llm) -> Self {
        Self::new(
            format!("the stream from {} broke off", llm.provider),
            FailureKind::Passing,
        )
    }

    pub(super) fn malformed_call(llm: &Llm, last_frame: &Value) -> Self {
        let [reason, message] = ["finishReason", "finishMessage"].map(|field| {
            last_frame["candidates"][0][field]
                .as_str()
                .unwrap_or_default()
        });
        let cause = format!("{} reported {reason} {message}", llm.provider);
        Self::new(cause.trim_end().to_owned(), FailureKind::Passing)
    }

    /// `last_frame` is the last JSON that the stream brought.
    pub(super) fn of(llm: &Llm, error: &genai::Error, last_frame: &Value) -> Self {
        use genai::Error::{ChatResponse, HttpError, StreamParse, WebStream};
        let Llm {
            provider, base_url, ..
        } = llm;
        let blocked = last_frame["promptFeedback"]["blockReason"].as_str();
        match (error, blocked) {
            (_, Some(reason)) => Self::new(
                format!("{provider} blocked the prompt: {reason}"),
                FailureKind::Lasting,
            ),
            (WebStream { error, .. }, _) => match error.downcast_ref() {
                Some(inner) => Self::of(llm, inner, last_frame),
                None => {
                    let cause = format!(
                        "the connection to {base_url} failed: {}",
                        root_cause(&**error)
                    );
                    Self::new(cause, FailureKind::Passing)
                }
            },
            (HttpError { status, body, .. }, _) => {
                let body =
                    serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.as_str()));
                let failure = Self::refused(
                    format!("{provider} answered {status}"),
                    Some(status.as_u16()),
                    &body,
                );
                Self {
                    retry_after: retry_after_header(error).or(failure.retry_after),
                    ..failure
                }
            }
            (ChatResponse { body, .. }, _) => {
                Self::refused(format!("{provider} reported"), None, body)
            }
            // The library takes a failed response of OpenAI's for one that it cannot parse.
            (StreamParse { .. }, _) if last_frame["type"] == "response.failed" => Self::refused(
                format!("{provider} reported"),
                None,
                &last_frame["response"],
            ),
            (StreamParse { serde_error, .. }, _) => Self::new(
                format!("{provider} sent a stream that cannot be read: {serde_error}"),
                FailureKind::Passing,
            ),
            (other, _) => Self::new(other.to_string(), FailureKind::Lasting),
        }
    }

    /// An error within a stream has no status.
    fn refused(heading: String, status: Option<u16>, body: &Value) -> Self {
        // Gemini may wrap it in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let failure = Self::new(format!("{heading}: {}", words(error)), kind(status, error));
        Self {
            retry_after: retry_delay(error),
            ..failure
        }
    }
}

fn kind(status: Option<u16>, error: &Value) -> FailureKind {
    let text = error.to_string().to_lowercase();
    match status {
        Some(408 | 409 | 425 | 429) => FailureKind::Passing,
        Some(413) => FailureKind::TooLong,
        _ if TOO_LONG.iter().any(|phrase| text.contains(phrase)) => FailureKind::TooLong,
        // Groq's word for a malformed call.
        _ if error["code"] == "tool_use_failed" => FailureKind::Passing,
        None | Some(500..) => FailureKind::Passing,
        Some(_) => FailureKind::Lasting,
    }
}

/// The sentences in an error, or all of it if it has none of the usual shapes.
fn words(error: &Value) -> String {
    let found: Vec<&str> = WORDS
        .iter()
        .filter_map(|place| error.pointer(place)?.as_str())
        .map(str::trim)
        .collect();
    if found.is_empty() {
        error.to_string()
    } else {
        found.join(": ")
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |one| one.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn retry_after_header(error: &genai::Error) -> Option<Duration> {
    seconds(error.headers()?.get("retry-after")?.to_str().ok()?)
}

/// Gemini gives the pause among an error's details, such as `37s`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
