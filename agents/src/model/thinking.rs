//! Claude signs its thinking together with all that came before it: the system prompt, the tools and the
//! earlier messages. It refuses a block once any of those has changed, as after a summary, an erasure or an
//! upgrade. So each answer is stored with a hash of its request, and keeps its thinking only while that holds.

use genai::chat::{ChatMessage, ChatRequest, ContentPart, CustomPart};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The type of the part that holds the hash. It is never sent.
const CONTEXT: &str = "parlor.context";

/// A hash of what came before an answer.
#[derive(Clone, Default)]
pub struct Context(Sha256);

impl Context {
    fn add(&mut self, part: Value) {
        self.0.update(part.to_string());
    }

    fn as_part(&self) -> Value {
        let hash = self.0.clone().finalize();
        json!({ "type": CONTEXT, "hash": hash[..16] })
    }
}

/// Takes out the thinking that Claude would refuse. Returns the context of the answer to come.
pub fn drop_outdated(request: &mut ChatRequest) -> Context {
    let mut context = Context::default();
    context.add(json!([request.system, request.tools]));
    for message in &mut request.messages {
        let current = context.as_part();
        let is_current = message
            .content
            .custom_parts()
            .iter()
            .any(|part| part.data == current);
        let keep = if is_current {
            without_hash
        } else {
            without_thinking
        };
        message.content = message.content.iter().cloned().filter_map(keep).collect();
        context.add(json!(message));
    }
    context
}

pub fn bind(answer: &mut ChatMessage, context: Context) {
    answer.content.push(CustomPart {
        model_iden: None,
        data: context.as_part(),
    });
}

fn without_hash(part: ContentPart) -> Option<ContentPart> {
    match part {
        ContentPart::Custom(custom) if custom.typ() == Some(CONTEXT) => None,
        part => Some(part),
    }
}

fn without_thinking(part: ContentPart) -> Option<ContentPart> {
    match part {
        ContentPart::ThoughtSignature(_)
        | ContentPart::ReasoningContent(_)
        | ContentPart::Custom(_) => None,
        ContentPart::ToolCall(mut call) => {
            call.thought_signatures = None;
            Some(call.into())
        }
        part => Some(part),
    }
}
