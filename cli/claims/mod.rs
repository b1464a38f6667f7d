//! `parlor room` for claims, and `parlor guard`.

pub mod guard;
mod text;

use std::time::Duration;

use clap::{Args, Subcommand};
use parlor_api::{
    Result,
    claims::{Attempt, Board, Claim, Decline, Handoff, Release, Renew, SetVoters, Voters},
    fail,
};

use crate::{app::App, input};

const UNCONFIRMED: &str =
    "Too few voters answered, so this is only the last that this node heard of the claims.";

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
    Claim(ClaimArgs),
    /// Start a claim's time afresh. A claim that has lapsed must be claimed again
    #[command(after_help = "Example:\n  parlor room renew launch gh:owner/repo#12")]
    Renew(RenewArgs),
    /// Give up a claim with all its paths, or withdraw a handoff
    #[command(after_help = "Example:\n  parlor room release launch gh:owner/repo#12")]
    Release(ReleaseArgs),
    /// Reserve a claim of this session's for another member, and tell it
    #[command(after_help = "Example:\n  parlor room handoff launch gh:owner/repo#12 --to laptop")]
    Handoff(HandoffArgs),
    /// Turn down a handoff, which frees the work
    #[command(after_help = "Example:\n  parlor room decline launch gh:owner/repo#12")]
    Decline(Target),
    /// List the live claims
    #[command(after_help = "Example:\n  parlor room board launch")]
    Board { room: String },
    /// Show whose agreement a claim needs, or choose them
    #[command(
        after_help = "Examples:\n  parlor room voters launch\n  parlor room voters launch --set server",
        override_usage = "parlor room voters [OPTIONS] <ROOM>"
    )]
    Voters(VotersArgs),
}

#[derive(Args)]
pub struct ClaimArgs {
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
}

#[derive(Args)]
pub struct RenewArgs {
    #[command(flatten)]
    target: Target,
    /// [default: as long as before]
    #[arg(long, value_name = "DURATION", value_parser = input::duration)]
    ttl: Option<Duration>,
}

#[derive(Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    target: Target,
    /// As an admin, free another's claim. Its holder may still be at work
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct HandoffArgs {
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
}

#[derive(Args)]
pub struct VotersArgs {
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
            Self::Claim(args) => claim(app, args),
            Self::Renew(args) => renew(app, args),
            Self::Release(args) => release(app, args),
            Self::Handoff(args) => handoff(app, args),
            Self::Decline(target) => decline(app, target),
            Self::Board { room } => board(app, room),
            Self::Voters(args) => voters(app, args),
        }
    }
}

fn claim(app: &App, args: ClaimArgs) -> Result<()> {
    let call = Claim {
        room: args.room,
        work: args.work,
        paths: args.paths,
        ttl: args.ttl,
        adopt: args.adopt,
        attempt: args.attempt.into(),
    };
    app.answer(&call, text::claimed)
}

fn renew(app: &App, args: RenewArgs) -> Result<()> {
    let call = Renew {
        room: args.target.room,
        work: args.target.work,
        ttl: args.ttl,
        attempt: args.target.attempt.into(),
    };
    app.answer(&call, |renewed| text::held("Renewed", &renewed.claim))
}

fn release(app: &App, args: ReleaseArgs) -> Result<()> {
    let call = Release {
        room: args.target.room,
        work: args.target.work,
        force: args.force,
        attempt: args.target.attempt.into(),
    };
    app.answer(&call, |claim| format!("Released {}.", claim.quoted()))
}

fn handoff(app: &App, args: HandoffArgs) -> Result<()> {
    let call = Handoff {
        room: args.target.room,
        work: args.target.work,
        to: args.to,
        ttl: args.ttl,
        urgent: args.urgent,
        note: args.note,
        attempt: args.target.attempt.into(),
    };
    app.answer(&call, |handed| {
        if let Some(advice) = &handed.advice {
            app.out.hint(advice);
        }
        format!("{} is {}.", handed.claim.quoted(), handed.claim.standing())
    })
}

fn decline(app: &App, target: Target) -> Result<()> {
    let call = Decline {
        room: target.room,
        work: target.work,
        attempt: target.attempt.into(),
    };
    app.answer(&call, |claim| {
        format!("Declined {}, which is now free.", claim.quoted())
    })
}

fn board(app: &App, room: String) -> Result<()> {
    app.answer(&Board { room, local: false }, |board| {
        if !board.confirmed && !board.claims.is_empty() {
            app.out.hint(UNCONFIRMED);
        }
        text::board(board)
    })
}

fn voters(app: &App, args: VotersArgs) -> Result<()> {
    let mut named = args.set;
    let room = match args.room {
        Some(room) => room,
        // `--set` takes every word after it, so a room that follows is the last of those.
        None if named.len() > 1 => named.remove(named.len() - 1),
        None => fail!(
            Usage,
            "name the room as well as the voters: `room voters ROOM --set WHO`."
        ),
    };
    if named.is_empty() && !args.auto && !args.force {
        return app.answer(&Voters { room }, text::voters);
    }
    let call = SetVoters {
        room,
        named,
        force: args.force,
        timeout: args.timeout,
    };
    app.answer(&call, text::voters)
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
