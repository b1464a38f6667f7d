//! What can be done to a task offline: adding, editing, assigning, blocking and reading.

use parlor_api::{
    Result, Who, fail,
    messages::Draft,
    text,
    time::Time,
    workplace::{
        AddTask, Event, ListTasks, OnTask, TaskAction, TaskDetail, TaskEdit, TaskReply, TaskState,
        Tasks,
    },
};
use parlor_sync::{DocumentId, Record, Role, RoomId, TaskId, documents::Edit, encode};

use super::{
    board::{View, with_board},
    editing::Edited,
    redacting, starting,
    task::{ASSIGNEE, BLOCKED, DEPENDENCY, PATH, Summary, TITLE},
};
use crate::{
    claims,
    claims::tasks::TaskPath,
    core::{Change, Context, LocalRecord},
    rooms::Loaded,
    sessions::Session,
};

const MAX_TITLE: usize = 300;
/// For a reason or completion notes, in bytes.
const MAX_FIELD: usize = 16 * 1024;
const MAX_DEPENDENCIES: usize = 256;

/// One edit of a task's document, and what is committed with it.
#[derive(Clone, Default)]
pub struct Revision {
    pub what: &'static str,
    pub description: Option<String>,
    pub fields: Vec<(String, Option<String>)>,
    /// What to say in the room, and to whom if to anyone.
    pub message: Option<(String, Option<String>)>,
    pub records: Vec<Record>,
    pub notes: Vec<LocalRecord>,
}

impl Revision {
    pub fn new(what: &'static str) -> Self {
        Self {
            what,
            ..Self::default()
        }
    }

    pub fn set(mut self, field: &str, value: Option<String>) -> Self {
        self.fields.push((field.to_owned(), value));
        self
    }

    pub fn commit(self, cx: &Context, room: RoomId, task: TaskId) -> Result<()> {
        let (mut state, document) = (cx.node.lock(), DocumentId::Task(task));
        let found = state.room(room)?;
        state.require(found, Role::Member)?;
        let compose = |(text, to): (String, Option<String>)| {
            let draft = Draft {
                text,
                to: to.into_iter().collect(),
                kind: Some("task".to_owned()),
                work: Some(format!("task:{task}")),
                ..Draft::default()
            };
            state.compose(found, &Session::of(&state, &cx.caller)?, draft)
        };
        let (message, current) = (
            self.message.map(compose).transpose()?,
            state.document(found, document)?,
        );
        let fields: Vec<(&str, Option<&str>)> = self
            .fields
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_deref()))
            .collect();
        let edit = Edit {
            what: self.what,
            text: self.description.as_deref(),
            fields: &fields,
        };
        let Edited {
            mut drafts,
            mut notes,
        } = state.draft_edit(&cx.caller.session, room, document, &current, edit)?;
        notes.extend(self.notes);
        drafts.extend(self.records.into_iter().map(|record| (record, None)));
        if let Some(message) = message {
            let (sealed, body) = state.sealer(room)?(&encode(&message));
            drafts.push((Record::Message(sealed), Some(body)));
        }
        let group = state.sign(state.room(room)?, drafts)?;
        state.commit(Change {
            notes,
            group: Some(group),
        })
    }

    fn assign(mut self, view: &View, task: TaskId, to: Option<String>) -> Result<Self> {
        let member = to
            .as_ref()
            .map(|who| view.state.resolve_member(view.room, who))
            .transpose()?
            .map(|(member, _)| member);
        if let Some(member) = member.filter(|member| view.room.role_of(member) < Some(Role::Member))
        {
            fail!(
                Forbidden,
                "{} cannot write in this room, so it cannot take a task. Choose a member.",
                view.state.who(member)
            );
        }
        self.message = to.map(|to| (format!("Task {task} is assigned to you."), Some(to)));
        Ok(self.set(
            ASSIGNEE,
            member.map(|member| member.fingerprint().to_string()),
        ))
    }

    fn edit(mut self, view: &View, task: TaskId, edit: TaskEdit) -> Result<Self> {
        if let Some(title) = edit.title.as_deref().map(str::trim) {
            if title.is_empty() || title.len() > MAX_TITLE {
                fail!(
                    Usage,
                    "a task's title takes 1 to {MAX_TITLE} bytes. Put more in its description."
                );
            }
            self = self.set(TITLE, Some(title.to_owned()));
        }
        let (dependencies, paths) = view
            .get(task)
            .map_or((0, 0), |task| (task.depends_on.len(), task.paths.len()));
        if dependencies + edit.depends_on.len() > MAX_DEPENDENCIES
            || paths + edit.paths.len() > parlor_sync::claims::MAX_PATHS
        {
            fail!(
                TooLarge,
                "a task can have {MAX_DEPENDENCIES} dependencies and {} paths. Split it up.",
                parlor_sync::claims::MAX_PATHS
            );
        }
        for name in &edit.depends_on {
            let on = view.find(name)?.id;
            if view.would_loop(task, on) {
                fail!(
                    Refused,
                    "that would be a cycle: task {on} cannot start before {task} is completed. Drop a dependency first."
                );
            }
            self = self.set(&format!("{DEPENDENCY}{on}"), Some(String::new()));
        }
        for name in &edit.drop_dependencies {
            let on = name
                .parse::<TaskId>()
                .or_else(|_| view.find(name).map(|on| on.id))?;
            self = self.set(&format!("{DEPENDENCY}{on}"), None);
        }
        Ok(Self {
            description: edit.description,
            ..self
        })
    }

    /// Starts with the paths of `edit`. It may run git, so it comes before the state is locked.
    fn of_paths(what: &'static str, cx: &Context, edit: &TaskEdit) -> Result<Self> {
        let mut paths = edit
            .paths
            .iter()
            .map(|typed| (typed, true))
            .chain(edit.drop_paths.iter().map(|typed| (typed, false)));
        paths.try_fold(Self::new(what), |revision, (typed, keep)| {
            let places = claims::tasks::Tasks::locate(cx, typed)?.into_iter();
            Ok(
                places.fold(revision, |revision, TaskPath { repository, path }| {
                    revision.set(&format!("{PATH}{path}"), keep.then_some(repository))
                }),
            )
        })
    }
}

pub fn checked(what: &str, text: String) -> Result<String> {
    if text.trim().is_empty() || text.len() > MAX_FIELD {
        fail!(
            Usage,
            "{what} takes 1 to {MAX_FIELD} bytes. Put more in a note or a file."
        );
    }
    Ok(text)
}

pub fn room_of(cx: &Context, name: &str) -> Result<RoomId> {
    cx.node.lock().resolve(&cx.caller, name).map(|room| room.id)
}

pub fn add(cx: &Context, AddTask { room, mut edit, to }: AddTask) -> Result<TaskReply> {
    let (room, id) = (room_of(cx, &room)?, TaskId(parlor_crypto::random()));
    edit.title.get_or_insert_default();
    let revision = Revision::of_paths("added", cx, &edit)?;
    with_board(&cx.node, room, |view| {
        revision.edit(view, id, edit)?.assign(view, id, to)
    })?
    .commit(cx, room, id)?;
    glance(cx, room, id)
}

pub fn act(
    cx: &Context,
    OnTask {
        room,
        task,
        action,
        timeout,
    }: OnTask,
) -> Result<TaskReply> {
    let room = room_of(cx, &room)?;
    let id = with_board(&cx.node, room, |view| Ok(view.find(&task)?.id))?;
    let revise = |plan: &dyn Fn(&View, &Summary) -> Result<Revision>| {
        let revision = with_board(&cx.node, room, |view| {
            let task = view.find(&task)?;
            view.require_open(task).and_then(|()| plan(view, task))
        });
        revision?.commit(cx, room, id)
    };
    let job = || starting::Job::new(cx, room, timeout);
    let shows_description = matches!(
        action,
        TaskAction::Show | TaskAction::Claim { .. } | TaskAction::Adopt { .. }
    );
    match action {
        TaskAction::Show | TaskAction::Glance => {}
        TaskAction::Edit(edit) => {
            let revision = Revision::of_paths("edited", cx, &edit)?;
            revise(&|view, _| revision.clone().edit(view, id, edit.clone()))?;
        }
        TaskAction::Assign(to) => revise(&|view, task| {
            view.require_unclaimed(task)?;
            view.require_say(task)?;
            Revision::new(if to.is_some() {
                "assigned"
            } else {
                "unassigned"
            })
            .assign(view, id, to.clone())
        })?,
        TaskAction::Block(reason) => {
            let held = std::cell::Cell::new(false);
            revise(&|view, task| {
                held.set(view.is_held_by(task, cx));
                if !held.get() {
                    view.require_unclaimed(task)
                        .and_then(|()| view.require_say(task))?;
                }
                Ok(Revision::new("blocked")
                    .set(BLOCKED, Some(checked("a reason", reason.clone())?)))
            })?;
            if held.get() {
                job()?.release(id)?;
            }
        }
        TaskAction::Unblock => revise(&|_, task| match task.blocked {
            Some(_) => Ok(Revision::new("unblocked").set(BLOCKED, None)),
            None => fail!(
                Refused,
                "task {id} is not blocked, so there is nothing to do."
            ),
        })?,
        TaskAction::Claim { ttl } => job()?.claim(id, ttl, false)?,
        TaskAction::Adopt { ttl } => job()?.claim(id, ttl, true)?,
        TaskAction::Abandon => job()?.abandon(id)?,
        TaskAction::Complete { notes } => job()?.finish(
            id,
            false,
            notes.map(|notes| checked("the notes", notes)).transpose()?,
        )?,
        TaskAction::Cancel => job()?.finish(id, true, None)?,
        TaskAction::Redact => redacting::task(cx, room, id)?,
    }
    if shows_description {
        detail(cx, room, id)
    } else {
        glance(cx, room, id)
    }
}

pub fn list(
    cx: &Context,
    ListTasks {
        room,
        ready,
        mine,
        open,
        limit,
    }: ListTasks,
) -> Result<Tasks> {
    with_board(&cx.node, room_of(cx, &room)?, |view| {
        let candidates: Box<dyn Iterator<Item = &Summary>> = if open || ready {
            Box::new(view.open())
        } else {
            Box::new(view.all())
        };
        let is_mine = |task: &&Summary| view.view(task).assignee.as_ref().is_some_and(Who::is_self);
        // Listed first and judged after, so that the processor can look up many at once.
        let mut wanted: Vec<&Summary> = candidates.collect();
        wanted.retain(|task| (!ready || view.is_ready_here(task)) && (!mine || is_mine(task)));
        let tasks = wanted
            .iter()
            .take(limit.unwrap_or(usize::MAX))
            .map(|task| view.view(task))
            .collect();
        Ok(Tasks {
            total: wanted.len(),
            tasks,
        })
    })
}

/// A task in full. The session's next edit of the description is taken to be based on it.
pub fn detail(cx: &Context, room: RoomId, id: TaskId) -> Result<TaskReply> {
    let (reply, loaded) = load(cx, room, id)?;
    if !matches!(
        reply.task.task.state,
        TaskState::Completed | TaskState::Canceled
    ) {
        cx.node
            .lock()
            .record_reading(&cx.caller.session, room, DocumentId::Task(id), &loaded);
    }
    Ok(reply)
}

fn glance(cx: &Context, room: RoomId, id: TaskId) -> Result<TaskReply> {
    load(cx, room, id).map(|(reply, _)| reply)
}

fn load(cx: &Context, room: RoomId, id: TaskId) -> Result<(TaskReply, Loaded)> {
    with_board(&cx.node, room, |view| {
        let (task, loaded) = (
            view.find(&id.to_string())?,
            view.state.document(view.room, DocumentId::Task(id))?,
        );
        let mut history: Vec<Event> = loaded
            .edits
            .iter()
            .map(|edit| view.state.event(view.room, edit))
            .collect();
        history.extend(view.end(id).map(|end| Event {
            ts: Time(end.time),
            by: view.state.who(end.by),
            what: view.state_of(task).to_string(),
        }));
        let mut problems = loaded.warnings();
        for (field, values) in &loaded.document.content().fields {
            let losers = values
                .iter()
                .filter(|value| Some(*value) != values.last())
                .map(|value| text::quote_within(value, 200).0);
            problems.extend(losers.map(|value| {
                format!(
                    "{} was at the same time set to {value}",
                    text::quote_within(field, 80).0
                )
            }));
        }
        let task = TaskDetail {
            task: view.view(task),
            description: task.description.clone(),
            paths: task
                .paths
                .iter()
                .map(|kept| {
                    if kept.path.is_empty() {
                        "."
                    } else {
                        &kept.path
                    }
                    .to_owned()
                })
                .collect(),
            blocked: task.blocked.clone(),
            notes: task.notes.clone(),
            token: view.claim(task).map(|claim| view.claims.view(claim).token),
            history,
            problems,
            other_versions: loaded.other_versions.clone(),
        };
        Ok((TaskReply { task }, loaded))
    })
}

impl View<'_> {
    pub fn is_held_by(&self, task: &Summary, cx: &Context) -> bool {
        self.claim(task)
            .is_some_and(|claim| self.claims.is_held_by(claim, &cx.caller.session))
    }

    pub fn require_open(&self, task: &Summary) -> Result<()> {
        let Some(end) = self.end(task.id) else {
            return Ok(());
        };
        fail!(
            Refused,
            "task {} was {} by {}, which is final. Add a new task for what is left.",
            task.id,
            self.state_of(task),
            self.state.who(end.by)
        )
    }

    pub fn require_unclaimed(&self, task: &Summary) -> Result<()> {
        let Some(claim) = self.claim(task).map(|claim| self.claims.view(claim)) else {
            return Ok(());
        };
        if self.reservation(task).is_some() {
            let remedy = if claim.holder.is_self() {
                "Take it with `task claim`"
            } else {
                "Take another"
            };
            fail!(
                Refused,
                "task {} is {}. {remedy}.",
                task.id,
                claim.standing()
            );
        }
        let remedy = if claim.holder.is_self() {
            "Take it over with `task claim --adopt`"
        } else {
            "Ask its holder, or take another"
        };
        fail!(
            Refused,
            "task {} is in progress, {}. {remedy}.",
            task.id,
            claim.standing()
        )
    }

    /// A task that is reserved for someone is theirs to decide on, or its author's or an admin's.
    pub fn require_say(&self, task: &Summary) -> Result<()> {
        match self
            .assignee(task)
            .filter(|assignee| *assignee != self.state.me && !self.oversees(task))
        {
            Some(assignee) => fail!(
                Refused,
                "task {} is assigned to {}. Ask that member, the task's author or an admin.",
                task.id,
                self.state.who(assignee)
            ),
            None => Ok(()),
        }
    }

    pub fn oversees(&self, task: &Summary) -> bool {
        task.creator == self.state.me || self.room.role() >= Some(Role::Admin)
    }
}
