//! Posting and reading.

use std::time::Duration;

use parlor_crypto::Fingerprint;
use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DeliveryPosition, Error, Who, call, reasons::MessageReason, time::Time, trust::Gap};

/// A longer message is listed as a summary and an artifact id.
pub const SHOWN_WHOLE: usize = 64 * 1024;
/// The most drafts in one [`Post`], and the most messages from one [`Read`].
pub const MAX_DRAFTS: usize = 1000;
pub const MAX_PAGE: usize = 1000;

/// A message to post. This is also a line of `room post --batch`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub text: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(default)]
    pub to: Vec<String>,
    #[serde(default)]
    pub urgent: bool,
    #[serde(default)]
    pub ack: bool,
    pub re: Option<String>,
    pub work: Option<String>,
    pub op: Option<String>,
}

/// Posts all of `drafts` or none.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Post {
    pub room: String,
    pub drafts: Vec<Draft>,
    /// How long to wait until the recipients' nodes, or with no recipient any peer, hold them.
    pub wait: Option<Duration>,
    /// Only find out whether they would be refused.
    pub dry_run: bool,
}
call!(Post, "room/post", Anyone => Posted, waits |post| post.wait.unwrap_or_default());

impl Post {
    pub fn one(room: impl Into<String>, draft: Draft) -> Self {
        Self {
            room: room.into(),
            drafts: vec![draft],
            ..Self::default()
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Posted {
    pub ids: Vec<ShortId>,
    /// Recipients, or if nobody can read it all members, that cannot read it yet.
    pub gaps: Vec<Gap>,
    #[serde(flatten)]
    pub unreached: Unreached,
}

/// The recipients of a stored message that will not see it as soon as its author may think.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Unreached {
    /// Sessions that were named as recipients, and that their node says are not there.
    pub absent: Vec<Who>,
    /// For an urgent message, why it starts no turn in each other recipient.
    pub unwoken: Vec<Unwoken>,
}

/// Why an urgent message starts no turn.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Unwoken {
    #[error("wakes no session, since it names no recipient.")]
    NoRecipient,
    #[error("wakes no session, since {limit} automatic turns in a row have led to it.")]
    TooManyHops { limit: u8 },
    #[error("wakes no session of {who} until that node connects.")]
    NotConnected { who: Who },
    #[error("wakes nobody: {who} has no live session in this room.")]
    NoLiveSession { who: Who },
    #[error("may wake nobody: it is not known whether a session of {who} is still live.")]
    MayHaveEnded { who: Who },
    #[error("no session of {who} can be woken, so it waits for the next turn.")]
    CannotBeWoken { who: Who },
}

impl Unreached {
    pub fn is_empty(&self) -> bool {
        self.absent.is_empty() && self.unwoken.is_empty()
    }

    /// One for each session that is absent, and each recipient that is not woken. The call did not fail, but
    /// a front end words these as it does errors.
    pub fn warnings(&self) -> Vec<Error> {
        let absent = self
            .absent
            .iter()
            .cloned()
            .map(|who| MessageReason::SessionAbsent { who });
        absent
            .map(Error::from)
            .chain(self.unwoken.iter().map(Unwoken::warning))
            .collect()
    }
}

impl Unwoken {
    pub fn warning(&self) -> Error {
        MessageReason::WakesNobody { why: self.clone() }.into()
    }
}

/// A message as this node reads it. Only `id`, `room`, `author` and `alias` are not its author's word.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessageView {
    pub id: ShortId,
    pub room: RoomId,
    pub author: Fingerprint,
    pub alias: Option<String>,
    pub session: String,
    pub session_name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub to: Vec<Who>,
    pub urgent: bool,
    pub ack: bool,
    pub re: Option<ShortId>,
    pub work: Option<String>,
    pub hops: u8,
    pub text: String,
    /// Of the whole text, in bytes.
    pub size: usize,
    /// Set when `text` is only the start: the id that `room show` gives the whole for.
    pub artifact: Option<ShortId>,
    pub file: Option<FileView>,
    pub ts: Time,
}

/// The file or folder that a message offers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileView {
    pub name: String,
    pub size: u64,
    pub sha256: String,
    pub folder: bool,
    pub expires: Time,
}

impl MessageView {
    /// The author and its session.
    pub fn from(&self) -> Who {
        Who {
            fingerprint: self.author,
            alias: self.alias.clone(),
            session: Some(self.session_name.clone()),
        }
    }
}

/// A page of the timeline: the newest messages, or with `after` or `from` the first from there on.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Read {
    pub room: String,
    pub limit: usize,
    pub after: Option<ShortId>,
    pub from: Option<ShortId>,
    pub before: Option<ShortId>,
    /// Only the conversation that this message is part of.
    pub thread: Option<ShortId>,
    /// The caller shows too little of them for them to leave the inbox.
    pub glance: bool,
}
call!(Read, "room/read", Anyone => Page);

impl Read {
    /// Whether the page starts at a message, and does not end at one or at the newest.
    pub fn goes_forward(&self) -> bool {
        self.after.is_some() || self.from.is_some()
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// Oldest first.
    pub messages: Vec<MessageView>,
    /// Whether more lie beyond this page, in the direction that it was read.
    pub more: bool,
    pub total: u64,
    pub unreadable: u64,
    /// Why they are unreadable.
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Show {
    pub room: String,
    pub id: ShortId,
}
call!(Show, "room/show", Anyone => Shown);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Shown {
    pub message: MessageView,
    /// The message was readable once, and this node does not trust its author now.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untrusted: bool,
}

/// Reports each message as it becomes readable, for as long as the caller listens.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tail {
    /// `None` for every room that reaches the caller.
    pub room: Option<String>,
    /// Where an earlier tail left off. `None` starts from now.
    pub after: Option<DeliveryPosition>,
}
call!(Tail, "room/tail", Anyone => (), progress Tailed, waits |_| Duration::MAX);

/// The first has no message: it says that the tail is listening.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tailed {
    #[serde(rename = "mark")]
    pub position: DeliveryPosition,
    pub message: Option<MessageView>,
}

/// Keeps a result that is too long for a model's turn, sealed, for a day.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KeepArtifact {
    pub text: String,
    /// How long ago the call began that gave it. It may quote what has been erased since.
    pub age: Duration,
}
call!(KeepArtifact, "artifact/stash", Anyone => ShortId);

/// What the same session kept under this id, if anything.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadArtifact {
    pub id: ShortId,
}
call!(ReadArtifact, "artifact/fetch", Anyone => Option<String>);
