//! `parlor room post --batch`. Every line is checked before any is posted.

use std::{
    collections::HashSet,
    io::{self, BufRead, Read},
    time::{Duration, Instant},
};

use parlor_api::{
    Client, Code, Error, Explain, Result, fail,
    messages::{Draft, MAX_DRAFTS, Post},
    text::count,
};
use parlor_sync::{MAX_TEXT, ShortId};
use serde::Deserialize;
use serde_json::json;

use crate::{app::App, messages::warn_of};

/// The longest line: the longest text with every character escaped.
const MAX_LINE: usize = 7 * MAX_TEXT;

/// As many drafts as go in one call.
struct Chunk {
    post: Post,
    /// The number of the line that each draft came from.
    line_numbers: Vec<usize>,
    bytes: usize,
}

/// What has become of the chunks so far.
#[derive(Default)]
struct Outcome {
    ids: Vec<ShortId>,
    /// The first error of `--wait`. The messages are stored all the same.
    timeout: Option<Error>,
}

pub fn post(app: &App, room: String, wait: Option<Duration>) -> Result<()> {
    let mut client = app.client()?;
    let mut chunks = read_chunks(&room)?;
    // One call is all or nothing by itself.
    if chunks.len() > 1 {
        check_all(&mut client, &mut chunks)?;
    }
    let Outcome { ids, timeout } = post_all(app, &mut client, chunks, wait)?;
    let data = json!({ "ids": ids, "count": ids.len() });
    if let Some(error) = timeout {
        return Err(error.within("all were posted").with_data(&data));
    }
    app.out.done(&data, |_| {
        format!("Posted {}.", count(ids.len(), "message"))
    })
}

fn check_all(client: &mut Client, chunks: &mut [Chunk]) -> Result<()> {
    for chunk in chunks {
        chunk.post.dry_run = true;
        client
            .call(&chunk.post)
            .map_err(|error| chunk.locate(error, 0))?;
        chunk.post.dry_run = false;
    }
    Ok(())
}

fn post_all(
    app: &App,
    client: &mut Client,
    chunks: Vec<Chunk>,
    wait: Option<Duration>,
) -> Result<Outcome> {
    let last = chunks.len() - 1;
    let recipients_of_last: HashSet<String> = chunks[last].recipients().cloned().collect();
    let mut outcome = Outcome::default();
    let mut deadline = None;
    for (index, mut chunk) in chunks.into_iter().enumerate() {
        // A node that holds a message holds those before it, so most calls need not wait.
        let must_wait = index == last
            || chunk
                .recipients()
                .any(|who| !recipients_of_last.contains(who));
        if must_wait && let Some(wait) = wait {
            let deadline = deadline.get_or_insert(Instant::now() + wait);
            chunk.post.wait = Some(deadline.saturating_duration_since(Instant::now()));
        }
        match client.call(&chunk.post) {
            Ok(posted) => {
                warn_of(app, &posted.unreached);
                outcome.ids.extend(posted.ids);
            }
            Err(error) if error.code == Code::Timeout => {
                outcome.ids.extend(stored_ids(&error).unwrap_or_default());
                outcome.timeout.get_or_insert(error);
            }
            Err(error) => return Err(chunk.locate(error, outcome.ids.len())),
        }
    }
    Ok(outcome)
}

fn stored_ids(timeout: &Error) -> Option<Vec<ShortId>> {
    Vec::deserialize(&timeout.data.as_ref()?["ids"]).ok()
}

/// Reads standard input. There is always at least one chunk.
fn read_chunks(room: &str) -> Result<Vec<Chunk>> {
    let mut input = io::stdin().lock();
    let mut chunks = Vec::new();
    let mut chunk = Chunk::new(room);
    for number in 1.. {
        let Some(line) = read_line(&mut input, number)? else {
            break;
        };
        let json = line.trim_start_matches('\u{feff}').trim();
        if json.is_empty() {
            continue;
        }
        if chunk.is_full() {
            chunks.push(chunk);
            chunk = Chunk::new(room);
        }
        chunk.add(json, number)?;
    }
    chunks.push(chunk);
    Ok(chunks)
}

/// `None` at the end of the input.
fn read_line(input: &mut impl BufRead, number: usize) -> Result<Option<String>> {
    let mut line = String::new();
    let read = input.by_ref().take(MAX_LINE as u64).read_line(&mut line);
    match read.explain(Code::Usage, malformed(number))? {
        0 => Ok(None),
        MAX_LINE => fail!(
            TooLarge,
            "nothing was posted: line {number} is too long. Offer it as a file with `parlor room send`."
        ),
        _ => Ok(Some(line)),
    }
}

fn malformed(number: usize) -> String {
    format!("nothing was posted: line {number} must be UTF-8 JSON such as {{\"text\": \"hello\"}}")
}

impl Chunk {
    fn new(room: &str) -> Self {
        Self {
            post: Post {
                room: room.to_owned(),
                ..Post::default()
            },
            line_numbers: Vec::new(),
            bytes: 0,
        }
    }

    fn is_full(&self) -> bool {
        self.line_numbers.len() == MAX_DRAFTS || self.bytes > MAX_TEXT
    }

    fn add(&mut self, json: &str, line_number: usize) -> Result<()> {
        let draft: Draft =
            serde_json::from_str(json).explain(Code::Usage, malformed(line_number))?;
        self.post.drafts.push(draft);
        self.line_numbers.push(line_number);
        self.bytes += json.len();
        Ok(())
    }

    /// As they were typed. The id of a message that is answered stands for its author.
    fn recipients(&self) -> impl Iterator<Item = &String> {
        self.post
            .drafts
            .iter()
            .flat_map(|draft| draft.to.iter().chain(&draft.re))
    }

    /// Says which line an error is about, and how many messages were `posted` before it.
    fn locate(&self, mut error: Error, posted: usize) -> Error {
        if let Some(index) = error.index() {
            error = error.within(format_args!("line {}", self.line_numbers[index]));
        }
        match posted {
            // The daemon may have stored the chunk before it went.
            0 if error.code == Code::Unreachable => error,
            0 => error.within("nothing was posted"),
            _ => error.within(format_args!("after the first {}", count(posted, "message"))),
        }
    }
}
