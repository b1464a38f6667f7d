//! Search opens and reads every body: an index of words would put them on disk.

use parlor_api::{
    Code, Explain, Result,
    messages::MAX_PAGE,
    time::Time,
    workplace::{Found, Search},
};
use parlor_crypto::PublicKey;
use parlor_sync::{Message, RoomId, decode};
use regex::{Regex, RegexBuilder};

use super::{board::with_board, notes};
use crate::core::{Context, State};

/// How many messages are read before the state is let go, so that a search holds up nothing else.
const STRIDE: usize = 2048;

struct Query {
    words: Vec<Regex>,
    author: Option<PublicKey>,
    search: Search,
}

impl Query {
    fn is_in(&self, texts: &[&str]) -> bool {
        self.words
            .iter()
            .all(|word| texts.iter().any(|text| word.is_match(text)))
    }

    fn admits(&self, author: PublicKey, time: Time) -> bool {
        let Search { since, until, .. } = self.search;
        self.author.is_none_or(|wanted| wanted == author)
            && since.is_none_or(|since| time >= since)
            && until.is_none_or(|until| time <= until)
    }

    fn is_kind(&self, kind: &str) -> bool {
        self.search
            .kind
            .as_ref()
            .is_none_or(|wanted| wanted.eq_ignore_ascii_case(kind))
    }

    fn matches(&self, message: &Message) -> bool {
        let (work, file) = (
            message.work.as_deref().unwrap_or_default(),
            message.attachment.as_ref().map_or("", |file| &file.name),
        );
        let about = self
            .search
            .work
            .as_ref()
            .is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(work.trim()));
        about && self.is_kind(&message.kind) && self.is_in(&[&message.text, work, file])
    }
}

fn word(text: &str) -> Result<Regex> {
    RegexBuilder::new(&regex::escape(text))
        .case_insensitive(true)
        .build()
        .explain(Code::TooLarge, "search for shorter words")
}

pub fn search(cx: &Context, search: Search) -> Result<Found> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &search.room)?;
    let author = search
        .author
        .as_ref()
        .map(|who| state.resolve_ever_member(room, who))
        .transpose()?;
    let (room, words) = (
        room.id,
        search
            .text
            .split_whitespace()
            .map(word)
            .collect::<Result<_>>()?,
    );
    let query = Query {
        words,
        author,
        search,
    };
    drop(state);

    let (mut found, mut before) = (Found::default(), query.search.before);
    if before.is_none() && query.search.work.is_none() {
        documents(cx, room, &query, &mut found)?;
    }
    while !found.more {
        let state = cx.node.lock();
        before = stride(&state, room, &query, before, &mut found)?;
        state.yield_to_others();
        if before.is_none() {
            break;
        }
    }
    found.messages.reverse();
    Ok(found)
}

/// Returns where to go on from, unless it reached the first message.
fn stride(
    state: &State,
    room: RoomId,
    query: &Query,
    before: Option<parlor_sync::ShortId>,
    found: &mut Found,
) -> Result<Option<parlor_sync::ShortId>> {
    let room = state.room(room)?;
    let mut rows = state.rows(room).stretch(before, STRIDE);
    let next = rows
        .last()
        .filter(|_| rows.len() == STRIDE)
        .map(|row| row.id.short());
    rows.retain(|row| query.admits(room.replica.author(row.slot.origin), row.time));
    let hits = state.filter_bodies(room, &rows, |plain| {
        decode(plain).is_ok_and(|message| query.matches(&message))
    })?;
    let wanted = query.search.limit.min(MAX_PAGE) - found.messages.len();
    found.more = hits.len() > wanted;
    for row in hits.iter().take(wanted) {
        found.messages.push(state.listed(room, row)?);
    }
    Ok(next)
}

fn documents(cx: &Context, room: RoomId, query: &Query, found: &mut Found) -> Result<()> {
    if query.is_kind("task") {
        (found.tasks, found.more_tasks) = with_board(&cx.node, room, |board| {
            let matching = board.all().filter(|task| {
                query.admits(task.creator, task.updated)
                    && task.title.is_some()
                    && query.is_in(&task.texts())
            });
            let mut newest = matching.rev();
            let shown = newest
                .by_ref()
                .take(query.search.limit)
                .map(|task| board.view(task))
                .collect();
            Ok((shown, newest.count()))
        })?;
    }
    if query.is_kind("note") {
        let mut state = cx.node.lock();
        let notes = notes::summaries(&mut state, room)?;
        let matching = notes.iter().map(|(_, note)| note).filter(|note| {
            note.updated
                .is_some_and(|(time, by)| query.admits(by, time))
                && query.is_in(&[note.name.as_deref().unwrap_or_default(), &note.text])
        });
        let view = |note: &notes::Summary| {
            let hit = note
                .text
                .lines()
                .find(|line| query.words.iter().any(|word| word.is_match(line)));
            note.view(&state, hit.or(note.text.lines().next())?)
        };
        let mut views = matching.filter_map(view);
        found.notes = views.by_ref().take(query.search.limit).collect();
        found.more_notes = views.count();
    }
    Ok(())
}
