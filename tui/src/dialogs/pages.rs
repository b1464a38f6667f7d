//! What is read whole: a thread, a task, a note, and the keys.

use parlor_api::{
    messages::{MessageView, Read, Show},
    workplace::{GetNote, OtherVersion, TaskAction, TaskDetail},
};
use parlor_sync::{RoomId, TaskId};

use super::{Page, tasks};
use crate::{
    jobs::{Job, Outcome},
    keys::Scope,
    overview::LISTED,
    state::Tab,
    styling::{ACCENT, BOLD, DIM, PLAIN, Row, WARN, name, prose, row, span, wrap},
    views::{markup, message},
};

/// The conversation that `picked` is part of, with all of its own text.
pub fn thread(picked: &MessageView) -> Job {
    let room = picked.room.to_string();
    let id = picked.id;
    Job::new(move |client| {
        let whole = client
            .call(&Show {
                room: room.clone(),
                id,
            })?
            .message;
        let thread = Read {
            room,
            limit: LISTED,
            thread: Some(id),
            ..Read::default()
        };
        let before = client.call(&Read {
            before: Some(id),
            ..thread.clone()
        })?;
        let after = client.call(&Read {
            after: Some(id),
            ..thread
        })?;
        let title = if before.more || after.more {
            "Part of a long thread"
        } else {
            "Thread"
        };
        let copy = Some(whole.text.clone());
        let messages = [before.messages, vec![whole], after.messages].concat();
        let lay_out = move |width| {
            messages
                .iter()
                .flat_map(|each| message::whole(each, width))
                .collect()
        };
        Ok(Outcome::Page(Page::new(title, copy, lay_out)))
    })
}

pub fn note(room: RoomId, name: String) -> Job {
    Job::new(move |client| {
        let note = client.call(&GetNote {
            room: room.to_string(),
            name,
            glance: true,
        })?;
        let title = format!("Note {}", note.name);
        let copy = Some(note.text.clone());
        let lay_out = move |width| {
            let warnings = warning_rows(&note.problems, &note.other_versions, width);
            markup::rows(&note.text, width).chain(warnings).collect()
        };
        Ok(Outcome::Page(Page::new(&title, copy, lay_out)))
    })
}

fn warning_rows(problems: &[String], other_versions: &[OtherVersion], width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = problems
        .iter()
        .flat_map(|problem| prose(problem, WARN, width))
        .collect();
    for version in other_versions
        .iter()
        .filter(|version| !version.text.is_empty())
    {
        rows.extend(prose(
            &format!("The version by {}:", version.by),
            WARN,
            width,
        ));
        rows.extend(markup::rows(&version.text, width));
    }
    rows
}

pub fn task(room: RoomId, id: TaskId) -> Job {
    Job::new(move |client| {
        let detail = client.call(&tasks::call(room, id, TaskAction::Show))?.task;
        let lay_out = move |width| task_rows(&detail, width);
        Ok(Outcome::Page(Page::new(
            &format!("Task {id}"),
            Some(id.to_string()),
            lay_out,
        )))
    })
}

fn task_rows(detail: &TaskDetail, width: usize) -> Vec<Row> {
    let mut rows = prose(tasks::title(&detail.task), BOLD, width);
    rows.extend(markup::rows(&detail.description, width));
    rows.push(Row::default());
    rows.extend(fact_rows(detail, width));
    rows.extend(warning_rows(
        &detail.problems,
        &detail.other_versions,
        width,
    ));
    rows.push(Row::default());
    for event in &detail.history {
        let when = span(format!("{:10}", event.ts.relative()), DIM);
        rows.extend(wrap(
            Row::from(vec![
                when,
                name(&event.by),
                " ".into(),
                span(&event.what, PLAIN),
            ]),
            width,
        ));
    }
    rows
}

fn fact_rows(detail: &TaskDetail, width: usize) -> Vec<Row> {
    let task = &detail.task;
    let paths = Some(detail.paths.join(", ")).filter(|paths| !paths.is_empty());
    let facts = [
        ("State", Some(task.state.to_string().replace('_', " "))),
        ("With", task.assignee.as_ref().map(ToString::to_string)),
        ("Waits", task.waits_for.clone()),
        ("Paths", paths),
        ("Notes", detail.notes.clone()),
    ];
    let mut rows = Vec::new();
    for (what, fact) in facts {
        let Some(fact) = fact else { continue };
        let line = Row::from(vec![span(format!("{what:7}"), DIM), span(fact, PLAIN)]);
        rows.extend(wrap(line, width));
    }
    rows
}

pub fn keys() -> Page {
    let sections = [
        (
            "Writing. Start with @name to say who should act",
            Scope::Writing,
        ),
        (
            "Browsing, and in every list. 1 to 7 go to a view",
            Scope::Browsing,
        ),
        ("Anywhere", Scope::Rooms),
        ("", Scope::Always),
    ];
    let tabs = Tab::ALL.map(|tab| (format!("{tab:?}"), Scope::On(tab)));
    let sections: Vec<_> = sections
        .map(|(title, scope)| (title.to_owned(), scope))
        .into_iter()
        .chain(tabs)
        .collect();
    Page::new("Keys (^ is Ctrl)", None, move |width| {
        let mut rows = Vec::new();
        for (title, scope) in &sections {
            if !title.is_empty() {
                rows.extend([Row::default(), row(title, BOLD)]);
            }
            rows.extend(key_rows(*scope, width));
        }
        // The first heading needs no blank row above it.
        rows.split_off(1)
    })
}

fn key_rows(scope: Scope, width: usize) -> Vec<Row> {
    const COLUMN: usize = 26;
    let mut rows = Vec::new();
    for bindings in scope.bindings().chunks((width / COLUMN).max(1)) {
        let mut line = Row::default();
        for (keys, _, words) in bindings {
            line.push_span(span(format!("{:>9} ", keys[0]), ACCENT));
            line.push_span(span(format!("{words:0$}", COLUMN - 10), PLAIN));
        }
        rows.push(line);
    }
    rows
}
