//! An agent's process: it sleeps until there is work, and gives each piece a turn.

use std::{
    io::{self, Write},
    time::Instant,
};

use parlor_api::{
    Client, DeliveryPosition, Result, fail,
    messages::{MessageView, Show},
    sessions::{Moment, Rename},
};

use crate::{
    Engine, Step, control, harness,
    journal::{Journal, Work},
    mailbox::{MAIN, Mailbox},
    model::Model,
    process, prompt,
    registry::{Agent, persistently},
    turn,
};

/// All that a turn works with.
pub(crate) struct Running {
    pub agent: Agent,
    pub session: Client,
    pub journal: Journal,
    pub mailbox: Mailbox,
    /// The most bytes of history to send, since the provider refused more.
    pub accepted_bytes: usize,
}

/// Runs `agent` in this process, and calls `ready` once it listens. It returns only an error.
pub fn run(mut agent: Agent, ready: impl FnOnce()) -> Result<()> {
    let _only_process = process::take(&agent.client.dir, &agent.spec.agent_id)?;
    parlor_api::callers::mark_spawned_agent(&agent.client.dir, &agent.spec.agent_id)?;
    agent.client.starts = false;
    agent.reload()?;
    if agent.spec.killed {
        fail!(
            Refused,
            "the agent was killed. Bring it back with `agent resume`."
        );
    }
    process::wait_for_programs(&agent.client.dir, &agent.spec.agent_id);
    let model = match &agent.spec.engine {
        Engine::Llm(llm) => Some(Model::new(llm, &agent.spec.agent_id)?),
        Engine::Harness { program, .. } => program.check().map(|()| None)?,
    };
    let mut journal = Journal::open(agent.client.clone(), &agent.spec.agent_id)?;
    journal.record(Step::Started {
        pid: std::process::id(),
    })?;
    let mut session = agent.session();
    prompt::announce(&mut session, Moment::Open)?;
    session.call(&Rename {
        name: agent.spec.name.clone(),
    })?;
    control::start_children(&agent)?;
    let mailbox = Mailbox::open(&agent, journal.mark.max(agent.spec.rooms[0].since));
    ready();
    let mut running = Running {
        agent,
        session,
        journal,
        mailbox,
        accepted_bytes: usize::MAX,
    };
    running.serve(model.as_ref()).inspect_err(|error| {
        _ = running.journal.record(Step::Stopped {
            why: error.message.clone(),
        });
    })
}

/// [`run`] for a process that a command started: see `process::launch` for the other side.
pub fn run_in_background(agent: Result<Agent>) -> Result<()> {
    let report = |result: Result<()>| {
        _ = serde_json::to_string(&result).map(|line| writeln!(io::stdout(), "{line}"));
        _ = std::fs::File::create("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    // Out of reach of the terminal's signals.
    _ = rustix::process::setsid();
    agent
        .and_then(|agent| run(agent, || report(Ok(()))))
        .inspect_err(|error| report(Err(error.clone())))
}

impl Running {
    fn serve(&mut self, model: Option<&Model>) -> Result<()> {
        loop {
            while self.journal.open.is_none() {
                self.wait_for_work()?;
            }
            let stopped = match (self.over_auto_turns(), model) {
                (Some(why), _) => Some(why),
                (None, Some(model)) => turn::take(self, model)?,
                (None, None) => harness::take_turn(self)?,
            };
            self.journal.end_turn(&mut self.session, stopped)?;
            persistently(&mut self.session, |session| {
                prompt::announce(session, Moment::End)
            })?;
        }
    }

    fn wait_for_work(&mut self) -> Result<()> {
        // After the turn that said why, an agent at its limit waits for a person.
        let rests = self.over_auto_turns().is_none() && self.over_budget().is_none();
        let deadline = self
            .agent
            .spec
            .every
            .filter(|_| rests)
            .map(|every| Instant::now() + every);
        while let Some((mark, message)) = self.mailbox.next(deadline)? {
            if self.begin_for(mark, message)? {
                return Ok(());
            }
        }
        let (room, conversation) = (self.agent.spec.room(), MAIN.to_owned());
        self.journal.forget_erased()?;
        let work = Work {
            room,
            conversation,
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
    fn begin_for(&mut self, mark: DeliveryPosition, mut message: MessageView) -> Result<bool> {
        // The operator may since have given it another room, sender or budget.
        self.agent.reload()?;
        let Some((work, authority)) = self.agent.spec.work(mark, &message) else {
            return Ok(false);
        };
        self.journal.forget_erased()?;
        // A message that has waited its turn may since have been redacted, or its author's trust withdrawn.
        let show = Show {
            room: message.room.to_string(),
            id: message.id,
        };
        message = match persistently(&mut self.session, |session| session.call(&show)) {
            Ok(shown) if shown.message.alias.is_some() => shown.message,
            Err(error) if error.code != parlor_api::Code::NotFound => return Err(error),
            _ => return Ok(false),
        };
        let asked = prompt::work(authority, &message);
        self.begin(work, message.from().to_string(), message.text, asked)
            .map(|()| true)
    }

    fn begin(&mut self, work: Work, from: String, text: String, asked: String) -> Result<()> {
        let news = persistently(&mut self.session, |session| {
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
        persistently(&mut self.session, |session| session.call(&news.commit))
    }

    fn over_auto_turns(&self) -> Option<String> {
        let limit = self.agent.spec.limits.max_auto_turns;
        (self.journal.tally.auto_turns > limit).then(|| {
            format!("it has taken {limit} turns in a row that no person asked for (--max-auto-turns), and waits for one")
        })
    }

    pub fn work_is_erased(&self) -> Option<String> {
        let erased = self
            .journal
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
            .filter(|budget| self.journal.tally.spent() >= *budget)?;
        Some(format!(
            "its budget of {budget} tokens is spent (--max-tokens)"
        ))
    }
}
