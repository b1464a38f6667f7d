//! What each harness needs, and where it keeps it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_api::{Result, fail};
use serde_json::{Value, json};

use super::{
    Edit, Launch, Part, codex, dialect,
    footprint::{self, Footprint},
    json::{self, Json},
    part::Content::{self, File, Hooks, JsonItem, JsonObject, TomlTable},
    toml::Toml,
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
    Part {
        subject: subject.into(),
        path,
        content,
    }
}

impl Wiring {
    pub fn locate(harness: Harness) -> Result<Self> {
        let Some(home) = std::env::home_dir() else {
            fail!(
                Failed,
                "there is no home folder to find {harness}'s settings in. Set HOME."
            )
        };
        let moved = |name: &str| variable(name).and_then(|path| std::path::absolute(path).ok());
        let folder = match harness {
            Harness::Claude => moved("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Harness::Codex => moved("CODEX_HOME").unwrap_or(home.join(".codex")),
            Harness::OpenCode => moved("XDG_CONFIG_HOME")
                .unwrap_or(home.join(".config"))
                .join("opencode"),
            Harness::Gemini => moved("GEMINI_CLI_HOME")
                .unwrap_or(home.clone())
                .join(".gemini"),
        };
        Ok(Self {
            harness,
            folder,
            claude_state: moved("CLAUDE_CONFIG_DIR")
                .unwrap_or(home)
                .join(".claude.json"),
        })
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Where Claude Code looks for MCP servers. It prefers the file of its early versions, if that is there.
    pub(super) fn claude_state(&self) -> PathBuf {
        let older = self.file(".config.json");
        if older.exists() {
            older
        } else {
            self.claude_state.clone()
        }
    }

    /// The file that tells how Parlor is started.
    pub(super) fn main_file(&self) -> PathBuf {
        match self.harness {
            Harness::Claude | Harness::Gemini => self.file("settings.json"),
            Harness::Codex => self.file("hooks.json"),
            Harness::OpenCode => self.json_or_jsonc("opencode"),
        }
    }

    /// Of the two names that OpenCode reads: the one with Parlor in it, or else the one in use.
    fn json_or_jsonc(&self, stem: &str) -> PathBuf {
        let [json, jsonc] =
            ["json", "jsonc"].map(|extension| self.file(stem).with_extension(extension));
        let has_parlor = std::fs::read_to_string(&json).is_ok_and(|text| text.contains("parlor"));
        if jsonc.exists() && !has_parlor {
            jsonc
        } else {
            json
        }
    }

    pub fn skill(&self) -> Part {
        part(
            "the skill",
            self.file("skills/parlor/SKILL.md"),
            File(SKILL.to_owned()),
        )
    }

    /// Lets Codex run the plain message and claim commands outside its sandbox.
    pub fn sandbox_rule(&self, node: &str) -> Option<Part> {
        let subject = "a rule that runs plain message and claim commands outside the sandbox";
        (self.harness == Harness::Codex).then(|| {
            part(
                subject,
                self.file("rules/parlor.rules"),
                File(codex::rules(node)),
            )
        })
    }

    /// The hooks and the MCP server.
    pub fn plugin(&self, launch: &Launch) -> Vec<Part> {
        let (main, line) = (self.main_file(), launch.hook_line(self.harness));
        let hooks = part(
            format!("hooks that run `{line}`"),
            main.clone(),
            Hooks(self.harness, line),
        );
        let server = |setting: &str, value: Value| json!({ "command": launch.program, "args": launch.server_arguments(), "env": launch.server_variables(), setting: value });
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
                    self.claude_state(),
                    JsonObject(&["mcpServers", "parlor"], server("type", json!("stdio"))),
                ),
            ],
            Harness::Codex => {
                let server = server("default_tools_approval_mode", json!("approve"));
                vec![
                    hooks,
                    part(
                        approved,
                        self.file("config.toml"),
                        TomlTable(&["mcp_servers", "parlor"], server),
                    ),
                ]
            }
            Harness::Gemini => {
                let server = part(
                    approved,
                    main,
                    JsonObject(&["mcpServers", "parlor"], server("trust", json!(true))),
                );
                [hooks, server]
                    .into_iter()
                    .chain(self.place_on_allow_list())
                    .collect()
            }
            Harness::OpenCode => self.opencode(launch),
        }
    }

    /// Where Gemini CLI is set to start only some servers. An empty list allows all, so Parlor is never
    /// made its first item, nor taken out as its last.
    fn place_on_allow_list(&self) -> Option<Part> {
        let settings = read_json(&self.main_file());
        let names_others = settings["mcp"]["allowed"]
            .as_array()?
            .iter()
            .any(|name| name != "parlor");
        let item = JsonItem(&["mcp", "allowed"], json!("parlor"));
        names_others.then(|| part("its name among the allowed servers", self.main_file(), item))
    }

    fn opencode(&self, launch: &Launch) -> Vec<Part> {
        let filled = json!({ "program": launch.program, "node": launch.node, "env": launch.env })
            .to_string();
        let script = |source: &str| File(source.replacen(OPENCODE_LAUNCH, &filled, 1));
        let command = [&[launch.program.as_str()][..], &launch.server_arguments()].concat();
        let server = json!({ "type": "local", "command": command, "environment": launch.server_variables() });
        vec![
            part(
                "the plugin that delivers messages",
                self.file("plugins/parlor.js"),
                script(OPENCODE_PLUGIN),
            ),
            part(
                "the MCP server `parlor`",
                self.main_file(),
                JsonObject(&["mcp", "parlor"], server),
            ),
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
        let file = Edit::open(&self.main_file())?;
        let json = file.explain(Json::parse(file.text()))?;
        if self.harness == Harness::OpenCode {
            return Ok(json
                .get(&["mcp", "parlor"])
                .as_ref()
                .and_then(Launch::of_opencode_server));
        }
        let mut hooks = self
            .harness
            .events()
            .into_iter()
            .flat_map(|(event, _)| json.hooks(event));
        Ok(hooks.find_map(|(_, line)| Launch::of_hook_line(&line)))
    }

    /// What installing would change. A sandbox rule that is there already is kept up to date.
    pub fn install(&self, launch: &Launch, with_rule: bool) -> Result<Vec<Edit>> {
        let rule = self
            .sandbox_rule(&launch.node)
            .filter(|rule| with_rule || rule.path.exists());
        let is_first_setup = self.installed()?.is_none();
        let mut footprint_file = Edit::open(&self.file(footprint::FILE))?;
        let earlier = Footprint::parse(footprint_file.text());
        let mut footprint = if is_first_setup {
            Footprint::default()
        } else {
            earlier.clone()
        };
        let mut edits = Vec::new();
        for part in self
            .plugin(launch)
            .into_iter()
            .chain([self.skill()])
            .chain(rule)
        {
            let edit = edit_of(&mut edits, &part.path)?;
            if part.is_json() {
                edit.explain(dialect::check(self.harness, edit))?;
            }
            let mut in_file = footprint.of(&part.path);
            in_file.created |= !edit.exists() && !part.is_whole_file();
            part.note_footprint(edit.text(), is_first_setup, &mut in_file);
            footprint.set(&part.path, in_file);
            edit.change(&part.subject, |text| part.add_to(text))?;
        }
        if footprint != earlier {
            footprint_file.change("a list of what setup added, for `agent remove`", |_| {
                Ok(footprint.text())
            })?;
            edits.push(footprint_file);
        }
        Ok(changed(edits))
    }

    /// What removing would change.
    pub fn remove(&self) -> Result<Vec<Edit>> {
        let mut footprint_file = Edit::open(&self.file(footprint::FILE))?;
        let footprint = Footprint::parse(footprint_file.text());
        let parts = self.parts_to_remove();
        let mut edits = Vec::new();
        for part in &parts {
            let in_file = footprint.of(&part.path);
            edit_of(&mut edits, &part.path)?
                .change(&part.subject, |text| part.remove_from(text, &in_file))?;
        }
        if self.harness == Harness::Codex {
            codex::withdraw_trust(self, edit_of(&mut edits, &self.file("config.toml"))?)?;
        }
        for part in parts
            .iter()
            .filter(|part| part.is_whole_file() || footprint.of(&part.path).created)
        {
            edit_of(&mut edits, &part.path)?.delete_if_empty();
        }
        footprint_file.change("the list of what setup added", |_| Ok(String::new()))?;
        footprint_file.delete_if_empty();
        edits.push(footprint_file);
        Ok(changed(edits))
    }

    /// Every part that a setup may have left, whatever it was set up with.
    fn parts_to_remove(&self) -> Vec<Part> {
        let any = Launch {
            program: String::new(),
            node: String::new(),
            env: Default::default(),
        };
        let mut parts = self.plugin(&any);
        parts.push(self.skill());
        parts.extend(self.sandbox_rule(&any.node));
        if self.harness == Harness::Claude && self.claude_state() != self.claude_state {
            let server = JsonObject(&["mcpServers", "parlor"], Value::Null);
            parts.push(part(
                "the MCP server `parlor`",
                self.claude_state.clone(),
                server,
            ));
        }
        parts
    }

    /// Whether Claude Code is set to run `parlor` in a sandbox, where it cannot reach its node.
    pub fn claude_sandboxes_commands(&self) -> bool {
        let sandbox = &read_json(&self.main_file())["sandbox"];
        sandbox["enabled"] == true && !sandbox["excludedCommands"].to_string().contains("parlor")
    }

    /// How long the harness waits for a call of Parlor's tools, if the user has set that.
    pub(crate) fn tool_timeout(&self) -> Option<Duration> {
        let milliseconds = match self.harness {
            Harness::Claude => variable("MCP_TOOL_TIMEOUT")?.parse().ok()?,
            Harness::Codex => {
                self.codex_config()["mcp_servers"]["parlor"]["tool_timeout_sec"].as_f64()? * 1000.0
            }
            Harness::OpenCode => {
                let settings = read_json(&self.main_file());
                let for_all_servers = settings["experimental"]["mcp_timeout"].as_f64();
                settings["mcp"]["parlor"]["timeout"]
                    .as_f64()
                    .or(for_all_servers)?
            }
            Harness::Gemini => {
                read_json(&self.main_file())["mcpServers"]["parlor"]["timeout"].as_f64()?
            }
        };
        Duration::try_from_secs_f64(milliseconds / 1000.0)
            .ok()
            .filter(|timeout| !timeout.is_zero())
    }

    /// Null if it cannot be read.
    pub(super) fn codex_config(&self) -> Value {
        let file = Edit::open(&self.file("config.toml")).ok();
        let toml = file.and_then(|file| Toml::parse(file.text()).ok());
        toml.map(|toml| toml.value(&[])).unwrap_or_default()
    }
}

/// Null if the file is missing or cannot be read.
pub(super) fn read_json(path: &Path) -> Value {
    Edit::open(path)
        .map(|file| json::value_of(file.text()))
        .unwrap_or_default()
}

fn edit_of<'a>(edits: &'a mut Vec<Edit>, path: &Path) -> Result<&'a mut Edit> {
    let at = edits
        .iter()
        .position(|edit| edit.path == path)
        .unwrap_or(edits.len());
    if at == edits.len() {
        edits.push(Edit::open(path)?);
    }
    Ok(&mut edits[at])
}

fn changed(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.retain(|edit| !edit.subjects.is_empty());
    edits
}
