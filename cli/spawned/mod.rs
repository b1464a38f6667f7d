//! `parlor agent`: agents that the operator spawns.

mod default;
mod details;
mod options;
mod steps;
mod view;

use std::{sync::mpsc, thread, time::Duration};

use clap::{Args, Subcommand};
use default::DefaultOptions;
use options::Options;
use parlor_agents::{control, harness};
use parlor_api::{
    Error, Result,
    agents::{Address, Agent, Status, registry, spawn},
    reasons::AgentReason,
    text::{listed, quote, shell_word},
};
use serde::Serialize;
use view::{Tree, View};

use crate::{app::App, input, output::document};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start an agent of Parlor's own, in the background
    #[command(after_help = "Examples:
  parlor agent spawn --name helper --llm-base-url http://127.0.0.1:8080/v1 --llm-model local
  parlor agent spawn --name coder --harness claude --room launch --prompt 'Take the next task'")]
    Spawn(Box<Options>),
    /// Run an agent in the foreground and show its steps: a new one, or one that has stopped
    #[command(after_help = "Example:\n  parlor agent run helper")]
    Run {
        #[arg(conflicts_with = "new")]
        agent: Option<String>,
        #[arg(long, hide = true, requires = "agent")]
        background: bool,
        #[command(flatten)]
        options: Box<Options>,
    },
    /// Show or save the model that a spawned agent gets when its options name none
    #[command(after_help = "Examples:
  parlor agent default --llm-provider anthropic --llm-model claude-sonnet-4-5
  parlor agent default --harness codex")]
    Default(DefaultOptions),
    /// Have a spawned agent take work in another room too
    #[command(after_help = "Example:\n  parlor agent join helper launch --accept-from laptop")]
    Join {
        agent: String,
        room: String,
        /// From now on also take work from this member
        #[arg(long, value_name = "WHO", value_delimiter = ',')]
        accept_from: Vec<String>,
    },
    /// List the spawned agents
    List {
        /// Also those that were killed
        #[arg(long)]
        all: bool,
    },
    /// Show how a spawned agent is set up, and what it has used
    Info { agent: String },
    /// Follow a spawned agent's steps, with the tokens that each takes
    Watch {
        agent: String,
        /// How many earlier steps to start with
        #[arg(long, default_value_t = 20, value_name = "N")]
        last: u64,
    },
    /// Give a spawned agent a question or work
    #[command(after_help = "Examples:
  parlor agent ask helper --question 'What does the parser do?' --wait
  parlor agent ask server/reviewer --room launch --question @patch.diff --wait")]
    Ask {
        /// Its name or id, or NODE/NAME for another member's
        agent: String,
        /// Text, @FILE, or `-` for standard input
        #[arg(long, value_name = "TEXT")]
        question: String,
        /// [default: the room that it was spawned in]
        #[arg(long)]
        room: Option<String>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Start a stopped or killed agent again, with all that it knew
    #[command(after_help = "Example:\n  parlor agent resume helper --prompt 'Carry on' --wait")]
    Resume {
        #[arg(required_unless_present = "all")]
        agent: Option<String>,
        /// Every agent that has stopped and was not killed, as after a reboot
        #[arg(long, conflicts_with_all = ["agent", "prompt", "max_tokens"])]
        all: bool,
        /// What it is to do next: text, @FILE, or `-` for standard input
        #[arg(long, value_name = "TEXT", required_if_eq("wait", "true"))]
        prompt: Option<String>,
        /// A new budget, counted from now
        #[arg(long, value_name = "N")]
        max_tokens: Option<u64>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Show overseers with their children
    Hierarchy { agent: Option<String> },
    /// End a spawned agent and its children, and free their claims
    Kill { agent: String },
}

#[derive(Args)]
pub struct Delivery {
    /// Wait for the answer, and print it. Exit 1 if it is only partial
    #[arg(long)]
    wait: bool,
    /// How long to wait
    #[arg(long, default_value = "10m", value_parser = input::duration)]
    timeout: Duration,
    /// A conversation with a history of its own [default: main]
    #[arg(long, value_name = "ID")]
    conversation_id: Option<String>,
}

#[derive(Serialize)]
struct Agents<T> {
    agents: Vec<T>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        if !self.is_open_to_agents() {
            app.require_operator()?;
        }
        match self {
            Self::Spawn(options) => start(app, *options),
            Self::Default(options) => options.run(app),
            Self::Run {
                agent,
                background,
                options,
            } => match agent {
                Some(name) if background => parlor_agents::run_in_background(find(app, &name)),
                Some(name) => foreground(app, find(app, &name)?),
                None => foreground(app, create(app, *options)?),
            },
            Self::Join {
                agent,
                room,
                accept_from,
            } => join(app, &agent, room, &accept_from),
            Self::List { all } => list(app, all),
            Self::Info { agent } => app.out.done(&View::of(&find(app, &agent)?), details::of),
            Self::Watch { agent, last } => watch(app, find(app, &agent)?, last),
            Self::Ask {
                agent,
                question,
                room,
                delivery,
            } => {
                let address = address(app, &agent, room)?;
                delivery.send(app, address, options::text(app, question)?)
            }
            Self::Resume {
                agent,
                prompt,
                max_tokens,
                delivery,
                ..
            } => match agent {
                Some(name) => resume(app, &name, prompt, max_tokens, delivery),
                None => resume_all(app),
            },
            Self::Hierarchy { agent } => hierarchy(app, agent),
            Self::Kill { agent } => kill(app, &agent),
        }
    }

    fn is_open_to_agents(&self) -> bool {
        matches!(
            self,
            Self::List { .. }
                | Self::Info { .. }
                | Self::Watch { .. }
                | Self::Ask { .. }
                | Self::Hierarchy { .. }
        )
    }
}

impl Delivery {
    fn send(self, app: &App, address: Address, text: String) -> Result<()> {
        let look = format!(
            "{} room read {}",
            address.client.dir.command(),
            shell_word(&address.room)
        );
        let asked = address.ask(
            text,
            self.conversation_id,
            self.wait.then_some(self.timeout),
        )?;
        app.out
            .done(&asked, |asked| match (&asked.answer, asked.id) {
                (None, Some(id)) => format!("Asked. The answer will be in `{look} --thread {id}`."),
                (answer, _) => document(answer.as_deref().unwrap_or_default()),
            })
    }
}

fn visible(app: &App) -> Result<Vec<Agent>> {
    registry::visible(&app.client()?)
}

fn find(app: &App, name: &str) -> Result<Agent> {
    registry::find(visible(app)?, name)
}

/// The prompt waits in its mailbox until it runs.
fn create(app: &App, options: Options) -> Result<Agent> {
    let (options, prompt) = options.read(app)?;
    // Options that contradict each other are reported before a harness that is missing.
    options.mode()?;
    harness::check_installed(&options.engine)?;
    let agent = spawn::create(&app.client()?, options, &|advice| app.out.hint(advice))?;
    if let Some(prompt) = prompt {
        agent.address()?.ask(prompt, None, None)?;
    }
    Ok(agent)
}

fn join(app: &App, name: &str, room: String, accept_from: &[String]) -> Result<()> {
    let mut agent = find(app, name)?;
    let room = spawn::join(&mut agent, room, accept_from, &|advice| {
        app.out.hint(advice)
    })?;
    app.out.done(&room, |room| {
        format!("{} now takes work in {room}.", agent.spec.name)
    })
}

fn list(app: &App, with_killed: bool) -> Result<()> {
    let mut agents = visible(app)?;
    agents.retain(|agent| with_killed || !agent.spec.killed);
    let agents = agents.iter().map(View::of).collect();
    app.out
        .done(&Agents { agents }, |found| view::list(&found.agents))
}

fn resume(
    app: &App,
    name: &str,
    prompt: Option<String>,
    max_tokens: Option<u64>,
    delivery: Delivery,
) -> Result<()> {
    let mut agent = find(app, name)?;
    let prompt = prompt.map(|given| options::text(app, given)).transpose()?;
    control::prepare_resume(&mut agent, max_tokens)?;
    agent.start()?;
    match prompt {
        Some(prompt) => delivery.send(app, agent.address()?, prompt),
        None => app.out.done(&View::of(&agent), |_| {
            format!("{} is running.", agent.spec.name)
        }),
    }
}

fn kill(app: &App, name: &str) -> Result<()> {
    let done = control::kill(find(app, name)?)?;
    let ended = listed(done.killed.clone());
    let freed = listed(done.released.iter().map(|work| quote(work)));
    app.out
        .done(&done, |_| format!("Ended {ended}. Claims freed: {freed}."))
}

fn start(app: &App, options: Options) -> Result<()> {
    let agent = create(app, options)?;
    if let Err(error) = agent.start() {
        // One that never ran does not keep its name.
        _ = control::kill(agent);
        return Err(error);
    }
    let parlor = app.parlor();
    let name = &agent.spec.name;
    app.out.hint(format!(
        "{name} is running. Follow it with `{parlor} agent watch {name}`, or ask it something with \
         `{parlor} agent ask {name} --wait --question TEXT`."
    ));
    app.out
        .done(&View::of(&agent), |_| agent.spec.agent_id.clone())
}

fn foreground(app: &App, mut agent: Agent) -> Result<()> {
    control::prepare_resume(&mut agent, None)?;
    let running = agent.clone();
    let (ready, is_ready) = mpsc::channel();
    let runner = thread::spawn(move || parlor_agents::run(running, || _ = ready.send(())));
    if is_ready.recv().is_ok() {
        control::watch(&agent, 0, |step| app.out.progress(&step, steps::line))?;
    }
    runner
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn watch(app: &App, agent: Agent, last: u64) -> Result<()> {
    control::watch(&agent, last, |step| app.out.progress(&step, steps::line))?;
    let agent = find(app, &agent.spec.agent_id)?;
    app.out.done(&View::of(&agent), |view| {
        format!("{} is {}.", view.spec.name, view.status)
    })
}

fn address(app: &App, name: &str, room: Option<String>) -> Result<Address> {
    if name.contains('/') {
        return Ok(Address {
            client: app.client()?,
            room: room.unwrap_or_else(|| ".".to_owned()),
            to: name.to_owned(),
        });
    }
    let agent = find(app, name)?;
    if agent.pid().is_none() {
        let reason = AgentReason::NotRunning {
            agent: name.to_owned(),
            status: agent.status(),
        };
        return Err(Error::from(reason).on_node(&app.client()?.dir.name));
    }
    match room {
        Some(room) => agent.address_in(room),
        None => agent.address(),
    }
}

fn resume_all(app: &App) -> Result<()> {
    let mut stopped = visible(app)?;
    stopped.retain(|agent| agent.status() == Status::Stopped);
    // One whose key is missing does not keep the others from starting.
    let started: Vec<Result<()>> = stopped.iter().map(Agent::start).collect();
    for (agent, result) in stopped.iter().zip(started) {
        result.map_err(|error| error.within(&agent.spec.name))?;
    }
    let agents = stopped.iter().map(View::of).collect();
    app.out.done(&Agents { agents }, |_| {
        format!(
            "Resumed: {}.",
            listed(stopped.iter().map(|agent| agent.spec.name.clone()))
        )
    })
}

fn hierarchy(app: &App, name: Option<String>) -> Result<()> {
    let all = visible(app)?;
    let roots = match name {
        Some(name) => vec![registry::find(all.clone(), &name)?],
        None => all
            .iter()
            .filter(|agent| agent.spec.parent.is_none() && !agent.spec.killed)
            .cloned()
            .collect(),
    };
    let agents = roots.iter().map(|root| Tree::of(root, &all)).collect();
    app.out
        .done(&Agents { agents }, |found| view::hierarchy(&found.agents))
}
