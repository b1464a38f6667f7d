//! Keeps what others wrote as text: on a terminal, in a prompt, and in a command that we print.

use std::{borrow::Cow, fmt::Write};

use unicode_general_category::{GeneralCategory::*, get_general_category};

/// Whether a character could move the cursor, break or reorder a line, or hide text from a reader.
fn is_hidden(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    let joiner = matches!(c, '\u{200c}' | '\u{200d}');
    let selector = matches!(c, '\u{e0100}'..='\u{e01ef}');
    selector
        || (!joiner
            && matches!(
                get_general_category(c),
                Control | Format | LineSeparator | ParagraphSeparator
            ))
}

fn push_escaped(out: &mut String, c: char) {
    match c {
        '\n' | '\r' | '\t' | '"' | '\\' => out.extend(c.escape_default()),
        _ => c
            .encode_utf16(&mut [0; 2])
            .iter()
            .for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
    }
}

/// `text` on one line that is safe to print.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| {
        if is_hidden(c) {
            push_escaped(&mut out, c)
        } else {
            out.push(c)
        }
    });
    out
}

/// [`printable`] with no copy of a text that is so already.
pub fn into_printable(text: String) -> String {
    if text.contains(is_hidden) {
        printable(&text)
    } else {
        text
    }
}

/// `text` with its line breaks, safe to print, and with `tab` for each tab.
pub fn printable_text(text: &str, tab: &str) -> String {
    let printable_line = |line: &str| {
        let cells: Vec<String> = line.split('\t').map(printable).collect();
        cells.join(tab)
    };
    let lines: Vec<String> = text.lines().map(printable_line).collect();
    lines.join("\n")
}

/// The lines of `text`, each safe to print.
pub fn printable_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .map(|line| printable(&line.replace('\t', "    ")))
}

/// `text` as a JSON string on one line. `<` is escaped too, since harnesses frame a prompt with tags.
pub fn quote(text: &str) -> String {
    quote_within(text, usize::MAX).0
}

/// [`quote`] in at most `limit` bytes, and whether all of `text` is in it.
pub fn quote_within(text: &str, limit: usize) -> (String, bool) {
    let mut out = String::from('"');
    for c in text.chars() {
        let before = out.len();
        if is_hidden(c) || matches!(c, '"' | '\\' | '<') {
            push_escaped(&mut out, c)
        } else {
            out.push(c)
        }
        if out.len() >= limit {
            out.truncate(before);
            return (out + "\"", false);
        }
    }
    (out + "\"", true)
}

/// The longest start of `text` that has at most `limit` bytes.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// `word` as one argument of a shell command.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

/// `1 message`, `2 messages`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidates for a name that was not found, for an error message.
pub fn listed(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<String> = names.into_iter().collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn quoted_text_is_one_plain_line_that_reads_back(
            text in "([\n\r\u{85}\u{2028}\u{202e}\u{e0041}\x1b\"\\\\<]|(?s:.)){0,40}",
            limit in 2..200usize,
        ) {
            let (quoted, whole) = super::quote_within(&text, limit);
            let dangerous = ['\n', '\r', '\u{85}', '\u{2028}', '\u{202e}', '\u{e0041}', '\x1b', '<'];
            prop_assert!(quoted.len() <= limit && !quoted.contains(dangerous));
            let read: String = serde_json::from_str(&quoted).unwrap();
            prop_assert!(text.starts_with(&read));
            prop_assert_eq!(whole, read == text);
        }
    }
}
