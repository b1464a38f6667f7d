//! `parlor agent`: agents that the operator spawns.

mod default;
mod options;
mod view;

use std::{sync::mpsc, thread, time::Duration};

use clap::{Args, Subcommand};
use default::DefaultOptions;
use options::Options;
use parlor_agents::{
    control::{self, Address},
    registry::{self, Agent, Status},
    spawn,
};
use parlor_api::{
    Result, fail,
    text::{listed, quote},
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
        if matches!(
            self,
            Self::Spawn(_)
                | Self::Default(_)
                | Self::Run { .. }
                | Self::Join { .. }
                | Self::Resume { .. }
                | Self::Kill { .. }
        ) {
            app.require_operator()?;
        }
        match self {
            Self::Spawn(options) => start(app, *options),
            Self::Default(options) => options.run(app),
            Self::Run {
                agent: Some(name),
                background: true,
                ..
            } => parlor_agents::run_in_background(find(app, &name)),
            Self::Run {
                agent: Some(name), ..
            } => foreground(app, find(app, &name)?),
            Self::Run { options, .. } => foreground(app, create(app, *options)?),
            Self::Join {
                agent,
                room,
                accept_from,
            } => {
                let mut agent = find(app, &agent)?;
                let room = spawn::join(&mut agent, room, &accept_from, &|advice| {
                    app.out.hint(advice)
                })?;
                app.out.done(&room, |room| {
                    format!("{} now takes work in {room}.", agent.spec.name)
                })
            }
            Self::List { all } => {
                let agents = visible(app)?
                    .iter()
                    .filter(|agent| all || !agent.spec.killed)
                    .map(View::of)
                    .collect();
                app.out
                    .done(&Agents { agents }, |found| view::list(&found.agents))
            }
            Self::Info { agent } => app.out.done(&View::of(&find(app, &agent)?), View::details),
            Self::Watch { agent, last } => watch(app, find(app, &agent)?, last),
            Self::Ask {
                agent,
                question,
                room,
                delivery,
            } => delivery.send(
                app,
                address(app, &agent, room)?,
                options::text(app, question)?,
            ),
            Self::Resume { agent: None, .. } => resume_all(app),
            Self::Resume {
                agent: Some(name),
                prompt,
                max_tokens,
                delivery,
                ..
            } => {
                let (mut agent, prompt) = (
                    find(app, &name)?,
                    prompt.map(|given| options::text(app, given)).transpose()?,
                );
                control::revive(&mut agent, max_tokens)?;
                control::start(&agent)?;
                match prompt {
                    Some(prompt) => delivery.send(app, agent.address()?, prompt),
                    None => app.out.done(&View::of(&agent), |_| {
                        format!("{} is running.", agent.spec.name)
                    }),
                }
            }
            Self::Hierarchy { agent } => hierarchy(app, agent),
            Self::Kill { agent } => app.out.done(&control::kill(find(app, &agent)?)?, |done| {
                let freed = listed(done.released.iter().map(|work| quote(work)));
                format!(
                    "Ended {}. Claims freed: {freed}.",
                    listed(done.killed.clone())
                )
            }),
        }
    }
}

impl Delivery {
    fn send(self, app: &App, address: Address, text: String) -> Result<()> {
        let look = format!(
            "{} room read {}",
            address.client.dir.command(),
            parlor_api::text::shell_word(&address.room)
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
    let (order, prompt) = options.read(app)?;
    let agent = spawn::create(&app.client()?, order, &|advice| app.out.hint(advice))?;
    prompt
        .map(|prompt| agent.address()?.ask(prompt, None, None))
        .transpose()?;
    Ok(agent)
}

fn start(app: &App, options: Options) -> Result<()> {
    let agent = create(app, options)?;
    // One that never ran does not keep its name.
    control::start(&agent).inspect_err(|_| _ = control::kill(agent.clone()))?;
    let (parlor, name) = (app.parlor(), &agent.spec.name);
    app.out.hint(format!(
        "{name} is running. Follow it with `{parlor} agent watch {name}`, or ask it something with \
         `{parlor} agent ask {name} --wait --question TEXT`."
    ));
    app.out
        .done(&View::of(&agent), |_| agent.spec.agent_id.clone())
}

fn foreground(app: &App, mut agent: Agent) -> Result<()> {
    control::revive(&mut agent, None)?;
    let (running, (ready, is_ready)) = (agent.clone(), mpsc::channel());
    let runner = thread::spawn(move || parlor_agents::run(running, || _ = ready.send(())));
    if is_ready.recv().is_ok() {
        agent.watch(0, |step| app.out.progress(&step, view::step))?;
    }
    runner
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn watch(app: &App, agent: Agent, last: u64) -> Result<()> {
    agent.watch(last, |step| app.out.progress(&step, view::step))?;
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
        let (status, parlor) = (agent.status(), app.parlor());
        fail!(
            Unreachable,
            "{name} is {status}. Start it again with `{parlor} agent resume {name}`."
        );
    }
    agent.address()?.within(&agent, room)
}

fn resume_all(app: &App) -> Result<()> {
    let mut stopped = visible(app)?;
    stopped.retain(|agent| agent.status() == Status::Stopped);
    // One whose key is missing does not keep the others from starting.
    let started: Vec<Result<()>> = stopped.iter().map(control::start).collect();
    for (agent, result) in stopped.iter().zip(started) {
        result.map_err(|error| {
            error
                .code
                .error(format_args!("{}: {error}", agent.spec.name))
        })?;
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
