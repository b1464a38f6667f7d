//! Failures that are about claims, voters and the guard.

use std::{path::PathBuf, time::Duration};

use parlor_sync::{Agreement, RoomId, TaskId, claims::MAX_CLAIMS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Who,
    claims::{ClaimView, MAX_WORK, Obstacle},
    text::{listed, quote, quote_within},
    time::roughly,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum ClaimReason {
    /// `claim` is in the way of `work`.
    #[error("{} is {}.", subject(work, claim, *is_same), claim.standing())]
    Held {
        room: RoomId,
        work: String,
        claim: Box<ClaimView>,
        /// Otherwise it only overlaps.
        is_same: bool,
        obstacle: Obstacle,
    },
    #[error(
        "nobody holds {}: it has lapsed, was released, or was never claimed.",
        quoted(work)
    )]
    NotHeld { room: RoomId, work: String },
    /// The operation may yet take effect, and repeating it settles that.
    #[error("not confirmed in {}: {}.", roughly(*waited), why_unconfirmed(silent))]
    Unconfirmed {
        room: RoomId,
        waited: Duration,
        /// The members that did not answer.
        silent: Vec<Who>,
        agreement: Agreement,
    },
    #[error("not confirmed: by when the claim was agreed, its time had run out.")]
    GrantedTooLate,
    /// A member whose answer is needed speaks another protocol.
    #[error("claims need {member}, but {clause}.")]
    Incompatible { member: Who, clause: String },
    #[error("the room is full: it holds {MAX_CLAIMS} live claims, or 2 MiB of their paths.")]
    RoomFull { room: RoomId },
    /// The call repeats one with the same id.
    #[error(
        "the claim on {} that this id got has since ended or changed.",
        quoted(work)
    )]
    FirstResultEnded { work: String },
    #[error("task:{task} is a task.")]
    IsTask { room: RoomId, task: TaskId },
    #[error("nothing to claim was named.")]
    NothingNamed,
    #[error("a work reference takes 1 to {MAX_WORK} bytes.")]
    BadWork,
    #[error("a claim's time must be at least 100ms.")]
    TtlTooShort,
    #[error("{} is outside the repository.", quote(path))]
    OutsideRepository { path: String },
    #[error("this clone is shallow, so it cannot tell which repository it is.")]
    ShallowClone { root: PathBuf },
}

impl ClaimReason {
    pub fn code(&self) -> Code {
        match self {
            Self::Held { .. } | Self::NotHeld { .. } | Self::FirstResultEnded { .. } => {
                Code::Refused
            }
            Self::Unconfirmed { .. } | Self::GrantedTooLate => Code::Timeout,
            Self::Incompatible { .. } => Code::Version,
            Self::RoomFull { .. } => Code::TooLarge,
            Self::IsTask { .. }
            | Self::NothingNamed
            | Self::BadWork
            | Self::TtlTooShort
            | Self::OutsideRepository { .. } => Code::Usage,
            Self::ShallowClone { .. } => Code::Failed,
        }
    }
}

fn quoted(work: &str) -> String {
    quote_within(work, 200).0
}

fn subject(work: &str, claim: &ClaimView, is_same: bool) -> String {
    if is_same {
        return quoted(work);
    }
    format!("{} overlaps {}, which", quoted(work), claim.quoted())
}

fn why_unconfirmed(silent: &[Who]) -> String {
    if silent.is_empty() {
        return "other members' requests kept getting in first".to_owned();
    }
    format!(
        "{} did not answer",
        listed(silent.iter().map(ToString::to_string))
    )
}
