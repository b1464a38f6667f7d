//! Rewords an error's advice for a model that has tools and no command line.
//!
//! The daemon words its advice once, as commands in backticks and as `--options`. Here a command becomes the
//! tool's call that does the same, and an option the tool's argument. What no tool does is left to the
//! operator, and says so. Quoted text is a peer's, and is never read as advice.

use parlor_api::text::{listed, quote};
use serde_json::{Map, Value, json};

use super::{Tool, all, find};

/// Follows a command or an option that no tool stands for.
pub const FOR_THE_OPERATOR: &str = "(no tool does this: ask your operator)";
/// How a command that is not about a room starts, where `parlor` is left out.
const OTHER_COMMANDS: [&str; 6] = ["node", "trust", "agent", "guard", "session", "git"];

/// A command under `parlor room`, and the tool that does the same.
struct Equivalent {
    command: &'static str,
    tool: &'static str,
    /// The arguments that the command's operands are, after the room.
    operands: &'static [&'static str],
}

const fn same(
    command: &'static str,
    tool: &'static str,
    operands: &'static [&'static str],
) -> Equivalent {
    Equivalent {
        command,
        tool,
        operands,
    }
}

/// A task's commands are not here, since each is the action of the same name.
const EQUIVALENTS: [Equivalent; 24] = [
    same("list", "rooms", &[]),
    same("roster", "members", &[]),
    same("status", "members", &[]),
    same("ping", "members", &["who"]),
    same("read", "read", &[]),
    same("show", "show", &["id"]),
    same("post", "post", &["text"]),
    same("ack", "post", &["re"]),
    same("ask", "ask", &["text"]),
    same("inbox", "inbox", &[]),
    same("search", "search", &["text"]),
    same("board", "board", &[]),
    same("claim", "claim", &[]),
    same("renew", "renew", &["work"]),
    same("release", "release", &["work"]),
    same("handoff", "handoff", &["work"]),
    same("decline", "decline", &["work"]),
    same("files", "files", &[]),
    same("send", "send_file", &["path"]),
    same("get", "get_file", &["offer"]),
    same("note list", "note", &[]),
    same("note get", "note", &["name"]),
    same("note put", "note", &["name", "text"]),
    same("note remove", "note", &["name"]),
];

/// `message` is an error of the tool called `failed`.
pub fn reword(message: &str, failed: &str) -> String {
    let mut reworded = String::new();
    let mut rest = message;
    while let Some(first) = rest.chars().next() {
        let starts_a_word = reworded.is_empty() || reworded.ends_with([' ', '(']);
        let piece = match first {
            '"' => quotation(rest),
            '`' => backticked(rest, failed),
            '-' if starts_a_word => bare_option(rest, failed),
            _ => None,
        };
        let Piece { length, words } =
            piece.unwrap_or_else(|| Piece::unchanged(&rest[..first.len_utf8()]));
        reworded += &words;
        rest = &rest[length..];
    }
    reworded
}

/// The first `length` bytes of a text, reworded.
struct Piece {
    length: usize,
    words: String,
}

impl Piece {
    fn unchanged(text: &str) -> Self {
        Self {
            length: text.len(),
            words: text.to_owned(),
        }
    }
}

fn quotation(text: &str) -> Option<Piece> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<String>();
    values.next()?.ok()?;
    Some(Piece::unchanged(&text[..values.byte_offset()]))
}

fn backticked(text: &str, failed: &str) -> Option<Piece> {
    // A backtick inside the shell's quotes does not end the command.
    let mut ends = text.match_indices('`').skip(1);
    let (end, words) = ends.find_map(|(end, _)| Some((end, shlex::split(&text[1..end])?)))?;
    let written = &text[..=end];
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let advice = match words[..] {
        [first, ..] if first.starts_with("--") => {
            bare_option(first, failed).map(|piece| piece.words)
        }
        [_, _, ..] => command(written, &words),
        _ => None,
    };
    Some(Piece {
        length: written.len(),
        words: advice.unwrap_or_else(|| written.to_owned()),
    })
}

/// `None` if the words are no command.
fn command(written: &str, words: &[&str]) -> Option<String> {
    let in_room = match words {
        ["parlor", "--node", _, "room", rest @ ..]
        | ["parlor", "room", rest @ ..]
        | ["room", rest @ ..] => rest,
        _ => words,
    };
    if let Some(call) = ToolCall::for_command(in_room) {
        return Some(call.words());
    }
    let is_command = ["parlor", "room", "task", "note"].contains(&words[0])
        || OTHER_COMMANDS.contains(&words[0])
        || words.iter().any(|word| word.starts_with("--"));
    is_command.then(|| format!("{written} {FOR_THE_OPERATOR}"))
}

/// An option in a sentence, with the placeholder after it, as in `--to WHO`.
fn bare_option(text: &str, failed: &str) -> Option<Piece> {
    let after_dashes = text
        .strip_prefix("--")
        .filter(|rest| rest.starts_with(char::is_lowercase))?;
    let option = leading(after_dashes, |c| c.is_ascii_lowercase() || c == '-');
    let mut length = "--".len() + option.len();
    let next_word = leading(
        text[length..].strip_prefix(' ').unwrap_or_default(),
        char::is_alphabetic,
    );
    if next_word.len() > 1 && next_word.chars().all(char::is_uppercase) {
        length += " ".len() + next_word.len();
    }
    let words = option_as_argument(option, failed);
    Some(Piece {
        length,
        words: words.unwrap_or_else(|| format!("{} {FOR_THE_OPERATOR}", &text[..length])),
    })
}

fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

fn option_as_argument(option: &str, failed: &str) -> Option<String> {
    if let Some(tool) = find(failed) {
        if has_action(tool, option) {
            return Some(format!("the action `{option}`"));
        }
        if let Some((argument, _)) = argument_for(tool, option) {
            return Some(format!("`{argument}`"));
        }
    }
    // An argument that only one tool has names that tool. One that several have could mean any.
    let mut others = all()
        .iter()
        .filter_map(|tool| Some((tool.name, argument_for(tool, option)?.0)));
    match (others.next(), others.next()) {
        (Some((tool, argument)), None) => {
            Some(format!("the tool `{tool}` and its argument `{argument}`"))
        }
        _ => None,
    }
}

/// The name and the schema of the tool's argument that stands for `option`.
fn argument_for(tool: &'static Tool, option: &str) -> Option<(&'static str, &'static Value)> {
    let other_name = match option {
        "path" => "paths".to_owned(),
        "out" => "name".to_owned(),
        "reason" => "notes".to_owned(),
        _ => option.replace('-', "_"),
    };
    let arguments = tool.schema.get("properties")?.as_object()?;
    let (name, schema) = arguments
        .get_key_value(option)
        .or_else(|| arguments.get_key_value(&other_name))?;
    Some((name, schema))
}

fn has_action(tool: &'static Tool, action: &str) -> bool {
    let actions = argument_for(tool, "action").and_then(|(_, schema)| schema["enum"].as_array());
    actions.is_some_and(|actions| actions.contains(&json!(action)))
}

struct ToolCall {
    tool: &'static Tool,
    arguments: Map<String, Value>,
}

impl ToolCall {
    /// `words` follow `parlor room`. `None` unless a tool does all that they ask.
    fn for_command(words: &[&str]) -> Option<Self> {
        if let ["task", action, rest @ ..] = words {
            let mut call = Self::of("task")?;
            call.set_action(action)?;
            let operand = if *action == "add" { "title" } else { "task" };
            return call.with(rest, &[operand]);
        }
        let (equivalent, rest) = EQUIVALENTS.iter().find_map(|equivalent| {
            let command: Vec<&str> = equivalent.command.split(' ').collect();
            Some((equivalent, words.strip_prefix(&command[..])?))
        })?;
        let mut call = Self::of(equivalent.tool)?;
        match equivalent.command {
            "ack" => {
                call.set("type", "ack")?;
                call.set("text", "Acknowledged.")?;
            }
            "note remove" => call.set("remove", "true")?,
            _ => {}
        }
        call.with(rest, equivalent.operands)
    }

    fn of(tool: &str) -> Option<Self> {
        Some(Self {
            tool: find(tool)?,
            arguments: Map::new(),
        })
    }

    /// Adds a command's options and operands.
    fn with(mut self, words: &[&str], operands: &[&str]) -> Option<Self> {
        let mut operands = ["room"].iter().chain(operands);
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.strip_prefix("--") {
                None => self.set(operands.next()?, word)?,
                Some(option) if has_action(self.tool, option) => self.set_action(option)?,
                Some(option) => {
                    let is_switch = argument_for(self.tool, option)?.1["type"] == "boolean";
                    self.set(option, if is_switch { "true" } else { words.next()? })?;
                }
            }
        }
        Some(self)
    }

    fn set_action(&mut self, action: &str) -> Option<()> {
        if has_action(self.tool, action) {
            self.set("action", action)
        } else {
            None
        }
    }

    fn set(&mut self, option: &str, word: &str) -> Option<()> {
        let (name, schema) = argument_for(self.tool, option)?;
        let value = match schema["type"].as_str()? {
            "string" => json!(word),
            "array" => {
                let earlier = self
                    .arguments
                    .get(name)
                    .and_then(Value::as_array)
                    .into_iter()
                    .flatten();
                earlier.cloned().chain([json!(word)]).collect()
            }
            _ => word.parse().unwrap_or_else(|_| json!(word)),
        };
        self.arguments.insert(name.to_owned(), value);
        Some(())
    }

    fn words(&self) -> String {
        let name = self.tool.name;
        if self.arguments.is_empty() {
            return format!("the tool `{name}`");
        }
        let arguments = self
            .arguments
            .iter()
            .map(|(name, value)| format!("\"{name}\": {}", as_json(value)));
        format!("the tool `{name}` with {{{}}}", listed(arguments))
    }
}

/// JSON in which text is quoted as a peer's is.
fn as_json(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Array(items) => format!("[{}]", listed(items.iter().map(as_json))),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use parlor_api::text::shell_word;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn each_equivalent_names_a_tool_and_its_arguments() {
        for Equivalent {
            command,
            tool,
            operands,
        } in EQUIVALENTS
        {
            let tool = find(tool).expect(command);
            assert!(
                operands
                    .iter()
                    .all(|operand| argument_for(tool, operand).is_some()),
                "{command}"
            );
        }
    }

    #[test]
    fn commands_become_calls_and_options_become_arguments() {
        for (failed, advice, expected) in [
            (
                "ask",
                "`parlor --node a room read r1 --thread m2 --limit 5` shows it.",
                r#"the tool `read` with {"room": "r1", "thread": "m2", "limit": 5} shows it."#,
            ),
            (
                "task",
                "Use `task claim --adopt`",
                r#"Use the tool `task` with {"action": "adopt"}"#,
            ),
            (
                "note",
                "Use `room note remove`.",
                r#"Use the tool `note` with {"remove": true}."#,
            ),
            (
                "claim",
                "with --work REF, --path PATH or both",
                "with `work`, `paths` or both",
            ),
            (
                "task",
                "claim it with --adopt.",
                "claim it with the action `adopt`.",
            ),
            (
                "renew",
                "use --adopt.",
                "use the tool `claim` and its argument `adopt`.",
            ),
            (
                "post",
                "node `room` has no `a b`",
                "node `room` has no `a b`",
            ),
        ] {
            assert_eq!(reword(advice, failed), expected);
        }
    }

    #[test]
    fn what_no_tool_does_is_left_to_the_operator() {
        for advice in [
            "`parlor node repair`",
            "`parlor room release r w --force`",
            "`room voters r`",
            "--node NAME",
        ] {
            assert_eq!(
                reword(advice, "claim"),
                format!("{advice} {FOR_THE_OPERATOR}")
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn peers_text_stays_quoted(text in r#"w(`|"|'|\\| |<|é|--adopt|`parlor room board r`){0,8}"#) {
            let (quoted, word) = (quote(&text), shell_word(&text));
            prop_assert_eq!(
                reword(&format!("{quoted} is held. Run `parlor room release r {word}`."), "claim"),
                format!(r#"{quoted} is held. Run the tool `release` with {{"room": "r", "work": {quoted}}}."#)
            );
        }

        #[test]
        fn any_text_can_be_reworded(text in r#"(`|"|'|\\| |é|É|--|-|to|room|task|parlor|WHO){0,12}"#) {
            prop_assert_eq!(reword(&text, "post").is_empty(), text.is_empty());
        }
    }
}
