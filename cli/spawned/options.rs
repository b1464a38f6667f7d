//! The options that make an agent, for `agent spawn` and `agent run`.

use std::{fs, path::PathBuf, time::Duration};

use clap::{Args, builder::PossibleValuesParser, value_parser};
use parlor_agents::choice::Choice;
use parlor_api::{
    Code, Explain, Home, Result,
    agents::{Limits, Mode, Permissions, spawn::SpawnOptions},
    fail,
    files::ReadText,
};
use parlor_hooks::identity;

use crate::{
    app::App,
    input::{self, one_of},
};

/// Takes the name of a harness that can run headless.
pub fn harness_name() -> PossibleValuesParser {
    PossibleValuesParser::new(parlor_agents::harness::names())
}

#[derive(Args)]
#[group(id = "new")]
pub struct Options {
    /// What to call it [default: its id]
    #[arg(long)]
    name: Option<String>,
    /// One word. An `overseer` splits a goal into tasks and spawns children
    #[arg(long, default_value = "assistant")]
    role: String,
    /// Its first work, posted to it in its room: text, @FILE, or `-` for standard input
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Its standing instructions: text or @FILE
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
    /// Where it takes work [default: a private room with you]
    #[arg(long)]
    room: Option<String>,
    /// Also take work from this member. All other room text is only information
    #[arg(long, value_name = "WHO", value_delimiter = ',')]
    accept_from: Vec<String>,
    /// Answer with no tools, work with tools, or also start by itself [default: reactive, unless another option needs more]
    #[arg(long, value_name = "MODE", value_parser = one_of::<Mode>(&["reactive", "autonomous", "proactive"]))]
    exec_mode: Option<Mode>,
    /// How long a proactive agent rests before it starts by itself [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = input::duration)]
    every: Option<Duration>,

    /// anthropic, openai, gemini, openrouter, groq, cerebras or openai-compatible [default: see `agent default`]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    llm_provider: Option<String>,
    /// The model, as its provider or harness calls it
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    llm_model: Option<String>,
    /// Another address for the provider, or alone an OpenAI-compatible server
    #[arg(long, value_name = "URL", help_heading = "Model")]
    llm_base_url: Option<String>,
    /// Run this program headless, with its own settings and permissions
    #[arg(long, help_heading = "Model", conflicts_with_all = ["llm_provider", "llm_base_url"])]
    #[arg(value_parser = harness_name())]
    harness: Option<String>,

    /// The one folder that it can read and search
    #[arg(
        long,
        value_name = "DIR",
        default_value = ".",
        help_heading = "Permissions"
    )]
    workspace: PathBuf,
    /// Let it write files in the workspace
    #[arg(long, help_heading = "Permissions")]
    allow_write: bool,
    /// Let it run any command as you, with no sandbox
    #[arg(long, help_heading = "Permissions")]
    allow_commands: bool,

    /// Model calls in one turn
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = Limits::DEFAULT.max_iterations)]
    max_iterations: u32,
    /// Turns in a row that no person asked for
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = Limits::DEFAULT.max_auto_turns)]
    max_auto_turns: u32,
    /// The most that the model is given at once. Older turns are summarised to fit
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = value_parser!(u64).range(1..))]
    #[arg(default_value_t = Limits::DEFAULT.max_context_tokens)]
    max_context_tokens: u64,
    /// Its budget in all, with its children's [default: none]
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Levels of agents under an overseer, itself included
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = Limits::DEFAULT.max_depth)]
    max_depth: u32,
    /// Children that an overseer has at once
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = Limits::DEFAULT.max_children)]
    max_children: u32,
}

impl Options {
    /// The options to spawn with, and the first prompt.
    pub fn read(self, app: &App) -> Result<(SpawnOptions, Option<String>)> {
        let choice = Choice {
            provider: self.llm_provider,
            model: self.llm_model,
            base_url: self.llm_base_url,
            harness: self.harness,
        };
        let engine = choice.engine(&Home::locate()?)?;
        let options = SpawnOptions {
            name: self.name,
            role: self.role,
            system_prompt: self
                .system_prompt
                .map(|given| text(app, given))
                .transpose()?,
            exec_mode: self.exec_mode,
            every: self.every,
            engine,
            workspace: self.workspace,
            permissions: Permissions {
                write: self.allow_write,
                commands: self.allow_commands,
            },
            limits: Limits {
                max_iterations: self.max_iterations,
                max_auto_turns: self.max_auto_turns,
                max_context_tokens: self.max_context_tokens,
                max_tokens: self.max_tokens,
                max_depth: self.max_depth,
                max_children: self.max_children,
            },
            room: self.room,
            accept_from: self.accept_from,
        };
        let prompt = self.prompt.map(|given| text(app, given)).transpose()?;
        Ok((options, prompt))
    }
}

/// The text itself, `@FILE`, or `-`. `@@` stands for a text that starts with `@`.
pub fn text(app: &App, argument: String) -> Result<String> {
    let text = match argument.strip_prefix('@') {
        Some(text) if text.starts_with('@') => text.to_owned(),
        Some(file) => read_file(app, file)?
            .trim_start_matches('\u{feff}')
            .to_owned(),
        None => input::text(argument)?,
    };
    if text.trim().is_empty() || text.len() > parlor_sync::MAX_TEXT {
        fail!(Usage, "a prompt cannot be empty, or longer than 4 MiB.");
    }
    Ok(text)
}

/// An agent gets only the files that the daemon lets it read.
fn read_file(app: &App, file: &str) -> Result<String> {
    if identity::is_agent() {
        return app.client()?.call(&ReadText { path: file.into() });
    }
    let unreadable = format!("cannot read {file:?} (write @@ for a text that starts with @)");
    fs::read_to_string(file).explain(Code::Usage, unreadable)
}
