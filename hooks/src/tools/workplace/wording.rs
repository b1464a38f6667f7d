//! Tasks and notes as a model reads them. All that a peer controls is quoted.

use parlor_api::{
    text::{listed, quote},
    workplace::{NoteView, OtherVersion, Task, TaskDetail},
};

use crate::tools::{QUOTED, results::quoted_lines};

pub fn task_row(task: &Task) -> String {
    let title = task
        .title
        .as_deref()
        .map_or("(unreadable)".to_owned(), quote);
    let mut facts = vec![task.state.to_string()];
    if task.ready {
        facts.push("ready".to_owned());
    }
    if let Some(who) = &task.assignee {
        facts.push(format!("with {who}"));
    }
    facts.extend(task.waits_for.clone());
    format!("- task {} {title}: {}\n", task.id, listed(facts))
}

pub fn task_in_full(detail: &TaskDetail) -> String {
    let mut text = format!("{QUOTED}\n{}", task_row(&detail.task));
    text += &quoted_lines(&detail.description);
    if !detail.paths.is_empty() {
        let paths = listed(detail.paths.iter().map(|path| quote(path)));
        text += &format!("Paths: {paths}\n");
    }
    if let Some(notes) = &detail.notes {
        text += &format!("Notes:\n{}", quoted_lines(notes));
    }
    text + &warnings(&detail.problems, &detail.other_versions)
}

pub fn note_in_full(note: &NoteView) -> String {
    let mut text = format!("- note {}", quote(&note.name));
    if let Some(edit) = &note.updated {
        text += &format!(", last edited by {} {}", edit.by, edit.ts.relative());
    }
    text += &format!(":\n{}", quoted_lines(&note.text));
    text + &warnings(&note.problems, &note.other_versions)
}

fn warnings(problems: &[String], other_versions: &[OtherVersion]) -> String {
    let mut text = String::new();
    for problem in problems {
        text += &format!("Warning: {problem}.\n");
    }
    for version in other_versions
        .iter()
        .filter(|version| !version.is_removal())
    {
        text += &format!(
            "The version by {}, which the next edit of the text drops:\n",
            version.by
        );
        text += &quoted_lines(&version.text);
    }
    text
}
