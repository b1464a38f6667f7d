//! The tool `search`.

use parlor_api::{
    Client, Result,
    time::Time,
    tools::search::Search,
    workplace::{self, Found},
};

use super::wording::{note_in_full, task_row};
use crate::tools::{Arguments, QUOTED, duration, id, results, room};

const DEFAULT_LIMIT: usize = 20;

impl Arguments for Search {
    const NAME: &str = "search";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let search = workplace::Search {
            since: duration(self.since)?.map(|age| Time::now().minus(age)),
            until: None,
            before: self.before.as_deref().map(id).transpose()?,
            room: room(client, self.room)?,
            text: self.text,
            author: self.author,
            kind: self.kind,
            work: self.work,
            limit: self.limit.unwrap_or(DEFAULT_LIMIT),
        };
        let found = client.call(&search)?;
        describe(client, &found)
    }
}

fn describe(client: &mut Client, found: &Found) -> Result<String> {
    let has_documents = !found.tasks.is_empty() || !found.notes.is_empty();
    let mut text = if found.messages.is_empty() && has_documents {
        format!("{QUOTED}\n")
    } else {
        results::rows(client, found.messages.iter().map(|message| (message, "")))?
    };
    text.extend(found.tasks.iter().map(task_row));
    text.extend(found.notes.iter().map(note_in_full));
    if let Some(left_out) = found.left_out() {
        text += &format!("{left_out}\n");
    }
    if found.more {
        text += "There are earlier messages.";
    }
    Ok(text)
}
