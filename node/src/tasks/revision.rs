//! One edit of a task's document, and what is committed with it.

use parlor_api::{Result, fail, messages::Draft, workplace::TaskEdit};
use parlor_sync::{
    DocumentId, Finished, Message, Record, Role, RoomId, TaskId, claims::MAX_PATHS,
    documents::Edit, encode,
};

use super::{
    room_tasks::RoomTasks,
    summary::{ASSIGNEE, DEPENDENCY, PATH, TITLE},
};
use crate::{
    claims::tasks::{TaskPath, Tasks},
    core::{Context, LocalRecord, Room, State},
    documents,
    messages::compose,
    sessions::Session,
};

const MAX_TITLE: usize = 300;
const MAX_DEPENDENCIES: usize = 256;

pub struct Revision {
    task: TaskId,
    /// What the task's history calls it.
    name: &'static str,
    description: Option<String>,
    fields: Vec<(String, Option<String>)>,
    /// What to say in the room.
    announcement: Option<Draft>,
    /// Links of the chain of finished tasks.
    pub links: Vec<Finished>,
    pub local_records: Vec<LocalRecord>,
}

impl Revision {
    pub fn new(task: TaskId, name: &'static str) -> Self {
        Self {
            task,
            name,
            description: None,
            fields: Vec::new(),
            announcement: None,
            links: Vec::new(),
            local_records: Vec::new(),
        }
    }

    pub fn set(&mut self, field: &str, value: String) {
        self.fields.push((field.to_owned(), Some(value)));
    }

    pub fn clear(&mut self, field: &str) {
        self.fields.push((field.to_owned(), None));
    }

    /// With no recipient, it is for everyone.
    pub fn announce(&mut self, text: String, to: Option<String>) {
        self.announcement = Some(Draft {
            text,
            to: Vec::from_iter(to),
            kind: Some("task".to_owned()),
            work: Some(format!("task:{}", self.task)),
            ..Draft::default()
        });
    }

    /// Assigns the task to a member, who is told, or with `None` to nobody.
    pub fn assign(&mut self, tasks: &RoomTasks, to: Option<String>) -> Result<()> {
        let Some(to) = to else {
            self.clear(ASSIGNEE);
            return Ok(());
        };
        let (member, _) = tasks.state.resolve_member(tasks.room, &to)?;
        if tasks.room.role_of(&member) < Some(Role::Member) {
            fail!(
                Forbidden,
                "{} cannot write in this room, so it cannot take a task. Choose a member.",
                tasks.state.who(member)
            );
        }
        self.set(ASSIGNEE, member.fingerprint().to_string());
        self.announce(format!("Task {} is assigned to you.", self.task), Some(to));
        Ok(())
    }

    /// Takes the paths of `edit`. It may run git, so call it before the state is locked.
    pub fn edit_paths(&mut self, cx: &Context, edit: &TaskEdit) -> Result<()> {
        for typed in &edit.paths {
            for TaskPath { repository, path } in Tasks::locate(cx, typed)? {
                self.set(&format!("{PATH}{path}"), repository);
            }
        }
        for typed in &edit.drop_paths {
            for TaskPath { path, .. } in Tasks::locate(cx, typed)? {
                self.clear(&format!("{PATH}{path}"));
            }
        }
        Ok(())
    }

    /// Takes all of `edit` but its paths.
    pub fn edit_the_rest(&mut self, tasks: &RoomTasks, edit: TaskEdit) -> Result<()> {
        if let Some(title) = edit.title.as_deref().map(str::trim) {
            if title.is_empty() || title.len() > MAX_TITLE {
                fail!(
                    Usage,
                    "a task's title takes 1 to {MAX_TITLE} bytes. Put more in its description."
                );
            }
            self.set(TITLE, title.to_owned());
        }
        self.check_counts(tasks, &edit)?;
        self.edit_dependencies(tasks, &edit)?;
        self.description = edit.description;
        Ok(())
    }

    fn check_counts(&self, tasks: &RoomTasks, edit: &TaskEdit) -> Result<()> {
        let existing = tasks.get(self.task);
        let dependencies = existing.map_or(0, |task| task.depends_on.len()) + edit.depends_on.len();
        let paths = existing.map_or(0, |task| task.paths.len()) + edit.paths.len();
        if dependencies > MAX_DEPENDENCIES || paths > MAX_PATHS {
            fail!(
                TooLarge,
                "a task can have {MAX_DEPENDENCIES} dependencies and {MAX_PATHS} paths. Split it up."
            );
        }
        Ok(())
    }

    fn edit_dependencies(&mut self, tasks: &RoomTasks, edit: &TaskEdit) -> Result<()> {
        let task = self.task;
        for name in &edit.depends_on {
            let on = tasks.find(name)?.id;
            if tasks.would_make_cycle(task, on) {
                fail!(
                    Refused,
                    "that would be a cycle: task {on} cannot start before {task} is completed. Drop a \
                     dependency first."
                );
            }
            self.set(&format!("{DEPENDENCY}{on}"), String::new());
        }
        for name in &edit.drop_dependencies {
            // A whole id need not name a task that this node has.
            let on = match name.parse::<TaskId>() {
                Ok(id) => id,
                Err(_) => tasks.find(name)?.id,
            };
            self.clear(&format!("{DEPENDENCY}{on}"));
        }
        Ok(())
    }

    /// Writes the edit, the links and the announcement as one group. Erasing relies on that order, to
    /// pair a task's notes with the message that repeats them.
    pub fn commit(self, cx: &Context, room: RoomId) -> Result<()> {
        let mut state = cx.node.lock();
        let room = state.room(room)?;
        state.require(room, Role::Member)?;
        let message = self.message(cx, &state, room)?;
        let current = documents::load(&state, room, DocumentId::Task(self.task))?;
        let fields: Vec<(&str, Option<&str>)> = self
            .fields
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_deref()))
            .collect();
        let edit = Edit {
            what: self.name,
            text: self.description.as_deref(),
            fields: &fields,
        };

        let mut prepared = documents::prepare_edit(&mut state, &cx.caller.session, &current, edit)?;
        prepared.local_records.extend(self.local_records);
        for link in self.links {
            prepared.drafts.push((Record::Finished(link), None));
        }
        if let Some(message) = message {
            let (sealed, body) = state.sealer(current.room)?(&encode(&message));
            prepared.drafts.push((Record::Message(sealed), Some(body)));
        }
        prepared.commit(&mut state)
    }

    fn message(&self, cx: &Context, state: &State, room: &Room) -> Result<Option<Message>> {
        let Some(draft) = self.announcement.clone() else {
            return Ok(None);
        };
        compose(state, room, &Session::of(state, &cx.caller)?, draft).map(Some)
    }
}
