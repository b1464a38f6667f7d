//! From a draft, which has names as people type them, to a message.

use parlor_api::{Result, messages::Draft, reasons::MessageReason};
use parlor_sync::{Message, Recipient, ShortId};

use crate::{
    core::{Room, State, check_message},
    sessions::Session,
};

const DEFAULT_KIND: &str = "info";

/// Turns names into fingerprints, and checks the limits.
pub fn compose(state: &State, room: &Room, session: &Session, draft: Draft) -> Result<Message> {
    let mut to = Vec::new();
    for who in &draft.to {
        to.push(recipient(state, room, who)?);
    }
    to.dedup();
    let re = draft.re.as_deref().map(parse_reply_id).transpose()?;
    if let Some(re) = re {
        let author = author_of(state, room, re)?;
        if to.is_empty() {
            to.push(author);
        }
    }
    let message = Message {
        session: session.id.clone(),
        session_name: session.name_in(state, room),
        kind: draft.kind.as_deref().unwrap_or(DEFAULT_KIND).to_lowercase(),
        to,
        urgent: draft.urgent,
        ack: draft.ack,
        due: None,
        re,
        work: draft.work,
        hops: session.hops,
        text: draft.text,
        attachment: None,
    };
    check_message(&message)?;
    Ok(message)
}

fn recipient(state: &State, room: &Room, who: &str) -> Result<Recipient> {
    let (member, session) = state.resolve_member(room, who)?;
    Ok(Recipient {
        fingerprint: member.fingerprint(),
        session,
    })
}

fn parse_reply_id(text: &str) -> Result<ShortId> {
    text.parse::<ShortId>().map_err(|cause| {
        let cause = cause.to_string();
        MessageReason::BadReplyId { cause }.into()
    })
}

/// The session that wrote a message, as a recipient.
fn author_of(state: &State, room: &Room, id: ShortId) -> Result<Recipient> {
    let row = state.find_message(room, id)?;
    let message = state.view(room, &row, 0)?;
    Ok(Recipient {
        fingerprint: message.author,
        session: Some(message.session),
    })
}
