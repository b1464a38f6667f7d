//! Changes to a connected harness's settings that make it ignore Parlor's hooks or tools.

use std::{fs, path::Path};

pub struct Case {
    pub harness: &'static str,
    /// From the home folder, in which `shop` is the project.
    pub file: &'static str,
    change: Change,
    /// What setup and doctor must say.
    pub cause: &'static str,
    /// Parlor has no rule for it, and learns of it by asking.
    pub only_the_harness_knows: bool,
}

enum Change {
    /// Put at the start of the file.
    Prepend(&'static str),
    /// Put after the first occurrence of a text.
    After(&'static str, &'static str),
    /// The whole file, in which `PROJECT` stands for the project's path.
    Write(&'static str),
}

use Change::*;

const fn known(
    harness: &'static str,
    file: &'static str,
    change: Change,
    cause: &'static str,
) -> Case {
    Case {
        harness,
        file,
        change,
        cause,
        only_the_harness_knows: false,
    }
}

const fn asked(
    harness: &'static str,
    file: &'static str,
    change: Change,
    cause: &'static str,
) -> Case {
    Case {
        only_the_harness_knows: true,
        ..known(harness, file, change, cause)
    }
}

const fn field(text: &'static str) -> Change {
    After("{", text)
}

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const CODEX_HOOKS: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";
const OPENCODE: &str = ".config/opencode/opencode.json";

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    known("claude", CLAUDE, Prepend("// mine\n"), "Comments are not allowed"),
    known("claude", CLAUDE, field(r#""env": {"A": "b",},"#), "Trailing commas are not allowed"),
    known("claude", CLAUDE, After(r#""hooks": {"#, r#""PreToolUse": [{"type": "command"}],"#), "hooks.PreToolUse"),
    known("claude", CLAUDE, field(r#""allowedMcpServers": [{"serverName": "other"}],"#), "allowedMcpServers"),
    known("claude", CLAUDE, field(r#""deniedMcpServers": [{"serverName": "parlor"}],"#), "deniedMcpServers"),
    known("claude", CLAUDE, After(r#""permissions": {"#, r#""deny": ["mcp__*"],"#), "permissions.deny"),
    known("claude", "shop/.claude/settings.local.json", Write(r#"{"disableAllHooks": true}"#), "disableAllHooks"),
    known("claude", ".claude.json", Write(r#"{"projects": {"PROJECT": {"disabledMcpServers": ["parlor"]}}}"#), "disabledMcpServers"),
    asked("claude", CLAUDE, field(r#""cleanupPeriodDays": "x","#), "cleanupPeriodDays"),

    known("codex", CODEX_HOOKS, Prepend("// mine\n"), "Comments are not allowed"),
    known("codex", CODEX_HOOKS, Prepend("\u{feff}"), "byte-order mark"),
    known("codex", CODEX, Prepend("features.hooks = false\n"), "features.hooks"),
    known("codex", CODEX, Prepend("features.codex_hooks = false\n"), "features.codex_hooks"),
    known("codex", CODEX, After("[mcp_servers.parlor]\n", "enabled = false\n"), "mcp_servers.parlor.enabled"),
    asked("codex", CODEX_HOOKS, field(r#""notes": 1,"#), "unknown field"),
    asked("codex", CODEX, After(":user_prompt_submit:0:0\"]\n", "enabled = false\n"), "hooks.state"),

    known("gemini", GEMINI, Prepend("\u{feff}"), "byte-order mark"),
    known("gemini", GEMINI, field(r#""ui": {"theme": "Default",},"#), "Trailing commas are not allowed"),
    known("gemini", GEMINI, field(r#""hooksConfig": {"enabled": false},"#), "hooksConfig.enabled"),
    known("gemini", GEMINI, field(r#""mcp": {"excluded": ["parlor"]},"#), "mcp.excluded"),
    known("gemini", "shop/.gemini/settings.json", Write(r#"{"mcp": {"allowed": ["other"]}}"#), "mcp.allowed"),
    known("gemini", ".gemini/mcp-server-enablement.json", Write(r#"{"parlor": {"enabled": false}}"#), "mcp enable"),
    known("gemini", ".gemini/trustedFolders.json", Write(r#"{"PROJECT": "DO_NOT_TRUST"}"#), "does not trust"),

    known("opencode", "shop/opencode.json", Write(r#"{"mcp": {"parlor": {"enabled": false}}}"#), "mcp.parlor.enabled"),
    known("opencode", OPENCODE, field(r#""tools": {"parlor*": false},"#), "`tools`"),
    known("opencode", OPENCODE, field(r#""permission": {"*": "deny", "read": "allow"},"#), "`permission`"),
    asked("opencode", OPENCODE, field(r#""username": 3,"#), "username"),
];

impl Case {
    pub fn apply(&self, home: &Path) {
        let path = home.join(self.file);
        let before = || fs::read_to_string(&path).unwrap();
        let after = match self.change {
            Prepend(text) => format!("{text}{}", before()),
            After(place, text) => {
                assert!(before().contains(place), "{place} is not in {}", before());
                before().replacen(place, &format!("{place}{text}"), 1)
            }
            Write(text) => text.replace(
                "PROJECT",
                home.join("shop").canonicalize().unwrap().to_str().unwrap(),
            ),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, after).unwrap();
    }
}
