//! What Parlor has to know about a harness.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_api::{
    Result,
    sessions::{Inbox, Moment},
};

use super::Headless;
use crate::install::{Dialect, Edits, Json, Launch, Obstacle, Part, Settings};

/// What most harnesses call the start of a turn.
pub const USUAL_PROMPT_EVENT: &str = "UserPromptSubmit";
const USUAL_EVENTS: &[(&str, Moment)] = &[
    ("SessionStart", Moment::Open),
    (USUAL_PROMPT_EVENT, Moment::Prompt),
    ("PostToolUse", Moment::Tool),
    ("Stop", Moment::End),
    ("SessionEnd", Moment::Close),
];
/// How long a harness is told to wait for the hook, which ends much sooner by itself.
pub(super) const HOOK_SECONDS: u64 = 10;

/// Each default is what most harnesses do, so a new one overrides only where it differs.
pub trait Adapter: Sync {
    /// Its name on our command line, its program's name, and the default name of its node.
    fn name(&self) -> &'static str;

    /// What its makers call it.
    fn title(&self) -> &'static str;

    /// The versions that `tests/real_harnesses` runs.
    fn proved_versions(&self) -> &'static [&'static str];

    // Events and sessions

    /// The events that the hook is installed for, and what each means.
    fn events(&self) -> &'static [(&'static str, Moment)] {
        USUAL_EVENTS
    }

    /// Events that setup does not use, and that settings written by hand may.
    fn other_events(&self) -> &'static [(&'static str, Moment)] {
        &[]
    }

    /// The variable in which it names the session, for the commands that its agent runs.
    fn session_variable(&self) -> &'static str;

    /// What it sets for those commands instead, if it names the session only to hooks.
    fn marker_variable(&self) -> Option<&'static str> {
        None
    }

    /// Whether a subagent's commands and calls carry its own id, and not its parent's.
    fn subagents_have_own_sessions(&self) -> bool {
        false
    }

    // Waking

    fn wake(&self) -> Wake {
        Wake::Never
    }

    /// Why a session of it is not woken, if it is not.
    fn why_not_woken(&self) -> &'static str;

    /// The inbox of the session that is running this hook.
    fn inbox(&self) -> Option<Inbox> {
        None
    }

    // MCP

    /// Where it names the session, in a call's `_meta`.
    fn session_key(&self) -> Option<&'static str> {
        None
    }

    /// How long it waits for a call of Parlor's tools, if that is known.
    fn tool_timeout(&self, _settings: &Settings) -> Option<Duration> {
        None
    }

    // Installing

    /// The folder of the user's own settings.
    fn folder(&self, home: &Path) -> PathBuf;

    /// The JSON file that tells how Parlor is started.
    fn main_file(&self, settings: &Settings) -> PathBuf {
        settings.file("settings.json")
    }

    /// What it accepts in a JSON file.
    fn dialect(&self) -> Dialect {
        Dialect::STANDARD
    }

    /// What it needs in its settings to run the hook and the MCP server.
    fn parts(&self, settings: &Settings, launch: &Launch) -> Vec<Part>;

    /// Parts that an earlier setup may have put in other places than [`parts`](Self::parts) names now.
    fn former_parts(&self, _settings: &Settings) -> Vec<Part> {
        Vec::new()
    }

    /// How its main file starts Parlor, if it does.
    fn installed(&self, main_file: &Json) -> Option<Launch> {
        let mut hooks = self
            .events()
            .iter()
            .flat_map(|(event, _)| main_file.hooks(event));
        hooks.find_map(|(_, line)| Launch::of_hook_line(&line))
    }

    /// The `timeout` of the hook for an event, in the harness's own unit.
    fn hook_timeout(&self, _event: &str) -> u64 {
        HOOK_SECONDS
    }

    /// Whether it refuses every prompt while a hook's program is missing.
    fn missing_hook_blocks_prompts(&self) -> bool {
        false
    }

    /// For a harness that skips hooks until its user has trusted them.
    fn hook_trust(&self) -> Option<&'static dyn HookTrust> {
        None
    }

    /// For a harness with a sandbox: the rule that lets plain message and claim commands out.
    fn sandbox_rule(&self, _settings: &Settings, _node: &str) -> Option<Part> {
        None
    }

    // Doctor

    /// Why it would ignore Parlor in a session that starts in `folder`, with this process's environment.
    ///
    /// Judge the settings by its own rules first, which names the cause and needs no harness on `PATH`.
    /// Then ask the harness, which knows of causes that we do not.
    fn obstacles(&self, settings: &Settings, folder: &Path) -> Vec<Obstacle>;

    /// How to let `parlor` commands out, if the user has turned on a sandbox that blocks them.
    fn sandbox_advice(&self, _settings: &Settings) -> Option<&'static str> {
        None
    }

    // Running it

    /// What it is started with in a pane, so that the session has that pane's environment.
    fn pane_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// For a harness that can take a spawned agent's turns.
    fn headless(&self) -> Option<&'static dyn Headless> {
        None
    }
}

/// How an idle session is made to start a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Wake {
    /// The daemon writes to the session's [`Inbox`].
    Inbox,
    /// A plugin inside the harness listens to the daemon.
    Plugin,
    Never,
}

/// How a harness remembers which hooks its user has trusted.
pub trait HookTrust: Sync {
    /// Marks Parlor's hooks as trusted, and returns how many there are.
    fn grant(&self, settings: &Settings) -> Result<usize>;

    /// Adds to `edits` what takes that trust back.
    fn withdraw(&self, settings: &Settings, edits: &mut Edits) -> Result<()>;
}
