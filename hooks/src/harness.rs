//! The harnesses, and what each calls things.

use std::{fmt, str::FromStr};

use parlor_api::{Error, Result, fail, sessions::Moment};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Harness {
    Claude,
    Codex,
    OpenCode,
    Gemini,
}

impl Harness {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::OpenCode, Self::Gemini];

    /// Its name on our command line, its program's name, and the name of its node unless one is given.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
            Self::Gemini => "gemini",
        }
    }

    /// The versions that `tests/real_harnesses` runs.
    pub fn proved_versions(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["2.1.358"],
            Self::Codex => &["0.177.4"],
            Self::OpenCode => &["1.19.5", "2.2.5"],
            Self::Gemini => &["0.72.0"],
        }
    }

    /// The events that the hook is installed for. OpenCode's are those that our plugin sends.
    pub fn events(self) -> [(&'static str, Moment); 5] {
        let (prompt, tool, end) = match self {
            Self::Claude => ("UserPromptSubmit", ("PostToolBatch", Moment::Tool), "Stop"),
            Self::Codex | Self::OpenCode => {
                ("UserPromptSubmit", ("PostToolUse", Moment::Tool), "Stop")
            }
            // Nothing tells a subagent's tool call from its parent's.
            Self::Gemini => ("BeforeAgent", ("AfterTool", Moment::Glimpse), "AfterAgent"),
        };
        [
            ("SessionStart", Moment::Open),
            (prompt, Moment::Prompt),
            tool,
            (end, Moment::End),
            ("SessionEnd", Moment::Close),
        ]
    }

    /// What its hook is told at the start of a turn.
    pub fn prompt_event(self) -> &'static str {
        self.events()[1].0
    }

    /// Where it puts the session's id for the commands that its agent runs. Gemini does so only for hooks.
    pub fn session_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CODE_SESSION_ID",
            Self::Codex => "CODEX_SESSION_ID",
            Self::OpenCode => "OPENCODE_SESSION_ID",
            Self::Gemini => "GEMINI_SESSION_ID",
        }
    }

    /// Why a session of it is not woken, if it is not.
    pub fn why_not_woken(self) -> &'static str {
        match self {
            Self::Claude => "the session offers no inbox",
            Self::Codex => "Codex would also run the turn in a session that was closed or cleared",
            Self::OpenCode => {
                "only the session on screen in OpenCode 1's terminal interface is woken"
            }
            Self::Gemini => "Gemini CLI has no way to start a turn from outside",
        }
    }
}

impl FromStr for Harness {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let Some(harness) = Self::ALL.into_iter().find(|harness| harness.name() == name) else {
            fail!(
                Usage,
                "{name:?} is not a harness that Parlor knows. Use claude, codex, opencode or gemini."
            )
        };
        Ok(harness)
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::OpenCode => "OpenCode",
            Self::Gemini => "Gemini CLI",
        })
    }
}
