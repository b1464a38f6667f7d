//! A room at a glance: its members, its work and its latest messages.

use parlor_sync::RoomId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Client, Code, Result,
    claims::{Board, ClaimView, Voters, Voting},
    messages::{MessageView, Read},
    rooms::{RoomStatus, Status},
    workplace::{ListTasks, OpenQuestions, Task},
};

/// An overview has no more open questions than this.
pub const MAX_QUESTIONS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    #[serde(flatten)]
    pub room: RoomStatus,
    /// None for a node that is not a member.
    pub voting: Option<Voting>,
    pub claims: Vec<ClaimView>,
    /// The first few that are open.
    pub tasks: Vec<Task>,
    pub open_tasks: usize,
    pub all_tasks: usize,
    pub questions: Vec<MessageView>,
    pub messages: Vec<MessageView>,
}

/// How much of a room's [`Work`] to fetch.
pub struct Wanted {
    pub voters: bool,
    pub finished_tasks: bool,
    pub most_tasks: Option<usize>,
}

/// A room's claims and tasks. Each part can fail by itself.
pub struct Work {
    pub claims: Result<Vec<ClaimView>>,
    pub voting: Result<Option<Voting>>,
    /// The tasks, and how many there would be with no limit.
    pub tasks: Result<(Vec<Task>, usize)>,
}

/// Fetches an overview with at most `shown` tasks and messages. It marks nothing as read.
pub fn overview(client: &mut Client, room: String, shown: usize) -> Result<Overview> {
    let status = client.call(&Status { room })?;
    let id = status.summary.name.room;
    let is_member = status.summary.role.is_some();
    let questions = OpenQuestions {
        room: id.to_string(),
        limit: MAX_QUESTIONS,
    };
    let latest = Read {
        room: id.to_string(),
        limit: shown,
        glance: true,
        ..Read::default()
    };
    let mut overview = Overview {
        room: status,
        voting: None,
        claims: Vec::new(),
        tasks: Vec::new(),
        open_tasks: 0,
        all_tasks: 0,
        questions: client.call(&questions)?,
        messages: client.call(&latest)?.messages,
    };
    if is_member {
        let wanted = Wanted {
            voters: true,
            finished_tasks: false,
            most_tasks: Some(shown),
        };
        let work = work(client, id, wanted);
        overview.voting = unless_forbidden(work.voting)?;
        overview.claims = unless_forbidden(work.claims)?;
        (overview.tasks, overview.open_tasks) = unless_forbidden(work.tasks)?;
        (_, overview.all_tasks) = unless_forbidden(tasks(client, id, true, Some(0)))?;
    }
    Ok(overview)
}

/// Fetches the claims as this node last heard of them, so that it never waits for the voters.
pub fn work(client: &mut Client, room: RoomId, wanted: Wanted) -> Work {
    let tasks = tasks(client, room, wanted.finished_tasks, wanted.most_tasks);
    let room = room.to_string();
    let voting = if wanted.voters {
        client.call(&Voters { room: room.clone() }).map(Some)
    } else {
        Ok(None)
    };
    let board = client.call(&Board { room, local: true });
    Work {
        claims: board.map(|board| board.claims),
        voting,
        tasks,
    }
}

fn tasks(
    client: &mut Client,
    room: RoomId,
    with_finished: bool,
    limit: Option<usize>,
) -> Result<(Vec<Task>, usize)> {
    let list = ListTasks {
        room: room.to_string(),
        open: !with_finished,
        limit,
        ..ListTasks::default()
    };
    client.call(&list).map(|found| (found.tasks, found.total))
}

/// Some parts are closed to a relay, and to a node that has just heard of its removal.
fn unless_forbidden<T: Default>(part: Result<T>) -> Result<T> {
    match part {
        Err(error) if error.code == Code::Forbidden => Ok(T::default()),
        part => part,
    }
}
