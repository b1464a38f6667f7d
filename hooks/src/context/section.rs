//! How much of one room's news is in a hook's output.

use parlor_api::{
    DeliveryPosition, Who,
    messages::MessageView,
    sessions::{Briefing, Commit, Cursor, RoomNews, urgent_key},
    text::{count, listed},
};

use crate::message_line::{MAX_HOOK_LINE, at_most, message_line};

const MAX_NAMED_MEMBERS: usize = 12;

#[derive(Clone)]
pub struct RoomSection<'a> {
    pub news: &'a RoomNews,
    /// The room has been given space, so its cursor moves.
    pub is_included: bool,
    /// The lines of the first so many of the news's urgent and addressed messages.
    urgent: Vec<(DeliveryPosition, String)>,
    addressed: Vec<(DeliveryPosition, String)>,
    /// Newest first.
    others: Vec<String>,
}

/// What gets space, in this order.
#[derive(Clone, Copy)]
pub enum Priority {
    Urgent,
    Addressed,
    Others,
}

/// Whether messages are waiting that the room would have lines for.
fn wants_lines(news: &RoomNews) -> bool {
    news.has_messages() || news.postponed
}

impl<'a> RoomSection<'a> {
    pub fn new(news: &'a RoomNews) -> Self {
        let has_counts = news.more_addressed > 0 || news.more_others > 0;
        let needs_space = wants_lines(news) || news.briefing.is_some() || has_counts;
        Self {
            news,
            is_included: !needs_space,
            urgent: Vec::new(),
            addressed: Vec::new(),
            others: Vec::new(),
        }
    }

    /// This section with its next message of `priority`, if it has one.
    pub fn with_next(&self, parlor: &str, priority: Priority) -> Option<Self> {
        let news = self.news;
        let line = |message: &MessageView| message_line(parlor, &news.name, message, MAX_HOOK_LINE);
        let mut longer = self.clone();
        longer.is_included = true;
        match priority {
            Priority::Urgent => {
                let (position, message) = news.urgent.get(self.urgent.len())?;
                longer.urgent.push((*position, line(message)));
            }
            // The cursor must not pass an urgent message that was left out.
            Priority::Addressed if self.urgent.len() < news.urgent.len() => return None,
            Priority::Addressed => {
                let (position, message) = news.addressed.get(self.addressed.len())?;
                longer.addressed.push((*position, line(message)));
            }
            // All that it has is a briefing or a count.
            Priority::Others if !self.is_included && !wants_lines(news) => {}
            // It keeps its place in the queue until an addressed message of its has been shown.
            Priority::Others if !self.is_included && self.addressed_left_out() > 0 => return None,
            Priority::Others => {
                let message = news.others.iter().rev().nth(self.others.len())?;
                longer.others.push(line(message));
            }
        }
        Some(longer)
    }

    pub fn introduction(&self) -> Option<String> {
        let Briefing { role, members } = self.news.briefing.as_ref()?;
        let names = members.iter().map(Who::name).collect();
        Some(format!(
            "Parlor: you are in room {} as {role}. Other members: {}.",
            self.news.name,
            listed(at_most(MAX_NAMED_MEMBERS, names))
        ))
    }

    /// Urgent or not, in the order that the messages arrived.
    pub fn addressed_lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.urgent.iter().chain(&self.addressed).collect();
        lines.sort();
        lines.into_iter().map(|(_, line)| line.clone()).collect()
    }

    /// Oldest first.
    pub fn other_lines(&self) -> Vec<String> {
        self.others.iter().rev().cloned().collect()
    }

    /// Counts the messages that have no line.
    pub fn left_out_line(&self, parlor: &str) -> Option<String> {
        let news = self.news;
        let addressed = self.addressed_left_out() as u64 + news.more_addressed;
        let others = (news.others.len() - self.others.len()) as u64 + news.more_others;
        if addressed == 0 && others == 0 {
            return None;
        }
        let room = news.name.room.short();
        let at_least = if news.uncounted { "at least " } else { "" };
        let mut counts = Vec::new();
        if addressed > 0 {
            let messages = count(addressed, "more message");
            counts.push(format!(
                "{at_least}{messages} addressed to you will come next turn"
            ));
        }
        if others > 0 {
            let messages = count(others, "earlier message");
            let from = match news.first_other {
                Some(first) => format!(" --from {first}"),
                None => String::new(),
            };
            counts.push(format!(
                "{at_least}{messages} not shown: `{parlor} room read {room}{from}`"
            ));
        }
        Some(format!("Parlor: in {room}, {}.", counts.join("; ")))
    }

    /// Moves the cursor past all the others, which were shown or counted, and past only those addressed
    /// messages that were shown.
    pub fn add_to(&self, commit: &mut Commit) {
        let cursor = Cursor {
            addressed: self.addressed_cursor(),
            others: self.news.end.others,
        };
        for (position, message) in &self.news.urgent[..self.urgent.len()] {
            if *position > cursor.addressed {
                commit.told.push(urgent_key(message.id));
            }
        }
        commit.cursors.push((self.news.name.room, cursor));
    }

    fn addressed_cursor(&self) -> DeliveryPosition {
        if self.addressed_left_out() == 0 {
            return self.news.end.addressed;
        }
        match self.addressed.last() {
            Some((position, _)) => *position,
            None => self.news.cursor.addressed,
        }
    }

    fn addressed_left_out(&self) -> usize {
        let fetched = self.news.urgent.len() + self.news.addressed.len();
        fetched - self.urgent.len() - self.addressed.len()
    }
}
