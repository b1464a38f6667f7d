//! An agent's process: it sleeps until there is work, and gives each piece a turn.

use std::{
    io::{self, Write},
    time::Instant,
};

use parlor_api::{
    Client, Code, DeliveryPosition, Result,
    agents::{Agent, Engine, MAIN_CONVERSATION, process, retrying::with_retries},
    callers, fail,
    messages::{MessageView, Show},
    reasons::AgentReason,
    sessions::{Moment, Rename},
};
use parlor_platform::this_process;

use crate::{
    Step, harness,
    journal::{Journal, Work},
    mailbox::{self, Mailbox},
    model::Model,
    prompt, turn,
};

/// All that a turn works with.
pub(crate) struct Runner {
    pub agent: Agent,
    pub session: Client,
    pub journal: Journal,
    pub mailbox: Mailbox,
    /// The most bytes of history to send, since the provider refused more.
    pub accepted_bytes: usize,
}

/// Runs `agent` in this process, and calls `ready` once it listens. It returns only an error.
pub fn run(mut agent: Agent, ready: impl FnOnce()) -> Result<()> {
    let _only_process = process::lock_agent(&agent.client.dir, &agent.spec.agent_id)?;
    callers::mark_spawned_agent(&agent.client.dir, &agent.spec.agent_id)?;
    agent.client.starts = false;
    agent.reload()?;
    if agent.spec.killed {
        fail!(AgentReason::WasKilled);
    }
    process::wait_for_programs(&agent.client.dir, &agent.spec.agent_id);
    harness::check_installed(&agent.spec.engine)?;
    let model = match &agent.spec.engine {
        Engine::Llm(llm) => Some(Model::new(llm, &agent.spec.agent_id)?),
        Engine::Harness { .. } => None,
    };
    let mut runner = Runner::start(agent)?;
    ready();
    runner.serve(model.as_ref()).inspect_err(|error| {
        _ = runner.journal.record(Step::Stopped {
            why: error.message.clone(),
        });
    })
}

/// [`run`] for a process that a command started: see [`Agent::start`] for the other side.
pub fn run_in_background(agent: Result<Agent>) -> Result<()> {
    let report = |result: Result<()>| {
        _ = serde_json::to_string(&result).map(|line| writeln!(io::stdout(), "{line}"));
        this_process::close_output();
    };
    this_process::leave_terminal();
    agent
        .and_then(|agent| run(agent, || report(Ok(()))))
        .inspect_err(|error| report(Err(error.clone())))
}

impl Runner {
    /// Reads the agent's history, opens its session, and starts its children and its mailbox.
    fn start(agent: Agent) -> Result<Self> {
        let mut journal = Journal::open(agent.client.clone(), &agent.spec.agent_id)?;
        journal.record(Step::Started {
            pid: std::process::id(),
        })?;
        let mut session = agent.session();
        prompt::announce(&mut session, Moment::Open)?;
        session.call(&Rename {
            name: agent.spec.name.clone(),
        })?;
        for child in agent.living_children()? {
            child.start()?;
        }
        let position = journal.history.position.max(agent.spec.rooms[0].since);
        let mailbox = Mailbox::open(&agent, position);
        Ok(Self {
            agent,
            session,
            journal,
            mailbox,
            accepted_bytes: usize::MAX,
        })
    }

    fn serve(&mut self, model: Option<&Model>) -> Result<()> {
        loop {
            while self.journal.history.open.is_none() {
                self.wait_for_work()?;
            }
            let stopped = match (self.over_auto_turns(), model) {
                (Some(why), _) => Some(why),
                (None, Some(model)) => turn::take(self, model)?,
                (None, None) => harness::take_turn(self)?,
            };
            self.journal.end_turn(&mut self.session, stopped)?;
            with_retries(&mut self.session, |session| {
                prompt::announce(session, Moment::End)
            })?;
        }
    }

    fn wait_for_work(&mut self) -> Result<()> {
        // After the turn that said why, an agent at its limit waits for a person.
        let is_at_a_limit = self.over_auto_turns().is_some() || self.over_budget().is_some();
        let deadline = match self.agent.spec.every {
            Some(every) if !is_at_a_limit => Some(Instant::now() + every),
            _ => None,
        };
        while let Some((position, message)) = self.mailbox.next(deadline)? {
            if self.begin_for(position, message)? {
                return Ok(());
            }
        }
        self.journal.forget_erased()?;
        let work = Work {
            room: self.agent.spec.room(),
            conversation: MAIN_CONVERSATION.to_owned(),
            message: None,
            automatic: true,
        };
        self.begin(
            work,
            "itself".to_owned(),
            String::new(),
            prompt::own_initiative(),
        )
    }

    /// Returns whether the message was work.
    fn begin_for(&mut self, position: DeliveryPosition, mut message: MessageView) -> Result<bool> {
        // The operator may since have given it another room, sender or budget.
        self.agent.reload()?;
        let Some((work, authority)) = mailbox::work(&self.agent.spec, position, &message) else {
            return Ok(false);
        };
        self.journal.forget_erased()?;
        // A message that has waited its turn may since have been redacted, or its author's trust withdrawn.
        let show = Show {
            room: message.room.to_string(),
            id: message.id,
        };
        message = match with_retries(&mut self.session, |session| session.call(&show)) {
            Ok(shown) if !shown.untrusted => shown.message,
            Err(error) if error.code != Code::NotFound => return Err(error),
            _ => return Ok(false),
        };
        let asked = prompt::work(authority, &message);
        self.begin(work, message.from().to_string(), message.text, asked)
            .map(|()| true)
    }

    fn begin(&mut self, work: Work, from: String, text: String, asked: String) -> Result<()> {
        let news = with_retries(&mut self.session, |session| {
            prompt::news(session, &self.agent.spec, work.room)
        })?;
        self.journal.record(Step::Began {
            work,
            from,
            text,
            prompt: asked,
        })?;
        // A step of its own, so that the work stays when some of the news is erased.
        if !news.text.is_empty() {
            self.journal.record(Step::News { text: news.text })?;
        }
        with_retries(&mut self.session, |session| session.call(&news.commit))
    }

    fn over_auto_turns(&self) -> Option<String> {
        let limit = self.agent.spec.limits.max_auto_turns;
        (self.journal.history.totals.auto_turns > limit).then(|| {
            format!("it has taken {limit} turns in a row that no person asked for (--max-auto-turns), and waits for one")
        })
    }

    pub fn work_is_erased(&self) -> Option<String> {
        let erased = self
            .journal
            .history
            .open
            .as_ref()
            .is_some_and(|open| open.work_is_erased);
        erased.then(|| "the message that asked for this was redacted or has expired".to_owned())
    }

    pub fn over_budget(&self) -> Option<String> {
        let budget = self
            .agent
            .spec
            .limits
            .max_tokens
            .filter(|budget| self.journal.history.totals.spent() >= *budget)?;
        Some(format!(
            "its budget of {budget} tokens is spent (--max-tokens)"
        ))
    }
}
