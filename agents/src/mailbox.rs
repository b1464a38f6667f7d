//! What reaches an agent, and whose word is work. All authority is decided here, on this machine.

use std::{
    collections::{HashSet, VecDeque},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Caller, Client, DeliveryPosition, Error, Result, Who,
    messages::{Draft, MessageView, Tail},
};

use crate::{
    Spec,
    journal::Work,
    process,
    registry::{Agent, across_restarts},
    spec::check_word,
};

pub const MAIN: &str = "main";
/// A message names its conversation in its work reference.
const CONVERSATION: &str = "conversation:";
/// The type of the reply that ends a turn.
pub const ANSWER: &str = "answer";
/// The type of a reply that is only partial.
pub const BLOCKED: &str = "blocked";
/// These types report and ask for nothing, so two agents never answer each other's answers.
const REPORTS: [&str; 5] = [ANSWER, "result", BLOCKED, "status", "ack"];

#[derive(Clone, Copy, PartialEq)]
pub enum Authority {
    Operator,
    Parent,
    Accepted,
}

enum Event {
    Message(DeliveryPosition, Box<MessageView>),
    ChildExited(String),
    Closed(Error),
}

pub struct Mailbox {
    events: Receiver<Event>,
    sender: Sender<Event>,
    waiting: VecDeque<(DeliveryPosition, MessageView)>,
    watched: HashSet<String>,
}

impl Spec {
    /// Why `message` is work, if it is. Its author is proven, and a session is that author's word.
    pub(crate) fn authority(&self, message: &MessageView) -> Option<Authority> {
        if !self.is_addressed(message) || REPORTS.contains(&message.kind.as_str()) {
            return None;
        }
        let own = message.from().is_self();
        let accepted = self.accept_from.iter().any(|member| {
            let is_named =
                |session: &String| [&message.session, &message.session_name].contains(&session);
            member.fingerprint == message.author && member.session.as_ref().is_none_or(is_named)
        });
        if message.session == Caller::TERMINAL
            && (own || message.author == self.operator.fingerprint)
        {
            Some(Authority::Operator)
        } else if own && self.parent.as_ref() == Some(&message.session) {
            Some(Authority::Parent)
        } else {
            accepted.then_some(Authority::Accepted)
        }
    }

    /// What is for the whole node is not for a child.
    fn is_addressed(&self, message: &MessageView) -> bool {
        let is_meant = |to: &Who| match &to.session {
            Some(session) => *session == self.agent_id || *session == self.name,
            None => self.parent.is_none(),
        };
        let wrote = message.from().is_self() && message.session == self.agent_id;
        !wrote && message.to.iter().any(|to| to.is_self() && is_meant(to))
    }

    pub(crate) fn work(
        &self,
        mark: DeliveryPosition,
        message: &MessageView,
    ) -> Option<(Work, Authority)> {
        self.rooms
            .iter()
            .find(|seat| seat.room == message.room && seat.since < mark)?;
        let authority = self.authority(message)?;
        let named = message
            .work
            .as_deref()
            .and_then(|work| work.strip_prefix(CONVERSATION));
        let work = Work {
            room: message.room,
            conversation: named
                .filter(|id| check_word("an id", id).is_ok())
                .unwrap_or(MAIN)
                .to_owned(),
            message: Some((mark, message.id)),
            automatic: authority == Authority::Accepted && message.session != Caller::TERMINAL,
        };
        Some((work, authority))
    }
}

pub fn work_reference(conversation: &str) -> Option<String> {
    (conversation != MAIN).then(|| format!("{CONVERSATION}{conversation}"))
}

/// How a turn's end is posted. One that the agent began itself may end in silence.
pub fn reply(work: &Work, said: &str, stopped: Option<&str>) -> Option<Draft> {
    let (said, re) = (said.trim(), work.message.map(|(_, id)| id.to_string()));
    let (kind, text) = match (stopped, &re) {
        (Some(why), _) => (
            BLOCKED,
            format!("{said}\n\n[Stopped: {why}]")
                .trim_start()
                .to_owned(),
        ),
        (None, None) if said.is_empty() || said == crate::prompt::NOTHING => return None,
        (None, None) => ("status", said.to_owned()),
        (None, Some(_)) if said.is_empty() => (ANSWER, "[The model said nothing.]".to_owned()),
        (None, Some(_)) => (ANSWER, said.to_owned()),
    };
    Some(Draft {
        text,
        kind: Some(kind.to_owned()),
        re,
        work: work_reference(&work.conversation),
        ..Draft::default()
    })
}

impl Mailbox {
    /// Listens for what is addressed to `agent` after `mark`. The thread ends with the process.
    pub fn open(agent: &Agent, mark: DeliveryPosition) -> Self {
        let (sender, events) = mpsc::channel();
        let (client, spec, listener) = (agent.client.clone(), agent.spec.clone(), sender.clone());
        thread::spawn(move || {
            _ = listener.send(Event::Closed(listen(client, &spec, mark, &listener)))
        });
        Self {
            events,
            sender,
            waiting: VecDeque::new(),
            watched: HashSet::new(),
        }
    }

    /// The next message, or `None` at the `deadline`.
    pub fn next(
        &mut self,
        deadline: Option<Instant>,
    ) -> Result<Option<(DeliveryPosition, MessageView)>> {
        while self.waiting.is_empty() && self.sleep(deadline)? {}
        Ok(self.waiting.pop_front())
    }

    /// Sleeps until a message comes or a watched child's process ends. False at the `deadline`.
    pub fn sleep(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let left = deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        match self.events.recv_timeout(left) {
            Ok(Event::Message(mark, message)) => self.waiting.push_back((mark, *message)),
            Ok(Event::ChildExited(child)) => _ = self.watched.remove(&child),
            Ok(Event::Closed(error)) => return Err(error),
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return Ok(false),
        }
        Ok(true)
    }

    pub fn watch(&mut self, client: &Client, child: &str) {
        if self.watched.insert(child.to_owned()) {
            let (dir, child, sender) = (client.dir.clone(), child.to_owned(), self.sender.clone());
            thread::spawn(move || {
                process::wait_for_exit(&dir, &child);
                _ = sender.send(Event::ChildExited(child));
            });
        }
    }
}

/// Returns why it can listen no longer.
fn listen(
    mut client: Client,
    spec: &Spec,
    mut mark: DeliveryPosition,
    sender: &Sender<Event>,
) -> Error {
    across_restarts(&mut client, |client| {
        client.stream(
            &Tail {
                room: None,
                after: Some(mark),
            },
            |tailed| {
                mark = tailed.mark;
                if let Some(message) = tailed.message.filter(|message| spec.is_addressed(message)) {
                    // Its text is read when its turn comes, so that a flood takes little memory.
                    let envelope = MessageView {
                        text: String::new(),
                        ..message
                    };
                    _ = sender.send(Event::Message(mark, Box::new(envelope)));
                }
                Ok(())
            },
        )
    })
}
