//! The tool that shows who is in a room, and what keeps them from reading each other.

use std::time::Duration;

use parlor_api::{
    Client, Result, rooms,
    sessions::Ping,
    text::{count, quote_within},
    tools::members::Members,
};

use super::{Arguments, QUOTED, Tool, room, tool};

const PING_TIME: Duration = Duration::from_secs(5);

pub fn tools() -> Vec<Tool> {
    vec![tool::<Members>()]
}

impl Arguments for Members {
    const NAME: &str = "members";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let room = room(client, self.room)?;
        match self.who {
            Some(who) => sessions(client, room, who),
            None => roster(client, room),
        }
    }
}

fn roster(client: &mut Client, room: String) -> Result<String> {
    let status = client.call(&rooms::Status { room })?;
    let mut result = format!("{QUOTED}\n");
    for member in &status.members.members {
        let presence = if member.online { "online" } else { "away" };
        result += &format!("- {}: {}, {presence}\n", member.who, member.role);
    }
    let missing_trust = status.members.gaps.iter().map(|gap| &gap.advice);
    for problem in missing_trust.chain(&status.problems) {
        result += &format!("For your operator: {problem}\n");
    }
    Ok(result)
}

fn sessions(client: &mut Client, room: String, who: String) -> Result<String> {
    let pong = client.call(&Ping {
        room,
        who,
        timeout: PING_TIME,
    })?;
    let mut result = format!(
        "{QUOTED}\n{} has {}.\n",
        pong.who,
        count(pong.sessions.len(), "session")
    );
    for session in &pong.sessions {
        let wakes = if session.wakes {
            ", and an urgent message wakes it"
        } else {
            ""
        };
        result += &format!(
            "- {}: {}{wakes}\n",
            quote_within(&session.name, 200).0,
            session.state
        );
    }
    Ok(result)
}
