//! One thing that Parlor puts into one of a harness's files.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Launch, additions::FileAdditions, json::Json, toml::Toml};
use crate::Harness;

/// Is in every file that is ours as a whole. One without it is the user's.
pub(crate) const OWN_FILE: &str = "`parlor agent setup` wrote this file";
/// What the MCP server's part is called, alone and where it also lets the tools run.
pub(crate) const SERVER_SUBJECT: &str = "the MCP server `parlor`";
pub(crate) const APPROVED_SERVER_SUBJECT: &str =
    "the MCP server `parlor`, whose tools run without asking";
const NAME_TAKEN: &str =
    "its MCP server `parlor` is another program, and Parlor needs that name; rename it";

pub struct Part {
    /// What it is, for the operator.
    pub subject: String,
    pub path: PathBuf,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    /// The line to run for each of a harness's events.
    Hooks(Harness, String),
    /// The fields of the MCP server, in the object or table with these keys.
    JsonServer(&'static [&'static str], Value),
    TomlServer(&'static [&'static str], Value),
    /// An item of the list with these keys.
    JsonItem(&'static [&'static str], Value),
    File(String),
}

impl Part {
    pub(crate) fn new(subject: impl Into<String>, path: PathBuf, content: Content) -> Self {
        Self {
            subject: subject.into(),
            path,
            content,
        }
    }

    /// The part alone, as a file would hold it.
    pub fn text(&self) -> String {
        self.add_to("").unwrap_or_default()
    }

    /// Errors say what is wrong with `text`.
    pub(crate) fn add_to(&self, text: &str) -> Result<String, String> {
        match &self.content {
            Content::Hooks(harness, line) => change_json(text, |json| {
                for (event, _) in harness.events() {
                    add_hook(json, *harness, event, line)?;
                }
                Ok(())
            }),
            Content::JsonServer(keys, fields) => change_json(text, |json| {
                require_own_name(&json.get(keys).unwrap_or_default())?;
                json.merge(keys, fields)
            }),
            Content::JsonItem(keys, item) => change_json(text, |json| {
                if json.has_item(keys, item) {
                    return Ok(());
                }
                json.add_item(keys, item)
            }),
            Content::TomlServer(keys, fields) => {
                let mut toml = Toml::parse(text)?;
                require_own_name(&toml.value(keys))?;
                toml.merge(keys, fields)?;
                Ok(toml.text())
            }
            Content::File(ours) if text.trim().is_empty() || text.contains(OWN_FILE) => {
                Ok(ours.clone())
            }
            Content::File(_) => {
                Err("Parlor did not write it, and needs its name; move it away".to_owned())
            }
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        matches!(
            self.content,
            Content::Hooks(..) | Content::JsonServer(..) | Content::JsonItem(..)
        )
    }

    /// Whether the file is Parlor's as a whole.
    pub(crate) fn is_whole_file(&self) -> bool {
        matches!(self.content, Content::File(_))
    }

    /// Notes what adding the part to `text` makes. Before the first setup, whatever is there is the user's.
    pub(crate) fn note_additions(
        &self,
        text: &str,
        is_first_setup: bool,
        additions: &mut FileAdditions,
    ) {
        if !self.is_json() {
            return;
        }
        let Ok(json) = Json::parse(text) else { return };
        let missing = self.containers().into_iter().filter(|keys| !json.has(keys));
        additions.added.extend(missing.map(|keys| keys.join(".")));
        if let Content::JsonItem(keys, item) = &self.content
            && is_first_setup
            && json.has_item(keys, item)
        {
            additions.had_item.insert(keys.join("."));
        }
    }

    /// The keys of the JSON objects and lists that hold the part, the innermost first.
    fn containers(&self) -> Vec<Vec<&'static str>> {
        let up_from = |keys: &[&'static str]| {
            (1..=keys.len())
                .rev()
                .map(|end| keys[..end].to_vec())
                .collect()
        };
        match &self.content {
            Content::Hooks(harness, _) => {
                let events = harness
                    .events()
                    .iter()
                    .map(|(event, _)| vec!["hooks", *event]);
                events.chain([vec!["hooks"]]).collect()
            }
            Content::JsonServer(keys, _) => up_from(&keys[..keys.len() - 1]),
            Content::JsonItem(keys, _) => up_from(keys),
            Content::TomlServer(..) | Content::File(_) => Vec::new(),
        }
    }

    pub(crate) fn remove_from(
        &self,
        text: &str,
        additions: &FileAdditions,
    ) -> Result<String, String> {
        if self.is_whole_file() {
            return Ok(if text.contains(OWN_FILE) { "" } else { text }.to_owned());
        }
        if let Content::TomlServer(keys, _) = self.content {
            let mut toml = Toml::parse(text)?;
            let was_removed = !is_other_server(&toml.value(keys)) && toml.remove(keys).is_some();
            return Ok(if was_removed {
                toml.text()
            } else {
                text.to_owned()
            });
        }
        let mut json = Json::parse(text)?;
        match &self.content {
            Content::Hooks(harness, _) => {
                for (event, _) in harness.events() {
                    own_hooks(&json, event).for_each(|(hook, _)| json.remove_hook(hook));
                }
            }
            Content::JsonServer(keys, _)
                if !json.get(keys).as_ref().is_some_and(is_other_server) =>
            {
                json.remove(keys)
            }
            Content::JsonItem(keys, item) if !additions.had_item.contains(&keys.join(".")) => {
                json.remove_item(keys, item)
            }
            _ => {}
        }
        for keys in self.containers() {
            json.clean_up(&keys, additions.added.contains(&keys.join(".")));
        }
        json.clean_up_root();
        Ok(json.text())
    }
}

/// Whether an MCP server's entry starts or reaches something other than `parlor agent mcp`.
fn is_other_server(entry: &Value) -> bool {
    let line = format!("{} {}", entry["command"], entry["args"]);
    let words: Vec<&str> = line
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let is_ours = words.windows(2).any(|pair| pair == ["agent", "mcp"]);
    !is_ours
        && ["command", "url", "httpUrl"]
            .iter()
            .any(|key| entry.get(key).is_some())
}

fn require_own_name(entry: &Value) -> Result<(), String> {
    if is_other_server(entry) {
        return Err(NAME_TAKEN.to_owned());
    }
    Ok(())
}

fn change_json(
    text: &str,
    change: impl FnOnce(&mut Json) -> Result<(), String>,
) -> Result<String, String> {
    let mut json = Json::parse(text)?;
    change(&mut json).map(|()| json.text())
}

fn own_hooks(
    json: &Json,
    event: &str,
) -> impl Iterator<Item = (jsonc_parser::cst::CstObject, String)> + use<> {
    json.hooks(event)
        .into_iter()
        .filter(|(_, command)| Launch::of_hook_line(command).is_some())
}

/// No hook moves, since a harness may trust each by its place in the list.
fn add_hook(json: &mut Json, harness: Harness, event: &str, line: &str) -> Result<(), String> {
    let mut own = own_hooks(json, event);
    match own.next() {
        Some((_, command)) if command == line => {}
        Some((hook, _)) => json.set_command(&hook, line),
        None => {
            let timeout = harness.hook_timeout(event);
            let hook = json!({ "type": "command", "command": line, "timeout": timeout });
            json.add_item(&["hooks", event], &json!({ "hooks": [hook] }))?;
        }
    }
    own.for_each(|(second, _)| json.remove_hook(second));
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parts() -> [Part; 3] {
        [
            Content::Hooks(
                "claude".parse().unwrap(),
                "/bin/parlor agent hook claude --node n".to_owned(),
            ),
            Content::JsonServer(
                &["mcpServers", "parlor"],
                json!({ "command": "/a \"b\"\\\n", "args": ["agent", "mcp"] }),
            ),
            Content::JsonItem(&["permissions", "allow"], json!("mcp__parlor")),
        ]
        .map(|content| Part::new("", PathBuf::new(), content))
    }

    const SETTINGS: [&str; 6] = [
        r#""model": "a // b""#,
        r#""hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}"#,
        r#""mcpServers": {"other": {"command": "x"}}"#,
        r#""permissions": {"allow": ["Bash(ls)", /* kept */ "Read"], "deny": []}"#,
        r#""big": 1.50e3"#,
        r#""cut": "\ud83d""#,
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn adding_twice_is_adding_once_and_removing_leaves_the_users_settings(
            settings in prop::sample::subsequence(&SETTINGS[..], 1..=6).prop_shuffle(),
            gap in "( |\n  |\n\t| // kept\n  | /\\* kept \\*/ )",
            comma in ",?",
        ) {
            let original = format!("{{{gap}{}{comma}{gap}}}\n", settings.join(&format!(",{gap}")));
            let add = |text: String| parts().iter().fold(text, |text, part| part.add_to(&text).unwrap());
            let added = add(original.clone());
            prop_assert_eq!(&add(added.clone()), &added);
            prop_assert!(added.matches("agent hook").count() == 5 && added.contains("mcp__parlor"));
            let mut additions = FileAdditions::default();
            parts().iter().for_each(|part| part.note_additions(&original, true, &mut additions));
            let removed = parts().iter().fold(added, |text, part| part.remove_from(&text, &additions).unwrap());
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
