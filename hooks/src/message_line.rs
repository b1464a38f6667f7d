//! One message as one line of a prompt. All that a peer controls is inside quotes, or is a checked word.

use parlor_api::{
    Who,
    messages::MessageView,
    rooms::RoomName,
    text::{quote_within, shell_word},
};

/// The longest line in a hook's output, in bytes.
pub const MAX_HOOK_LINE: usize = 2000;
const MAX_NAMED_RECIPIENTS: usize = 4;
const MAX_LABEL_BYTES: usize = 200;

/// `parlor` is how a command for the reader's node starts. The line has at most `limit` bytes, which must
/// be [`MAX_HOOK_LINE`] or more.
pub fn message_line(parlor: &str, room: &RoomName, message: &MessageView, limit: usize) -> String {
    let heading = heading(parlor, room, message);
    let cut_remark = format!(
        " (cut from {} bytes; all of it: {parlor} room show {} {})",
        message.size,
        shell_word(&room.room.short()),
        message.id
    );
    let space = limit.saturating_sub(heading.len() + cut_remark.len() + ": \n".len());
    let (text, is_whole) = quote_within(&message.text, space);
    if is_whole && message.artifact.is_none() {
        format!("{heading}: {text}")
    } else {
        format!("{heading}: {text}{cut_remark}")
    }
}

fn heading(parlor: &str, room: &RoomName, message: &MessageView) -> String {
    let id = message.id;
    let mut parts = vec![
        format!(
            "- {id} in {room} from {} to {}",
            message.from(),
            recipients(&message.to)
        ),
        message.kind.clone(),
    ];
    if message.urgent {
        parts.push("urgent".to_owned());
    }
    if message.ack {
        parts.push("to be acknowledged".to_owned());
    }
    if let Some(re) = message.re {
        parts.push(format!("re {re}"));
    }
    if let Some(work) = &message.work {
        parts.push(format!("work {}", quoted_label(work)));
    }
    if let Some(file) = &message.file {
        let kind = if file.folder { "folder" } else { "file" };
        parts.push(format!(
            "offers {kind} {} of {} bytes (fetch: {parlor} room get {} {id})",
            quoted_label(&file.name),
            file.size,
            room.room.short()
        ));
    }
    parts.join(", ")
}

fn quoted_label(label: &str) -> String {
    quote_within(label, MAX_LABEL_BYTES).0
}

/// The reader's own node comes first.
fn recipients(to: &[Who]) -> String {
    if to.is_empty() {
        return "everyone".to_owned();
    }
    let mut to: Vec<&Who> = to.iter().collect();
    to.sort_by_key(|who| !who.is_self());
    let names = to.iter().map(ToString::to_string).collect();
    at_most(MAX_NAMED_RECIPIENTS, names).join(" and ")
}

/// The first `limit` of `names`, and then how many more there are.
pub fn at_most(limit: usize, mut names: Vec<String>) -> Vec<String> {
    if names.len() > limit {
        let more = names.len() - limit;
        names.truncate(limit);
        names.push(format!("{more} more"));
    }
    names
}
