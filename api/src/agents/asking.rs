//! Giving an agent work, which is a message to its session.

use std::time::Duration;

use parlor_sync::{Message, ShortId};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Agent, check_word};
use crate::{
    Client, Code, Result, fail,
    messages::{Draft, MessageView, Post, Show},
    nodes,
    reasons::AgentReason,
    rooms,
    workplace::Ask,
};

/// The type of the reply that ends a turn.
pub const ANSWER: &str = "answer";
/// The type of a reply that is only partial.
pub const BLOCKED: &str = "blocked";
pub const MAIN_CONVERSATION: &str = "main";
/// A message names any other conversation in its work reference, after this.
const CONVERSATION_PREFIX: &str = "conversation:";

/// Where a question goes: to a session in a room, from one of our nodes.
pub struct Address {
    pub client: Client,
    pub room: String,
    pub to: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Asked {
    /// The question's.
    pub id: Option<ShortId>,
    pub conversation_id: String,
    pub answer: Option<String>,
    pub message: Option<MessageView>,
}

pub fn work_reference(conversation: &str) -> Option<String> {
    (conversation != MAIN_CONVERSATION).then(|| format!("{CONVERSATION_PREFIX}{conversation}"))
}

pub fn conversation_of(message: &MessageView) -> &str {
    let named = message
        .work
        .as_deref()
        .and_then(|work| work.strip_prefix(CONVERSATION_PREFIX));
    named
        .filter(|id| check_word("an id", id).is_ok())
        .unwrap_or(MAIN_CONVERSATION)
}

impl Agent {
    /// From the operator, or else from the session that is asking.
    pub fn address(&self) -> Result<Address> {
        let client = if self.client.caller.agent {
            self.client.clone()
        } else {
            self.operator()?
        };
        let node = self.client.clone().call(&nodes::Status)?.fingerprint;
        Ok(Address {
            client,
            room: self.spec.room().short(),
            to: format!("{node}/{}", self.spec.name),
        })
    }

    /// As [`address`](Self::address), in another of its rooms.
    pub fn address_in(&self, room: String) -> Result<Address> {
        let mut address = self.address()?;
        let name = address.client.call(&rooms::Status { room })?.summary.name;
        if !self.spec.is_in(name.room) {
            fail!(AgentReason::AgentNotInRoom {
                agent: self.spec.name.clone(),
                room: name.to_string()
            });
        }
        address.room = name.room.to_string();
        Ok(address)
    }
}

impl Address {
    /// Posts `text`, and with `wait` returns the answer. One that is only partial is an error that holds it.
    pub fn ask(
        mut self,
        text: String,
        conversation: Option<String>,
        wait: Option<Duration>,
    ) -> Result<Asked> {
        let conversation_id = conversation.unwrap_or_else(|| MAIN_CONVERSATION.to_owned());
        check_word("a conversation's id", &conversation_id)?;
        let draft = Draft {
            text,
            kind: Some(Message::ASK.to_owned()),
            to: vec![self.to.clone()],
            work: work_reference(&conversation_id),
            ..Draft::default()
        };
        let Some(timeout) = wait else {
            let id = self.client.call(&Post::one(self.room, draft))?.ids.pop();
            return Ok(Asked {
                id,
                conversation_id,
                answer: None,
                message: None,
            });
        };
        let reply = self.wait_for_reply(draft, timeout)?;
        let is_partial = reply.kind == BLOCKED;
        let text = reply.text.clone();
        let asked = Asked {
            id: reply.re,
            conversation_id,
            answer: Some(text.clone()),
            message: Some(reply),
        };
        if is_partial {
            return Err(Code::Refused.error(text).with_data(&asked));
        }
        Ok(asked)
    }

    /// The whole of the reply that ends the agent's turn.
    fn wait_for_reply(mut self, draft: Draft, timeout: Duration) -> Result<MessageView> {
        let final_types = vec![ANSWER.to_owned(), BLOCKED.to_owned()];
        let ask = Ask {
            room: self.room.clone(),
            draft,
            timeout,
            final_types,
        };
        let reply = self.client.call(&ask)?.message;
        match reply.artifact {
            Some(id) => Ok(self
                .client
                .call(&Show {
                    room: self.room,
                    id,
                })?
                .message),
            None => Ok(reply),
        }
    }
}
