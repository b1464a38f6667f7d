//! Decrypts as many of the gathered messages as a hook may have space for. Rooms take turns.

use std::collections::VecDeque;

use parlor_api::{
    DeliveryPosition, Result,
    messages::MessageView,
    sessions::{FETCHED_TEXT, MAX_OUTPUT, RoomNews},
};

use super::{Backlog, LINE_OVERHEAD};
use crate::core::Row;

/// Opens a room's next message of some kind, if it has one, and gives the least space that it takes.
type OpenNext<'a> = fn(&mut Backlog<'a>) -> Result<Option<usize>>;

pub(super) fn open_what_fits(mut backlogs: Vec<Backlog>) -> Result<Vec<RoomNews>> {
    // Urgent messages have space of their own, so that the cursor moves however many there are.
    open_in_turns(&mut backlogs, MAX_OUTPUT, Backlog::open_urgent)?;
    let space_left = open_in_turns(&mut backlogs, MAX_OUTPUT, Backlog::open_addressed)?;
    open_in_turns(&mut backlogs, space_left, Backlog::open_other)?;
    Ok(backlogs.into_iter().map(Backlog::into_news).collect())
}

/// Has each room open one message, round after round, until `space` is used. Returns what is left of it.
fn open_in_turns<'a>(
    backlogs: &mut [Backlog<'a>],
    mut space: usize,
    open_next: OpenNext<'a>,
) -> Result<usize> {
    let mut queue: VecDeque<&mut Backlog<'a>> = backlogs.iter_mut().collect();
    while space > 0
        && let Some(backlog) = queue.pop_front()
    {
        if let Some(size) = open_next(backlog)? {
            space = space.saturating_sub(size);
            queue.push_back(backlog);
        }
    }
    Ok(space)
}

impl Backlog<'_> {
    fn open_urgent(&mut self) -> Result<Option<usize>> {
        let Some((position, row)) = self.urgent.pop_front() else {
            return Ok(None);
        };
        let (message, size) = self.open(&row)?;
        self.news.urgent.push((position, message));
        Ok(Some(size))
    }

    fn open_addressed(&mut self) -> Result<Option<usize>> {
        while let Some((position, row)) = self.addressed.pop_front() {
            self.news.end.addressed = position;
            if !self.is_opened_as_urgent(position) {
                let (message, size) = self.open(&row)?;
                self.news.addressed.push((position, message));
                return Ok(Some(size));
            }
        }
        Ok(None)
    }

    fn open_other(&mut self) -> Result<Option<usize>> {
        let Some(row) = self.others.pop_front() else {
            return Ok(None);
        };
        let (message, size) = self.open(&row)?;
        self.news.others.push(message);
        Ok(Some(size))
    }

    fn open(&self, row: &Row) -> Result<(MessageView, usize)> {
        let message = self.state.view(self.room, row, FETCHED_TEXT)?;
        let size = (message.text.len() + LINE_OVERHEAD).min(FETCHED_TEXT);
        Ok((message, size))
    }

    fn is_opened_as_urgent(&self, position: DeliveryPosition) -> bool {
        self.news
            .urgent
            .iter()
            .any(|(opened, _)| *opened == position)
    }

    /// Counts what was not opened.
    fn into_news(self) -> RoomNews {
        let more_addressed = self
            .addressed
            .iter()
            .filter(|(position, _)| !self.is_opened_as_urgent(*position))
            .count();
        let mut news = self.news;
        news.more_addressed = more_addressed as u64;
        news.more_others += self.others.len() as u64;
        if more_addressed == 0 && !self.has_ungathered_addressed {
            news.end.addressed = self.state.delivery_position();
        }
        let has_unopened = !self.addressed.is_empty() || !self.others.is_empty();
        news.postponed = has_unopened && !news.has_messages();
        let rows = self.state.rows(self.room);
        news.others
            .sort_by_cached_key(|message| rows.order_of(message.id));
        news
    }
}
