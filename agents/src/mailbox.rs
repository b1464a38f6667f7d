//! What reaches an agent, and whose word is work. All authority is decided here, on this machine.

use std::{
    collections::{HashSet, VecDeque},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Caller, Client, DeliveryPosition, Error, Result, Who,
    agents::{
        ANSWER, Agent, BLOCKED, Spec, conversation_of, process, retrying::across_restarts,
        work_reference,
    },
    messages::{Draft, MessageView, Tail},
};

use crate::{journal::Work, prompt::NOTHING};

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

/// Why `message` is work, if it is. Its author is proven, and a session is that author's word.
pub fn authority(spec: &Spec, message: &MessageView) -> Option<Authority> {
    if !is_addressed(spec, message) || REPORTS.contains(&message.kind.as_str()) {
        return None;
    }
    let is_own_node = message.from().is_self();
    let is_operators_node = message.author == spec.operator.fingerprint;
    if message.session == Caller::TERMINAL && (is_own_node || is_operators_node) {
        return Some(Authority::Operator);
    }
    if is_own_node && spec.parent.as_ref() == Some(&message.session) {
        return Some(Authority::Parent);
    }
    let is_authors =
        |session: &String| [&message.session, &message.session_name].contains(&session);
    let is_accepted = spec.accept_from.iter().any(|member| {
        member.fingerprint == message.author && member.session.as_ref().is_none_or(is_authors)
    });
    is_accepted.then_some(Authority::Accepted)
}

/// What is for the whole node is not for a child.
fn is_addressed(spec: &Spec, message: &MessageView) -> bool {
    let is_meant = |to: &Who| match &to.session {
        Some(session) => *session == spec.agent_id || *session == spec.name,
        None => spec.parent.is_none(),
    };
    let wrote_it = message.from().is_self() && message.session == spec.agent_id;
    !wrote_it && message.to.iter().any(|to| to.is_self() && is_meant(to))
}

/// The work that `message` is, if it came after the agent joined its room.
pub fn work(
    spec: &Spec,
    position: DeliveryPosition,
    message: &MessageView,
) -> Option<(Work, Authority)> {
    let joined = spec
        .rooms
        .iter()
        .find(|joined| joined.room == message.room)?;
    if position <= joined.since {
        return None;
    }
    let authority = authority(spec, message)?;
    let work = Work {
        room: message.room,
        conversation: conversation_of(message).to_owned(),
        message: Some((position, message.id)),
        automatic: authority == Authority::Accepted && message.session != Caller::TERMINAL,
    };
    Some((work, authority))
}

/// How a turn's end is posted. One that the agent began itself may end in silence.
pub fn reply(work: &Work, said: &str, stopped: Option<&str>) -> Option<Draft> {
    let said = said.trim();
    let re = work.message.map(|(_, id)| id.to_string());
    let (kind, text) = match (stopped, &re) {
        (Some(why), _) => (BLOCKED, format!("{said}\n\n[Stopped: {why}]")),
        (None, None) if said.is_empty() || said == NOTHING => return None,
        (None, None) => ("status", said.to_owned()),
        (None, Some(_)) if said.is_empty() => (ANSWER, "[The model said nothing.]".to_owned()),
        (None, Some(_)) => (ANSWER, said.to_owned()),
    };
    Some(Draft {
        text: text.trim_start().to_owned(),
        kind: Some(kind.to_owned()),
        re,
        work: work_reference(&work.conversation),
        ..Draft::default()
    })
}

impl Mailbox {
    /// Listens for what is addressed to `agent` after `position`. The thread ends with the process.
    pub fn open(agent: &Agent, position: DeliveryPosition) -> Self {
        let (sender, events) = mpsc::channel();
        let client = agent.client.clone();
        let spec = agent.spec.clone();
        let listener = sender.clone();
        thread::spawn(move || {
            let error = listen(client, &spec, position, &listener);
            _ = listener.send(Event::Closed(error));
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
            Ok(Event::Message(position, message)) => self.waiting.push_back((position, *message)),
            Ok(Event::ChildExited(child)) => _ = self.watched.remove(&child),
            Ok(Event::Closed(error)) => return Err(error),
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return Ok(false),
        }
        Ok(true)
    }

    pub fn watch(&mut self, client: &Client, child: &str) {
        if self.watched.insert(child.to_owned()) {
            let dir = client.dir.clone();
            let child = child.to_owned();
            let sender = self.sender.clone();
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
    mut position: DeliveryPosition,
    sender: &Sender<Event>,
) -> Error {
    across_restarts(&mut client, |client| {
        let tail = Tail {
            room: None,
            after: Some(position),
        };
        client.stream(&tail, |report| {
            position = report.position;
            if let Some(message) = report.message
                && is_addressed(spec, &message)
            {
                // Its text is read when its turn comes, so that a flood takes little memory.
                let envelope = MessageView {
                    text: String::new(),
                    ..message
                };
                _ = sender.send(Event::Message(position, Box::new(envelope)));
            }
            Ok(())
        })
    })
}
