//! Reading, searching and writing files, in the workspace and nowhere else.

use std::{
    fs,
    io::{BufRead, BufReader, ErrorKind},
    path::{Component, Path, PathBuf},
};

use ignore::WalkBuilder;
use parlor_node::{
    Code, Explain, Result, fail,
    text::{clip, printable, quote},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, clip_line, tool};
use crate::{Spec, runner::Running};

/// The most of a file or a listing that one call returns, in bytes.
const PAGE: usize = 32_000;
const LARGEST: u64 = 16 * 1024 * 1024;

pub fn tools() -> [Tool; 5] {
    [tool::<ReadFile>(), tool::<ListFiles>(), tool::<SearchFiles>(), tool::<WriteFile>(), tool::<EditFile>()]
}

/// Where `path` really is, with every link followed. It need not exist yet.
fn confine(workspace: &Path, path: &str) -> Result<PathBuf> {
    let outside = || Code::Forbidden.error(format_args!("{} is outside your workspace.", quote(path)));
    let whole = workspace.join(path);
    // A link that leads nowhere counts as there, and then cannot be followed.
    let there = whole.ancestors().find(|part| part.symlink_metadata().is_ok()).ok_or_else(outside)?;
    let new = whole.strip_prefix(there).map_err(|_| outside())?;
    let mut real = there.canonicalize().map_err(|_| outside())?;
    real.extend(new.components());
    let plain = new.components().all(|part| matches!(part, Component::Normal(_)));
    if plain && real.starts_with(workspace) { Ok(real) } else { Err(outside()) }
}

fn open(file: &Path) -> std::io::Result<fs::File> {
    match fs::metadata(file)? {
        found if !found.is_file() => Err(std::io::Error::other("it is not a file")),
        found if found.len() > LARGEST => Err(ErrorKind::FileTooLarge.into()),
        _ => fs::File::open(file),
    }
}

fn read(file: &Path, path: &str) -> Result<String> {
    open(file)
        .and_then(std::io::read_to_string)
        .explain(Code::NotFound, format_args!("cannot read {}", quote(path)))
}

/// Git runs what is in its folder, so writing there would be running commands.
fn writable(spec: &Spec, path: &str) -> Result<PathBuf> {
    let file = confine(&spec.workspace, path)?;
    if file.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        fail!(Forbidden, "{} is git's own, and you may not write there.", quote(path));
    }
    Ok(file)
}

/// Replaces the file whole, so that an interruption leaves the old text or the new.
fn write(file: &Path, path: &str, text: &str) -> Result<String> {
    let write = || {
        let folder = file.parent().filter(|_| !file.is_dir()).ok_or(ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let usual = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let new = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        fs::write(&new, text)?;
        fs::metadata(file).iter().try_for_each(|old| fs::set_permissions(&new, old.permissions()))?;
        new.persist(file).map_err(|failed| failed.error)
    };
    write().explain(Code::Failed, format_args!("cannot write {}", quote(path)))?;
    Ok(format!("Wrote {} bytes to {}.", text.len(), quote(path)))
}

/// The files under `path` that git does not ignore, each with its name in the workspace. No link is followed.
fn files(workspace: &Path, path: Option<String>) -> Result<impl Iterator<Item = (PathBuf, String)>> {
    let path = path.unwrap_or_default();
    let top = confine(workspace, &path)?;
    top.metadata().explain(Code::NotFound, format_args!("cannot read {}", quote(&path)))?;
    let mut walk = WalkBuilder::new(top);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let found = walk.sort_by_file_name(Ord::cmp).build().flatten();
    Ok(found.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).map(move |entry| {
        let name = printable(&entry.path().strip_prefix(workspace).unwrap_or(entry.path()).to_string_lossy());
        (entry.into_path(), name)
    }))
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
    if page.is_empty() { "(nothing)".to_owned() } else { page }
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

    fn run(self, running: &mut Running) -> Result<String> {
        let text = read(&confine(&running.agent.spec.workspace, &self.path)?, &self.path)?;
        let first = self.line.unwrap_or(1).max(1);
        let lines = text.lines().skip(first - 1).map(str::to_owned);
        Ok(page(lines, |shown| format!("(for more, read from line {})", first + shown)))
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

    fn run(self, running: &mut Running) -> Result<String> {
        let names = files(&running.agent.spec.workspace, self.path)?.map(|(_, name)| name);
        Ok(page(names, |_| "(there are more: name a folder)".to_owned()))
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

    fn run(self, running: &mut Running) -> Result<String> {
        let pattern = &regex::Regex::new(&self.pattern).explain(Code::Usage, "the pattern is malformed")?;
        let found = files(&running.agent.spec.workspace, self.path)?.flat_map(|(file, name)| {
            let lines = open(&file).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
            let lines = lines.map_while(|line| line.ok().filter(|line| !line.contains(&0)));
            let lines =
                lines.map(|line| String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned()).zip(1..);
            let matching = lines.filter(|(line, _)| pattern.is_match(line));
            matching.map(move |(line, number): (_, u64)| format!("{name}:{number}: {}", clip(&line, 300)))
        });
        Ok(page(found, |_| "(there are more: narrow the search)".to_owned()))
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

    fn run(self, running: &mut Running) -> Result<String> {
        write(&writable(&running.agent.spec, &self.path)?, &self.path, &self.text)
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

    fn run(self, running: &mut Running) -> Result<String> {
        let file = writable(&running.agent.spec, &self.path)?;
        let text = read(&file, &self.path)?;
        // `read_file` shows plain line ends, whichever the file has.
        let has_returns = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let [old, new] = [self.old, self.new]
            .map(|part| if has_returns { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part });
        match text.matches(&old).count() {
            1 => write(&file, &self.path, &text.replacen(&old, &new, 1)),
            times => fail!(Usage, "`old` is in the file {times} times, and must be there once."),
        }
    }
}
