//! One message as one line of a prompt. All that a peer controls is inside quotes, or is a checked word.

use std::fmt::Write;

use parlor_api::{
    Who,
    messages::MessageView,
    rooms::RoomName,
    text::{quote_within, shell_word},
};

/// The longest row in a hook's output, in bytes.
pub const MAX_ROW: usize = 2000;
const NAMED_RECIPIENTS: usize = 4;

/// `parlor` is how a command for the reader's node starts. The row has at most `limit` bytes, which must
/// be [`MAX_ROW`] or more.
pub fn row(parlor: &str, room: &RoomName, message: &MessageView, limit: usize) -> String {
    let (id, short) = (message.id, room.room.short());
    let mut row = format!(
        "- {id} in {room} from {} to {}, {}",
        message.from(),
        recipients(&message.to),
        message.kind
    );
    for (set, flag) in [
        (message.urgent, ", urgent"),
        (message.ack, ", to be acknowledged"),
    ] {
        row.push_str(if set { flag } else { "" });
    }
    message
        .re
        .iter()
        .for_each(|re| _ = write!(row, ", re {re}"));
    message
        .work
        .iter()
        .for_each(|work| _ = write!(row, ", work {}", quote_within(work, 200).0));
    if let Some(file) = &message.file {
        let (kind, name) = (
            if file.folder { "folder" } else { "file" },
            quote_within(&file.name, 200).0,
        );
        _ = write!(
            row,
            ", offers {kind} {name} of {} bytes (fetch: {parlor} room get {short} {id})",
            file.size
        );
    }
    let cut = format!(
        " (cut from {} bytes; all of it: {parlor} room show {} {id})",
        message.size,
        shell_word(&short)
    );
    let (text, whole) = quote_within(
        &message.text,
        limit.saturating_sub(row.len() + cut.len() + 3),
    );
    format!(
        "{row}: {text}{}",
        if whole && message.artifact.is_none() {
            ""
        } else {
            &cut
        }
    )
}

fn recipients(to: &[Who]) -> String {
    let mut to: Vec<&Who> = to.iter().collect();
    to.sort_by_key(|who| !who.is_self());
    let mut names: Vec<String> = to
        .iter()
        .take(NAMED_RECIPIENTS)
        .map(ToString::to_string)
        .collect();
    names.extend(
        (to.len() > NAMED_RECIPIENTS).then(|| format!("{} more", to.len() - NAMED_RECIPIENTS)),
    );
    if names.is_empty() {
        "everyone".to_owned()
    } else {
        names.join(" and ")
    }
}
