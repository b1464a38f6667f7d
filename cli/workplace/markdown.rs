//! An export as Markdown, in which a peer's text stays text.

use parlor_api::{
    messages::MessageView,
    text::{listed, printable, printable_lines},
    workflows::export::Item,
    workplace::{NoteView, OtherVersion, TaskDetail},
};

/// The characters that could start markup, a link or a mention.
const MARKUP: &str = "\\`*_[]<>&~|#!:@";
const SHORTEST_FENCE: usize = 3;

pub fn render(item: &Item) -> String {
    match item {
        Item::Room {
            title, description, ..
        } => format!(
            "# {}\n\n{}\n## Messages\n",
            inline(title),
            fenced(description)
        ),
        Item::Message(message) => render_message(message),
        Item::Task(task) => render_task(task),
        Item::Note(note) => render_note(note),
    }
}

fn render_message(message: &MessageView) -> String {
    let mut facts = vec![
        message.kind.clone(),
        message.ts.to_string(),
        message.id.to_string(),
    ];
    if !message.to.is_empty() {
        let recipients = listed(message.to.iter().map(ToString::to_string));
        facts.push(format!("to {recipients}"));
    }
    if let Some(question) = message.re {
        facts.push(format!("re {question}"));
    }
    facts.extend(message.work.clone());
    if let Some(file) = &message.file {
        facts.push(format!("offers {}", file.name));
    }
    let author = inline(&message.from().to_string());
    let facts = inline(&facts.join(", "));
    format!("**{author}** ({facts})\n\n{}", fenced(&message.text))
}

fn render_task(detail: &TaskDetail) -> String {
    let task = &detail.task;
    let mut facts = vec![task.id.to_string(), task.state.to_string()];
    facts.extend(task.assignee.as_ref().map(ToString::to_string));
    facts.extend(task.depends_on.iter().map(|on| format!("after {on}")));
    let title = inline(task.title.as_deref().unwrap_or("(unreadable)"));

    let mut text = format!("## Task: {title}\n\n{}\n\n", inline(&facts.join(", ")));
    text += &fenced(&detail.description);
    text += &render_versions(&detail.other_versions);
    text + &fenced(detail.notes.as_deref().unwrap_or_default())
}

fn render_note(note: &NoteView) -> String {
    let heading = format!("## Note: {}\n\n", inline(&note.name));
    heading + &fenced(&note.text) + &render_versions(&note.other_versions)
}

fn render_versions(versions: &[OtherVersion]) -> String {
    let mut text = String::new();
    for version in versions.iter().filter(|version| !version.is_removal()) {
        let writer = inline(&version.by.to_string());
        text += &format!(
            "\nAnother version, by {writer}:\n\n{}",
            fenced(&version.text)
        );
    }
    text
}

/// A peer's words on one line, with no markup left in them.
fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        if MARKUP.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A peer's text in a code block that nothing in it can close.
fn fenced(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(SHORTEST_FENCE.max(longest_run + 1));
    let lines: String = printable_lines(text).map(|line| line + "\n").collect();
    format!("{fence}text\n{lines}{fence}\n")
}
