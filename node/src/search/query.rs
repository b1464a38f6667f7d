//! What a search matches.

use parlor_api::{Code, Explain, Result, time::Time, workplace::Search};
use parlor_crypto::PublicKey;
use parlor_sync::Message;
use regex::{Regex, RegexBuilder};

use crate::{
    core::{Room, State},
    notes::NoteSummary,
    tasks::TaskSummary,
};

pub struct Query {
    pub call: Search,
    words: Vec<Regex>,
    author: Option<PublicKey>,
}

impl Query {
    pub fn new(state: &State, room: &Room, call: Search) -> Result<Self> {
        let author = match &call.author {
            Some(who) => Some(state.resolve_ever_member(room, who)?),
            None => None,
        };
        let words = call
            .text
            .split_whitespace()
            .map(in_any_case)
            .collect::<Result<_>>()?;
        Ok(Self {
            call,
            words,
            author,
        })
    }

    /// Tasks and notes are only on the first page, and are about no work item.
    pub fn covers_documents(&self, kind: &str) -> bool {
        self.call.before.is_none() && self.call.work.is_none() && self.admits_kind(kind)
    }

    /// Whether what was written then, by that author, can match.
    pub fn admits(&self, author: PublicKey, time: Time) -> bool {
        self.author.is_none_or(|wanted| wanted == author)
            && self.call.since.is_none_or(|since| time >= since)
            && self.call.until.is_none_or(|until| time <= until)
    }

    /// Its author and time are for [`admits`](Self::admits), which needs no body.
    pub fn matches_message(&self, message: &Message) -> bool {
        let work = message.work.as_deref().unwrap_or_default();
        let file_name = message.attachment.as_ref().map_or("", |file| &file.name);
        self.admits_work(work)
            && self.admits_kind(&message.kind)
            && self.is_in(&[&message.text, work, file_name])
    }

    pub fn matches_task(&self, task: &TaskSummary) -> bool {
        self.admits(task.creator, task.updated) && task.title.is_some() && self.is_in(&task.texts())
    }

    pub fn matches_note(&self, note: &NoteSummary) -> bool {
        let name = note.name.as_deref().unwrap_or_default();
        note.updated.is_some_and(|(time, by)| self.admits(by, time))
            && self.is_in(&[name, &note.text])
    }

    /// The first line that has one of the words, or else the first of all.
    pub fn best_line<'a>(&self, text: &'a str) -> Option<&'a str> {
        let has_a_word = |line: &&str| self.words.iter().any(|word| word.is_match(line));
        text.lines().find(has_a_word).or(text.lines().next())
    }

    fn admits_kind(&self, kind: &str) -> bool {
        self.call
            .kind
            .as_ref()
            .is_none_or(|wanted| wanted.eq_ignore_ascii_case(kind))
    }

    fn admits_work(&self, work: &str) -> bool {
        self.call
            .work
            .as_ref()
            .is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(work.trim()))
    }

    /// Whether each word is in one of `texts`.
    fn is_in(&self, texts: &[&str]) -> bool {
        self.words
            .iter()
            .all(|word| texts.iter().any(|text| word.is_match(text)))
    }
}

fn in_any_case(word: &str) -> Result<Regex> {
    RegexBuilder::new(&regex::escape(word))
        .case_insensitive(true)
        .build()
        .explain(Code::TooLarge, "search for shorter words")
}
