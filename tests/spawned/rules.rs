//! What the providers refuse, as they document it. The scripted server refuses the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Reply, Request};

/// The most that `small-context` takes, in bytes of messages.
pub const SMALL_CONTEXT: usize = 9000;

pub fn refusal(request: &Request) -> Option<Reply> {
    let rules = [
        openai_tools,
        openai_reasoning,
        bound_thinking,
        returned_reasoning,
        context_size,
    ];
    let message = rules.iter().find_map(|rule| rule(request))?;
    Some(Reply::Fails {
        status: 400,
        retry_after: None,
        message,
    })
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"]
        .as_array()
        .map_or(&[], Vec::as_slice)
}

fn openai_tools(request: &Request) -> Option<String> {
    let on_chat_completions = request.path().ends_with("/chat/completions");
    let refused =
        request.model() == "gpt-5.6" && on_chat_completions && request.body["tools"].is_array();
    refused.then(|| {
        "Function tools are not supported for this model here. Use /v1/responses.".to_owned()
    })
}

fn openai_reasoning(request: &Request) -> Option<String> {
    if request.model() == "gpt-4.1" && request.has("reasoning.encrypted_content") {
        return Some("Encrypted content is not supported with this model.".to_owned());
    }
    let wants_summary = !request.body["reasoning"]["summary"].is_null();
    wants_summary
        .then(|| "Your organization must be verified to generate reasoning summaries.".to_owned())
}

/// Claude's signature on thinking that follows the request's first `count` messages.
fn sign(request: &Request, count: usize) -> String {
    let mut hasher = DefaultHasher::new();
    json!([request.body["system"], request.body["tools"]])
        .to_string()
        .hash(&mut hasher);
    for message in &messages(request)[..count] {
        let mut blocks = match &message["content"] {
            Value::Array(blocks) => blocks.clone(),
            text => vec![json!({ "type": "text", "text": text })],
        };
        blocks.retain(|block| block["type"] != "thinking");
        for block in &mut blocks {
            block.as_object_mut().unwrap().shift_remove("cache_control");
        }
        json!([message["role"], blocks, message["tool_calls"]])
            .to_string()
            .hash(&mut hasher);
    }
    format!("signed-{:x}", hasher.finish())
}

/// For the answer to `request`, if its model thinks as Claude does.
pub fn signature(request: &Request) -> Option<String> {
    request
        .model()
        .contains("claude-fable")
        .then(|| sign(request, messages(request).len()))
}

fn bound_thinking(request: &Request) -> Option<String> {
    let is_invalid = |(index, message): &(usize, &Value)| {
        let blocks = [&message["content"], &message["reasoning_details"]]
            .into_iter()
            .filter_map(Value::as_array);
        let mut thinking = blocks
            .flatten()
            .filter(|block| block["type"] == "thinking" || block["type"] == "reasoning.text");
        thinking.any(|block| block["signature"] != sign(request, *index))
    };
    let (index, _) = messages(request).iter().enumerate().find(is_invalid)?;
    Some(format!(
        "messages.{index}: Invalid `signature` in `thinking` block. It is bound to another conversation."
    ))
}

/// The reasoning that a model streams on Chat Completions before its answer.
pub fn reasoning_deltas(request: &Request) -> Vec<Value> {
    let detail = |field: &str, value: &str| json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, field: value }] });
    match (request.model().as_str(), signature(request)) {
        (_, Some(signature)) => {
            vec![
                detail("text", "let me "),
                detail("text", "see"),
                detail("signature", &signature),
            ]
        }
        ("deepseek-reasoner", _) => ["let me ", "see"]
            .map(|text| json!({ "reasoning_content": text }))
            .into(),
        ("openai/gpt-oss-120b", _) => vec![json!({ "reasoning": "let me see" })],
        _ => Vec::new(),
    }
}

fn returned_reasoning(request: &Request) -> Option<String> {
    let mut calls = messages(request)
        .iter()
        .filter(|message| message["tool_calls"].is_array());
    match request.model().as_str() {
        "deepseek-reasoner"
            if calls.any(|message| message["reasoning_content"] != "let me see") =>
        {
            Some("The `reasoning_content` of a tool call must be passed back.".to_owned())
        }
        "openai/gpt-oss-120b" if request.has("reasoning_content") => {
            Some("The property `reasoning_content` is unsupported.".to_owned())
        }
        _ => None,
    }
}

fn context_size(request: &Request) -> Option<String> {
    let refused = request.model() == "small-context"
        && request.body["messages"].to_string().len() > SMALL_CONTEXT;
    refused.then(|| "This model's maximum context length is 3000 tokens.".to_owned())
}
