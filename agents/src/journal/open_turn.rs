//! The turn that is under way.

use genai::chat::{ChatMessage, ChatRole, ContentPart, ToolCall, ToolResponse};
use parlor_sync::ShortId;

use super::{Delegation, Work};
use crate::memory::Turn;

/// Stands where a provider needs a message that is gone.
pub const ERASED: &str = "(erased)";
const CALLS_ERASED: &str = "Parlor: what you did in this turn was erased, with text that was redacted or has \
                            expired. Your calls did run: check before you repeat any.";

pub struct OpenTurn {
    pub work: Work,
    pub turn: Turn,
    pub iterations: u32,
    /// The calls of the last answer that have no result yet.
    pub calls: Vec<ToolCall>,
    /// The first of those was started.
    pub calling: bool,
    /// An earlier process began it.
    pub interrupted: bool,
    /// What its children have yet to answer.
    pub delegations: Vec<Delegation>,
    /// The last thing that the model said.
    pub said: String,
    /// How many of its steps are erased.
    pub erased_steps: usize,
    /// The message that asked for it is erased.
    pub work_is_erased: bool,
}

impl OpenTurn {
    pub(super) fn new(work: Work, turn: Turn) -> Self {
        Self {
            work,
            turn,
            iterations: 0,
            calls: Vec::new(),
            calling: false,
            interrupted: false,
            delegations: Vec::new(),
            said: String::new(),
            erased_steps: 0,
            work_is_erased: false,
        }
    }

    pub(super) fn add_news(&mut self, news: &str) {
        let work = self.turn.prompt();
        self.turn.set_prompt(format!("{news}\n\n{work}"));
    }

    /// Providers refuse a history that has an empty answer, or arguments that are no object.
    pub(super) fn add_answer(&mut self, mut message: ChatMessage) {
        self.iterations += 1;
        self.calls = message.content.tool_calls().into_iter().cloned().collect();
        let text = message.content.joined_texts().unwrap_or_default();
        if !text.trim().is_empty() {
            self.said = text;
        } else if self.calls.is_empty() {
            message = ChatMessage::assistant("(nothing to say)");
        }
        for part in &mut message.content {
            if let ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = serde_json::json!({});
            }
        }
        self.turn.messages.push(message);
    }

    pub(super) fn forget_delegations(&mut self, answered: &[ShortId]) {
        self.delegations
            .retain(|delegation| !answered.contains(&delegation.message));
    }

    /// The results of one answer's calls share a message.
    pub(super) fn add_result(&mut self, result: String) {
        if self.calls.is_empty() {
            return;
        }
        let response = ToolResponse::from_tool_call(&self.calls.remove(0), result);
        self.calling = false;
        match self
            .turn
            .messages
            .last_mut()
            .filter(|last| last.content.contains_tool_response())
        {
            Some(last) => last.content.push(response),
            None => self.turn.messages.push(response.into()),
        }
    }

    pub(super) fn warn_of_erased_calls(&mut self) {
        let asked = self.turn.prompt();
        if !asked.ends_with(CALLS_ERASED) {
            self.turn.set_prompt(format!("{asked}\n\n{CALLS_ERASED}"));
        }
    }

    /// Whether the model has had the last word.
    pub fn is_answered(&self) -> bool {
        let last = self.turn.messages.last();
        self.calls.is_empty() && last.is_some_and(|last| last.role == ChatRole::Assistant)
    }

    /// The turn as history, in which every call has a result and the model spoke last.
    pub(super) fn closed(mut self) -> Turn {
        if self.work_is_erased {
            return Turn {
                messages: Vec::new(),
                ..self.turn
            };
        }
        while !self.calls.is_empty() {
            self.add_result("The turn was stopped before this call returned.".to_owned());
        }
        if !self.is_answered() {
            let why = if self.erased_steps > 0 {
                ERASED
            } else {
                "(stopped before the answer)"
            };
            self.turn.messages.push(ChatMessage::assistant(why));
        }
        self.turn
    }
}
