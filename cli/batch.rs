//! `parlor room post --batch`. Every line is checked before any is posted.

use std::{
    io::{self, BufRead, Read},
    time::Duration,
};

use parlor_node::{
    Code, Error, Explain, Result,
    api::messages::{Draft, MAX_DRAFTS, Post},
    fail,
    text::count,
};
use parlor_sync::MAX_TEXT;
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

pub fn post(app: &App, room: String, wait: Option<Duration>) -> Result<()> {
    let (mut client, mut chunks, mut ids) = (app.client()?, read(&room)?, Vec::new());
    // One call is all or nothing by itself.
    let passes: &[bool] = if chunks.len() == 1 { &[false] } else { &[true, false] };
    let last = chunks.len() - 1;
    for &dry_run in passes {
        for (index, chunk) in chunks.iter_mut().enumerate() {
            (chunk.post.dry_run, chunk.post.wait) = (dry_run, wait.filter(|_| index == last));
            ids.extend(client.call(&chunk.post).map_err(|error| locate(error, chunk, ids.len()))?.ids);
        }
    }
    app.out.done(&json!({ "ids": ids, "count": ids.len() }), |_| {
        format!("Posted {}.", count(ids.len(), "message"))
    })
}

fn read(room: &str) -> Result<Vec<Chunk>> {
    let fresh = || Chunk { post: Post { room: room.to_owned(), ..Post::default() }, ..Chunk::default() };
    let (mut chunks, mut chunk, mut input, mut line) =
        (Vec::new(), fresh(), io::stdin().lock(), String::new());
    for number in 1.. {
        line.clear();
        let wrong =
            format!("nothing was posted: line {number} must be UTF-8 JSON such as {{\"text\": \"hello\"}}");
        match input.by_ref().take(MAX_LINE).read_line(&mut line).explain(Code::Usage, &wrong)? as u64 {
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
        chunk.post.drafts.push(serde_json::from_str::<Draft>(json).explain(Code::Usage, &wrong)?);
        chunk.lines.push(number);
        chunk.bytes += json.len();
    }
    chunks.push(chunk);
    Ok(chunks)
}

/// Says which line an error is about, and how much was posted before it.
fn locate(mut error: Error, chunk: &Chunk, posted: usize) -> Error {
    let index = error.data.as_ref().and_then(|data| data["index"].as_u64());
    let line = index.map(|index| format!("line {}: ", chunk.lines[index as usize])).unwrap_or_default();
    let before = match posted {
        _ if error.code == Code::Timeout => "all were posted: ".to_owned(),
        0 if error.code == Code::Unreachable => String::new(),
        0 => "nothing was posted: ".to_owned(),
        _ => format!("after the first {}: ", count(posted, "message")),
    };
    error.message = format!("{before}{line}{}", error.message);
    error
}
