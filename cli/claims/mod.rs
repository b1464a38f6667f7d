//! `parlor room` for claims, and `parlor guard`.

pub mod guard;

use std::time::Duration;

use clap::{Args, Subcommand};
use parlor_api::{
    Result,
    claims::{
        Attempt, Board, Claim, ClaimState, ClaimView, Claimed, Claims, Decline, Handoff, Release,
        Renew, SetVoters, Voters, Voting,
    },
    fail,
    text::printable,
};

use crate::{
    app::App,
    input,
    table::{table, yes_no},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Take work or paths, so that no other session does. Exit 0 means that the members agreed
    #[command(
        after_help = "Examples:\n  parlor room claim launch --work gh:owner/repo#12 --ttl 30m\n  \
        parlor room claim launch --path src/net --path docs/net.md\n\n\
        Exit 1: another has it. Exit 5: not confirmed; run it again to settle it.\n\
        A claim is an agreement between sessions. It does not lock any file."
    )]
    #[command(group(clap::ArgGroup::new("what").required(true).multiple(true)))]
    Claim {
        room: String,
        /// Any name that all members use for the work, such as an issue's
        #[arg(long, value_name = "REF", group = "what")]
        work: Option<String>,
        /// A file, or a folder with everything under it
        #[arg(long = "path", value_name = "PATH", group = "what")]
        paths: Vec<String>,
        /// Let it lapse after this long unless it is renewed [default: never]
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        ttl: Option<Duration>,
        /// Take it over from another session of this node. An agent can only if that has ended or gone silent
        #[arg(long)]
        adopt: bool,
        #[command(flatten)]
        attempt: AttemptArgs,
    },
    /// Start a claim's time afresh. A claim that has lapsed must be claimed again
    #[command(after_help = "Example:\n  parlor room renew launch gh:owner/repo#12")]
    Renew {
        #[command(flatten)]
        target: Target,
        /// [default: as long as before]
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        ttl: Option<Duration>,
    },
    /// Give up a claim with all its paths, or withdraw a handoff
    #[command(after_help = "Example:\n  parlor room release launch gh:owner/repo#12")]
    Release {
        #[command(flatten)]
        target: Target,
        /// As an admin, free another's claim. Its holder may still be at work
        #[arg(long)]
        force: bool,
    },
    /// Reserve a claim of this session's for another member, and tell it
    #[command(after_help = "Example:\n  parlor room handoff launch gh:owner/repo#12 --to laptop")]
    Handoff {
        #[command(flatten)]
        target: Target,
        #[arg(long, value_name = "WHO")]
        to: String,
        /// How long it is kept for the recipient [default: 1h]
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        ttl: Option<Duration>,
        /// Wake the recipient's agent
        #[arg(long)]
        urgent: bool,
        /// What the recipient should know
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Turn down a handoff, which frees the work
    #[command(after_help = "Example:\n  parlor room decline launch gh:owner/repo#12")]
    Decline {
        #[command(flatten)]
        target: Target,
    },
    /// List the live claims
    #[command(after_help = "Example:\n  parlor room board launch")]
    Board { room: String },
    /// Show whose agreement a claim needs, or choose them
    #[command(
        after_help = "Examples:\n  parlor room voters launch\n  parlor room voters launch --set server",
        override_usage = "parlor room voters [OPTIONS] <ROOM>"
    )]
    Voters {
        #[arg(required_unless_present = "set")]
        room: Option<String>,
        /// Make these members the voters
        #[arg(long, value_name = "WHO", num_args = 1..)]
        set: Vec<String>,
        /// Let the voters follow the membership again
        #[arg(long, conflicts_with = "set")]
        auto: bool,
        /// Go ahead if the present voters do not answer. If they are still running, work can get two holders
        #[arg(long)]
        force: bool,
        /// How long to wait for agreement
        #[arg(long, value_name = "DURATION", default_value = "5", value_parser = input::duration)]
        timeout: Duration,
    },
}

#[derive(Args)]
pub struct Target {
    room: String,
    /// The claim's work reference, one of its paths, or a task's id
    #[arg(value_name = "REF")]
    work: String,
    #[command(flatten)]
    attempt: AttemptArgs,
}

#[derive(Args)]
pub struct AttemptArgs {
    /// How long to wait for agreement [default: 5]
    #[arg(long, value_name = "DURATION", value_parser = input::duration)]
    timeout: Option<Duration>,
    /// A repeat with the same id gives the first result
    #[arg(long, value_name = "ID")]
    op: Option<String>,
}

impl From<AttemptArgs> for Attempt {
    fn from(AttemptArgs { timeout, op }: AttemptArgs) -> Self {
        Self { timeout, op }
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Claim {
                room,
                work,
                paths,
                ttl,
                adopt,
                attempt,
            } => app.answer(
                &Claim {
                    room,
                    work,
                    paths,
                    ttl,
                    adopt,
                    attempt: attempt.into(),
                },
                |claimed| {
                    held(
                        if claimed.already {
                            "Already holding"
                        } else {
                            "Claimed"
                        },
                        claimed,
                    )
                },
            ),
            Self::Renew {
                target:
                    Target {
                        room,
                        work,
                        attempt,
                    },
                ttl,
            } => app.answer(
                &Renew {
                    room,
                    work,
                    ttl,
                    attempt: attempt.into(),
                },
                |claimed| held("Renewed", claimed),
            ),
            Self::Release {
                target:
                    Target {
                        room,
                        work,
                        attempt,
                    },
                force,
            } => {
                let release = Release {
                    room,
                    work,
                    force,
                    attempt: attempt.into(),
                };
                app.answer(&release, |claim| format!("Released {}.", claim.quoted()))
            }
            Self::Handoff {
                target:
                    Target {
                        room,
                        work,
                        attempt,
                    },
                to,
                ttl,
                urgent,
                note,
            } => app.answer(
                &Handoff {
                    room,
                    work,
                    to,
                    ttl,
                    urgent,
                    note,
                    attempt: attempt.into(),
                },
                |handed| {
                    handed.advice.iter().for_each(|advice| app.out.hint(advice));
                    format!("{} is {}.", handed.claim.quoted(), handed.claim.standing())
                },
            ),
            Self::Decline {
                target:
                    Target {
                        room,
                        work,
                        attempt,
                    },
            } => {
                let decline = Decline {
                    room,
                    work,
                    attempt: attempt.into(),
                };
                app.answer(&decline, |claim| {
                    format!("Declined {}, which is now free.", claim.quoted())
                })
            }
            Self::Board { room } => app.answer(
                &Board { room, local: false },
                |Claims { claims, confirmed }| {
                    if !confirmed && claims.is_empty() {
                        return NONE_KNOWN.to_owned();
                    }
                    if !confirmed {
                        app.out.hint(UNCONFIRMED);
                    }
                    board(claims)
                },
            ),
            Self::Voters {
                room,
                set: mut named,
                auto,
                force,
                timeout,
            } => {
                // `--set` takes every word after it, so a room that follows is the last of those.
                let Some(room) = room.or_else(|| named.pop().filter(|_| !named.is_empty())) else {
                    fail!(
                        Usage,
                        "name the room as well as the voters: `room voters ROOM --set WHO`."
                    )
                };
                if named.is_empty() && !auto && !force {
                    return app.answer(&Voters { room }, voters);
                }
                app.answer(
                    &SetVoters {
                        room,
                        named,
                        force,
                        timeout,
                    },
                    voters,
                )
            }
        }
    }
}

const UNCONFIRMED: &str =
    "Too few voters answered, so this is only the last that this node heard of the claims.";
const NONE_KNOWN: &str =
    "This node knows of no claims, but too few voters answered, so there may be some.";

fn held(verb: &str, Claimed { claim, .. }: &Claimed) -> String {
    let paths = match &claim.paths[..] {
        [] => String::new(),
        [only] if *only == claim.work => String::new(),
        paths => format!(" Paths: {}.", printable(&paths.join(", "))),
    };
    format!(
        "{verb} {} {}, token {}.{paths}",
        claim.quoted(),
        claim.until(),
        claim.token
    )
}

fn board(claims: &[ClaimView]) -> String {
    if claims.is_empty() {
        return "No claims.".to_owned();
    }
    let row = |claim: &ClaimView| {
        let state = if claim.state == ClaimState::Held {
            "held"
        } else {
            "reserved"
        };
        [
            claim.work.clone(),
            claim.idle.map_or(state.to_owned(), |idle| {
                format!("{state}, {}", idle.describe())
            }),
            claim.holder.to_string(),
            claim.token.to_string(),
            claim
                .expires
                .map_or("never".to_owned(), |time| time.relative()),
            claim.paths.join(", "),
        ]
    };
    table(
        ["WORK", "STATE", "HOLDER", "TOKEN", "EXPIRES", "PATHS"],
        claims.iter().map(row),
    )
}

fn voters(voting: &Voting) -> String {
    let rows = voting
        .voters
        .iter()
        .map(|voter| [voter.who.name(), yes_no(voter.online)]);
    format!(
        "{}\n\n{}",
        table(["VOTER", "CONNECTED"], rows),
        voting.summary.join("\n")
    )
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TopCommand {
    /// A git pre-commit check against others' path claims
    #[command(subcommand)]
    Guard(guard::Command),
}

impl TopCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let Self::Guard(command) = self;
        command.run(app)
    }
}
