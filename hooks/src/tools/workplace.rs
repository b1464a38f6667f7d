//! The tools for tasks, notes, the inbox and search.

use parlor_api::{
    Client, Result,
    claims::TIMEOUT,
    fail,
    text::{count, listed, quote},
    workplace,
    workplace::{
        AddTask, Debt, ListTasks, NextTask, NoteView, OnTask, OtherVersion, TaskAction, TaskDetail,
        TaskEdit,
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, QUOTED, Tool, duration, id, results, room, tool};

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<Task>(),
        tool::<Note>(),
        tool::<Inbox>(),
        tool::<Search>(),
    ]
}

/// The room's shared tasks. `next` starts the first that is ready for you, and `claim` a given one; then
/// nobody else works on it until you `complete`, `block` or `abandon` it. `adopt` takes one over from an
/// earlier session of your node. `list` shows the open ones.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Task {
    room: Option<String>,
    action: Verb,
    /// The task's id, for every action but list, add and next.
    task: Option<String>,
    /// For add and edit.
    title: Option<String>,
    /// For add and edit.
    description: Option<String>,
    /// For add and edit: tasks that must be completed first.
    #[serde(default)]
    depends_on: Vec<String>,
    /// For add and edit: files or folders that its worker claims with it.
    #[serde(default)]
    paths: Vec<String>,
    /// For add and assign: the member to reserve it for.
    to: Option<String>,
    /// For block, the reason. For complete, what was done.
    notes: Option<String>,
    /// For next and claim: how long until the claim lapses, such as `2h`.
    ttl: Option<String>,
    /// For list: only those that you could start now.
    #[serde(default)]
    ready: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    List,
    Show,
    Add,
    Edit,
    Next,
    Claim,
    Adopt,
    Complete,
    Abandon,
    Block,
    Unblock,
    Assign,
    Cancel,
}

impl Arguments for Task {
    const NAME: &str = "task";

    fn run(self, client: &mut Client) -> Result<String> {
        let Self {
            room: given,
            action,
            task,
            title,
            description,
            depends_on,
            paths,
            to,
            notes,
            ttl,
            ready,
        } = self;
        let (room, ttl) = (room(client, given)?, duration(ttl)?);
        let edit = TaskEdit {
            title,
            description,
            depends_on,
            paths,
            ..TaskEdit::default()
        };
        let action = match action {
            Verb::List => {
                let found = client.call(&ListTasks {
                    room,
                    open: true,
                    ready,
                    ..ListTasks::default()
                })?;
                let kind = if ready { "ready task" } else { "open task" };
                let rows: String = found.tasks.iter().map(task_row).collect();
                return Ok(format!("{QUOTED}\n{rows}{}.", count(found.total, kind)));
            }
            Verb::Add => return Ok(detail(&client.call(&AddTask { room, edit, to })?.task)),
            Verb::Next => {
                return Ok(detail(
                    &client
                        .call(&NextTask {
                            room,
                            ttl,
                            timeout: TIMEOUT,
                        })?
                        .task,
                ));
            }
            Verb::Show => TaskAction::Show,
            Verb::Edit => TaskAction::Edit(edit),
            Verb::Claim => TaskAction::Claim { ttl },
            Verb::Adopt => TaskAction::Adopt { ttl },
            Verb::Complete => TaskAction::Complete { notes },
            Verb::Abandon => TaskAction::Abandon,
            Verb::Block => TaskAction::Block(notes.unwrap_or_default()),
            Verb::Unblock => TaskAction::Unblock,
            Verb::Assign => TaskAction::Assign(Some(needed(to, "to")?)),
            Verb::Cancel => TaskAction::Cancel,
        };
        Ok(detail(
            &client
                .call(&OnTask {
                    room,
                    task: needed(task, "task")?,
                    action,
                    timeout: TIMEOUT,
                })?
                .task,
        ))
    }
}

fn needed(argument: Option<String>, name: &str) -> Result<String> {
    let Some(argument) = argument else {
        fail!(Usage, "this action needs the argument `{name}`.")
    };
    Ok(argument)
}

fn task_row(task: &workplace::Task) -> String {
    let title = task
        .title
        .as_deref()
        .map_or("(unreadable)".to_owned(), quote);
    let parts = [
        Some(task.state.to_string()),
        task.ready.then(|| "ready".to_owned()),
        task.assignee.as_ref().map(|who| format!("with {who}")),
        task.waits_for.clone(),
    ];
    format!(
        "- task {} {title}: {}\n",
        task.id,
        listed(parts.into_iter().flatten())
    )
}

fn detail(detail: &TaskDetail) -> String {
    let mut result = format!(
        "{QUOTED}\n{}{}",
        task_row(&detail.task),
        results::quoted_lines(&detail.description)
    );
    if !detail.paths.is_empty() {
        result += &format!(
            "Paths: {}\n",
            listed(detail.paths.iter().map(|path| quote(path)))
        );
    }
    result.extend(
        detail
            .notes
            .iter()
            .map(|notes| format!("Notes:\n{}", results::quoted_lines(notes))),
    );
    result + &warnings(&detail.problems, &detail.other_versions)
}

fn warnings(problems: &[String], other_versions: &[OtherVersion]) -> String {
    let problems = problems
        .iter()
        .map(|problem| format!("Warning: {problem}.\n"));
    let versions = other_versions
        .iter()
        .filter(|version| !version.text.is_empty())
        .map(|version| {
            format!(
                "The version by {}, which the next edit of the text drops:\n{}",
                version.by,
                results::quoted_lines(&version.text)
            )
        });
    problems.chain(versions).collect()
}

/// The room's shared memory. With no name it lists the notes, with a name it reads one, and with a text it
/// writes one. Read before you write: what others changed in between is then merged, or shown to you if it overlaps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    room: Option<String>,
    name: Option<String>,
    /// The whole new text.
    text: Option<String>,
    #[serde(default)]
    remove: bool,
}

impl Arguments for Note {
    const NAME: &str = "note";

    fn run(self, client: &mut Client) -> Result<String> {
        let room = room(client, self.room)?;
        let notes = match (self.name, self.text, self.remove) {
            (None, None, false) => client.call(&workplace::ListNotes { room })?.notes,
            (Some(name), None, false) => {
                vec![client.call(&workplace::GetNote {
                    room,
                    name,
                    glance: false,
                })?]
            }
            (Some(name), text @ Some(_), false) | (Some(name), text @ None, true) => {
                vec![client.call(&workplace::PutNote { room, name, text })?]
            }
            _ => fail!(Usage, "give `name`, and either `text` or `remove`."),
        };
        Ok(if notes.is_empty() {
            "No notes.".to_owned()
        } else {
            format!("{QUOTED}\n{}", notes.iter().map(note).collect::<String>())
        })
    }
}

fn note(note: &NoteView) -> String {
    let by = note
        .updated
        .as_ref()
        .map(|event| format!(", last edited by {} {}", event.by, event.ts.relative()))
        .unwrap_or_default();
    let problems = warnings(&note.problems, &note.other_versions);
    format!(
        "- note {}{by}:\n{}{problems}",
        quote(&note.name),
        results::quoted_lines(&note.text)
    )
}

/// What is addressed to you and still unread, unanswered or unacknowledged.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Inbox {
    room: Option<String>,
    /// How many. 50 by default.
    limit: Option<usize>,
}

impl Arguments for Inbox {
    const NAME: &str = "inbox";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let owed = client.call(&workplace::Inbox {
            room: self.room,
            limit: self.limit.unwrap_or(50),
        })?;
        let remark = |debt| match debt {
            Debt::Answer => " (you owe an answer)",
            Debt::Ack => " (you owe an acknowledgement)",
            Debt::Read => "",
        };
        let rows = results::rows(
            client,
            owed.messages
                .iter()
                .map(|one| (&one.message, remark(one.owed))),
        )?;
        Ok(rows
            + if owed.more {
                "There are more: raise `limit`."
            } else {
                ""
            })
    }
}

/// Find the messages, tasks and notes that hold every one of some words.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    room: Option<String>,
    text: String,
    author: Option<String>,
    /// A message's type, or `task` or `note`.
    #[serde(rename = "type")]
    kind: Option<String>,
    work: Option<String>,
    /// Only what is at most this old, such as `2d`.
    since: Option<String>,
    /// For the next page: the id of the first message on the last.
    before: Option<String>,
    /// How many of each. 20 by default.
    limit: Option<usize>,
}

impl Arguments for Search {
    const NAME: &str = "search";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let Self {
            room: given,
            text,
            author,
            kind,
            work,
            since,
            before,
            limit,
        } = self;
        let (since, before) = (
            duration(since)?.map(|age| parlor_api::time::Time::now().minus(age)),
            before.as_deref().map(id).transpose()?,
        );
        let search = workplace::Search {
            room: room(client, given)?,
            text,
            author,
            kind,
            work,
            since,
            until: None,
            before,
            limit: limit.unwrap_or(20),
        };
        let found = client.call(&search)?;
        let others: String = found
            .tasks
            .iter()
            .map(task_row)
            .chain(found.notes.iter().map(note))
            .collect();
        let rows = results::rows(client, found.messages.iter().map(|message| (message, "")))?;
        let heading = if found.messages.is_empty() && !others.is_empty() {
            format!("{QUOTED}\n")
        } else {
            rows
        };
        let left_out = found.left_out().map(|line| line + "\n").unwrap_or_default();
        Ok(heading
            + &others
            + &left_out
            + if found.more {
                "There are earlier messages."
            } else {
                ""
            })
    }
}
