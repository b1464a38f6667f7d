//! What the operator does with an agent once it exists.

use std::{sync::mpsc, thread, time::Duration};

use parlor_api::{
    Caller, Client, Code, Explain, Result,
    claims::{Board, ClaimState, Release},
    fail,
    messages::{Draft, MessageView, Post, Show},
    nodes, rooms,
    sessions::Moment,
    text::listed,
    workplace::Ask,
};
use parlor_sync::{Message, ShortId};
use serde::Serialize;

use crate::{
    Engine, Step, Timed,
    journal::{self, Journal},
    mailbox::{ANSWER, BLOCKED, MAIN, work_reference},
    process, prompt,
    registry::{self, Agent, across_restarts, beside},
    spec::check_word,
};

/// Where a question goes: to a session in a room, from one of our nodes.
pub struct Address {
    pub client: Client,
    pub room: String,
    pub to: String,
}

#[derive(Serialize)]
pub struct Asked {
    /// The question's.
    pub id: Option<ShortId>,
    pub conversation_id: String,
    pub answer: Option<String>,
    pub message: Option<MessageView>,
}

#[derive(Default, Serialize)]
pub struct Killed {
    /// By name, each parent before its children.
    pub killed: Vec<String>,
    /// The work of the claims that were freed.
    pub released: Vec<String>,
    #[serde(skip)]
    problems: Vec<String>,
}

impl Agent {
    /// The terminal that the agent takes work from.
    pub(crate) fn operator(&self) -> Result<Client> {
        let mut client = beside(
            &self.client,
            self.client.dir.home.node(&self.spec.operator.name)?,
        );
        client.caller.session = Caller::TERMINAL.to_owned();
        Ok(client)
    }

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

    /// Hands `each` the last `earlier` steps, and then each new one until the agent's process ends.
    pub fn watch(&self, earlier: u64, mut each: impl FnMut(Timed) -> Result<()>) -> Result<()> {
        let (mut client, id) = (self.client.clone(), &self.spec.agent_id);
        client.starts = false;
        let (mut next, (sender, steps)) =
            (self.tally.steps.saturating_sub(earlier), mpsc::channel());
        let (mut follower, dir, ended) = (client.clone(), client.dir.clone(), sender.clone());
        let (followed, awaited, mut at) = (id.clone(), id.clone(), next);
        thread::spawn(move || {
            across_restarts(&mut follower, |client| {
                journal::read(client, &followed, at, true, |step| {
                    at += 1;
                    sender
                        .send(Some(step))
                        .explain(Code::Failed, "nobody is watching")
                })
            })
        });
        thread::spawn(move || {
            process::wait_for_exit(&dir, &awaited);
            _ = ended.send(None);
        });
        for step in steps.into_iter().map_while(|step| step) {
            each(step)?;
            next += 1;
        }
        journal::read(&mut client, id, next, false, each)
    }
}

impl Address {
    /// The same, in another of `agent`'s rooms if one is named.
    pub fn within(mut self, agent: &Agent, room: Option<String>) -> Result<Self> {
        let Some(room) = room else { return Ok(self) };
        let room = self.client.call(&rooms::Status { room })?.summary.name;
        if agent.spec.rooms.iter().all(|seat| seat.room != room.room) {
            fail!(
                NotFound,
                "{} is not in {room}. Add it with `agent join`.",
                agent.spec.name
            );
        }
        Ok(Self {
            room: room.room.to_string(),
            ..self
        })
    }

    /// Posts `text`, and with `wait` returns the answer. One that is only partial is an error that holds it.
    pub fn ask(
        self,
        text: String,
        conversation: Option<String>,
        wait: Option<Duration>,
    ) -> Result<Asked> {
        let (
            Self {
                mut client,
                room,
                to,
            },
            conversation_id,
        ) = (self, conversation.unwrap_or_else(|| MAIN.to_owned()));
        check_word("a conversation's id", &conversation_id)?;
        let (kind, work) = (
            Some(Message::ASK.to_owned()),
            work_reference(&conversation_id),
        );
        let draft = Draft {
            text,
            kind,
            to: vec![to],
            work,
            ..Draft::default()
        };
        let Some(timeout) = wait else {
            let id = client.call(&Post::one(room, draft))?.ids.pop();
            return Ok(Asked {
                id,
                conversation_id,
                answer: None,
                message: None,
            });
        };
        let final_types = [ANSWER, BLOCKED].map(str::to_owned).into();
        let mut reply = client
            .call(&Ask {
                room: room.clone(),
                draft,
                timeout,
                final_types,
            })?
            .message;
        if let Some(id) = reply.artifact {
            reply = client.call(&Show { room, id })?.message;
        }
        let (text, partial) = (reply.text.clone(), reply.kind == BLOCKED);
        let asked = Asked {
            id: reply.re,
            conversation_id,
            answer: Some(text.clone()),
            message: Some(reply),
        };
        if partial {
            Err(Code::Refused.error(text).with_data(&asked))
        } else {
            Ok(asked)
        }
    }
}

/// Starts the agent in the background, unless it is running.
pub fn start(agent: &Agent) -> Result<()> {
    match agent
        .pid()
        .map_or_else(|| process::launch(agent), |_| Ok(()))
    {
        Err(error) if error.code == Code::Exists => Ok(()),
        started => started,
    }
}

/// Those that were killed stay so.
pub(crate) fn start_children(parent: &Agent) -> Result<()> {
    parent
        .children()?
        .iter()
        .filter(|child| !child.spec.killed)
        .try_for_each(start)
}

/// Readies an agent that was stopped or killed to run again, with `tokens` more to spend from now on.
pub fn revive(agent: &mut Agent, tokens: Option<u64>) -> Result<()> {
    if let Engine::Llm(llm) = &agent.spec.engine
        && agent.pid().is_none()
    {
        llm.key()?;
    }
    if let Some(parent) = &agent.spec.parent {
        let parent = registry::find(registry::on_node(&mut agent.client)?, parent)?.spec;
        if parent.killed {
            fail!(
                Refused,
                "its overseer was killed. Resume `{}` first.",
                parent.name
            );
        }
    }
    let budget = tokens.map(|tokens| agent.tally.spent().saturating_add(tokens));
    agent.update(|spec| {
        (spec.killed, spec.limits.max_tokens) = (false, budget.or(spec.limits.max_tokens))
    })
}

/// Ends the agent and all below it, closes their turns, and frees their claims. It is safe to repeat.
pub fn kill(agent: Agent) -> Result<Killed> {
    let (mut tree, mut killed) = (vec![agent], Killed::default());
    // A parent is dead before its children are listed, so it spawns none that is missed.
    for next in 0.. {
        let Some(agent) = tree.get_mut(next) else {
            break;
        };
        if next == 0 || !agent.spec.killed {
            killed.killed.push(agent.spec.name.clone());
        }
        agent.update(|spec| spec.killed = true)?;
        process::end(&agent.client.dir, &agent.spec.agent_id)?;
        let children = agent.children()?;
        tree.extend(children);
    }
    for agent in &tree {
        if let Err(error) = release(agent, &mut killed.released).and(close(agent)) {
            killed
                .problems
                .push(format!("`{}`: {error}", agent.spec.name));
        }
    }
    if !killed.problems.is_empty() {
        let problems = listed(killed.problems.clone());
        let message = format!(
            "the agents are ended, but may still hold claims. Kill again to free them. {problems}"
        );
        return Err(Code::Timeout.error(message).with_data(&killed));
    }
    Ok(killed)
}

/// Whoever waits for its answer gets what there is of it.
fn close(agent: &Agent) -> Result<()> {
    let _only_writer = process::hold(&agent.client.dir, &agent.spec.agent_id)?;
    let (mut journal, mut session) = (
        Journal::open(agent.client.clone(), &agent.spec.agent_id)?,
        agent.session(),
    );
    let why = "it was killed".to_owned();
    journal.end_turn(&mut session, Some(why.clone()))?;
    if journal.tally.last_stop.as_ref() != Some(&why) {
        journal.record(Step::Stopped { why })?;
    }
    prompt::announce(&mut session, Moment::Close)
}

fn release(agent: &Agent, released: &mut Vec<String>) -> Result<()> {
    let mut session = agent.session();
    for room in agent.spec.rooms.iter().map(|seat| seat.room.to_string()) {
        let board = match session.call(&Board {
            room: room.clone(),
            local: false,
        }) {
            // Its node has left that room, which freed its claims.
            Err(error) if matches!(error.code, Code::NotFound | Code::Forbidden) => continue,
            board => board?,
        };
        let own = board.claims.into_iter().filter(|claim| {
            let is_its =
                claim.holder.is_self() && claim.session_id.as_ref() == Some(&agent.spec.agent_id);
            is_its && claim.state == ClaimState::Held
        });
        for claim in own {
            released.push(
                session
                    .call(&Release {
                        room: room.clone(),
                        work: claim.work,
                        ..Release::default()
                    })?
                    .work,
            );
        }
    }
    Ok(())
}
