//! `parlor room`: posting and reading.

use std::{
    thread,
    time::{Duration, Instant},
};

use clap::{Args, Subcommand};
use parlor_api::{
    Client, Code, Result,
    messages::{Draft, MAX_PAGE, MessageView, Page, Post, Read, Show, Tail},
    text::{count, listed, printable_lines, quote},
};
use parlor_sync::ShortId;
use serde_json::json;

use crate::{
    app::App,
    batch, input,
    output::{ALERT, DIM, NAME, paint},
};

/// How long a tail waits for a daemon that has gone to come back.
const RESTART: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Say something. It is on disk when this returns, and reaches the others when they can be reached
    #[command(after_help = "Examples:\n  parlor room post launch 'tests pass'\n  \
        parlor room post launch 'which port?' --type ask --to laptop\n  \
        git diff | parlor room post launch - --work gh:owner/repo#12")]
    Post {
        room: String,
        /// The text, or `-` for standard input
        #[arg(required_unless_present = "batch")]
        text: Option<String>,
        #[command(flatten)]
        details: Details,
        /// Exit 5 unless the recipients' nodes, or with no recipient any other node, hold it in this time
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        wait: Option<Duration>,
        /// Post each line of standard input: {"text": ..., "type": ..., "to": [...]}
        #[arg(long, conflicts_with_all = ["text", "kind", "Handling"])]
        batch: bool,
    },
    /// Read the newest messages, oldest first
    #[command(after_help = "Example:\n  parlor room read launch --limit 10")]
    Read {
        room: String,
        #[arg(long, default_value_t = 50)]
        limit: usize,
        /// The first messages after this one
        #[arg(long, value_name = "ID", conflicts_with = "from")]
        after: Option<ShortId>,
        /// The first messages from this one on
        #[arg(long, value_name = "ID")]
        from: Option<ShortId>,
        /// The last messages before this one
        #[arg(long, value_name = "ID")]
        before: Option<ShortId>,
        /// Only the conversation that this message is part of
        #[arg(long, value_name = "ID")]
        thread: Option<ShortId>,
    },
    /// Print one message whole
    Show { room: String, id: ShortId },
    /// Print each new message as it arrives
    Tail { room: String },
}

#[derive(Args)]
pub struct Details {
    /// Any short word, such as ask, answer, instruction, alert, status, result or blocked [default: info]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    #[command(flatten)]
    handling: Handling,
}

#[derive(Args)]
pub struct Handling {
    /// Who should act. Other members read it too
    #[arg(long, value_name = "WHO")]
    to: Vec<String>,
    /// Wake the recipients' agents
    #[arg(long)]
    urgent: bool,
    /// The message that this answers. With no --to, its author's session is the recipient
    #[arg(long, value_name = "ID")]
    re: Option<String>,
    /// The work that this is about, such as gh:owner/repo#12
    #[arg(long, value_name = "REF")]
    work: Option<String>,
    /// Ask the recipients to acknowledge it
    #[arg(long)]
    ack: bool,
    /// An id of your own. A repeat with the same id posts nothing and gives the first result
    #[arg(long, value_name = "ID")]
    op: Option<String>,
}

impl Details {
    pub fn draft(self, text: String) -> Result<Draft> {
        Ok(Draft {
            kind: self.kind,
            ..self.handling.draft(text)?
        })
    }
}

impl Handling {
    pub fn draft(self, text: String) -> Result<Draft> {
        let Self {
            to,
            urgent,
            re,
            work,
            ack,
            op,
        } = self;
        Ok(Draft {
            text: input::text(text)?,
            kind: None,
            to,
            urgent,
            ack,
            re,
            work,
            op,
        })
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Post {
                room,
                text: None,
                wait,
                ..
            } => batch::post(app, room, wait),
            Self::Post {
                room,
                text: Some(text),
                details,
                wait,
                ..
            } => {
                let posted = app.client()?.call(&Post {
                    wait,
                    ..Post::one(room, details.draft(text)?)
                })?;
                posted.gaps.iter().for_each(|gap| {
                    app.out
                        .hint(format!("{} cannot read this yet. {}", gap.who, gap.advice))
                });
                posted.absences().for_each(|absence| app.out.hint(absence));
                let data = json!({ "id": posted.ids[0], "gaps": posted.gaps, "absent": posted.absent, "unwoken": posted.unwoken });
                app.out.done(&data, |_| posted.ids[0].to_string())
            }
            Self::Read {
                room,
                limit,
                after,
                from,
                before,
                thread,
            } => {
                let page = read(
                    &mut app.client()?,
                    Read {
                        room,
                        limit,
                        after,
                        from,
                        before,
                        thread,
                        glance: false,
                    },
                )?;
                app.out.done(&page, |page| {
                    describe_page(app, page, after.or(from).is_some())
                })
            }
            Self::Show { room, id } => {
                app.answer(&Show { room, id }, |shown| describe(&shown.message))
            }
            Self::Tail { room } => tail(app, room),
        }
    }
}

/// Puts together as many of the daemon's pages as `read.limit` takes.
fn read(client: &mut Client, mut read: Read) -> Result<Page> {
    let forward = read.after.or(read.from).is_some();
    let mut pages = Vec::new();
    loop {
        let mut page = client.call(&read)?;
        read.limit = read.limit.saturating_sub(MAX_PAGE);
        if forward {
            (read.after, read.from) = (page.messages.last().map(|last| last.id), None);
        } else {
            read.before = page.messages.first().map(|first| first.id);
        }
        pages.insert(
            if forward { pages.len() } else { 0 },
            std::mem::take(&mut page.messages),
        );
        if read.limit == 0 || !page.more {
            return Ok(Page {
                messages: pages.into_iter().flatten().collect(),
                ..page
            });
        }
    }
}

fn tail(app: &App, room: String) -> Result<()> {
    let (mut client, mut after, mut lost) = (app.client()?, None, None);
    loop {
        let ended = client.stream(
            &Tail {
                room: Some(room.clone()),
                after,
            },
            |tailed| {
                if after.is_none() {
                    app.out.hint("Waiting for new messages. Stop with Ctrl-C.");
                }
                (after, lost) = (Some(tailed.mark), None);
                tailed.message.map_or(Ok(()), |message| {
                    app.out
                        .progress(&json!({ "message": message }), |_| describe(&message))
                })
            },
        );
        // It follows a daemon that restarts, and does not bring back one that was stopped.
        client.starts = false;
        match ended {
            Err(error)
                if error.code == Code::Unreachable
                    && after.is_some()
                    && lost.get_or_insert_with(Instant::now).elapsed() < RESTART =>
            {
                thread::sleep(Duration::from_millis(50));
            }
            ended => return ended,
        }
    }
}

fn describe_page(app: &App, page: &Page, forward: bool) -> String {
    page.gaps.iter().for_each(|gap| app.out.hint(&gap.advice));
    if let Some((first, last)) = page
        .messages
        .first()
        .zip(page.messages.last())
        .filter(|_| page.more)
    {
        let next = if forward {
            format!("--after {}", last.id)
        } else {
            format!("--before {}", first.id)
        };
        app.out.hint(format!(
            "{} of {}. For more, add {next}",
            page.messages.len(),
            count(page.total, "message")
        ));
    }
    if page.messages.is_empty() && page.more {
        format!(
            "The room has {}. To see any, raise --limit.",
            count(page.total, "message")
        )
    } else if page.messages.is_empty() {
        "No messages.".to_owned()
    } else {
        page.messages
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// A heading, then the text behind a bar, so that no line of it can pass for another message's heading.
pub fn describe(message: &MessageView) -> String {
    let mut heading = vec![paint(NAME, message.from())];
    heading.extend(
        (!message.to.is_empty())
            .then(|| format!("to {}", listed(message.to.iter().map(ToString::to_string)))),
    );
    heading.extend((message.kind != "info").then(|| format!("[{}]", message.kind)));
    heading.extend(message.urgent.then(|| paint(ALERT, "urgent")));
    heading.extend(message.ack.then(|| "to be acknowledged".to_owned()));
    heading.extend(
        message
            .work
            .as_ref()
            .map(|work| format!("work {}", quote(work))),
    );
    heading.extend(message.re.map(|re| paint(DIM, format_args!("re {re}"))));
    heading.push(paint(
        DIM,
        format_args!("{}  {}", message.ts.relative(), message.id),
    ));
    let mut lines = vec![heading.join("  ")];
    lines
        .extend(printable_lines(&message.text).map(|line| format!("  {} {line}", paint(DIM, "|"))));
    let room = message.room.short();
    lines.extend(message.file.as_ref().map(|file| {
        format!(
            "  Offers {}, {}. Fetch it with `room get {room} {}`.",
            quote(&file.name),
            indicatif::HumanBytes(file.size),
            message.id
        )
    }));
    lines.extend(message.artifact.map(|id| {
        format!(
            "  The start of {} bytes. `room show {room} {id}` prints them all.",
            message.size
        )
    }));
    lines.join("\n")
}
