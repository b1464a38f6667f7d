//! `parlor room task`.

use std::time::Duration;

use clap::{Args, Subcommand};
use parlor_api::{
    Result,
    text::{count, listed, printable, printable_lines, quote},
    workplace::{
        AddTask, ListTasks, NextTask, OnTask, Task, TaskAction, TaskEdit, TaskReply, TaskState,
    },
};

use crate::{
    app::App,
    input,
    output::{BOLD, DIM, paint},
    table::table,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task
    #[command(
        override_usage = "parlor room task add [OPTIONS] --title <TITLE> <ROOM>",
        after_help = "Example:\n  parlor room task add launch --title 'Write the API' --path src/api"
    )]
    Add {
        room: String,
        #[command(flatten)]
        fields: Fields,
        /// Reserve it for this member, who is told
        #[arg(long, value_name = "WHO")]
        to: Option<String>,
    },
    /// List tasks, oldest first
    List {
        room: String,
        /// Only those that this node could start now
        #[arg(long)]
        ready: bool,
        /// Only those that this node works on, finished or is assigned
        #[arg(long)]
        mine: bool,
        /// Only those that are neither completed nor canceled
        #[arg(long)]
        open: bool,
        /// Only the first so many
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Show a task with its history
    Show(Which),
    /// Start the first task that is ready. Exit 1 if there is none
    Next {
        room: String,
        #[command(flatten)]
        lease: Lease,
        /// How long the members have to agree
        #[arg(long, default_value = "5", value_parser = input::duration)]
        timeout: Duration,
    },
    /// Start a task, which claims it and its paths
    Claim {
        #[command(flatten)]
        which: Agreed,
        #[command(flatten)]
        lease: Lease,
        /// Take it over from another session of this node
        #[arg(long)]
        adopt: bool,
    },
    /// Finish a task that this session has started
    Complete {
        #[command(flatten)]
        which: Agreed,
        /// What was done, or `-` for standard input
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
    },
    /// Give up a task, so that it is ready for others
    Abandon(Agreed),
    /// Reserve a task for a member, who is told
    Assign {
        #[command(flatten)]
        which: Which,
        #[arg(long, value_name = "WHO", required_unless_present = "nobody")]
        to: Option<String>,
        /// Take the reservation away
        #[arg(long, conflicts_with = "to")]
        nobody: bool,
    },
    /// Mark a task as unable to go on, and give up your claim on it
    Block {
        #[command(flatten)]
        which: Agreed,
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Undo `block`
    Unblock(Which),
    /// End a task undone, even if someone is working on it
    Cancel(Agreed),
    /// Erase a task's title, description, reason and notes, here and on every member that hears of it
    Redact(Which),
    /// Change a task. What is not named stays
    Edit {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        fields: Fields,
        #[arg(long, value_name = "TASK")]
        drop_dependency: Vec<String>,
        #[arg(long, value_name = "PATH")]
        drop_path: Vec<String>,
    },
}

#[derive(Args)]
pub struct Which {
    room: String,
    /// Its id, or the start of it
    task: String,
}

// For a command that takes the members' agreement. A doc comment here would replace the command's help.
#[derive(Args)]
pub struct Agreed {
    #[command(flatten)]
    which: Which,
    /// How long the members have to agree
    #[arg(long, default_value = "5", value_parser = input::duration)]
    timeout: Duration,
}

impl From<Which> for Agreed {
    /// For a command that waits for nobody.
    fn from(which: Which) -> Self {
        Self {
            which,
            timeout: Duration::ZERO,
        }
    }
}

#[derive(Args)]
pub struct Lease {
    /// After this long the task is ready for others again, unless claimed anew
    #[arg(long, value_name = "DURATION", value_parser = input::duration)]
    ttl: Option<Duration>,
}

#[derive(Args)]
pub struct Fields {
    #[arg(long)]
    title: Option<String>,
    /// The text, or `-` for standard input
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A task that must be completed first
    #[arg(long, value_name = "TASK")]
    depends_on: Vec<String>,
    /// A file or folder that its worker claims with it
    #[arg(long)]
    path: Vec<String>,
}

impl Fields {
    fn edit(self) -> Result<TaskEdit> {
        let description = self.description.map(input::text).transpose()?;
        Ok(TaskEdit {
            title: self.title,
            description,
            depends_on: self.depends_on,
            paths: self.path,
            ..TaskEdit::default()
        })
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let (
            Agreed {
                which: Which { room, task },
                timeout,
            },
            action,
        ) = match self {
            Self::Add { room, fields, to } => {
                return app.answer(
                    &AddTask {
                        room,
                        edit: fields.edit()?,
                        to,
                    },
                    |added| added.task.task.id.to_string(),
                );
            }
            Self::Next {
                room,
                lease,
                timeout,
            } => {
                return app.answer(
                    &NextTask {
                        room,
                        ttl: lease.ttl,
                        timeout,
                    },
                    describe,
                );
            }
            Self::List {
                room,
                ready,
                mine,
                open,
                limit,
            } => {
                return app.answer(
                    &ListTasks {
                        room,
                        ready,
                        mine,
                        open,
                        limit,
                    },
                    |found| {
                        if found.total > found.tasks.len() {
                            app.out.hint(format!(
                                "{} of {}.",
                                found.tasks.len(),
                                count(found.total, "task")
                            ));
                        }
                        if found.tasks.is_empty() {
                            "No tasks.".to_owned()
                        } else {
                            listing(&found.tasks)
                        }
                    },
                );
            }
            Self::Redact(Which { room, task }) => {
                let call = OnTask {
                    room,
                    task,
                    action: TaskAction::Redact,
                    timeout: Duration::ZERO,
                };
                return app.answer(&call, |reply| {
                    super::erased(format_args!("the text of task {}", reply.task.task.id))
                });
            }
            Self::Show(which) => (which.into(), TaskAction::Show),
            Self::Claim {
                which,
                lease: Lease { ttl },
                adopt,
            } => (
                which,
                if adopt {
                    TaskAction::Adopt { ttl }
                } else {
                    TaskAction::Claim { ttl }
                },
            ),
            Self::Complete { which, notes } => (
                which,
                TaskAction::Complete {
                    notes: notes.map(input::text).transpose()?,
                },
            ),
            Self::Abandon(which) => (which, TaskAction::Abandon),
            Self::Assign { which, to, .. } => (which.into(), TaskAction::Assign(to)),
            Self::Block { which, reason } => (which, TaskAction::Block(input::text(reason)?)),
            Self::Unblock(which) => (which.into(), TaskAction::Unblock),
            Self::Cancel(which) => (which, TaskAction::Cancel),
            Self::Edit {
                which,
                fields,
                drop_dependency,
                drop_path,
            } => (
                which.into(),
                TaskAction::Edit(TaskEdit {
                    drop_dependencies: drop_dependency,
                    drop_paths: drop_path,
                    ..fields.edit()?
                }),
            ),
        };
        let in_full = matches!(
            action,
            TaskAction::Show | TaskAction::Claim { .. } | TaskAction::Adopt { .. }
        );
        app.answer(
            &OnTask {
                room,
                task,
                action,
                timeout,
            },
            |reply| {
                if in_full {
                    describe(reply)
                } else {
                    heading(&reply.task.task)
                }
            },
        )
    }
}

fn state(task: &Task) -> String {
    if task.ready {
        "ready".to_owned()
    } else {
        task.state.to_string()
    }
}

fn title(task: &Task) -> String {
    task.title.clone().unwrap_or("(unreadable)".to_owned())
}

pub fn listing(tasks: &[Task]) -> String {
    let row = |task: &Task| {
        let who = task
            .assignee
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        [
            task.id.to_string(),
            state(task),
            who,
            title(task),
            task.waits_for.clone().unwrap_or_default(),
        ]
    };
    table(["TASK", "STATE", "WHO", "TITLE", ""], tasks.iter().map(row))
}

fn heading(task: &Task) -> String {
    let is_waiting = matches!(
        task.state,
        TaskState::Pending | TaskState::Reserved | TaskState::Blocked
    );
    let relation = if is_waiting { "for" } else { "by" };
    let who = task
        .assignee
        .as_ref()
        .map(|who| format!(", {relation} {who}"))
        .unwrap_or_default();
    let waits = task
        .waits_for
        .as_ref()
        .map(|waits| format!(" ({waits})"))
        .unwrap_or_default();
    format!(
        "Task {} {}: {}{who}{waits}",
        task.id,
        paint(BOLD, quote(&title(task))),
        state(task)
    )
}

fn describe(TaskReply { task }: &TaskReply) -> String {
    let mut lines = vec![heading(&task.task)];
    let block = |text: &str| {
        printable_lines(text)
            .map(|line| format!("  {} {line}", paint(DIM, "|")))
            .collect::<Vec<_>>()
    };
    lines.extend(block(&task.description));
    let depends_on = &task.task.depends_on;
    lines.extend((!depends_on.is_empty()).then(|| {
        format!(
            "Depends on: {}",
            listed(depends_on.iter().map(ToString::to_string))
        )
    }));
    lines.extend(
        (!task.paths.is_empty()).then(|| format!("Paths: {}", printable(&task.paths.join(", ")))),
    );
    lines.extend(task.token.map(|token| format!("Fencing token: {token}")));
    lines.extend(
        task.notes
            .iter()
            .flat_map(|notes| [vec!["Notes:".to_owned()], block(notes)].concat()),
    );
    lines.extend(
        task.problems
            .iter()
            .map(|problem| format!("Warning: {problem}.")),
    );
    lines.extend(
        task.other_versions
            .iter()
            .filter_map(super::note::other_version),
    );
    lines.extend(task.history.iter().map(|event| {
        paint(
            DIM,
            format_args!("{:>9}  {}: {}", event.ts.relative(), event.by, event.what),
        )
    }));
    lines.join("\n")
}
