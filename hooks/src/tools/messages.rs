//! The tools for rooms and messages.

use std::time::Duration;

use parlor_api::{
    Client, Result, messages,
    messages::{Draft, Stashed, Unreached},
    rooms,
    text::{count, listed},
    workplace,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, QUOTED, Tool, duration, id, remedies, results, room, tool};

const DEFAULT_READ_LIMIT: usize = 20;
const DEFAULT_ASK_TIMEOUT: Duration = Duration::from_secs(45);

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<Rooms>(),
        tool::<Read>(),
        tool::<Show>(),
        tool::<Post>(),
        tool::<Ask>(),
    ]
}

/// A line for each recipient that a message does not reach.
fn warnings(unreached: &Unreached) -> String {
    let line = |warning| format!("{}\n", remedies::describe(warning));
    unreached.warnings().iter().map(line).collect()
}

/// List your rooms, each with its description and members. Other tools take a room's id or title, and
/// need none when there is only one.
#[derive(Deserialize, JsonSchema)]
struct Rooms {}

impl Arguments for Rooms {
    const NAME: &str = "rooms";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let mut result = format!("{QUOTED}\n");
        for room in client.call(&rooms::List { all: false })?.rooms {
            let status = client.call(&rooms::Status {
                room: room.name.room.to_string(),
            })?;
            let members = listed(status.members.members.iter().map(describe_member));
            result += &format!(
                "Room {}, {}. Members: {members}.\n",
                room.name,
                count(room.total, "message")
            );
            result += &results::quoted_lines(&status.description);
        }
        Ok(result)
    }
}

fn describe_member(member: &rooms::Member) -> String {
    let away = if member.online { "" } else { ", away" };
    format!("{} ({}{away})", member.who, member.role)
}

/// Read a room's newest messages. New ones reach you by themselves, so this is for looking back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    room: Option<String>,
    /// How many. 20 by default.
    limit: Option<usize>,
    /// The first messages after the one with this id.
    after: Option<String>,
    /// The last messages before the one with this id.
    before: Option<String>,
    /// Only the conversation that the message with this id is part of.
    thread: Option<String>,
}

impl Arguments for Read {
    const NAME: &str = "read";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let optional_id = |text: Option<String>| text.as_deref().map(id).transpose();
        let read = messages::Read {
            room: room(client, self.room)?,
            limit: self.limit.unwrap_or(DEFAULT_READ_LIMIT),
            after: optional_id(self.after)?,
            before: optional_id(self.before)?,
            thread: optional_id(self.thread)?,
            ..messages::Read::default()
        };
        let page = client.call(&read)?;
        let mut result = results::rows(client, page.messages.iter().map(|message| (message, "")))?;
        for gap in &page.gaps {
            result += &format!("For your operator: {}\n", gap.advice);
        }
        if page.more {
            result += "There are more.";
        }
        Ok(result)
    }
}

/// Page through one message whole, or through a result that was too long.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    room: Option<String>,
    id: String,
    /// The byte to start at.
    offset: Option<usize>,
}

impl Arguments for Show {
    const NAME: &str = "show";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let id = id(&self.id)?;
        let offset = self.offset.unwrap_or(0);
        if let Some(result) = client.call(&Stashed { id })? {
            return Ok(results::page_of_result(&result, offset));
        }
        let room = room(client, self.room)?;
        let message = client.call(&messages::Show { room, id })?.message;
        Ok(format!(
            "{QUOTED}\nMessage {id} from {}:\n{}",
            message.from(),
            results::page_of_text(&message.text, offset)
        ))
    }
}

/// Say something in a room. To answer a message give `re`; to acknowledge one, also type `ack`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Post {
    room: Option<String>,
    text: String,
    /// One word: info (the default), ask, answer, instruction, alert, status, result or blocked.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Who should act, each `alias` or `alias/session`. Everyone in the room can still read it.
    #[serde(default)]
    to: Vec<String>,
    /// Wake the recipients. Only for what cannot wait.
    #[serde(default)]
    urgent: bool,
    /// Ask the recipients to acknowledge it.
    #[serde(default)]
    ack: bool,
    /// The id of the message that this answers.
    re: Option<String>,
    /// The work that it is about, such as `gh:owner/repo#12`.
    work: Option<String>,
}

impl Arguments for Post {
    const NAME: &str = "post";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let room = room(client, self.room)?;
        let draft = Draft {
            text: self.text,
            kind: self.kind,
            to: self.to,
            urgent: self.urgent,
            ack: self.ack,
            re: self.re,
            work: self.work,
            op: None,
        };
        let posted = client.call(&messages::Post::one(room, draft))?;
        let mut result = format!("Posted {}.\n", posted.ids[0]);
        for gap in &posted.gaps {
            result += &format!(
                "{} cannot read it yet. For your operator: {}\n",
                gap.who, gap.advice
            );
        }
        result += &warnings(&posted.unreached);
        Ok(result.trim_end().to_owned())
    }
}

/// Ask a member a question and wait for the answer. One that comes later reaches you by itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ask {
    room: Option<String>,
    text: String,
    /// `alias` or `alias/session`.
    to: String,
    /// Wake the member if it is idle.
    #[serde(default)]
    urgent: bool,
    /// How long to wait, such as `30s`. 45 seconds by default.
    timeout: Option<String>,
}

impl Arguments for Ask {
    const NAME: &str = "ask";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let draft = Draft {
            text: self.text,
            to: vec![self.to],
            urgent: self.urgent,
            ..Draft::default()
        };
        let timeout = duration(self.timeout)?.unwrap_or(DEFAULT_ASK_TIMEOUT);
        let room = room(client, self.room)?;
        let ask = workplace::Ask {
            room,
            draft,
            timeout,
            final_types: Vec::new(),
        };
        let mut unreached = Unreached::default();
        let answered = client.stream(&ask, |reported| {
            unreached = reported;
            Ok(())
        });
        match answered {
            Ok(answer) => results::rows(client, [(&answer.message, "")]),
            // The warnings may say why no answer came. They go first, since a remedy follows the cause.
            Err(mut error) => {
                error.message = warnings(&unreached) + &error.message;
                Err(error)
            }
        }
    }
}
