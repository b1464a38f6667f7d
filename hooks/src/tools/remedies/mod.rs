//! What a model, which has tools and no command line, can do about each reason for a failure.

mod agents;
mod claims;
mod files;
mod messages;
mod nodes;
mod rooms;
mod sessions;
mod trust;
mod work;

use parlor_api::{Error, reasons::Reason};
use serde_json::Value;

/// The cause, and then what to do.
pub fn describe(error: &Error) -> String {
    error.with_remedy(|reason| match reason {
        Reason::Node(reason) => nodes::remedy(reason),
        Reason::Store(_) => Some("No tool repairs a node: ask your operator.".to_owned()),
        Reason::Trust(reason) => trust::remedy(reason),
        Reason::Room(reason) => rooms::remedy(reason),
        Reason::Message(reason) => messages::remedy(reason),
        Reason::Session(reason) => sessions::remedy(reason),
        Reason::Claim(reason) => claims::remedy(reason),
        Reason::File(reason) => files::remedy(reason),
        Reason::Work(reason) => work::remedy(reason),
        Reason::Agent(reason) => agents::remedy(reason),
    })
}

/// How a remedy names a call of a tool.
fn call(tool: &str, arguments: Value) -> String {
    let arguments = arguments.as_object().into_iter().flatten();
    let pairs: Vec<String> = arguments
        .map(|(name, value)| format!("\"{name}\": {}", as_json(value)))
        .collect();
    if pairs.is_empty() {
        return format!("the tool `{tool}`");
    }
    format!("the tool `{tool}` with {{{}}}", pairs.join(", "))
}

/// JSON in which text is quoted as a peer's is.
fn as_json(value: &Value) -> String {
    match value {
        Value::String(text) => parlor_api::text::quote(text),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(as_json).collect::<Vec<_>>().join(", ")
        ),
        _ => value.to_string(),
    }
}
