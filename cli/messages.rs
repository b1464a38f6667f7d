//! `parlor room`: posting and reading.

use std::{
    collections::VecDeque,
    thread,
    time::{Duration, Instant},
};

use clap::{Args, Subcommand};
use parlor_api::{
    Client, Code, Result,
    messages::{Draft, MAX_PAGE, MessageView, Page, Post, Read, Show, Tail, Tailed, Unreached},
    text::{count, listed, printable_lines, quote},
};
use parlor_sync::ShortId;
use serde_json::json;

use crate::{
    app::App,
    batch, input,
    output::{ALERT, DIM, NAME, paint},
    remedies,
};

/// How long a tail waits for a daemon that has gone to come back.
const RESTART_TIME: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_millis(50);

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
        Ok(Draft {
            text: input::text(text)?,
            kind: None,
            to: self.to,
            urgent: self.urgent,
            ack: self.ack,
            re: self.re,
            work: self.work,
            op: self.op,
        })
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Post {
                room,
                text,
                details,
                wait,
                ..
            } => match text {
                Some(text) => post(app, room, details.draft(text)?, wait),
                None => batch::post(app, room, wait),
            },
            Self::Read {
                room,
                limit,
                after,
                from,
                before,
                thread,
            } => {
                let call = Read {
                    room,
                    limit,
                    after,
                    from,
                    before,
                    thread,
                    glance: false,
                };
                read(app, call)
            }
            Self::Show { room, id } => {
                app.answer(&Show { room, id }, |shown| describe(&shown.message))
            }
            Self::Tail { room } => tail(app, &room),
        }
    }
}

fn post(app: &App, room: String, draft: Draft, wait: Option<Duration>) -> Result<()> {
    let post = Post {
        wait,
        ..Post::one(room, draft)
    };
    let posted = app.client()?.call(&post)?;
    for gap in &posted.gaps {
        app.out
            .hint(format!("{} cannot read this yet. {}", gap.who, gap.advice));
    }
    warn_of(app, &posted.unreached);
    let id = posted.ids[0];
    let data = json!({
        "id": id,
        "gaps": posted.gaps,
        "absent": posted.unreached.absent,
        "unwoken": unwoken_sentences(&posted.unreached),
    });
    app.out.done(&data, |_| id.to_string())
}

/// Tells a person of each recipient that a message does not reach.
pub fn warn_of(app: &App, unreached: &Unreached) {
    for warning in unreached.warnings() {
        app.out.hint(remedies::describe(&warning));
    }
}

/// The field `unwoken` of a command's JSON.
pub fn unwoken_sentences(unreached: &Unreached) -> Vec<String> {
    let unwoken = unreached.unwoken.iter();
    unwoken
        .map(|why| remedies::describe(&why.warning()))
        .collect()
}

fn read(app: &App, call: Read) -> Result<()> {
    let goes_forward = call.goes_forward();
    let page = read_pages(&mut app.client()?, call)?;
    for gap in &page.gaps {
        app.out.hint(&gap.advice);
    }
    if let Some(hint) = next_page_hint(&page, goes_forward) {
        app.out.hint(hint);
    }
    app.out.done(&page, describe_page)
}

/// Puts together as many of the daemon's pages as `read.limit` takes.
fn read_pages(client: &mut Client, mut read: Read) -> Result<Page> {
    let goes_forward = read.goes_forward();
    let mut pages = VecDeque::new();
    loop {
        let mut page = client.call(&read)?;
        let messages = std::mem::take(&mut page.messages);
        if goes_forward {
            read.after = messages.last().map(|last| last.id);
            read.from = None;
            pages.push_back(messages);
        } else {
            read.before = messages.first().map(|first| first.id);
            pages.push_front(messages);
        }
        read.limit = read.limit.saturating_sub(MAX_PAGE);
        if read.limit == 0 || !page.more {
            page.messages = pages.into_iter().flatten().collect();
            return Ok(page);
        }
    }
}

fn next_page_hint(page: &Page, goes_forward: bool) -> Option<String> {
    if !page.more {
        return None;
    }
    let option = if goes_forward {
        format!("--after {}", page.messages.last()?.id)
    } else {
        format!("--before {}", page.messages.first()?.id)
    };
    let total = count(page.total, "message");
    Some(format!(
        "{} of {total}. For more, add {option}",
        page.messages.len()
    ))
}

fn tail(app: &App, room: &str) -> Result<()> {
    let mut client = app.client()?;
    let mut position = None;
    let mut disconnected_at = None;
    loop {
        let call = Tail {
            room: Some(room.to_owned()),
            after: position,
        };
        let ended = client.stream(&call, |tailed| {
            if position.is_none() {
                app.out.hint("Waiting for new messages. Stop with Ctrl-C.");
            }
            position = Some(tailed.position);
            disconnected_at = None;
            print_tailed(app, tailed)
        });
        let is_unreachable = matches!(&ended, Err(error) if error.code == Code::Unreachable);
        let away_for = disconnected_at.get_or_insert_with(Instant::now).elapsed();
        if !is_unreachable || position.is_none() || away_for >= RESTART_TIME {
            return ended;
        }
        // It follows a daemon that restarts, and does not bring back one that was stopped.
        client.starts = false;
        thread::sleep(RECONNECT_AFTER);
    }
}

fn print_tailed(app: &App, tailed: Tailed) -> Result<()> {
    let Some(message) = tailed.message else {
        return Ok(());
    };
    app.out
        .progress(&json!({ "message": message }), |_| describe(&message))
}

fn describe_page(page: &Page) -> String {
    if !page.messages.is_empty() {
        let messages: Vec<String> = page.messages.iter().map(describe).collect();
        messages.join("\n")
    } else if page.more {
        format!(
            "The room has {}. To see any, raise --limit.",
            count(page.total, "message")
        )
    } else {
        "No messages.".to_owned()
    }
}

/// A heading, then the text behind a bar, so that no line of it can pass for another message's heading.
pub fn describe(message: &MessageView) -> String {
    let mut lines = vec![heading(message)];
    for line in printable_lines(&message.text) {
        lines.push(format!("  {} {line}", paint(DIM, "|")));
    }
    let room = message.room.short();
    if let Some(file) = &message.file {
        lines.push(format!(
            "  Offers {}, {}. Fetch it with `room get {room} {}`.",
            quote(&file.name),
            indicatif::HumanBytes(file.size),
            message.id
        ));
    }
    if let Some(id) = message.artifact {
        lines.push(format!(
            "  The start of {} bytes. `room show {room} {id}` prints them all.",
            message.size
        ));
    }
    lines.join("\n")
}

fn heading(message: &MessageView) -> String {
    let mut parts = vec![paint(NAME, message.from())];
    if !message.to.is_empty() {
        parts.push(format!(
            "to {}",
            listed(message.to.iter().map(ToString::to_string))
        ));
    }
    if message.kind != "info" {
        parts.push(format!("[{}]", message.kind));
    }
    if message.urgent {
        parts.push(paint(ALERT, "urgent"));
    }
    if message.ack {
        parts.push("to be acknowledged".to_owned());
    }
    if let Some(work) = &message.work {
        parts.push(format!("work {}", quote(work)));
    }
    if let Some(re) = message.re {
        parts.push(paint(DIM, format_args!("re {re}")));
    }
    parts.push(paint(
        DIM,
        format_args!("{}  {}", message.ts.relative(), message.id),
    ));
    parts.join("  ")
}
