//! What a message may hold.

use parlor_api::{Result, fail, reasons::MessageReason};
use parlor_sync::{MAX_TEXT, Message};

const MAX_KIND: usize = 32;
const MAX_SESSION: usize = 200;
const MAX_LABEL: usize = 1024;
const MAX_RECIPIENTS: usize = 64;

/// The limits of a message. One from a peer that breaks them is not shown.
pub fn check_message(message: &Message) -> Result<()> {
    if message.text.len() > MAX_TEXT {
        fail!(MessageReason::TooLong {
            bytes: message.text.len()
        });
    }
    check_kind(&message.kind)?;
    if message.to.len() > MAX_RECIPIENTS {
        fail!(MessageReason::TooManyRecipients {
            limit: MAX_RECIPIENTS
        });
    }
    check_session_names(message)?;
    check_labels(message)
}

fn check_kind(kind: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if kind.is_empty() || kind.len() > MAX_KIND || !kind.chars().all(is_allowed) {
        fail!(
            Usage,
            "a type is one word of up to {MAX_KIND} letters, digits, `-`, `_` and `.`, such as `ask`."
        );
    }
    Ok(())
}

fn check_session_names(message: &Message) -> Result<()> {
    let of_recipients = message.to.iter().flat_map(|to| &to.session);
    let mut names = of_recipients.chain([&message.session, &message.session_name]);
    if names.any(|name| name.len() > MAX_SESSION) {
        fail!(
            TooLarge,
            "a session's id or name can have {MAX_SESSION} bytes. Use a shorter one."
        );
    }
    Ok(())
}

fn check_labels(message: &Message) -> Result<()> {
    let file_name = message.attachment.as_ref().map(|file| &file.name);
    let mut labels = message.work.iter().chain(file_name);
    if labels.any(|label| label.len() > MAX_LABEL) {
        fail!(
            TooLarge,
            "a work reference or a file's name can have {MAX_LABEL} bytes. Use a shorter one."
        );
    }
    Ok(())
}
