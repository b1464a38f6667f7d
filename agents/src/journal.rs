//! Each thing that an agent does is a step, and its state is its steps added up.

use std::{collections::HashMap, ops::AddAssign};

use genai::chat::{ChatMessage, ToolCall, ToolResponse};
use parlor_node::{
    Code, Explain, Result,
    api::{
        Client, Mark,
        journals::{Append, Steps},
        messages::{Draft, Post},
    },
    clock::Time,
};
use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};

use crate::{
    mailbox,
    memory::{Conversation, Memory, Turn},
    registry::persistently,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Step {
    /// A process has taken the agent up.
    Started {
        pid: u32,
    },
    /// `prompt` is all that the model is given: the room's news, and the work's `text`.
    Began {
        work: Work,
        from: String,
        text: String,
        prompt: String,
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
    },
    Stopped {
        why: String,
    },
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
    pub message: Option<(Mark, ShortId)>,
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
}

pub struct Journal {
    client: Client,
    agent: String,
    pub tally: Tally,
    pub open: Option<Open>,
    /// How far the mailbox has been dealt with.
    pub mark: Mark,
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
    client.stream(&Steps { agent: agent.to_owned(), from, follow }, |step| {
        each(serde_json::from_str(&step).explain(Code::Version, "a newer Parlor wrote this agent's steps")?)
    })
}

impl Journal {
    /// Only whoever holds the agent's lock may record.
    pub fn open(mut client: Client, agent: &str) -> Result<Self> {
        let (tally, mark, conversations) = Default::default();
        let mut journal =
            Self { client: client.clone(), agent: agent.to_owned(), tally, open: None, mark, conversations };
        read(&mut client, agent, 0, false, |timed| {
            journal.apply(timed);
            Ok(())
        })?;
        Ok(journal)
    }

    /// The step is on disk when this returns.
    pub fn record(&mut self, step: Step) -> Result<()> {
        let (timed, at) = (Timed { ts: Time::now(), step }, self.tally.steps);
        let step = serde_json::to_string(&timed).explain(Code::Failed, "cannot record a step")?;
        self.apply(timed);
        let tally = serde_json::to_string(&self.tally).explain(Code::Failed, "cannot record a step")?;
        let append = Append { agent: self.agent.clone(), at, step, tally };
        persistently(&mut self.client, |client| client.call(&append))
    }

    /// Posts the open turn's answer as `session`, and closes the turn. A crash between the two posts nothing twice.
    pub fn end_turn(&mut self, session: &mut Client, mut stopped: Option<String>) -> Result<()> {
        let Some(Open { work, said, .. }) = &self.open else { return Ok(()) };
        let op = Some(format!("{}/{}", self.agent, self.tally.turns));
        if let Some(draft) = mailbox::reply(work, said, stopped.as_deref()) {
            let post = Post::one(work.room.to_string(), Draft { op, ..draft });
            match persistently(session, |session| session.call(&post)) {
                Err(error) if error.code == Code::Unreachable => return Err(error),
                Err(error) if error.code != Code::OpConflict => {
                    stopped = Some(format!("its answer could not be posted: {error}"));
                }
                _ => {}
            }
        }
        self.record(Step::Ended { text: said.clone(), stopped })
    }

    /// The open turn, and the conversation that it continues.
    pub fn current(&self) -> Result<(&Open, &Conversation)> {
        let open = self.open.as_ref();
        let conversation = open.and_then(|open| self.conversations.get(&open.work.key()));
        open.zip(conversation).ok_or_else(|| Code::Failed.error("the agent is in no turn."))
    }

    fn apply(&mut self, Timed { ts, step }: Timed) {
        self.tally.steps += 1;
        self.tally.last_active = Some(ts);
        match step {
            Step::Started { .. } => {
                self.tally.last_stop = None;
                self.open.iter_mut().for_each(|open| open.interrupted = true);
            }
            Step::Stopped { why } => self.tally.last_stop = Some(why),
            Step::Began { work, prompt, .. } => self.begin(ts, work, prompt),
            Step::Ended { stopped, .. } => {
                self.tally.last_stop = stopped;
                if let Some(open) = self.open.take() {
                    self.conversations.entry(open.work.key()).or_default().turns.push(open.closed());
                }
            }
            step => self.advance(step),
        }
        self.tally.in_turn = self.open.is_some();
    }

    fn begin(&mut self, ts: Time, work: Work, prompt: String) {
        self.tally.turns += 1;
        self.tally.auto_turns = if work.automatic { self.tally.auto_turns + 1 } else { 0 };
        self.mark = work.message.map_or(self.mark, |(mark, _)| mark);
        self.conversations.entry(work.key()).or_default();
        let (calls, errands, said) = Default::default();
        let turn = Turn { ts, messages: vec![ChatMessage::user(prompt)] };
        self.open = Some(Open {
            work,
            turn,
            iterations: 0,
            calls,
            calling: false,
            interrupted: false,
            errands,
            said,
        });
    }

    fn advance(&mut self, step: Step) {
        let Some(open) = &mut self.open else { return };
        let conversation = self.conversations.entry(open.work.key()).or_default();
        match step {
            Step::Answered { message, usage } => {
                self.tally.usage += usage;
                open.answered(message);
            }
            Step::Calling { .. } => open.calling = true,
            Step::Returned { result, .. } => open.returned(result),
            Step::Summarized { turns, memory, usage } => {
                self.tally.usage += usage;
                conversation.turns.drain(..turns.min(conversation.turns.len()));
                conversation.memory = memory;
            }
            Step::Allotted { tokens, .. } => self.tally.allotted_tokens += tokens,
            Step::Delegated(errand) => open.errands.push(errand),
            Step::Heard { errands, text } => {
                open.errands.retain(|errand| !errands.contains(&errand.message));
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
        let said = message.content.joined_texts().filter(|text| !text.trim().is_empty());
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
        match self.turn.messages.last_mut().filter(|last| last.content.contains_tool_response()) {
            Some(last) => last.content.push(response),
            None => self.turn.messages.push(response.into()),
        }
    }

    /// Whether the model has had the last word.
    pub fn is_answered(&self) -> bool {
        let last = self.turn.messages.last();
        self.calls.is_empty() && last.is_some_and(|last| last.role == genai::chat::ChatRole::Assistant)
    }

    /// The turn as history, in which every call has a result and the model spoke last.
    fn closed(mut self) -> Turn {
        while !self.calls.is_empty() {
            self.returned("The turn was stopped before this call returned.".to_owned());
        }
        if !self.is_answered() {
            self.turn.messages.push(ChatMessage::assistant("(stopped before the answer)"));
        }
        self.turn
    }
}
