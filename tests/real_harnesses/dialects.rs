//! One answer in each vendor's wire format.

use serde_json::{Value, json};

pub enum Answer<'a> {
    Text(&'a str),
    /// Only OpenAI's Responses has namespaces.
    Call {
        namespace: Option<&'a str>,
        name: &'a str,
        arguments: Value,
    },
}

/// The content type and the body. `None` for a path that no model serves.
pub fn encode(url: &str, request: &Value, answer: &Answer) -> Option<(&'static str, String)> {
    let id = format!("{:016x}", rand::random::<u64>());
    let whole = |body: Value| Some(("application/json", body.to_string()));
    let events = match url.split('?').next()?.rsplit(['/', ':']).next()? {
        "messages" => anthropic(&id, &request["model"], answer),
        "responses" => openai_responses(&id, answer),
        "completions" => openai_chat(&id, answer),
        "streamGenerateContent" => vec![gemini(answer)],
        "generateContent" => return whole(gemini(answer)),
        "count_tokens" | "countTokens" => {
            return whole(json!({ "input_tokens": 1, "totalTokens": 1 }));
        }
        _ => return None,
    };
    let event = |data: &Value| match (data.as_str(), data["type"].as_str()) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {data}\n\n"),
        _ => format!("data: {data}\n\n"),
    };
    Some(("text/event-stream", events.iter().map(event).collect()))
}

fn anthropic(id: &str, model: &Value, answer: &Answer) -> Vec<Value> {
    let (start, delta, stop) = match answer {
        Answer::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Answer::Call {
            name, arguments, ..
        } => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "type": "message", "id": format!("msg_{id}"), "role": "assistant", "model": model, "content": [], "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": start }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai_responses(id: &str, answer: &Answer) -> Vec<Value> {
    let item = match answer {
        Answer::Text(text) => json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Answer::Call {
            namespace,
            name,
            arguments,
        } => json!({
            "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
            "arguments": arguments.to_string(),
        }),
    };
    let response =
        json!({ "id": id, "usage": { "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 } });
    vec![
        json!({ "type": "response.created", "response": response }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": response }),
    ]
}

fn openai_chat(id: &str, answer: &Answer) -> Vec<Value> {
    let (delta, finish) = match answer {
        Answer::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Answer::Call {
            name, arguments, ..
        } => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (
                json!({ "role": "assistant", "tool_calls": [call] }),
                "tool_calls",
            )
        }
    };
    let chunk =
        |choice: Value| json!({ "id": id, "object": "chat.completion.chunk", "choices": [choice] });
    vec![
        chunk(json!({ "index": 0, "delta": delta })),
        chunk(json!({ "index": 0, "delta": {}, "finish_reason": finish })),
        json!("[DONE]"),
    ]
}

fn gemini(answer: &Answer) -> Value {
    let part = match answer {
        Answer::Text(text) => json!({ "text": text }),
        Answer::Call {
            name, arguments, ..
        } => {
            json!({ "functionCall": { "name": name, "args": arguments } })
        }
    };
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
    })
}
