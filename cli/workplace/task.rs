//! `parlor room task`.

use std::time::Duration;

use clap::{Args, Subcommand};
use parlor_api::{
    Result,
    text::count,
    workplace::{AddTask, ListTasks, NextTask, OnTask, TaskAction, TaskEdit, TaskReply},
};

pub use super::task_text::listing;
use super::task_text::{heading, in_full};
use crate::{app::App, input};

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
    List(Filter),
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
        which: WhichAndTimeout,
        #[command(flatten)]
        lease: Lease,
        /// Take it over from another session of this node
        #[arg(long)]
        adopt: bool,
    },
    /// Finish a task that this session has started
    Complete {
        #[command(flatten)]
        which: WhichAndTimeout,
        /// What was done, or `-` for standard input
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
    },
    /// Give up a task, so that it is ready for others
    Abandon(WhichAndTimeout),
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
        which: WhichAndTimeout,
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Undo `block`
    Unblock(Which),
    /// End a task undone, even if someone is working on it
    Cancel(WhichAndTimeout),
    /// Erase a task's title, description, reason and notes, here and on every member that hears of it
    Redact(Which),
    /// Change a task. What is not named stays
    Edit(Changes),
}

#[derive(Args)]
pub struct Filter {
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
}

#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    fields: Fields,
    #[arg(long, value_name = "TASK")]
    drop_dependency: Vec<String>,
    #[arg(long, value_name = "PATH")]
    drop_path: Vec<String>,
}

#[derive(Args)]
pub struct Which {
    room: String,
    /// Its id, or the start of it
    task: String,
}

// For a command that takes the members' agreement. A doc comment here would replace the command's help.
#[derive(Args)]
pub struct WhichAndTimeout {
    #[command(flatten)]
    which: Which,
    /// How long the members have to agree
    #[arg(long, default_value = "5", value_parser = input::duration)]
    timeout: Duration,
}

impl From<Which> for WhichAndTimeout {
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
    fn into_edit(self) -> Result<TaskEdit> {
        Ok(TaskEdit {
            title: self.title,
            description: self.description.map(input::text).transpose()?,
            depends_on: self.depends_on,
            paths: self.path,
            ..TaskEdit::default()
        })
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Add { room, fields, to } => add(app, room, fields, to),
            Self::List(filter) => list(app, filter),
            Self::Next {
                room,
                lease,
                timeout,
            } => next(app, room, lease, timeout),
            Self::Show(which) => act(app, which, TaskAction::Show),
            Self::Claim {
                which,
                lease,
                adopt,
            } => claim(app, which, lease, adopt),
            Self::Complete { which, notes } => {
                let notes = notes.map(input::text).transpose()?;
                act(app, which, TaskAction::Complete { notes })
            }
            Self::Abandon(which) => act(app, which, TaskAction::Abandon),
            Self::Assign { which, to, .. } => act(app, which, TaskAction::Assign(to)),
            Self::Block { which, reason } => {
                act(app, which, TaskAction::Block(input::text(reason)?))
            }
            Self::Unblock(which) => act(app, which, TaskAction::Unblock),
            Self::Cancel(which) => act(app, which, TaskAction::Cancel),
            Self::Redact(which) => act(app, which, TaskAction::Redact),
            Self::Edit(changes) => edit(app, changes),
        }
    }
}

fn add(app: &App, room: String, fields: Fields, to: Option<String>) -> Result<()> {
    let edit = fields.into_edit()?;
    app.answer(&AddTask { room, edit, to }, |added| {
        added.task.task.id.to_string()
    })
}

fn list(app: &App, filter: Filter) -> Result<()> {
    let call = ListTasks {
        room: filter.room,
        ready: filter.ready,
        mine: filter.mine,
        open: filter.open,
        limit: filter.limit,
    };
    app.answer(&call, |found| {
        let shown = found.tasks.len();
        if shown < found.total {
            app.out
                .hint(format!("{shown} of {}.", count(found.total, "task")));
        }
        if shown == 0 {
            return "No tasks.".to_owned();
        }
        listing(&found.tasks)
    })
}

fn next(app: &App, room: String, Lease { ttl }: Lease, timeout: Duration) -> Result<()> {
    app.answer(&NextTask { room, ttl, timeout }, |reply| {
        in_full(&reply.task)
    })
}

fn claim(app: &App, which: WhichAndTimeout, Lease { ttl }: Lease, adopt: bool) -> Result<()> {
    let action = if adopt {
        TaskAction::Adopt { ttl }
    } else {
        TaskAction::Claim { ttl }
    };
    act(app, which, action)
}

fn edit(app: &App, changes: Changes) -> Result<()> {
    let edit = TaskEdit {
        drop_dependencies: changes.drop_dependency,
        drop_paths: changes.drop_path,
        ..changes.fields.into_edit()?
    };
    act(app, changes.which, TaskAction::Edit(edit))
}

fn act(app: &App, target: impl Into<WhichAndTimeout>, action: TaskAction) -> Result<()> {
    let WhichAndTimeout { which, timeout } = target.into();
    let call = OnTask {
        room: which.room,
        task: which.task,
        action,
        timeout,
    };
    app.answer(&call, |TaskReply { task }| match &call.action {
        TaskAction::Redact => super::erased(format_args!("the text of task {}", task.task.id)),
        action if action.shows_description() => in_full(task),
        _ => heading(&task.task),
    })
}
