//! What a message may hold.

use parlor_api::{Result, fail};
use parlor_sync::{MAX_TEXT, Message};

const MAX_KIND: usize = 32;
const MAX_SESSION: usize = 200;
const MAX_LABEL: usize = 1024;
const MAX_RECIPIENTS: usize = 64;

/// The limits of a message. One from a peer that breaks them is not shown.
pub fn check_message(message: &Message) -> Result<()> {
    let Message {
        text,
        kind,
        to,
        work,
        attachment,
        session,
        session_name,
        ..
    } = message;
    if text.len() > MAX_TEXT {
        fail!(
            TooLarge,
            "the message has {} bytes, and the limit is 4 MiB. Offer it as a file with `parlor room send`.",
            text.len()
        );
    }
    if kind.is_empty()
        || kind.len() > MAX_KIND
        || !kind
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    {
        fail!(
            Usage,
            "a type is one word of up to {MAX_KIND} letters, digits, `-`, `_` and `.`, such as `ask`."
        );
    }
    if to.len() > MAX_RECIPIENTS {
        fail!(
            TooLarge,
            "a message can name {MAX_RECIPIENTS} recipients. Leave out --to to speak to the whole room."
        );
    }
    if to
        .iter()
        .flat_map(|to| &to.session)
        .chain([session, session_name])
        .any(|name| name.len() > MAX_SESSION)
    {
        fail!(
            TooLarge,
            "a session's id or name can have {MAX_SESSION} bytes. Use a shorter one."
        );
    }
    if work
        .iter()
        .chain(attachment.iter().map(|file| &file.name))
        .any(|label| label.len() > MAX_LABEL)
    {
        fail!(
            TooLarge,
            "a work reference or a file's name can have {MAX_LABEL} bytes. Use a shorter one."
        );
    }
    Ok(())
}
