//! `parlor room post --batch`. Every line is checked before any is posted.

use std::{
    collections::HashSet,
    io::{self, BufRead, Read},
    time::{Duration, Instant},
};

use parlor_api::{
    Code, Error, Explain, Result, fail,
    messages::{Draft, MAX_DRAFTS, Post},
    text::count,
};
use parlor_sync::{MAX_TEXT, ShortId};
use serde::Deserialize;
use serde_json::json;

use crate::app::App;

/// The longest line: the longest text with every character escaped.
const MAX_LINE: u64 = 7 * MAX_TEXT as u64;

/// As many drafts as go in one call, and the line that each came from.
#[derive(Default)]
struct Chunk {
    post: Post,
    lines: Vec<usize>,
    bytes: usize,
}

impl Chunk {
    fn recipients(&self) -> impl Iterator<Item = &String> {
        self.post
            .drafts
            .iter()
            .flat_map(|draft| draft.to.iter().chain(&draft.re))
    }
}

pub fn post(app: &App, room: String, wait: Option<Duration>) -> Result<()> {
    let (mut client, mut chunks) = (app.client()?, read(&room)?);
    // One call is all or nothing by itself.
    if chunks.len() > 1 {
        for chunk in &mut chunks {
            chunk.post.dry_run = true;
            client
                .call(&chunk.post)
                .map_err(|error| locate(error, chunk, 0))?;
        }
    }
    let (mut ids, mut late, mut deadline) = (Vec::<ShortId>::new(), None, None);
    let last = chunks.len() - 1;
    let awaited_last: HashSet<String> = chunks[last].recipients().cloned().collect();
    for (index, chunk) in chunks.iter_mut().enumerate() {
        // A node that holds a message holds those before it, so most calls need not wait.
        let waits = index == last || chunk.recipients().any(|who| !awaited_last.contains(who));
        let until = wait
            .filter(|_| waits)
            .map(|wait| *deadline.get_or_insert(Instant::now() + wait));
        chunk.post.wait = until.map(|until| until.saturating_duration_since(Instant::now()));
        chunk.post.dry_run = false;
        match client.call(&chunk.post) {
            Ok(posted) => {
                posted.absences().for_each(|absence| app.out.hint(absence));
                ids.extend(posted.ids);
            }
            Err(error) if error.code == Code::Timeout => {
                let stored = error
                    .data
                    .as_ref()
                    .and_then(|data| Vec::<ShortId>::deserialize(&data["ids"]).ok());
                ids.extend(stored.into_iter().flatten());
                late = late.or(Some(error));
            }
            Err(error) => return Err(locate(error, chunk, ids.len())),
        }
    }
    let data = json!({ "ids": ids, "count": ids.len() });
    match late {
        Some(late) => Err(Code::Timeout
            .error(format_args!("all were posted: {late}"))
            .with_data(&data)),
        None => app.out.done(&data, |_| {
            format!("Posted {}.", count(ids.len(), "message"))
        }),
    }
}

fn read(room: &str) -> Result<Vec<Chunk>> {
    let fresh = || Chunk {
        post: Post {
            room: room.to_owned(),
            ..Post::default()
        },
        ..Chunk::default()
    };
    let (mut chunks, mut chunk, mut input, mut line) =
        (Vec::new(), fresh(), io::stdin().lock(), String::new());
    for number in 1.. {
        line.clear();
        let wrong = format!(
            "nothing was posted: line {number} must be UTF-8 JSON such as {{\"text\": \"hello\"}}"
        );
        match input
            .by_ref()
            .take(MAX_LINE)
            .read_line(&mut line)
            .explain(Code::Usage, &wrong)? as u64
        {
            0 => break,
            MAX_LINE => fail!(
                TooLarge,
                "nothing was posted: line {number} is too long. Offer it as a file with `parlor room send`."
            ),
            _ => {}
        }
        let json = line.trim_start_matches('\u{feff}').trim();
        if json.is_empty() {
            continue;
        }
        if chunk.lines.len() == MAX_DRAFTS || chunk.bytes > MAX_TEXT {
            chunks.push(std::mem::replace(&mut chunk, fresh()));
        }
        chunk
            .post
            .drafts
            .push(serde_json::from_str::<Draft>(json).explain(Code::Usage, &wrong)?);
        chunk.lines.push(number);
        chunk.bytes += json.len();
    }
    chunks.push(chunk);
    Ok(chunks)
}

/// Says which line an error is about, and how much was posted before it.
fn locate(mut error: Error, chunk: &Chunk, posted: usize) -> Error {
    let line = error
        .index()
        .map(|index| format!("line {}: ", chunk.lines[index]))
        .unwrap_or_default();
    let before = match posted {
        0 if error.code == Code::Unreachable => String::new(),
        0 => "nothing was posted: ".to_owned(),
        _ => format!("after the first {}: ", count(posted, "message")),
    };
    error.message = format!("{before}{line}{}", error.message);
    error
}
