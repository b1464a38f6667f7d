//! `parlor room search`.

use clap::Args;
use parlor_api::{
    Result,
    time::Time,
    workplace::{Found, Search},
};
use parlor_sync::ShortId;

use super::{note, task};
use crate::{app::App, input, messages::describe};

#[derive(Args)]
#[group(id = "search")]
pub struct Arguments {
    room: String,
    /// Words, in any case and order. Leave it out to go by the filters alone
    #[arg(default_value = "", hide_default_value = true)]
    text: String,
    #[arg(long, value_name = "WHO")]
    author: Option<String>,
    /// A message's type, or `task` or `note`
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    #[arg(long, value_name = "REF")]
    work: Option<String>,
    /// An age such as 2d, a date such as 2027-01-31, or a time in UTC such as 2027-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, "00:00:00"))]
    since: Option<Time>,
    /// As --since. A date counts to its end
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, "23:59:59.999999"))]
    until: Option<Time>,
    /// For the next page: the first message of the last
    #[arg(long, value_name = "ID")]
    before: Option<ShortId>,
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

/// A date alone stands for `time_of_day` on it.
fn parse_time(text: &str, time_of_day: &str) -> Result<Time, String> {
    for spelling in [text.to_owned(), format!("{text} {time_of_day}")] {
        if let Ok(time) = humantime::parse_rfc3339_weak(&spelling) {
            return Ok(time.into());
        }
    }
    match input::duration(text) {
        Ok(age) => Ok(Time::now().minus(age)),
        Err(cause) => Err(format!(
            "it is neither a date such as 2027-01-31 nor an age: {cause}"
        )),
    }
}

impl Arguments {
    pub fn run(self, app: &App) -> Result<()> {
        let call = Search {
            room: self.room,
            text: self.text,
            author: self.author,
            kind: self.kind,
            work: self.work,
            since: self.since,
            until: self.until,
            before: self.before,
            limit: self.limit,
        };
        app.answer(&call, |found| {
            hint_at_more(app, found);
            describe_found(found)
        })
    }
}

fn hint_at_more(app: &App, found: &Found) {
    if found.more
        && let Some(first) = found.messages.first()
    {
        app.out
            .hint(format!("For earlier messages, add --before {}", first.id));
    }
    if let Some(left_out) = found.left_out() {
        app.out.hint(format!("{left_out} Raise --limit."));
    }
}

fn describe_found(found: &Found) -> String {
    let mut parts: Vec<String> = found.messages.iter().map(describe).collect();
    if !found.tasks.is_empty() {
        parts.push(task::listing(&found.tasks));
    }
    if !found.notes.is_empty() {
        parts.push(note::listing(&found.notes));
    }
    if parts.is_empty() {
        return "Nothing found.".to_owned();
    }
    parts.join("\n")
}
