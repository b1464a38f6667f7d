//! What each harness needs, and where it keeps it.

use std::path::{Path, PathBuf};

use parlor_node::{Result, fail};
use serde_json::{Value, json};

use super::{
    Edit, Launch, Part, codex,
    json::Json,
    part::Content::{self, File, Hooks, JsonItem, JsonObject, TomlTable},
};
use crate::{Harness, identity::variable};

const SKILL: &str = include_str!("../../skill/SKILL.md");
const OPENCODE_PLUGIN: &str = include_str!("../../opencode/parlor.js");
const OPENCODE_WAKER: &str = include_str!("../../opencode/parlor-wake.js");
/// The line of each of those that setup fills in.
const OPENCODE_LAUNCH: &str = r#"{ program: "parlor", node: "opencode", env: {} }"#;

/// The user's own settings of one harness.
pub struct Wiring {
    pub harness: Harness,
    folder: PathBuf,
    /// Claude Code's second file, which is beside its folder unless that was moved.
    claude_state: PathBuf,
}

fn part(subject: impl Into<String>, path: PathBuf, content: Content) -> Part {
    Part { subject: subject.into(), path, content }
}

impl Wiring {
    pub fn locate(harness: Harness) -> Result<Self> {
        let Some(home) = std::env::home_dir() else {
            fail!(Failed, "there is no home folder to find {harness}'s settings in. Set HOME.")
        };
        let moved = |name: &str| variable(name).and_then(|path| std::path::absolute(path).ok());
        let folder = match harness {
            Harness::Claude => moved("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Harness::Codex => moved("CODEX_HOME").unwrap_or(home.join(".codex")),
            Harness::OpenCode => moved("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opencode"),
            Harness::Gemini => moved("GEMINI_CLI_HOME").unwrap_or(home.clone()).join(".gemini"),
        };
        Ok(Self {
            harness,
            folder,
            claude_state: moved("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
        })
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The file that tells how Parlor is started.
    fn main_file(&self) -> PathBuf {
        match self.harness {
            Harness::Claude | Harness::Gemini => self.file("settings.json"),
            Harness::Codex => self.file("hooks.json"),
            Harness::OpenCode => self.json_or_jsonc("opencode"),
        }
    }

    /// Of the two names that OpenCode reads: the one with Parlor in it, or else the one in use.
    fn json_or_jsonc(&self, stem: &str) -> PathBuf {
        let [json, jsonc] = ["json", "jsonc"].map(|extension| self.file(stem).with_extension(extension));
        let has_parlor = std::fs::read_to_string(&json).is_ok_and(|text| text.contains("parlor"));
        if jsonc.exists() && !has_parlor { jsonc } else { json }
    }

    pub fn skill(&self) -> Part {
        part("the skill", self.file("skills/parlor/SKILL.md"), File(SKILL.to_owned()))
    }

    /// Lets Codex run the plain message and claim commands outside its sandbox.
    pub fn sandbox_rule(&self, node: &str) -> Option<Part> {
        let subject = "a rule that runs plain message and claim commands outside the sandbox";
        (self.harness == Harness::Codex)
            .then(|| part(subject, self.file("rules/parlor.rules"), File(codex::rules(node))))
    }

    /// The hooks and the MCP server.
    pub fn plugin(&self, launch: &Launch) -> Vec<Part> {
        let (main, line) = (self.main_file(), launch.hook_line(self.harness));
        let hooks = part(format!("hooks that run `{line}`"), main.clone(), Hooks(self.harness, line));
        let server = |setting: &str, value: Value| json!({ "command": launch.program, "args": launch.server_arguments(), "env": launch.env, setting: value });
        let approved = "the MCP server `parlor`, whose tools run without asking";
        match self.harness {
            Harness::Claude => vec![
                hooks,
                part(
                    "permission to use its tools without asking",
                    main,
                    JsonItem(&["permissions", "allow"], json!("mcp__parlor")),
                ),
                part(
                    "the MCP server `parlor`",
                    self.claude_state.clone(),
                    JsonObject(&["mcpServers", "parlor"], server("type", json!("stdio"))),
                ),
            ],
            Harness::Codex => {
                let server = server("default_tools_approval_mode", json!("approve"));
                vec![
                    hooks,
                    part(approved, self.file("config.toml"), TomlTable(&["mcp_servers", "parlor"], server)),
                ]
            }
            Harness::Gemini => {
                vec![
                    hooks,
                    part(approved, main, JsonObject(&["mcpServers", "parlor"], server("trust", json!(true)))),
                ]
            }
            Harness::OpenCode => self.opencode(launch),
        }
    }

    fn opencode(&self, launch: &Launch) -> Vec<Part> {
        let filled = json!({ "program": launch.program, "node": launch.node, "env": launch.env }).to_string();
        let script = |source: &str| File(source.replacen(OPENCODE_LAUNCH, &filled, 1));
        let command = [&[launch.program.as_str()][..], &launch.server_arguments()].concat();
        let server = json!({ "type": "local", "command": command, "environment": launch.env });
        vec![
            part(
                "the plugin that delivers messages",
                self.file("plugins/parlor.js"),
                script(OPENCODE_PLUGIN),
            ),
            part("the MCP server `parlor`", self.main_file(), JsonObject(&["mcp", "parlor"], server)),
            part(
                "the plugin that wakes the session on screen",
                self.file("parlor-wake.js"),
                script(OPENCODE_WAKER),
            ),
            part(
                "that plugin's name",
                self.json_or_jsonc("tui"),
                JsonItem(&["plugin"], json!("./parlor-wake.js")),
            ),
        ]
    }

    /// How the settings start Parlor now, if they do.
    pub fn installed(&self) -> Result<Option<Launch>> {
        let (mut file, mut launch) = (Edit::open(&self.main_file())?, None);
        file.change("", |text| {
            let json = Json::parse(text)?;
            launch = if self.harness == Harness::OpenCode {
                json.get(&["mcp", "parlor"]).and_then(|server| opencode_launch(&server))
            } else {
                let hooks = self.harness.events().into_iter().flat_map(|(event, _)| json.hooks(event));
                hooks.into_iter().find_map(|(_, line)| Launch::of_hook_line(&line))
            };
            Ok(json.text())
        })?;
        Ok(launch)
    }

    /// What installing would change. A sandbox rule that is there already is kept up to date.
    pub fn install(&self, launch: &Launch, with_rule: bool) -> Result<Vec<Edit>> {
        let rule = self.sandbox_rule(&launch.node).filter(|rule| with_rule || rule.path.exists());
        let parts = self.plugin(launch).into_iter().chain([self.skill()]).chain(rule);
        edits(parts, Part::add_to).map(changed)
    }

    /// What removing would change.
    pub fn remove(&self) -> Result<Vec<Edit>> {
        let any = Launch { program: String::new(), node: String::new(), env: Default::default() };
        let launch = self.installed()?.unwrap_or(any);
        let parts =
            self.plugin(&launch).into_iter().chain([self.skill()]).chain(self.sandbox_rule(&launch.node));
        let mut edits = edits(parts, Part::remove_from)?;
        if self.harness == Harness::Codex {
            codex::withdraw_trust(self, edit_of(&mut edits, &self.file("config.toml"))?)?;
        }
        Ok(changed(edits))
    }

    /// Whether Claude Code is set to run `parlor` in a sandbox, where it cannot reach its node.
    pub fn claude_sandboxes_commands(&self) -> bool {
        let sandbox = self.setting(&["sandbox"]);
        sandbox["enabled"] == true && !sandbox["excludedCommands"].to_string().contains("parlor")
    }

    /// Whether Claude Code's or Gemini's switch for all hooks is off.
    pub fn hooks_are_off(&self) -> bool {
        self.setting(&["disableAllHooks"]) == true || self.setting(&["hooksConfig", "enabled"]) == false
    }

    fn setting(&self, keys: &[&str]) -> Value {
        let file = Edit::open(&self.main_file()).ok();
        file.and_then(|file| Json::parse(file.text()).ok()?.get(keys)).unwrap_or_default()
    }
}

fn opencode_launch(server: &Value) -> Option<Launch> {
    let command = server["command"].as_array()?;
    let env = serde_json::from_value(server["environment"].clone()).unwrap_or_default();
    Some(Launch {
        program: command.first()?.as_str()?.to_owned(),
        node: command.last()?.as_str()?.to_owned(),
        env,
    })
}

fn edits(
    parts: impl Iterator<Item = Part>,
    apply: fn(&Part, &str) -> Result<String, String>,
) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for part in parts {
        edit_of(&mut edits, &part.path)?.change(&part.subject, |text| apply(&part, text))?;
    }
    Ok(edits)
}

fn edit_of<'a>(edits: &'a mut Vec<Edit>, path: &Path) -> Result<&'a mut Edit> {
    let at = edits.iter().position(|edit| edit.path == path).unwrap_or(edits.len());
    if at == edits.len() {
        edits.push(Edit::open(path)?);
    }
    Ok(&mut edits[at])
}

fn changed(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.retain(|edit| !edit.subjects.is_empty());
    edits
}
