//! What a harness tells its hook.

use std::{collections::BTreeMap, fmt, io::Read, path::PathBuf};

use parlor_api::{
    Code, Explain, Result, fail,
    sessions::{Moment, WAKE_NOTICE},
};
use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

use crate::{Harness, context::HEADING};

/// An event's fields, unread, so that nothing in one that we do not need can stop the hook.
#[derive(Deserialize)]
struct Fields(BTreeMap<Text, Box<RawValue>>);

/// Any JSON string. JSON allows half a surrogate pair, which `serde_json` gives only as bytes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Text(String);

struct TextVisitor;

impl Fields {
    /// `None` unless the field is a string.
    fn text(&self, name: &str) -> Option<String> {
        let json = self.0.get(&Text(name.to_owned()))?.get();
        serde_json::from_str(json).ok().map(|Text(text)| text)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(TextVisitor)
    }
}

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
        Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
    }
}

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
        let fields = Fields::deserialize(&mut serde_json::Deserializer::from_reader(input));
        let fields = fields.explain(Code::Usage, "standard input holds no hook event")?;
        let Some(session_id) = fields.text("session_id") else {
            fail!(
                Usage,
                "standard input holds no hook event: it has no `session_id`."
            )
        };
        Ok(Self {
            session_id,
            hook_event_name: fields.text("hook_event_name"),
            cwd: fields.text("cwd").map(PathBuf::from),
            prompt: fields.text("prompt"),
            agent_id: fields.text("agent_id"),
        })
    }

    /// The event's name and what it means. `None` for one that is not ours to act on.
    pub fn occasion(&self, harness: Harness) -> Option<(String, Moment)> {
        // A subagent must not take its parent's messages.
        if self.agent_id.is_some() {
            return None;
        }
        let name = self
            .hook_event_name
            .as_deref()
            .unwrap_or(harness.prompt_event());
        let mut known = harness.events().iter().chain(harness.other_events());
        let moment = match known.find(|(event, _)| *event == name)?.1 {
            Moment::Prompt if self.has_prompt_of_ours() => Moment::Woken,
            moment => moment,
        };
        Some((name.to_owned(), moment))
    }

    /// Whether Parlor started or continued the turn, and no person.
    fn has_prompt_of_ours(&self) -> bool {
        let prompt = self.prompt.as_deref().unwrap_or_default();
        prompt.contains(WAKE_NOTICE) || prompt.contains(HEADING)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Any JSON string, with any escapes.
    const STRING: &str = r#""([a-zé ]|\\[n"\\]|\\u[dD][89a-f][0-9a-f]{2}|\\u00[0-9a-f]{2}){0,8}""#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn event_is_read_whatever_json_its_other_fields_hold(key in STRING, text in STRING, shape in 0..5usize) {
            let deep = "[".repeat(300) + &"]".repeat(300);
            let value = [text.clone(), format!("{{{key}: [{text}]}}"), "1e999".to_owned(), "null".to_owned(), deep];
            let value = &value[shape];
            let json = format!(r#"{{{key}: {value}, "prompt": {value}, "cwd": {value}, "session_id": "s"}}"#);
            prop_assert_eq!(Event::read(json.as_bytes()).map(|event| event.session_id).ok(), Some("s".to_owned()));
        }
    }
}
