//! Each thing that an agent does is a step, and its state is its steps added up.

use std::{collections::HashMap, ops::AddAssign};

use genai::chat::{ChatMessage, ToolCall, ToolResponse};
use parlor_api::{
    Client, Code, DeliveryPosition, Explain, Result,
    journals::{Append, Check, Revision, Steps},
    messages::{Draft, Post},
    time::Time,
};
use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};

use crate::{
    mailbox,
    memory::{Conversation, Memory, Turn},
    registry::persistently,
};

/// Stands where a provider needs a message that is gone.
const ERASED: &str = "(erased)";
const CALLS_ERASED: &str = "Parlor: what you did in this turn was erased, with text that was redacted or has \
                            expired. Your calls did run: check before you repeat any.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// The daemon reads some fields, to erase a step with the room text that it holds: see its `journals::step`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Step {
    /// A process has taken the agent up.
    Started {
        pid: u32,
    },
    /// `prompt` is the work's `text` as the model is given it.
    Began {
        work: Work,
        from: String,
        text: String,
        prompt: String,
    },
    /// What is new in the room, which the model is given before the work.
    News {
        text: String,
    },
    /// One answer of the model, which may call tools.
    Answered {
        message: ChatMessage,
        usage: Usage,
    },
    /// The first unanswered call is about to run.
    Calling {
        tool: String,
        arguments: serde_json::Value,
    },
    Returned {
        tool: String,
        result: String,
        failed: bool,
    },
    Retrying {
        cause: String,
        pause_ms: u64,
    },
    /// The conversation's oldest `turns` are now only in `memory`.
    Summarized {
        turns: usize,
        memory: Memory,
        usage: Usage,
    },
    /// Tokens of its budget have gone to a child.
    Allotted {
        child: String,
        tokens: u64,
    },
    Delegated(Errand),
    /// Children have answered these messages, or never will.
    Heard {
        errands: Vec<ShortId>,
        text: String,
    },
    /// The harness keeps the conversation under this id.
    HarnessSession {
        id: String,
    },
    /// What a harness said or called, or a count of its tokens.
    Harness {
        text: Option<String>,
        tool: Option<String>,
        usage: Usage,
    },
    /// `stopped` says why, if the answer is only partial.
    Ended {
        text: String,
        stopped: Option<String>,
        /// The message in which the answer went to the room.
        posted: Option<ShortId>,
    },
    Stopped {
        why: String,
    },
    /// A step that held text which has since been redacted or has expired, or that was made from such text.
    Erased {
        outline: Outline,
    },
}

/// What is left of an erased step.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Outline {
    Began {
        work: Work,
    },
    News,
    Answered {
        usage: Usage,
    },
    Calling,
    Returned,
    Summarized {
        turns: usize,
        usage: Usage,
    },
    Heard {
        errands: Vec<ShortId>,
    },
    HarnessSession,
    Harness {
        tool: Option<String>,
        usage: Usage,
    },
    Ended,
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
pub struct Timed {
    pub ts: Time,
    #[serde(flatten)]
    pub step: Step,
}

/// What a turn is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub room: RoomId,
    pub conversation: String,
    /// None when the agent starts by itself.
    pub message: Option<(DeliveryPosition, ShortId)>,
    /// Neither a person nor its parent asked for it.
    pub automatic: bool,
}

/// A message to a child, whose answer is awaited.
#[derive(Clone, Serialize, Deserialize)]
pub struct Errand {
    pub child: String,
    pub name: String,
    pub message: ShortId,
}

/// What lists show, kept beside the steps so that they need not be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub steps: u64,
    pub turns: u64,
    /// Automatic turns in a row.
    pub auto_turns: u32,
    #[serde(flatten)]
    pub usage: Usage,
    pub allotted_tokens: u64,
    pub in_turn: bool,
    /// Why its last turn or process ended early.
    pub last_stop: Option<String>,
    pub last_active: Option<Time>,
}

/// The turn that is under way.
pub struct Open {
    pub work: Work,
    pub turn: Turn,
    pub iterations: u32,
    /// The calls of the last answer that have no result yet, and whether the first of them was started.
    pub calls: Vec<ToolCall>,
    pub calling: bool,
    /// An earlier process began it.
    pub interrupted: bool,
    pub errands: Vec<Errand>,
    /// The last thing that the model said.
    pub said: String,
    /// How many of its steps are erased.
    pub erased_steps: usize,
    /// The message that asked for it is erased.
    pub work_is_erased: bool,
}

pub struct Journal {
    client: Client,
    agent: String,
    pub tally: Tally,
    pub open: Option<Open>,
    /// How far the mailbox has been dealt with.
    pub mark: DeliveryPosition,
    /// The erasures that these fields reflect.
    seen: Revision,
    /// What is said in one room is never context in another.
    conversations: HashMap<(RoomId, String), Conversation>,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
    }
}

impl Tally {
    pub fn spent(&self) -> u64 {
        self.usage.total() + self.allotted_tokens
    }
}

/// Hands `each` the agent's steps from number `from` on, and with `follow` those to come.
pub fn read(
    client: &mut Client,
    agent: &str,
    from: u64,
    follow: bool,
    mut each: impl FnMut(Timed) -> Result<()>,
) -> Result<()> {
    client.stream(
        &Steps {
            agent: agent.to_owned(),
            from,
            follow,
        },
        |step| {
            each(
                serde_json::from_str(&step)
                    .explain(Code::Version, "a newer Parlor wrote this agent's steps")?,
            )
        },
    )
}

impl Journal {
    /// Only whoever holds the agent's lock may record.
    pub fn open(mut client: Client, agent: &str) -> Result<Self> {
        let mut journal = Self {
            seen: client.call(&Check {
                agent: agent.to_owned(),
            })?,
            client: client.clone(),
            agent: agent.to_owned(),
            tally: Tally::default(),
            open: None,
            mark: DeliveryPosition::default(),
            conversations: HashMap::new(),
        };
        read(&mut client, agent, 0, false, |timed| {
            journal.apply(timed);
            Ok(())
        })?;
        Ok(journal)
    }

    /// Forgets what has been redacted or has expired, and returns whether there was any. Call it before
    /// anything of the history leaves this process, and before room text is fetched for it.
    pub fn forget_erased(&mut self) -> Result<bool> {
        let check = Check {
            agent: self.agent.clone(),
        };
        let now = persistently(&mut self.client, |client| client.call(&check))?;
        if now.erasures == self.seen.erasures {
            self.seen = now;
            return Ok(false);
        }
        *self = persistently(&mut self.client, |client| {
            Self::open(client.clone(), &check.agent)
        })?;
        Ok(true)
    }

    /// The step is on disk when this returns.
    pub fn record(&mut self, step: Step) -> Result<()> {
        let (timed, at) = (
            Timed {
                ts: Time::now(),
                step,
            },
            self.tally.steps,
        );
        let step = serde_json::to_string(&timed).explain(Code::Failed, "cannot record a step")?;
        self.apply(timed);
        let tally =
            serde_json::to_string(&self.tally).explain(Code::Failed, "cannot record a step")?;
        let append = Append {
            agent: self.agent.clone(),
            at,
            step,
            tally,
            seen: Some(self.seen),
        };
        persistently(&mut self.client, |client| client.call(&append))
    }

    /// Posts the open turn's answer as `session`, and closes the turn. A crash between the two posts nothing twice.
    pub fn end_turn(&mut self, session: &mut Client, mut stopped: Option<String>) -> Result<()> {
        if stopped.is_some() {
            // What it had said may be old by now.
            self.forget_erased()?;
        }
        let Some(Open {
            work,
            said,
            work_is_erased,
            ..
        }) = &self.open
        else {
            return Ok(());
        };
        let op = Some(format!("{}/{}", self.agent, self.tally.turns));
        let mut posted = None;
        if !work_is_erased && let Some(draft) = mailbox::reply(work, said, stopped.as_deref()) {
            let post = Post::one(work.room.to_string(), Draft { op, ..draft });
            match persistently(session, |session| session.call(&post)) {
                Ok(receipt) => posted = receipt.ids.first().copied(),
                Err(error) if error.code == Code::Unreachable => return Err(error),
                Err(error) if error.code == Code::OpConflict => {}
                Err(error) => stopped = Some(format!("its answer could not be posted: {error}")),
            }
        }
        self.record(Step::Ended {
            text: said.clone(),
            stopped,
            posted,
        })
    }

    /// The open turn, and the conversation that it continues.
    pub fn current(&self) -> Result<(&Open, &Conversation)> {
        let open = self.open.as_ref();
        let conversation = open.and_then(|open| self.conversations.get(&open.work.key()));
        open.zip(conversation)
            .ok_or_else(|| Code::Failed.error("the agent is in no turn."))
    }

    fn apply(&mut self, Timed { ts, step }: Timed) {
        self.tally.steps += 1;
        self.tally.last_active = Some(ts);
        match step {
            Step::Started { .. } => {
                self.tally.last_stop = None;
                self.open
                    .iter_mut()
                    .for_each(|open| open.interrupted = true);
            }
            Step::Stopped { why } => self.tally.last_stop = Some(why),
            Step::Began { work, prompt, .. } => self.begin(ts, work, prompt),
            Step::Ended { stopped, .. } => self.end(stopped),
            Step::Erased {
                outline: Outline::Began { work },
            } => {
                self.begin(ts, work, ERASED.to_owned());
                self.open
                    .iter_mut()
                    .for_each(|open| (open.work_is_erased, open.erased_steps) = (true, 1));
            }
            Step::Erased {
                outline: Outline::Ended,
            } => self.end(None),
            Step::Erased { outline } => self.advance_past(outline),
            step => self.advance(step),
        }
        self.tally.in_turn = self.open.is_some();
    }

    fn begin(&mut self, ts: Time, work: Work, prompt: String) {
        self.tally.turns += 1;
        self.tally.auto_turns = if work.automatic {
            self.tally.auto_turns + 1
        } else {
            0
        };
        self.mark = work.message.map_or(self.mark, |(mark, _)| mark);
        self.conversations.entry(work.key()).or_default();
        let (calls, errands, said) = Default::default();
        let turn = Turn {
            ts,
            first_step: self.tally.steps - 1,
            messages: vec![ChatMessage::user(prompt)],
        };
        self.open = Some(Open {
            work,
            turn,
            iterations: 0,
            calls,
            calling: false,
            interrupted: false,
            errands,
            said,
            erased_steps: 0,
            work_is_erased: false,
        });
    }

    fn end(&mut self, stopped: Option<String>) {
        // A tally cannot be erased, and the words of a provider or a harness may repeat the prompt.
        self.tally.last_stop = stopped.and_then(|why| why.split(": ").next().map(str::to_owned));
        if let Some(open) = self.open.take() {
            self.conversations
                .entry(open.work.key())
                .or_default()
                .turns
                .push(open.closed());
        }
    }

    fn advance(&mut self, step: Step) {
        let Some(open) = &mut self.open else { return };
        let conversation = self.conversations.entry(open.work.key()).or_default();
        match step {
            Step::News { text } => open
                .turn
                .set_prompt(format!("{text}\n\n{}", open.turn.prompt())),
            Step::Answered { message, usage } => {
                self.tally.usage += usage;
                open.answered(message);
            }
            Step::Calling { .. } => open.calling = true,
            Step::Returned { result, .. } => open.returned(result),
            Step::Summarized {
                turns,
                memory,
                usage,
            } => {
                self.tally.usage += usage;
                conversation
                    .turns
                    .drain(..turns.min(conversation.turns.len()));
                conversation.memory = memory;
            }
            Step::Allotted { tokens, .. } => self.tally.allotted_tokens += tokens,
            Step::Delegated(errand) => open.errands.push(errand),
            Step::Heard { errands, text } => {
                open.errands
                    .retain(|errand| !errands.contains(&errand.message));
                open.turn.messages.push(ChatMessage::user(text));
            }
            Step::HarnessSession { id } => conversation.harness_session = Some(id),
            Step::Harness { text, tool, usage } => {
                self.tally.usage += usage;
                open.iterations += u32::from(tool.is_some());
                open.said = text.unwrap_or(std::mem::take(&mut open.said));
            }
            _ => {}
        }
    }

    /// Counts an erased step, and leaves a history that providers accept without it.
    fn advance_past(&mut self, outline: Outline) {
        let Some(open) = &mut self.open else { return };
        let conversation = self.conversations.entry(open.work.key()).or_default();
        open.erased_steps += 1;
        // The harness's own history still has it, so that session is not resumed.
        conversation.harness_session = None;
        match outline {
            Outline::Answered { usage } => {
                self.tally.usage += usage;
                open.iterations += 1;
            }
            Outline::Calling if open.calls.is_empty() => open.warn_of_erased_calls(),
            Outline::Calling => open.calling = true,
            Outline::Returned => open.returned(ERASED.to_owned()),
            Outline::Summarized { turns, usage } => {
                self.tally.usage += usage;
                conversation
                    .turns
                    .drain(..turns.min(conversation.turns.len()));
            }
            Outline::Heard { errands } => {
                open.errands
                    .retain(|errand| !errands.contains(&errand.message));
                if open.is_answered() {
                    open.turn.messages.push(ChatMessage::user(ERASED));
                }
            }
            Outline::Harness { tool, usage } => {
                self.tally.usage += usage;
                if tool.is_some() {
                    open.iterations += 1;
                    open.warn_of_erased_calls();
                }
            }
            _ => {}
        }
    }
}

impl Work {
    fn key(&self) -> (RoomId, String) {
        (self.room, self.conversation.clone())
    }
}

impl Open {
    fn answered(&mut self, mut message: ChatMessage) {
        self.iterations += 1;
        self.calls = message.content.tool_calls().into_iter().cloned().collect();
        let said = message
            .content
            .joined_texts()
            .filter(|text| !text.trim().is_empty());
        // Providers refuse a history that has an empty answer, or arguments that are no object.
        if said.is_none() && self.calls.is_empty() {
            message = ChatMessage::assistant("(nothing to say)");
        }
        for part in &mut message.content {
            if let genai::chat::ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = serde_json::json!({});
            }
        }
        self.said = said.unwrap_or(std::mem::take(&mut self.said));
        self.turn.messages.push(message);
    }

    /// The results of one answer's calls share a message.
    fn returned(&mut self, result: String) {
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

    fn warn_of_erased_calls(&mut self) {
        let asked = self.turn.prompt();
        if !asked.ends_with(CALLS_ERASED) {
            self.turn.set_prompt(format!("{asked}\n\n{}", CALLS_ERASED));
        }
    }

    /// Whether the model has had the last word.
    pub fn is_answered(&self) -> bool {
        let last = self.turn.messages.last();
        self.calls.is_empty()
            && last.is_some_and(|last| last.role == genai::chat::ChatRole::Assistant)
    }

    /// The turn as history, in which every call has a result and the model spoke last.
    fn closed(mut self) -> Turn {
        if self.work_is_erased {
            return Turn {
                messages: Vec::new(),
                ..self.turn
            };
        }
        while !self.calls.is_empty() {
            self.returned("The turn was stopped before this call returned.".to_owned());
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
