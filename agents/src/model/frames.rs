//! What the library drops from a stream: the reasoning that a Chat Completions server wants back in the next
//! request, and the frame that says why an answer failed.

use std::sync::{Mutex, MutexGuard, PoisonError};

use genai::chat::{ContentPart, CustomPart};
use serde_json::Value;

#[derive(Default)]
pub struct Frames(Mutex<Collected>);

#[derive(Default)]
struct Collected {
    last: Value,
    /// `reasoning_content`. A server that calls it `reasoning`, as Groq does, refuses to take it back.
    content: String,
    /// OpenRouter's `reasoning_details`.
    details: Vec<Value>,
}

impl Frames {
    fn lock(&self) -> MutexGuard<'_, Collected> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` stands for a frame that is not JSON.
    pub fn add(&self, frame: Option<Value>) {
        let Some(frame) = frame else { return };
        let mut collected = self.lock();
        let delta = &frame["choices"][0]["delta"];
        collected.content += delta["reasoning_content"].as_str().unwrap_or_default();
        for piece in delta["reasoning_details"].as_array().into_iter().flatten() {
            add_detail(&mut collected.details, piece);
        }
        collected.last = frame;
    }

    pub fn last(&self) -> Value {
        self.lock().last.clone()
    }

    /// As parts of the answer, which the library sends back under the same names.
    pub fn reasoning(&self) -> Vec<ContentPart> {
        let collected = self.lock();
        let detail = |data: &Value| {
            ContentPart::Custom(CustomPart {
                model_iden: None,
                data: data.clone(),
            })
        };
        let mut parts: Vec<ContentPart> = collected.details.iter().map(detail).collect();
        if !collected.content.is_empty() {
            parts.push(ContentPart::ReasoningContent(collected.content.clone()));
        }
        parts
    }
}

/// A block of text comes in pieces, with its signature last, and is valid only whole.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let Some(fields) = piece.as_object() else {
        return;
    };
    let is_blank = |value: &Value| value.is_null() || value == "";
    let is_continued = |block: &&mut Value| {
        let is_text = block["type"] == "reasoning.text" || block["type"] == "reasoning.summary";
        is_text
            && block["type"] == piece["type"]
            && block["index"] == piece["index"]
            && is_blank(&block["signature"])
    };
    let Some(block) = details.last_mut().filter(is_continued) else {
        return details.push(piece.clone());
    };
    for (name, value) in fields {
        match (&mut block[name.as_str()], value) {
            (Value::String(text), Value::String(more)) if name == "text" || name == "summary" => {
                text.push_str(more)
            }
            (field, _) if !is_blank(value) => *field = value.clone(),
            _ => {}
        }
    }
}
