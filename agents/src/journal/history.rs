//! What an agent's steps add up to. Nothing here calls the daemon.

use std::collections::HashMap;

use genai::chat::ChatMessage;
use parlor_api::{Code, DeliveryPosition, Result, agents::Totals, time::Time};
use parlor_sync::RoomId;

use super::{OpenTurn, Outline, Step, TimedStep, Work, open_turn::ERASED};
use crate::memory::{Conversation, Turn};

#[derive(Default)]
pub struct History {
    pub totals: Totals,
    pub open: Option<OpenTurn>,
    /// How far the mailbox has been dealt with.
    pub position: DeliveryPosition,
    /// What is said in one room is never context in another.
    conversations: HashMap<(RoomId, String), Conversation>,
}

fn conversation_key(work: &Work) -> (RoomId, String) {
    (work.room, work.conversation.clone())
}

impl History {
    /// The open turn, and the conversation that it continues.
    pub fn current(&self) -> Result<(&OpenTurn, &Conversation)> {
        let open = self.open.as_ref();
        let conversation =
            open.and_then(|open| self.conversations.get(&conversation_key(&open.work)));
        open.zip(conversation)
            .ok_or_else(|| Code::Failed.error("the agent is in no turn."))
    }

    /// The room of the open turn.
    pub fn room(&self) -> Result<RoomId> {
        let (open, _) = self.current()?;
        Ok(open.work.room)
    }

    pub(super) fn apply(&mut self, TimedStep { ts, step }: TimedStep) {
        self.totals.steps += 1;
        self.totals.last_active = Some(ts);
        match step {
            Step::Started { .. } => {
                self.totals.last_stop = None;
                if let Some(open) = &mut self.open {
                    open.interrupted = true;
                }
            }
            Step::Stopped { why } => self.totals.last_stop = Some(why),
            Step::Began { work, prompt, .. } => _ = self.begin_turn(ts, work, prompt),
            Step::Ended { stopped, .. } => self.end_turn(stopped),
            Step::Erased {
                outline: Outline::Began { work },
            } => {
                let open = self.begin_turn(ts, work, ERASED.to_owned());
                open.work_is_erased = true;
                open.erased_steps = 1;
            }
            Step::Erased {
                outline: Outline::Ended,
            } => self.end_turn(None),
            Step::Erased { outline } => self.apply_erased(outline),
            step => self.apply_within_turn(step),
        }
        self.totals.in_turn = self.open.is_some();
    }

    fn begin_turn(&mut self, ts: Time, work: Work, prompt: String) -> &mut OpenTurn {
        self.totals.turns += 1;
        self.totals.auto_turns = if work.automatic {
            self.totals.auto_turns + 1
        } else {
            0
        };
        if let Some((position, _)) = work.message {
            self.position = position;
        }
        self.conversations
            .entry(conversation_key(&work))
            .or_default();
        let turn = Turn {
            ts,
            first_step: self.totals.steps - 1,
            messages: vec![ChatMessage::user(prompt)],
        };
        self.open.insert(OpenTurn::new(work, turn))
    }

    fn end_turn(&mut self, stopped: Option<String>) {
        // The totals cannot be erased, and the words of a provider or a harness may repeat the prompt.
        self.totals.last_stop = stopped.and_then(|why| why.split(": ").next().map(str::to_owned));
        if let Some(open) = self.open.take() {
            let conversation = self
                .conversations
                .entry(conversation_key(&open.work))
                .or_default();
            conversation.turns.push(open.closed());
        }
    }

    fn apply_within_turn(&mut self, step: Step) {
        let Some(open) = &mut self.open else { return };
        let conversation = self
            .conversations
            .entry(conversation_key(&open.work))
            .or_default();
        match step {
            Step::News { text } => open.add_news(&text),
            Step::Answered { message, usage } => {
                self.totals.usage += usage;
                open.add_answer(message);
            }
            Step::Calling { .. } => open.calling = true,
            Step::Returned { result, .. } => open.add_result(result),
            Step::Summarized {
                turns,
                memory,
                usage,
            } => {
                self.totals.usage += usage;
                conversation.drop_oldest(turns);
                conversation.memory = memory;
            }
            Step::Allotted { tokens, .. } => self.totals.allotted_tokens += tokens,
            Step::Delegated(delegation) => open.delegations.push(delegation),
            Step::Heard { delegations, text } => {
                open.forget_delegations(&delegations);
                open.turn.messages.push(ChatMessage::user(text));
            }
            Step::HarnessSession { id } => conversation.harness_session = Some(id),
            Step::Harness { text, tool, usage } => {
                self.totals.usage += usage;
                open.iterations += u32::from(tool.is_some());
                if let Some(text) = text {
                    open.said = text;
                }
            }
            _ => {}
        }
    }

    /// Counts an erased step, and leaves a history that providers accept without it.
    fn apply_erased(&mut self, outline: Outline) {
        let Some(open) = &mut self.open else { return };
        let conversation = self
            .conversations
            .entry(conversation_key(&open.work))
            .or_default();
        open.erased_steps += 1;
        // The harness's own history still has it, so that session is not resumed.
        conversation.harness_session = None;
        match outline {
            Outline::Answered { usage } => {
                self.totals.usage += usage;
                open.iterations += 1;
            }
            Outline::Calling if open.calls.is_empty() => open.warn_of_erased_calls(),
            Outline::Calling => open.calling = true,
            Outline::Returned => open.add_result(ERASED.to_owned()),
            Outline::Summarized { turns, usage } => {
                self.totals.usage += usage;
                conversation.drop_oldest(turns);
            }
            Outline::Heard { delegations } => {
                open.forget_delegations(&delegations);
                if open.is_answered() {
                    open.turn.messages.push(ChatMessage::user(ERASED));
                }
            }
            Outline::Harness { tool, usage } => {
                self.totals.usage += usage;
                if tool.is_some() {
                    open.iterations += 1;
                    open.warn_of_erased_calls();
                }
            }
            _ => {}
        }
    }
}
