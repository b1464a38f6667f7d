//! One thing that Parlor puts into one of a harness's files.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Launch, json::Json, toml::Toml};
use crate::Harness;

/// Is in every file that is ours as a whole. One without it is the user's.
pub(super) const OWN_FILE: &str = "`parlor agent setup` wrote this file";
const HOOK_SECONDS: u64 = 10;

pub struct Part {
    /// What it is, for the operator.
    pub subject: String,
    pub path: PathBuf,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// The line to run for each of a harness's events.
    Hooks(Harness, String),
    /// The fields of the object or table with these keys.
    JsonObject(&'static [&'static str], Value),
    TomlTable(&'static [&'static str], Value),
    /// An item of the list with these keys.
    JsonItem(&'static [&'static str], Value),
    File(String),
}

impl Part {
    /// The part alone, as a file would hold it.
    pub fn text(&self) -> String {
        self.add_to("").unwrap_or_default()
    }

    /// Errors say what is wrong with `text`.
    pub(super) fn add_to(&self, text: &str) -> Result<String, String> {
        match &self.content {
            Content::Hooks(harness, line) => in_json(text, |json| {
                harness.events().into_iter().try_for_each(|(event, _)| add_hook(json, *harness, event, line))
            }),
            Content::JsonObject(keys, fields) => in_json(text, |json| json.merge(keys, fields)),
            Content::JsonItem(keys, item) => in_json(text, |json| {
                let listed = json
                    .get(keys)
                    .is_some_and(|list| list.as_array().is_some_and(|list| list.contains(item)));
                if listed { Ok(()) } else { json.push(keys, item) }
            }),
            Content::TomlTable(keys, fields) => {
                let mut toml = Toml::parse(text)?;
                toml.merge(keys, fields).map(|()| toml.text())
            }
            Content::File(ours) if text.trim().is_empty() || text.contains(OWN_FILE) => Ok(ours.clone()),
            Content::File(_) => Err("Parlor did not write it, and needs its name; move it away".to_owned()),
        }
    }

    pub(super) fn remove_from(&self, text: &str) -> Result<String, String> {
        if let Content::File(_) = self.content {
            return Ok(if text.contains(OWN_FILE) { "" } else { text }.to_owned());
        }
        if let Content::TomlTable(keys, _) = self.content {
            let mut toml = Toml::parse(text)?;
            return Ok(toml.remove(keys).map_or_else(|| text.to_owned(), |_| toml.text()));
        }
        let mut json = Json::parse(text)?;
        match &self.content {
            Content::Hooks(harness, _) => {
                for (event, _) in harness.events() {
                    own_hooks(&json, event).for_each(|(hook, _)| json.remove_hook(event, hook));
                }
            }
            Content::JsonObject(keys, _) => json.remove(keys),
            Content::JsonItem(keys, item) => json.pull(keys, item),
            Content::File(_) | Content::TomlTable(..) => {}
        }
        Ok(json.text())
    }
}

fn in_json(text: &str, change: impl FnOnce(&mut Json) -> Result<(), String>) -> Result<String, String> {
    let mut json = Json::parse(text)?;
    change(&mut json).map(|()| json.text())
}

fn own_hooks(
    json: &Json,
    event: &str,
) -> impl Iterator<Item = (jsonc_parser::cst::CstObject, String)> + use<> {
    json.hooks(event).into_iter().filter(|(_, command)| Launch::of_hook_line(command).is_some())
}

/// No hook moves, since Codex trusts each by its place in the list.
fn add_hook(json: &mut Json, harness: Harness, event: &str, line: &str) -> Result<(), String> {
    let mut own = own_hooks(json, event);
    match own.next() {
        Some((_, command)) if command == line => {}
        Some((hook, _)) => json.set_command(&hook, line),
        None => {
            let timeout = match (harness, event) {
                (Harness::Gemini, _) => HOOK_SECONDS * 1000,
                // The most that Codex allows there.
                (Harness::Codex, "SessionEnd") => 3,
                _ => HOOK_SECONDS,
            };
            let hook = json!({ "type": "command", "command": line, "timeout": timeout });
            json.push(&["hooks", event], &json!({ "hooks": [hook] }))?;
        }
    }
    own.for_each(|(second, _)| json.remove_hook(event, second));
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parts() -> [Part; 3] {
        [
            Content::Hooks(Harness::Claude, "/bin/parlor agent hook claude --node n".to_owned()),
            Content::JsonObject(
                &["mcpServers", "parlor"],
                json!({ "command": "/a \"b\"\\\n", "args": ["agent"] }),
            ),
            Content::JsonItem(&["permissions", "allow"], json!("mcp__parlor")),
        ]
        .map(|content| Part { subject: String::new(), path: PathBuf::new(), content })
    }

    const SETTINGS: [&str; 5] = [
        r#""model": "a // b""#,
        r#""hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}"#,
        r#""mcpServers": {"other": {"command": "x"}}"#,
        r#""permissions": {"allow": ["Bash(ls)", /* kept */ "Read"], "deny": []}"#,
        r#""big": 1.50e3"#,
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn adding_twice_is_adding_once_and_removing_leaves_the_users_settings(
            settings in prop::sample::subsequence(&SETTINGS[..], 1..=5).prop_shuffle(),
            gap in "( |\n  |\n\t| // kept\n  | /\\* kept \\*/ )",
            comma in ",?",
        ) {
            let original = format!("{{{gap}{}{comma}{gap}}}\n", settings.join(&format!(",{gap}")));
            let add = |text: String| parts().iter().fold(text, |text, part| part.add_to(&text).unwrap());
            let added = add(original.clone());
            prop_assert_eq!(&add(added.clone()), &added);
            prop_assert!(added.matches("agent hook").count() == 5 && added.contains("mcp__parlor"));
            let removed = parts().iter().fold(added, |text, part| part.remove_from(&text).unwrap());
            let essence = |text: &str| text.replace([' ', '\n', '\t', ','], "");
            prop_assert_eq!(essence(&removed), essence(&original));
        }

        #[test]
        fn any_text_is_refused_or_gets_the_part(text in r#"[{}\[\],: \n]{0,3}("hooks"|"Stop"|"permissions"|null|//|[{}\[\],:\n]){0,12}"#) {
            for part in parts() {
                if let Ok(added) = part.add_to(&text) {
                    prop_assert!(added.contains("parlor") && Json::parse(&added).is_ok(), "{}", added);
                }
            }
        }
    }
}
