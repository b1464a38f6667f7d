//! Reading, searching and writing files. The daemon says which, by the rule that it has for all agents.

use std::io::{self, ErrorKind};

use parlor_api::{
    Code, Explain, Result,
    agents::Spec,
    fail, files,
    files::{OpenFolder, ReadText, Writable},
    text::quote,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, clip_line, tool};
use crate::runner::Runner;

/// The most of a file or a listing that one call returns, in bytes.
const PAGE: usize = 32_000;

pub fn tools() -> [Tool; 5] {
    [
        tool::<ReadFile>(),
        tool::<ListFiles>(),
        tool::<SearchFiles>(),
        tool::<WriteFile>(),
        tool::<EditFile>(),
    ]
}

fn read(runner: &mut Runner, path: &str) -> Result<String> {
    runner.session.call(&ReadText { path: path.into() })
}

fn write(runner: &mut Runner, path: &str, text: &str) -> Result<String> {
    let file = runner.session.call(&Writable { path: path.into() })?;
    let write = || -> io::Result<()> {
        let (folder, name) = file
            .parent()
            .zip(file.file_name())
            .ok_or(ErrorKind::IsADirectory)?;
        OpenFolder::create(folder, None)?.replace_file(name, text.as_bytes())
    };
    write().explain(Code::Failed, format_args!("cannot write {}", quote(path)))?;
    Ok(format!("Wrote {} bytes to {}.", text.len(), quote(path)))
}

fn named_or_whole(path: Option<String>) -> std::path::PathBuf {
    path.filter(|path| !path.is_empty())
        .unwrap_or_else(|| ".".to_owned())
        .into()
}

/// As many `lines` as fit a page, and then what `more` says, given how many did.
fn page(lines: impl Iterator<Item = String>, more: impl Fn(usize) -> String) -> String {
    let mut page = String::new();
    for (shown, line) in lines.enumerate() {
        if shown > 0 && page.len() + line.len() > PAGE {
            return page + &more(shown);
        }
        page = page + &clip_line(&line, PAGE) + "\n";
    }
    if page.is_empty() {
        "(nothing)".to_owned()
    } else {
        page
    }
}

/// Read a text file of your workspace.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: String,
    /// The line to start at. The first is 1.
    line: Option<usize>,
}

impl Arguments for ReadFile {
    const NAME: &str = "read_file";

    fn run(self, runner: &mut Runner) -> Result<String> {
        let text = read(runner, &self.path)?;
        let first = self.line.unwrap_or(1).max(1);
        let lines = text.lines().skip(first - 1).map(str::to_owned);
        Ok(page(lines, |shown| {
            format!("(for more, read from line {})", first + shown)
        }))
    }
}

/// List the files of your workspace.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListFiles {
    /// Only those in this folder.
    path: Option<String>,
}

impl Arguments for ListFiles {
    const NAME: &str = "list_files";

    fn run(self, runner: &mut Runner) -> Result<String> {
        let names = runner.session.call(&files::ListFiles {
            path: named_or_whole(self.path),
            limit: PAGE,
        })?;
        Ok(page(names.into_iter(), |_| {
            "(there are more: name a folder)".to_owned()
        }))
    }
}

/// Find the lines in your workspace that match a regular expression.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchFiles {
    pattern: String,
    /// Only in this file or folder.
    path: Option<String>,
}

impl Arguments for SearchFiles {
    const NAME: &str = "search_files";

    fn run(self, runner: &mut Runner) -> Result<String> {
        let search = files::SearchFiles {
            path: named_or_whole(self.path),
            pattern: self.pattern,
            limit: PAGE,
        };
        Ok(page(runner.session.call(&search)?.into_iter(), |_| {
            "(there are more: narrow the search)".to_owned()
        }))
    }
}

/// Create or replace a file of your workspace.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteFile {
    path: String,
    text: String,
}

impl Arguments for WriteFile {
    const NAME: &str = "write_file";

    fn is_allowed(spec: &Spec) -> bool {
        spec.permissions.write
    }

    fn run(self, runner: &mut Runner) -> Result<String> {
        write(runner, &self.path, &self.text)
    }
}

/// Replace one passage in a file of your workspace.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EditFile {
    path: String,
    /// Text that is in the file exactly once.
    old: String,
    new: String,
}

impl Arguments for EditFile {
    const NAME: &str = "edit_file";

    fn is_allowed(spec: &Spec) -> bool {
        spec.permissions.write
    }

    fn run(self, runner: &mut Runner) -> Result<String> {
        let text = read(runner, &self.path)?;
        // `read_file` shows plain line ends, whichever the file has.
        let has_returns = text
            .split_once('\n')
            .is_some_and(|(first, _)| first.ends_with('\r'));
        let [old, new] = [self.old, self.new].map(|part| {
            if has_returns {
                part.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                part
            }
        });
        match text.matches(&old).count() {
            1 => write(runner, &self.path, &text.replacen(&old, &new, 1)),
            times => fail!(
                Usage,
                "`old` is in the file {times} times, and must be there once."
            ),
        }
    }
}
