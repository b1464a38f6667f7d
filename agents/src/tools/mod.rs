//! The tools of our own loop: the room's, which the MCP server also serves, and those of this folder.

mod children;
mod command;
pub mod reports;
mod workspace;

use std::sync::LazyLock;

use parlor_api::{
    Result,
    agents::{Mode, Spec},
    fail,
    reasons::AgentReason,
    rooms::Status,
    text::{clip, listed, quote, quote_within},
};
use parlor_hooks::tools::{self as room_tools, describe};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::runner::Runner;

/// The one tool of the room's that writes files.
const FETCHES: &str = "get_file";

/// A tool's arguments. Their doc comments are what the model is told.
trait Arguments: DeserializeOwned + JsonSchema {
    const NAME: &'static str;

    fn is_allowed(_spec: &Spec) -> bool {
        true
    }

    fn run(self, runner: &mut Runner) -> Result<String>;
}

struct Tool {
    name: &'static str,
    description: String,
    schema: Map<String, Value>,
    is_allowed: fn(&Spec) -> bool,
    run: fn(&mut Runner, &Tool, Value) -> Result<String>,
}

fn tool<A: Arguments>() -> Tool {
    let (description, schema) = describe::<A>();
    let run = |runner: &mut Runner, _: &Tool, arguments| {
        room_tools::parse::<A>(A::NAME, arguments)?.run(runner)
    };
    Tool {
        name: A::NAME,
        description,
        schema,
        is_allowed: A::is_allowed,
        run,
    }
}

fn allowed(spec: &Spec) -> impl Iterator<Item = &'static Tool> {
    static ALL: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        let of_the_room = room_tools::all().iter().map(|tool| Tool {
            name: tool.name,
            description: tool.description.clone(),
            schema: tool.schema.clone(),
            is_allowed: if tool.name == FETCHES {
                |spec| spec.permissions.write
            } else {
                |_| true
            },
            run: in_room,
        });
        of_the_room
            .chain(workspace::tools())
            .chain(command::tools())
            .chain(children::tools())
            .collect()
    });
    ALL.iter()
        .filter(|tool| spec.exec_mode != Mode::Reactive && (tool.is_allowed)(spec))
}

pub fn offered(spec: &Spec) -> Vec<genai::chat::Tool> {
    let offer = |tool: &Tool| {
        genai::chat::Tool::new(tool.name)
            .with_description(&tool.description)
            .with_schema(tool.schema.clone().into())
    };
    allowed(spec).map(offer).collect()
}

pub fn call(runner: &mut Runner, name: &str, arguments: Value) -> Result<String> {
    let spec = &runner.agent.spec;
    let Some(tool) = allowed(spec).find(|tool| tool.name == name) else {
        let names = listed(allowed(spec).map(|tool| tool.name.to_owned()));
        fail!(
            Forbidden,
            "you have no tool {}. Your tools: {names}.",
            quote(name)
        )
    };
    let arguments = match arguments {
        Value::Object(_) => arguments,
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        other => {
            let text = other
                .as_str()
                .map_or_else(|| other.to_string(), str::to_owned);
            let (given, _) = quote_within(&text, 200);
            fail!(
                Usage,
                "the arguments of `{name}` are not a JSON object: {given}. Call it again."
            )
        }
    };
    (tool.run)(runner, tool, arguments)
}

/// `line` in about `limit` bytes. One that is cut says so, and keeps its end of line.
fn clip_line(line: &str, limit: usize) -> String {
    let text = line.trim_end_matches('\n');
    if text.len() <= limit {
        return line.to_owned();
    }
    format!(
        "{} (line cut from {} bytes){}",
        clip(text, limit),
        text.len(),
        &line[text.len()..]
    )
}

/// Runs one of the room's tools: in the turn's room unless it names another of the agent's, and never in one
/// that only its node is in.
fn in_room(runner: &mut Runner, tool: &Tool, mut arguments: Value) -> Result<String> {
    let takes_room = tool
        .schema
        .get("properties")
        .is_some_and(|properties| properties.get("room").is_some());
    if takes_room {
        let room = match arguments["room"].as_str().map(str::trim) {
            None | Some("" | ".") => runner.journal.history.room()?,
            Some(named) => {
                let status = runner.session.call(&Status {
                    room: named.to_owned(),
                })?;
                status.summary.name.room
            }
        };
        if !runner.agent.spec.is_in(room) {
            fail!(AgentReason::RoomNotJoined);
        }
        arguments["room"] = room.to_string().into();
    }
    room_tools::call(&mut runner.session, tool.name, arguments)
}
