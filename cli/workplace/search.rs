//! `parlor room search`.

use clap::Args;
use parlor_api::{Result, time::Time, workplace::Search};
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
    #[arg(long, value_name = "TIME", value_parser = |text: &str| moment(text, "00:00:00"))]
    since: Option<Time>,
    /// As --since. A date counts to its end
    #[arg(long, value_name = "TIME", value_parser = |text: &str| moment(text, "23:59:59.999999"))]
    until: Option<Time>,
    /// For the next page: the first message of the last
    #[arg(long, value_name = "ID")]
    before: Option<ShortId>,
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

fn moment(text: &str, time_of_day: &str) -> Result<Time, String> {
    let exact = [text.to_owned(), format!("{text} {time_of_day}")]
        .iter()
        .find_map(|text| humantime::parse_rfc3339_weak(text).ok());
    let age = || input::duration(text).map(|age| Time::now().minus(age));
    exact
        .map_or_else(age, |exact| Ok(exact.into()))
        .map_err(|cause| format!("it is neither a date such as 2027-01-31 nor an age: {cause}"))
}

impl Arguments {
    pub fn run(self, app: &App) -> Result<()> {
        let Self {
            room,
            text,
            author,
            kind,
            work,
            since,
            until,
            before,
            limit,
        } = self;
        app.answer(
            &Search {
                room,
                text,
                author,
                kind,
                work,
                since,
                until,
                before,
                limit,
            },
            |found| {
                if let Some(first) = found.messages.first().filter(|_| found.more) {
                    app.out
                        .hint(format!("For earlier messages, add --before {}", first.id));
                }
                if let Some(left_out) = found.left_out() {
                    app.out.hint(format!("{left_out} Raise --limit."));
                }
                let mut parts: Vec<String> = found.messages.iter().map(describe).collect();
                parts.extend((!found.tasks.is_empty()).then(|| task::listing(&found.tasks)));
                parts.extend((!found.notes.is_empty()).then(|| note::listing(&found.notes)));
                if parts.is_empty() {
                    "Nothing found.".to_owned()
                } else {
                    parts.join("\n")
                }
            },
        )
    }
}
