//! What is known of the rooms, apart from their timelines.

use parlor_api::{
    Client, Code, Error, Result,
    claims::{ClaimView, Voting},
    files::{Files, Offer},
    messages::MAX_PAGE,
    rooms,
    rooms::{RoomStatus, RoomSummary},
    terminal::{CountUnseen, Speaker, Speakers},
    workflows::overview::{Wanted, work},
    workplace::{Inbox, OwedMessage, Task, TaskState},
};
use parlor_sync::RoomId;

use super::state::Tab;

/// The most rows that are fetched for a list with no other bound.
pub const LISTED: usize = 100;

#[derive(Default)]
pub struct Overview {
    pub rooms: Vec<RoomSummary>,
    pub unseen: Vec<(RoomId, usize)>,
    /// Of every room, newest first.
    pub inbox: Vec<OwedMessage>,
    /// More is owed than `inbox` holds. It moves up as that is dealt with.
    pub inbox_has_more: bool,
    /// The room that the rest is about.
    pub about: Option<RoomId>,
    /// The tab that it was fetched for.
    pub tab: Option<Tab>,
    pub status: Option<RoomStatus>,
    pub speakers: Vec<Speaker>,
    pub claims: Vec<ClaimView>,
    pub voting: Option<Voting>,
    /// Those that need attention first. Finished ones are here only while their tab is open.
    pub tasks: Vec<Task>,
    pub open_tasks: usize,
    /// Newest first.
    pub files: Vec<Offer>,
    /// Why a tab's list could not be had.
    pub failures: Vec<(Tab, Error)>,
}

impl Overview {
    pub fn fetch(client: &mut Client, room: Option<RoomId>, tab: Tab) -> Result<Self> {
        let rooms = client.call(&rooms::List { all: false })?.rooms;
        let about = room;
        let room = room.filter(|id| rooms.iter().any(|room| room.name.room == *id));
        let mut overview = Self {
            rooms,
            about,
            tab: Some(tab),
            unseen: client.call(&CountUnseen)?,
            ..Self::default()
        };
        let limit = if tab == Tab::Inbox { MAX_PAGE } else { LISTED };
        let inbox = client
            .call(&Inbox { room: None, limit })
            .map(|owed| (owed.messages, owed.more));
        (overview.inbox, overview.inbox_has_more) = overview.part(Tab::Inbox, inbox)?;
        overview.inbox.reverse();
        if let Some(room) = room {
            overview.fetch_members(client, room)?;
            overview.fetch_work(client, room, tab)?;
            if tab == Tab::Files {
                overview.fetch_files(client, room)?;
            }
        }
        Ok(overview)
    }

    fn fetch_members(&mut self, client: &mut Client, room: RoomId) -> Result<()> {
        let status = client.call(&rooms::Status {
            room: room.to_string(),
        });
        self.status = self.part(Tab::Members, status.map(Some))?;
        self.speakers = self.part(Tab::Members, client.call(&Speakers { room }))?;
        Ok(())
    }

    fn fetch_work(&mut self, client: &mut Client, room: RoomId, tab: Tab) -> Result<()> {
        let wanted = Wanted {
            voters: tab == Tab::Claims,
            finished_tasks: tab == Tab::Tasks,
            most_tasks: None,
        };
        let work = work(client, room, wanted);
        self.claims = self.part(Tab::Claims, work.claims)?;
        self.voting = self.part(Tab::Claims, work.voting)?;
        let (mut tasks, total) = self.part(Tab::Tasks, work.tasks)?;
        tasks.sort_by_key(|task| {
            (
                is_finished(task),
                task.state != TaskState::InProgress,
                !task.ready,
            )
        });
        self.open_tasks = total - tasks.iter().filter(|task| is_finished(task)).count();
        self.tasks = tasks;
        Ok(())
    }

    fn fetch_files(&mut self, client: &mut Client, room: RoomId) -> Result<()> {
        let offers = client.call(&Files {
            room: room.to_string(),
            all: false,
        });
        self.files = self.part(Tab::Files, offers.map(|offers| offers.files))?;
        self.files.reverse();
        Ok(())
    }

    /// One list that fails leaves the others standing.
    fn part<T: Default>(&mut self, tab: Tab, fetched: Result<T>) -> Result<T> {
        match fetched {
            Err(error) if !is_lost(&error) => {
                self.failures.push((tab, error));
                Ok(T::default())
            }
            fetched => fetched,
        }
    }

    pub fn members(&self) -> &[rooms::Member] {
        self.status
            .as_ref()
            .map_or(&[], |status| &status.members.members)
    }
}

pub fn is_finished(task: &Task) -> bool {
    matches!(task.state, TaskState::Completed | TaskState::Canceled)
}

/// The watch reports that, and what is on screen stays.
pub fn is_lost(error: &Error) -> bool {
    error.code == Code::Unreachable
}
