//! The tools for rooms and messages.

use std::time::Duration;

use parlor_api::{
    Client, Result, messages,
    messages::{Draft, Stashed},
    rooms,
    text::{count, listed},
    workplace,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, QUOTED, Tool, advice::reword, duration, id, results, room, tool};

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<Rooms>(),
        tool::<Read>(),
        tool::<Show>(),
        tool::<Post>(),
        tool::<Ask>(),
    ]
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
            let member = |member: &rooms::Member| {
                format!(
                    "{} ({}{})",
                    member.who,
                    member.role,
                    if member.online { "" } else { ", away" }
                )
            };
            let members = listed(status.members.members.iter().map(member));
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
        let [after, before, thread] =
            [self.after, self.before, self.thread].map(|text| text.as_deref().map(id).transpose());
        let (room, limit) = (room(client, self.room)?, self.limit.unwrap_or(20));
        let page = client.call(&messages::Read {
            room,
            limit,
            after: after?,
            from: None,
            before: before?,
            thread: thread?,
            glance: false,
        })?;
        let rows = results::rows(client, page.messages.iter().map(|message| (message, "")))?;
        let gaps: String = page
            .gaps
            .iter()
            .map(|gap| format!("For your operator: {}\n", gap.advice))
            .collect();
        Ok(rows + &gaps + if page.more { "There are more." } else { "" })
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
        let (id, offset) = (id(&self.id)?, self.offset.unwrap_or(0));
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
        let Self {
            room: given,
            text,
            kind,
            to,
            urgent,
            ack,
            re,
            work,
        } = self;
        let post = messages::Post::one(
            room(client, given)?,
            Draft {
                text,
                kind,
                to,
                urgent,
                ack,
                re,
                work,
                op: None,
            },
        );
        let posted = client.call(&post)?;
        let gaps = posted.gaps.iter().map(|gap| {
            format!(
                "\n{} cannot read it yet. For your operator: {}",
                gap.who, gap.advice
            )
        });
        Ok(format!(
            "Posted {}.{}",
            listed(posted.ids.iter().map(ToString::to_string)),
            gaps.chain(
                posted
                    .absences()
                    .map(|absence| format!("\n{}", reword(&absence, Self::NAME)))
            )
            .collect::<String>()
        ))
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
        let timeout = duration(self.timeout)?.unwrap_or(Duration::from_secs(45));
        let room = room(client, self.room)?;
        let answer = client
            .call(&workplace::Ask {
                room,
                draft,
                timeout,
                final_types: Vec::new(),
            })?
            .message;
        results::rows(client, [(&answer, "")])
    }
}
