//! What the daemon understands of a step. The rest of its JSON is the `agents` crate's own.

use parlor_api::{Code, DeliveryPosition, Explain, Result};
use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The fields that hold no text of a room or a model.
const OUTLINE: [&str; 6] = ["event", "work", "usage", "turns", "errands", "tool"];

pub struct Step {
    pub event: Event,
    pub fields: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started,
    Stopped,
    Allotted,
    Delegated,
    Began {
        work: Work,
        prompt: String,
    },
    News,
    Calling {
        tool: String,
        arguments: Value,
    },
    Returned {
        tool: String,
    },
    Summarized {
        memory: Memory,
    },
    Heard {
        #[serde(rename = "errands")]
        delegations: Vec<ShortId>,
    },
    HarnessSession,
    Ended,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Work {
    pub room: RoomId,
    pub conversation: String,
    pub message: Option<(DeliveryPosition, ShortId)>,
}

#[derive(Deserialize)]
pub struct Memory {
    #[serde(default)]
    first_step: u64,
}

/// Where a step's text comes from. The order of variants is part of the store format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The room: a turn's work, or its news.
    Room,
    /// The model, or a tool that the model called. It may repeat whatever the model had been given.
    Model,
    /// A summary of the conversation from this step on.
    Summary { first_step: u64 },
}

impl Step {
    pub fn parse(json: &str) -> Result<Self> {
        let malformed = "that is not a step of an agent";
        let event = serde_json::from_str(json).explain(Code::Usage, malformed)?;
        let fields = serde_json::from_str(json).explain(Code::Usage, malformed)?;
        Ok(Self { event, fields })
    }

    /// `None` for a step that has nothing to do with any room's text.
    pub fn origin(&self) -> Option<Origin> {
        match &self.event {
            Event::Started | Event::Stopped | Event::Allotted => None,
            Event::Began { .. } | Event::News => Some(Origin::Room),
            Event::Summarized { memory } => Some(Origin::Summary {
                first_step: memory.first_step,
            }),
            _ => Some(Origin::Model),
        }
    }

    /// What stands for the step once it is erased: enough to count turns and tokens, and no text.
    pub fn outline(&self) -> String {
        let mut fields = self.fields.clone();
        if self.origin().is_none() || matches!(self.event, Event::Delegated) {
            return Value::Object(fields).to_string();
        }
        let ts = fields.remove("ts");
        fields.retain(|name, _| OUTLINE.contains(&name.as_str()));
        json!({ "ts": ts, "event": "erased", "outline": fields }).to_string()
    }
}
