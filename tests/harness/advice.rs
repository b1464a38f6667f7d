//! Keeps all advice that the daemon can give within reach of a model that has only tools.
//!
//! A new command or option fails these tests until it has a tool, or is listed here as needing none.

use std::{collections::BTreeSet, fs, path::Path};

use parlor_hooks::tools::{
    self,
    advice::{FOR_THE_OPERATOR, reword},
};

use super::*;

/// The commands under `parlor room` that a model is told to leave to its operator.
const OPERATORS_COMMANDS: &[&str] = &[
    "adopt",
    "bind",
    "create",
    "export",
    "invite",
    "join",
    "leave",
    "note redact",
    "redact",
    "remove",
    "revoke",
    "role",
    "set",
    "tail",
    "task redact",
    "tickets",
    "unbind",
    "unsend",
    "upgrade",
    "voters",
];
/// The options that the daemon names in a sentence, and that no call of a tool can have given or needs.
const OPTIONS_OF_THE_COMMAND_LINE: &[&str] =
    &["at", "node", "only", "op", "uses", "wait", "with-agents"];

fn subcommands(home: &Home, group: &[&str]) -> Vec<String> {
    let help = Outcome::of(home.parlor(group).arg("--help")).stdout;
    let section = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = section.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names
        .filter(|name| !["", "help"].contains(name))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_room_command_has_a_tool_or_is_the_operators() {
    let home = Home::new();
    let mut without_a_tool = BTreeSet::new();
    for name in subcommands(&home, &["room"]) {
        let inner = subcommands(&home, &["room", &name]);
        let mut commands: Vec<String> = inner
            .iter()
            .map(|inner| format!("{name} {inner}"))
            .collect();
        commands.extend(inner.is_empty().then_some(name));
        let has_no_tool = |command: &String| {
            reword(&format!("`parlor room {command}`"), "").contains(FOR_THE_OPERATOR)
        };
        without_a_tool.extend(commands.into_iter().filter(has_no_tool));
    }
    assert_eq!(Vec::from_iter(without_a_tool), OPERATORS_COMMANDS);
}

/// The text of each string in a source file, before its tests.
fn strings_in(source: &str) -> Vec<String> {
    let code = source
        .split("#[cfg(test)]")
        .next()
        .unwrap()
        .replace("\\\n", "")
        .replace("\\\"", "");
    let lines = code
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    lines
        .flat_map(|line| line.split('"').skip(1).step_by(2))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_option_in_the_daemons_sentences_is_a_tools_argument_or_the_command_lines_alone() {
    let mut without_an_argument = BTreeSet::new();
    for file in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("node/src")) {
        for string in strings_in(&fs::read_to_string(file).unwrap()) {
            let outside_commands = string.split('`').step_by(2).collect::<String>();
            // A string with no full stop is a part of a command, and not a sentence.
            let options = outside_commands
                .split(' ')
                .filter(|_| string.ends_with('.'));
            for option in options.filter_map(|word| word.strip_prefix("--")) {
                let option = option.trim_end_matches(|c: char| !c.is_alphabetic());
                let lacks = |tool: &tools::Tool| {
                    reword(&format!("--{option}"), tool.name).contains(FOR_THE_OPERATOR)
                };
                if tools::all().iter().all(lacks) {
                    without_an_argument.insert(option.to_owned());
                }
            }
        }
    }
    assert_eq!(
        Vec::from_iter(without_an_argument),
        OPTIONS_OF_THE_COMMAND_LINE
    );
}
