//! Each thing that an agent does is a step, and its state is its steps added up.

mod history;
mod open_turn;
mod step;

use history::History;
pub use open_turn::OpenTurn;
use parlor_api::{
    Client, Code, Explain, Result,
    agents::retrying::with_retries,
    journals::{Append, Check, Revision, Steps},
    messages::{Draft, Post},
    time::Time,
};
pub use step::{Delegation, Outline, Step, TimedStep, Work};

use crate::mailbox;

/// An agent's history, and the way to add to it.
pub struct Journal {
    client: Client,
    agent: String,
    pub history: History,
    /// The erasures that the history reflects.
    seen: Revision,
}

/// Hands `each` the agent's steps from number `from` on, and with `follow` those to come.
pub fn read(
    client: &mut Client,
    agent: &str,
    from: u64,
    follow: bool,
    mut each: impl FnMut(TimedStep) -> Result<()>,
) -> Result<()> {
    let steps = Steps {
        agent: agent.to_owned(),
        from,
        follow,
    };
    client.stream(&steps, |json| {
        let step = serde_json::from_str(&json)
            .explain(Code::Version, "a newer Parlor wrote this agent's steps")?;
        each(step)
    })
}

impl Journal {
    /// Only whoever holds the agent's lock may record.
    pub fn open(mut client: Client, agent: &str) -> Result<Self> {
        let seen = client.call(&Check {
            agent: agent.to_owned(),
        })?;
        let mut history = History::default();
        read(&mut client, agent, 0, false, |step| {
            history.apply(step);
            Ok(())
        })?;
        Ok(Self {
            client,
            agent: agent.to_owned(),
            history,
            seen,
        })
    }

    /// Forgets what has been redacted or has expired, and returns whether there was any. Call it before
    /// anything of the history leaves this process, and before room text is fetched for it.
    pub fn forget_erased(&mut self) -> Result<bool> {
        let check = Check {
            agent: self.agent.clone(),
        };
        let now = with_retries(&mut self.client, |client| client.call(&check))?;
        if now.erasures == self.seen.erasures {
            self.seen = now;
            return Ok(false);
        }
        *self = with_retries(&mut self.client, |client| {
            Self::open(client.clone(), &check.agent)
        })?;
        Ok(true)
    }

    /// The step is on disk when this returns.
    pub fn record(&mut self, step: Step) -> Result<()> {
        let failed = "cannot record a step";
        let at = self.history.totals.steps;
        let timed = TimedStep {
            ts: Time::now(),
            step,
        };
        let step = serde_json::to_string(&timed).explain(Code::Failed, failed)?;
        self.history.apply(timed);
        let totals = serde_json::to_string(&self.history.totals).explain(Code::Failed, failed)?;
        let append = Append {
            agent: self.agent.clone(),
            at,
            step,
            tally: totals,
            seen: Some(self.seen),
        };
        with_retries(&mut self.client, |client| client.call(&append))
    }

    /// Posts the open turn's answer as `session`, and closes the turn. A crash between the two posts nothing twice.
    pub fn end_turn(&mut self, session: &mut Client, mut stopped: Option<String>) -> Result<()> {
        if stopped.is_some() {
            // What it had said may be old by now.
            self.forget_erased()?;
        }
        let Some(open) = &self.history.open else {
            return Ok(());
        };
        let mut posted = None;
        if !open.work_is_erased
            && let Some(draft) = mailbox::reply(&open.work, &open.said, stopped.as_deref())
        {
            let op = Some(format!("{}/{}", self.agent, self.history.totals.turns));
            let post = Post::one(open.work.room.to_string(), Draft { op, ..draft });
            match with_retries(session, |session| session.call(&post)) {
                Ok(receipt) => posted = receipt.ids.first().copied(),
                Err(error) if error.code == Code::Unreachable => return Err(error),
                Err(error) if error.code == Code::OpConflict => {}
                Err(error) => stopped = Some(format!("its answer could not be posted: {error}")),
            }
        }
        let text = open.said.clone();
        self.record(Step::Ended {
            text,
            stopped,
            posted,
        })
    }
}
