//! Tasks, notes, questions and search.

mod documents;
mod inbox;
mod notes;
mod search;
mod tasks;

pub use documents::{Adopt, Adopted, HistoryEntry, OtherVersion, Redact};
pub use inbox::{Ack, Ask, Inbox, Needs, OpenQuestions, Owed, OwedMessage, Receipt};
pub use notes::{GetNote, ListNotes, NoteView, Notes, PutNote, RedactNote, Redacted};
pub use search::{Found, Search};
pub use tasks::{
    AddTask, ListTasks, NextTask, OnTask, Task, TaskAction, TaskDetail, TaskEdit, TaskReply,
    TaskState, Tasks,
};
