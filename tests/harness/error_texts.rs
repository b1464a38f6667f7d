//! Keeps commands and options out of errors, so that each front end can word a remedy that its reader can follow.
//!
//! An error that has a remedy is a variant in `api/src/reasons`. The command line words it in `cli/remedies`, and
//! the tools in `hooks/src/tools/remedies`.

use std::{fs, path::Path};

use super::*;

/// The code whose errors reach more than the command line.
const SHARED_CODE: [&str; 4] = ["api/src", "node/src", "agents/src", "hooks/src/tools"];
/// What stands before the bracket that holds an error's text.
const ERROR_MAKERS: [&str; 6] = [
    "fail!",
    "[error",
    ".error",
    ".error_from",
    ".explain",
    ".within",
];
/// How a command starts, in the backticks that set it off.
const COMMAND_STARTS: [&str; 7] = [
    "`parlor ",
    "`{parlor}",
    "`room ",
    "`task ",
    "`node ",
    "`trust ",
    "`agent ",
];

/// The strings in a source file, before its tests, that are inside the making of an error.
fn error_texts(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut texts = Vec::new();
    // For each open bracket, whether it makes an error.
    let mut brackets = Vec::new();
    let mut at = 0;
    while let Some(next) = code[at..].chars().next() {
        let rest = &code[at..];
        let length = token_length(rest).unwrap_or(next.len_utf8());
        match next {
            '(' => brackets.push(ERROR_MAKERS.iter().any(|maker| code[..at].ends_with(maker))),
            ')' => _ = brackets.pop(),
            '"' if brackets.contains(&true) => texts.push(&rest[..length]),
            _ => {}
        }
        at += length;
    }
    texts
}

/// The length of the comment, character or string that `code` starts with, if it starts with one.
fn token_length(code: &str) -> Option<usize> {
    if code.starts_with("//") {
        return code.find('\n');
    }
    if code.starts_with("r#\"") {
        return Some(code.find("\"#")? + 2);
    }
    if ["'\"'", "'('", "')'"]
        .iter()
        .any(|character| code.starts_with(character))
    {
        return Some(3);
    }
    let mut inside = code.strip_prefix('"')?.char_indices();
    loop {
        match inside.next()? {
            (_, '\\') => _ = inside.next(),
            (at, '"') => return Some(at + 2),
            _ => {}
        }
    }
}

fn names_a_command_or_option(text: &str) -> bool {
    let has_option = text.split([' ', '`', '(']).any(|word| {
        let name = word.strip_prefix("--");
        name.is_some_and(|name| name.starts_with(char::is_lowercase))
    });
    has_option || COMMAND_STARTS.iter().any(|start| text.contains(start))
}

#[test]
fn check_finds_commands_in_errors_and_nowhere_else() {
    let source = r#"
        // fail!(Usage, "in a comment: --ttl");
        let notice = format!("Run `{parlor} room read`.", '"');
        fail!(Usage, "{} is \"wrong\". Add --to.", quote(")"));
        result.explain(Code::Failed, format_args!("run `parlor node repair`"));
        #[error("nothing is claimed.")]
    "#;
    let mut found = error_texts(source);
    found.retain(|text| names_a_command_or_option(text));
    assert_eq!(
        found,
        [
            r#""{} is \"wrong\". Add --to.""#,
            r#""run `parlor node repair`""#
        ]
    );
}

#[test]
fn no_shared_error_names_a_command_or_an_option() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut offenders = Vec::new();
    for file in SHARED_CODE
        .iter()
        .flat_map(|folder| files_under(&root.join(folder)))
    {
        let source = fs::read_to_string(&file).unwrap();
        for text in error_texts(&source) {
            if names_a_command_or_option(text) {
                offenders.push(format!("{}: {text}", file.display()));
            }
        }
    }
    assert!(
        offenders.is_empty(),
        "make each a reason:\n{}",
        offenders.join("\n")
    );
}
