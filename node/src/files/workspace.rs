//! Reading, listing and searching for a spawned agent's tools.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
};

use itertools::Either;
use parlor_api::{
    Code, Explain, Result,
    files::{ListFiles, ReadText, SearchFiles, Writable},
    text::{clip, printable},
};
use regex::Regex;

use super::{
    confinement::{AllowedPaths, Entry, Selection, Walk},
    disk::shown,
};
use crate::core::Context;

/// The largest file that is read, in bytes.
const LARGEST: u64 = 16 * 1024 * 1024;
/// How much of a matching line is shown, in bytes.
const SHOWN: usize = 300;

pub fn read(cx: &Context, ReadText { path }: ReadText) -> Result<String> {
    let file = AllowedPaths::new(cx)?.to_read(&path)?;
    let text = open(&file).and_then(io::read_to_string);
    text.explain(Code::Failed, format_args!("cannot read {}", shown(&path)))
}

pub fn list(cx: &Context, ListFiles { path, limit }: ListFiles) -> Result<Vec<String>> {
    let allowed = AllowedPaths::new(cx)?;
    let names = files(&allowed, &path, Selection::AgentSees)?.map(|file| name_of(&allowed, &file));
    Ok(up_to(limit, names))
}

pub fn search(
    cx: &Context,
    SearchFiles {
        path,
        pattern,
        limit,
    }: SearchFiles,
) -> Result<Vec<String>> {
    let pattern = &Regex::new(&pattern).explain(Code::Usage, "the pattern is malformed")?;
    let allowed = AllowedPaths::new(cx)?;
    let found = files(&allowed, &path, Selection::AgentReads)?.flat_map(|file| {
        let name = name_of(&allowed, &file);
        let matching = text_lines(&file)
            .zip(1u64..)
            .filter(|(line, _)| pattern.is_match(line));
        matching.map(move |(line, number)| format!("{name}:{number}: {}", clip(&line, SHOWN)))
    });
    Ok(up_to(limit, found))
}

pub fn writable(cx: &Context, Writable { path }: Writable) -> Result<PathBuf> {
    AllowedPaths::new(cx)?.to_write(&path)
}

/// The file at `path`, or those under it. Any that cannot be reached are passed over.
fn files<'a>(
    allowed: &'a AllowedPaths,
    path: &Path,
    selection: Selection,
) -> Result<impl Iterator<Item = Entry> + use<'a>> {
    let top = allowed.to_read(path)?;
    let entries = if top.is_folder() {
        Either::Left(
            Walk::new(allowed, &top, selection)?
                .flatten()
                .map(|(_, entry)| entry),
        )
    } else {
        Either::Right(std::iter::once(top))
    };
    Ok(entries.filter(|entry| entry.info.kind.is_file()))
}

fn name_of(allowed: &AllowedPaths, file: &Entry) -> String {
    printable(&allowed.relative(&file.path).to_string_lossy())
}

fn open(file: &Entry) -> io::Result<File> {
    if !file.info.kind.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if file.info.size > LARGEST {
        return Err(ErrorKind::FileTooLarge.into());
    }
    file.open()
}

/// They end where the file turns out not to be text.
fn text_lines(file: &Entry) -> impl Iterator<Item = String> + use<> {
    let lines = open(file)
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    let lines = lines.map_while(|line| line.ok().filter(|line| !line.contains(&0)));
    lines.map(|line| {
        String::from_utf8_lossy(&line)
            .trim_end_matches('\r')
            .to_owned()
    })
}

/// The first `lines`, up to the one with which they pass `limit` bytes.
fn up_to(limit: usize, lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = Vec::new();
    let mut bytes = 0;
    for line in lines {
        bytes += line.len();
        taken.push(line);
        if bytes > limit {
            break;
        }
    }
    taken
}
