//! Claims. A field called `work` in a request about an existing claim takes its work reference, one of
//! its paths, or the `#id` that the board shows for a claim that this node cannot read.

use std::time::Duration;

use parlor_sync::{Agreement, RoomId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Who, call, text, time::Time};

/// How long to wait for agreement, and how long a handoff is kept, unless the caller says otherwise.
pub const TIMEOUT: Duration = Duration::from_secs(5);
pub const HANDOFF_TTL: Duration = Duration::from_secs(3600);
/// The most bytes in a work reference.
pub const MAX_WORK: usize = 1024;

/// How a request that needs agreement is made.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub timeout: Option<Duration>,
    /// A repeat with the same id gives the first result.
    pub op: Option<String>,
}

impl Attempt {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(TIMEOUT)
    }
}

/// Claims work and paths, together or not at all. If another has it, the error's data is that [`ClaimView`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub room: String,
    pub work: Option<String>,
    /// As typed: absolute, or relative to the caller's folder.
    pub paths: Vec<String>,
    pub ttl: Option<Duration>,
    /// Take it over from another session of this node.
    pub adopt: bool,
    pub attempt: Attempt,
}
call!(Claim, "room/claim", Anyone => Claimed, waits |claim| claim.attempt.timeout());

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    #[serde(flatten)]
    pub claim: ClaimView,
    /// The session held all of it before.
    pub already: bool,
}

/// Starts a claim's time afresh: for `ttl`, or for as long as before.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Renew {
    pub room: String,
    pub work: String,
    pub ttl: Option<Duration>,
    pub attempt: Attempt,
}
call!(Renew, "room/renew", Anyone => Claimed, waits |renew| renew.attempt.timeout());

/// The reply is the claim as it was. `force` frees another's, and takes an admin's operator.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    pub room: String,
    pub work: String,
    pub force: bool,
    pub attempt: Attempt,
}
call!(Release, "room/release", Anyone => ClaimView, waits |release| release.attempt.timeout());

/// Reserves what the session holds for another member, and tells that member.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    pub room: String,
    pub work: String,
    pub to: String,
    pub ttl: Option<Duration>,
    pub urgent: bool,
    /// What the recipient should know.
    pub note: Option<String>,
    pub attempt: Attempt,
}
call!(Handoff, "room/handoff", Anyone => HandedOff, waits |handoff| handoff.attempt.timeout());

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HandedOff {
    #[serde(flatten)]
    pub claim: ClaimView,
    /// Why the recipient cannot read the message about it, and the remedy.
    pub advice: Option<String>,
}

/// Frees what is reserved for this node. The reply is the reservation as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Decline {
    pub room: String,
    pub work: String,
    pub attempt: Attempt,
}
call!(Decline, "room/decline", Anyone => ClaimView, waits |decline| decline.attempt.timeout());

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Board {
    pub room: String,
    /// Answer from the last decision heard, and ask nobody. For views that refresh themselves.
    pub local: bool,
}
call!(Board, "room/board", Anyone => Claims);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Claims {
    /// Oldest first.
    pub claims: Vec<ClaimView>,
    /// A majority of the voters has just confirmed that there is nothing newer.
    pub confirmed: bool,
}

impl Claims {
    /// What to say in place of an empty list that is not confirmed.
    pub const NONE_KNOWN: &str =
        "This node knows of no claims, but too few voters answered, so there may be some.";
}

/// A claim as this node reads it. `work` and `paths` are a peer's text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimView {
    /// The work reference, or for paths alone the first path, or `#id` if it is sealed against this node.
    pub work: String,
    /// Relative to their repository's root.
    pub paths: Vec<String>,
    pub state: ClaimState,
    /// Its `session` is the session's name.
    pub holder: Who,
    pub session_id: Option<String>,
    /// Who made the reservation.
    pub from: Option<Who>,
    /// Greater with every grant.
    pub token: u64,
    /// An estimate.
    pub expires: Option<Time>,
    pub idle: Option<Idle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClaimState {
    Held,
    Reserved,
}

/// Why a claim may have nobody working on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Idle {
    /// Its session has ended.
    Ended,
    /// Its session has long done nothing.
    Silent,
    /// Its node is not connected to this one.
    Away,
}

impl ClaimView {
    /// `work`, quoted and cut to fit a sentence.
    pub fn quoted(&self) -> String {
        text::quote_within(&self.work, 200).0
    }

    /// `until 2027-01-02T12:00:00Z (in 15m)` or `with no expiry`.
    pub fn until(&self) -> String {
        self.expires.map_or("with no expiry".to_owned(), |time| {
            format!("until {time} ({})", time.relative())
        })
    }

    /// `held by laptop/"api@main" until ...`. It prints safely.
    pub fn standing(&self) -> String {
        let verb = if self.state == ClaimState::Held {
            "held by"
        } else {
            "reserved for"
        };
        let idle = self
            .idle
            .map(|idle| format!(" ({})", idle.describe()))
            .unwrap_or_default();
        format!("{verb} {}{idle} {}", self.holder, self.until())
    }
}

impl Idle {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Ended => "session ended",
            Self::Silent => "session silent",
            Self::Away => "not connected",
        }
    }
}

/// Whose claim is in the way, as far as that decides what the caller can do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    ThisSession,
    /// The session's own, which overlaps the claim that it wants to hand off.
    OverlappingOwnClaim,
    /// Another session of this node, from which the caller may adopt.
    AdoptableSession,
    /// Another session of this node, from which only the operator may adopt.
    WorkingSession,
    HandoffToThisNode,
    OtherMember,
}

impl Obstacle {
    /// What to do, where that takes the same words in every front end.
    pub fn general_advice(self) -> Option<&'static str> {
        match self {
            Self::OverlappingOwnClaim => Some(
                "A handoff cannot split one session's overlapping claims: release one of them first.",
            ),
            Self::WorkingSession => Some(
                "That session of this node is still at work, so only the operator can adopt its \
                 claim. Choose other work, or ask it to release the claim.",
            ),
            Self::OtherMember => Some("Choose other work, or ask for a handoff."),
            Self::ThisSession | Self::AdoptableSession | Self::HandoffToThisNode => None,
        }
    }
}

/// What an operator can do when claims wait for members that do not answer. `parlor` is how a
/// command for the node starts.
pub fn absent_voters_advice(parlor: &str, room: RoomId, agreement: Agreement) -> String {
    let start = "Start Parlor there (`parlor node attach`)";
    match agreement {
        Agreement::All => format!(
            "This room waits for every member. {start}, or have an admin remove a member that is \
             gone for good."
        ),
        Agreement::Majority => format!(
            "{start}. If they are gone for good, an admin can run \
             `{parlor} room voters {} --set self --force`.",
            room.short()
        ),
    }
}

/// Whether claims can be agreed right now. It asks nobody.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Voters {
    pub room: String,
}
call!(Voters, "room/voters", Anyone => Voting);

/// Names the voters. With nobody named, they follow the membership again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SetVoters {
    pub room: String,
    pub named: Vec<String>,
    /// Go ahead even if the present voters do not answer.
    pub force: bool,
    pub timeout: Duration,
}
call!(SetVoters, "room/voters/set", Operator => Voting, waits |set| set.timeout);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Voting {
    pub voters: Vec<VoterView>,
    pub agreement: Agreement,
    /// An admin chose the voters.
    pub named: bool,
    /// A change of voters is under way, and `voters` holds both the old and the new.
    pub changing: bool,
    /// Enough of them are connected to this node.
    pub can_agree: bool,
    /// The machines, each as its nodes, whose absence alone would stop claims.
    pub needed: Vec<Vec<Who>>,
    /// All of that in sentences, with the remedy. They print safely.
    pub summary: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VoterView {
    #[serde(flatten)]
    pub who: Who,
    pub online: bool,
}

/// Which of these files, relative to the root of the caller's repository, others have claimed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Guard {
    pub room: String,
    pub files: Vec<String>,
    /// The caller asks for an agent that this node does not serve.
    pub by_agent: bool,
}
call!(Guard, "guard/check", Anyone => Guarded);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Guarded {
    /// What the repository is known by. It is empty before the first commit.
    pub repository: String,
    pub conflicts: Vec<Conflict>,
    /// As for [`Claims`].
    pub confirmed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    pub files: Vec<String>,
    pub claim: ClaimView,
}
