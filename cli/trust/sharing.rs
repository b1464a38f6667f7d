//! The file of fingerprints that a team shares: `parlor trust export` and `import`.

use parlor_api::{
    Code, Error, Explain, NodeDir, Result, fail,
    text::{clip, listed, quote},
    trust::{Add, Import},
};
use parlor_crypto::Fingerprint;
use serde_json::json;

use super::passed_over;
use crate::{app::App, input};

/// Only this machine's nodes: whom they trust is not theirs to pass on.
pub fn export(app: &App, machine: Option<String>) -> Result<()> {
    let acting = app.client()?;
    let host = machine.unwrap_or_else(|| {
        rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .split('.')
            .take(1)
            .collect()
    });
    let host: String = host
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
        .take(16)
        .collect();
    let host = Some(host.trim_start_matches('-'))
        .filter(|host| !host.is_empty())
        .unwrap_or("host");
    let mut entries: Vec<Add> = Vec::new();
    for dir in acting.dir.home.nodes() {
        let alias = if dir.name == NodeDir::DEFAULT {
            host.to_owned()
        } else {
            format!("{host}-{}", dir.name)
        };
        entries.push(Add {
            alias: clip(&alias, 32).to_owned(),
            fingerprint: dir.vault()?.public.fingerprint(),
        });
    }
    let lines: Vec<String> = entries
        .iter()
        .map(|entry| format!("{} {}", entry.alias, entry.fingerprint))
        .collect();
    app.out
        .done(&json!({ "entries": entries }), |_| lines.join("\n"))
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
    let (lines, entries): (Vec<usize>, Vec<Add>) = parse(&text)?.into_iter().unzip();
    let locate = |mut error: Error| {
        if let Some(line) = error.index().and_then(|index| lines.get(index)) {
            error.message = format!("nothing was imported: line {line}: {error}");
        }
        error
    };
    app.on_nodes(all, |client| {
        let added = client.call(&Import { entries: entries.clone() }).map_err(locate)?;
        let mut text = format!(
            "Newly trusted: {}. This opens to them all that this node writes and has written in the rooms that you share.",
            listed(added.trusted.iter().map(|one| one.alias.clone()))
        ) + &passed_over(client, &added);
        if added.trusted.iter().any(|one| one.on_hold) {
            let parlor = client.dir.command();
            text += &format!("\nThis node was restored, so that is on hold until you run `{parlor} trust confirm`.");
        }
        Ok((added, text))
    })
}

/// A line is an alias and a fingerprint in either order, whatever a spreadsheet, a table or a mail program
/// put around them. Lines before the first such one are a heading. Each node comes once, with the number of
/// the first line that has it.
fn parse(text: &str) -> Result<Vec<(usize, Add)>> {
    let mut entries: Vec<(usize, Add)> = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let content = line.split('#').next().unwrap_or_default();
        let words = content.split(|c: char| !(c.is_alphanumeric() || "-_.".contains(c)));
        let words = words
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| word.contains(char::is_alphanumeric));
        // Anything that long was meant as a fingerprint, even if its start is lost.
        let (keys, names): (Vec<&str>, Vec<&str>) =
            words.partition(|word| word.len() > 40 || word.to_lowercase().starts_with("parlor1"));
        let wrong = format!(
            "nothing was imported: line {number}, {}",
            quote(clip(line, 120))
        );
        match (&names[..], &keys[..]) {
            ([alias], [key]) => {
                let fingerprint = key.parse::<Fingerprint>().explain(Code::Usage, wrong)?;
                if entries
                    .iter()
                    .any(|(_, known)| known.fingerprint == fingerprint)
                {
                    continue;
                }
                if let Some((first, _)) = entries
                    .iter()
                    .find(|(_, known)| known.alias.to_lowercase() == alias.to_lowercase())
                {
                    fail!(
                        Usage,
                        "nothing was imported: lines {first} and {number} give the alias {} to two different nodes. \
                         Change it on one of those lines, such as by putting its machine's name in front.",
                        quote(alias)
                    );
                }
                entries.push((
                    number,
                    Add {
                        alias: (*alias).to_owned(),
                        fingerprint,
                    },
                ));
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

#[cfg(test)]
mod tests {
    use parlor_crypto::Hash;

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
