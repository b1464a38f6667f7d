//! What a harness tells its hook.

use std::{io::Read, path::PathBuf};

use parlor_node::{
    Code, Explain, Result,
    api::sessions::{Moment, WAKE_NOTICE},
};
use serde::Deserialize;

use crate::{Harness, context::HEADING};

#[derive(Deserialize)]
pub struct Event {
    pub session_id: String,
    hook_event_name: Option<String>,
    pub cwd: Option<PathBuf>,
    prompt: Option<String>,
    /// Set in a subagent, which has its parent's `session_id`.
    pub agent_id: Option<String>,
}

impl Event {
    /// One value and no more: a harness may leave its end open.
    pub fn read(input: impl Read) -> Result<Self> {
        let event = Self::deserialize(&mut serde_json::Deserializer::from_reader(input));
        event.explain(Code::Usage, "standard input holds no hook event")
    }

    /// `None` for an event that is not ours to act on.
    pub fn occasion(&self, harness: Harness) -> Option<(String, Moment)> {
        let name = self.hook_event_name.as_deref().unwrap_or(harness.prompt_event());
        let moment = match (harness, name) {
            // For settings that were written by hand.
            (Harness::Claude, "PostToolUse" | "PostToolUseFailure") => Moment::Tool,
            _ => harness.events().into_iter().find(|(event, _)| *event == name)?.1,
        };
        let is_ours = |prompt: &String| prompt.contains(WAKE_NOTICE) || prompt.contains(HEADING);
        let woken = moment == Moment::Prompt && self.prompt.as_ref().is_some_and(is_ours);
        self.agent_id.is_none().then(|| (name.to_owned(), if woken { Moment::Woken } else { moment }))
    }
}
