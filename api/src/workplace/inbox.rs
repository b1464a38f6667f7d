//! Questions, acknowledgements, and what is still owed for them.

use std::time::Duration;

use parlor_sync::ShortId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    call,
    messages::{Draft, MessageView, Shown, Unreached},
};

/// Posts a question, and waits for a recipient's reply. If it is urgent and wakes nobody, that is reported at once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    pub room: String,
    pub draft: Draft,
    pub timeout: Duration,
    /// If there are any, the answer is of one of these types, and from the very session that was asked.
    #[serde(default)]
    pub final_types: Vec<String>,
}
call!(Ask, "room/ask", Anyone => Shown, progress Unreached, waits |ask| ask.timeout);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ack {
    pub room: String,
    pub id: ShortId,
}
call!(Ack, "room/ack", Anyone => Receipt);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub id: ShortId,
}

/// What is addressed to the caller and still unread, unanswered or unacknowledged.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub room: Option<String>,
    pub limit: usize,
}
call!(Inbox, "room/inbox", Anyone => Owed);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Owed {
    /// Oldest first.
    pub messages: Vec<OwedMessage>,
    pub more: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct OwedMessage {
    #[serde(flatten)]
    pub message: MessageView,
    pub owed: Needs,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Needs {
    Answer,
    Ack,
    Read,
}

/// The latest questions in a room that nobody has answered, oldest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OpenQuestions {
    pub room: String,
    pub limit: usize,
}
call!(OpenQuestions, "room/questions", Anyone => Vec<MessageView>);
