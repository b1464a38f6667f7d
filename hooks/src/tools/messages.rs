//! The tools for rooms and messages.

use std::time::Duration;

use parlor_api::{
    Client, Result, messages,
    messages::{Draft, ReadArtifact, Unreached},
    rooms,
    text::{count, listed},
    tools::messages::{Ask, Post, Read, Rooms, Show},
    workplace,
};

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

impl Arguments for Show {
    const NAME: &str = "show";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let id = id(&self.id)?;
        let offset = self.offset.unwrap_or(0);
        if let Some(result) = client.call(&ReadArtifact { id })? {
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
