//! The file of fingerprints that a team shares: `parlor trust export` and `import`.

use parlor_api::{
    Code, Error, Explain, NodeDir, Result, fail,
    text::{clip, quote},
    trust::{Add, Import},
};
use serde_json::json;

use super::wording;
use crate::{app::App, input};

const LONGEST_ALIAS: usize = 32;
const LONGEST_MACHINE_NAME: usize = 16;
/// A longer word was meant as a fingerprint, even if its start is lost.
const LONGEST_NAME: usize = 40;
/// How much of a wrong line an error quotes.
const QUOTED: usize = 120;

/// Only this machine's nodes: whom they trust is not theirs to pass on.
pub fn export(app: &App, machine: Option<String>) -> Result<()> {
    let home = app.client()?.dir.home;
    let machine = as_alias(&machine.unwrap_or_else(host_name));
    let mut entries = Vec::new();
    let mut lines = Vec::new();
    for dir in home.nodes() {
        let alias = match dir.name.as_str() {
            NodeDir::DEFAULT => machine.clone(),
            name => clip(&format!("{machine}-{name}"), LONGEST_ALIAS).to_owned(),
        };
        let fingerprint = dir.vault()?.public.fingerprint();
        lines.push(format!("{alias} {fingerprint}"));
        entries.push(Add { alias, fingerprint });
    }
    app.out
        .done(&json!({ "entries": entries }), |_| lines.join("\n"))
}

/// Without its domain.
fn host_name() -> String {
    let full = parlor_platform::system::host_name();
    full.split('.').next().unwrap_or_default().to_owned()
}

/// What is left of a machine's name that can start an alias.
fn as_alias(machine: &str) -> String {
    let allowed = machine
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-');
    let short: String = allowed.take(LONGEST_MACHINE_NAME).collect();
    match short.trim_start_matches('-') {
        "" => "host".to_owned(),
        alias => alias.to_owned(),
    }
}

pub fn import(app: &App, file: String, all: bool) -> Result<()> {
    let text = if file == "-" {
        input::text(file)?
    } else {
        std::fs::read_to_string(&file).explain(
            Code::Usage,
            format_args!("cannot read {file} as UTF-8 text"),
        )?
    };
    let (line_numbers, entries): (Vec<usize>, Vec<Add>) = parse(&text)?.into_iter().unzip();
    let name_line = |error: Error| match error.index().and_then(|index| line_numbers.get(index)) {
        Some(number) => error.within(format_args!("nothing was imported: line {number}")),
        None => error,
    };
    let call = Import { entries };
    app.on_nodes(all, |client| {
        let imported = client.call(&call).map_err(name_line)?;
        let text = wording::imported(&client.dir, &imported);
        Ok((imported, text))
    })
}

/// A line is an alias and a fingerprint in either order. Lines before the first such one are a
/// heading. Each node comes once, with the number of the first line that has it.
fn parse(text: &str) -> Result<Vec<(usize, Add)>> {
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let (fingerprints, names): (Vec<&str>, Vec<&str>) =
            words(line).partition(|word| is_fingerprint(word));
        let quoted = quote(clip(line, QUOTED));
        let wrong = format!("nothing was imported: line {number}, {quoted}");
        match (&names[..], &fingerprints[..]) {
            ([alias], [fingerprint]) => {
                let entry = Add {
                    alias: (*alias).to_owned(),
                    fingerprint: fingerprint.parse().explain(Code::Usage, wrong)?,
                };
                add_once(&mut entries, number, entry)?;
            }
            ([], []) => {}
            (_, []) if entries.is_empty() => {}
            _ => fail!(
                Usage,
                "{wrong}, must hold one alias and one fingerprint. Correct it, or put `#` before it."
            ),
        }
    }
    if entries.is_empty() {
        fail!(
            Usage,
            "the file holds no line of `ALIAS FINGERPRINT`. `parlor trust export` prints such lines."
        );
    }
    Ok(entries)
}

/// Leaves out a comment, and whatever a spreadsheet, a table or a mail program put around the words.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let content = line.split('#').next().unwrap_or_default();
    content
        .split(|c: char| !(c.is_alphanumeric() || "-_.".contains(c)))
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| word.contains(char::is_alphanumeric))
}

fn is_fingerprint(word: &str) -> bool {
    word.len() > LONGEST_NAME || word.to_lowercase().starts_with("parlor1")
}

fn add_once(entries: &mut Vec<(usize, Add)>, number: usize, entry: Add) -> Result<()> {
    if entries
        .iter()
        .any(|(_, known)| known.fingerprint == entry.fingerprint)
    {
        return Ok(());
    }
    let alias = entry.alias.to_lowercase();
    if let Some((first, _)) = entries
        .iter()
        .find(|(_, known)| known.alias.to_lowercase() == alias)
    {
        fail!(
            Usage,
            "nothing was imported: lines {first} and {number} give the alias {} to two different \
             nodes. Change it on one of those lines, such as by putting its machine's name in front.",
            quote(&entry.alias)
        );
    }
    entries.push((number, entry));
    Ok(())
}

#[cfg(test)]
mod tests {
    use parlor_crypto::{Fingerprint, Hash};

    use super::*;

    #[test]
    fn file_reads_the_same_however_it_was_saved_or_pasted() {
        let [a, b] = [1, 2].map(|byte| Fingerprint(Hash([byte; 32])));
        let upper = a.to_string().to_uppercase();
        let entries = |text: &str| {
            parse(text)
                .unwrap()
                .into_iter()
                .map(|(_, entry)| entry)
                .collect::<Vec<_>>()
        };
        let clean = entries(&format!("one {a}\ntwo {b}\n"));
        assert_eq!(clean.len(), 2);
        for saved in [
            format!("\u{feff}one\t{upper}\r\n\r\n  two  {b} # the builder\r\n"),
            format!("Our team\rAlias;Fingerprint\r\"one\";\"{a}\";\r;;\rtwo,{b}"),
            format!("| alias | key |\n|---|---|\n| one | `{a}` |\n> - {b}:\u{a0}two\n```"),
        ] {
            assert_eq!(entries(&saved), clean, "{saved}");
        }
        for (saved, cause) in [
            (format!("one {a}\n{b}"), "line 2"),
            (format!("one {}\ntwo {b}", &upper[..50]), "has 50"),
            (format!("one {}\ntwo {b}", &upper[3..]), "starts with"),
            (format!("one {a}\ntwo"), "line 2"),
            (format!("one more {a}"), "one alias"),
        ] {
            assert!(
                parse(&saved).unwrap_err().message.contains(cause),
                "{saved}"
            );
        }
    }
}
