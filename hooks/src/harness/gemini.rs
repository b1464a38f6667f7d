//! Gemini CLI.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use parlor_api::{repository::Repository, sessions::Moment};
use parlor_platform::system::IS_MACOS;
use serde_json::{Value, json};

use super::{Adapter, adapter::HOOK_SECONDS};
use crate::{
    identity::variable,
    install::{
        Dialect, Launch, Obstacle, Part, Settings, Severity,
        ask::ask,
        obstacle::{Layer, SERVER, deciding_layer, unloadable},
        on_path,
        part::{APPROVED_SERVER_SUBJECT, Content},
        settings::{folder_in, read_json},
    },
    mcp::time_limit::from_milliseconds,
};

/// It allows a tool's call more than this.
const TOOL_TIMEOUT: Duration = Duration::from_secs(300);
const SYSTEM_FILE: &str = if IS_MACOS {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};
const EFFECT_OF_DISTRUST: &str = "so it runs no hook and no MCP server there";

pub struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn proved_versions(&self) -> &'static [&'static str] {
        &["0.72.0"]
    }

    fn session_variable(&self) -> &'static str {
        "GEMINI_SESSION_ID"
    }

    fn marker_variable(&self) -> Option<&'static str> {
        Some("GEMINI_CLI")
    }

    fn events(&self) -> &'static [(&'static str, Moment)] {
        &[
            ("SessionStart", Moment::Open),
            ("BeforeAgent", Moment::Prompt),
            // Nothing tells a subagent's tool call from its parent's.
            ("AfterTool", Moment::Glimpse),
            ("AfterAgent", Moment::End),
            ("SessionEnd", Moment::Close),
        ]
    }

    fn why_not_woken(&self) -> &'static str {
        "Gemini CLI has no way to start a turn from outside"
    }

    fn tool_timeout(&self, settings: &Settings) -> Option<Duration> {
        let chosen = read_json(&settings.main_file())["mcpServers"][SERVER]["timeout"].as_f64();
        chosen.and_then(from_milliseconds).or(Some(TOOL_TIMEOUT))
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_in("GEMINI_CLI_HOME")
            .unwrap_or(home.to_owned())
            .join(".gemini")
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            comments: true,
            ..Dialect::STANDARD
        }
    }

    fn parts(&self, settings: &Settings, launch: &Launch) -> Vec<Part> {
        let mut entry = launch.server_entry();
        entry["trust"] = json!(true);
        let server = Content::JsonServer(&["mcpServers", SERVER], entry);
        let mut parts = vec![
            settings.hooks(launch),
            Part::new(APPROVED_SERVER_SUBJECT, settings.main_file(), server),
        ];
        parts.extend(place_on_allow_list(settings));
        parts
    }

    /// In milliseconds.
    fn hook_timeout(&self, _: &str) -> u64 {
        HOOK_SECONDS * 1000
    }

    fn missing_hook_blocks_prompts(&self) -> bool {
        true
    }

    fn obstacles(&self, settings: &Settings, folder: &Path) -> Vec<Obstacle> {
        find_obstacles(settings, folder)
    }
}

/// Where it is set to start only some servers. An empty list allows all, so Parlor is never made its
/// first item, nor taken out as its last.
fn place_on_allow_list(settings: &Settings) -> Option<Part> {
    let user = Layer::read(&settings.main_file());
    if user.items("mcp.allowed").iter().all(|name| name == SERVER) {
        return None;
    }
    let item = Content::JsonItem(&["mcp", "allowed"], json!(SERVER));
    Some(Part::new(
        "its name among the allowed servers",
        settings.main_file(),
        item,
    ))
}

fn find_obstacles(settings: &Settings, folder: &Path) -> Vec<Obstacle> {
    let system =
        variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or(SYSTEM_FILE.into(), PathBuf::from);
    let defaults = variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").map_or_else(
        || system.with_file_name("system-defaults.json"),
        PathBuf::from,
    );
    let trust_file = variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .map_or_else(|| settings.file("trustedFolders.json"), PathBuf::from);
    let user = settings.main_file();
    let project = folder.join(".gemini/settings.json");
    let mut found: Vec<Obstacle> = [&defaults, &project, &system, &trust_file]
        .into_iter()
        .filter_map(|file| unloadable(settings.harness, file))
        .collect();

    let mut layers = vec![
        Layer::read(&defaults),
        Layer::read(&user),
        Layer::read(&system),
    ];
    let distrust = distrust(&layers, &Layer::read(&trust_file), folder);
    if distrust.is_none() && project != user {
        layers.insert(2, Layer::read(&project));
    }
    found.extend(distrust);
    found.extend(hook_switches(&layers));
    found.extend(layers.iter().filter_map(server_lists));
    if Layer::read(&settings.file("mcp-server-enablement.json")).get("parlor.enabled") == false {
        found.push(Obstacle::blocks(
            "Parlor's MCP server is disabled in Gemini CLI",
            "gemini mcp enable parlor",
        ));
    }
    if found.is_empty() && on_path("gemini").is_some() {
        found.extend(unconnected_server(&layers, folder));
    }
    found
}

/// Why Gemini CLI does not trust `folder`, if it does not. `rules` is its file of trusted folders.
fn distrust(layers: &[Layer], rules: &Layer, folder: &Path) -> Option<Obstacle> {
    for (name, value) in [
        ("GEMINI_RESTRICTED_MODE", "true"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "false"),
    ] {
        if variable(name).as_deref() == Some(value) {
            let cause =
                format!("with {name}={value} Gemini CLI trusts no folder, {EFFECT_OF_DISTRUST}");
            return Some(untrusted_folder(
                Severity::Blocks,
                cause,
                "unset that variable",
            ));
        }
    }
    if trusts_every_folder(layers) {
        return None;
    }
    let rules = rules.settings.as_object().cloned().unwrap_or_default();
    // Of the rules that cover the folder, the longest decides.
    let covering = rules
        .iter()
        .filter(|(path, level)| covers(Path::new(path), level, folder));
    let severity = match covering.max_by_key(|(path, _)| path.len()) {
        Some((_, level)) if level == "DO_NOT_TRUST" => Severity::Blocks,
        Some(_) => return None,
        // The user works in other folders, and this is no project.
        None if !rules.is_empty() && Repository::around(folder).is_none() => Severity::Unsure,
        None => Severity::Pending,
    };
    let cause = format!(
        "Gemini CLI does not trust the folder {}, {EFFECT_OF_DISTRUST}",
        folder.display()
    );
    let fix =
        "start Gemini CLI where you work, and trust the folder when it asks, or with /permissions";
    Some(untrusted_folder(severity, cause, fix))
}

fn trusts_every_folder(layers: &[Layer]) -> bool {
    let key = "security.folderTrust.enabled";
    let is_turned_off = deciding_layer(layers, key).is_some_and(|layer| layer.get(key) == false);
    is_turned_off || variable("GEMINI_CLI_TRUST_WORKSPACE").as_deref() == Some("true")
}

fn untrusted_folder(severity: Severity, cause: String, fix: &str) -> Obstacle {
    Obstacle {
        check: "folder trust",
        severity,
        cause,
        fix: fix.to_owned(),
    }
}

fn covers(rule: &Path, level: &Value, folder: &Path) -> bool {
    let top = if level == "TRUST_PARENT" {
        rule.parent().unwrap_or(rule)
    } else {
        rule
    };
    let real = |path: &Path| {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // Gemini CLI saves its rules in lower case there.
        if IS_MACOS {
            real.to_string_lossy().to_lowercase().into()
        } else {
            real
        }
    };
    real(folder).starts_with(real(top))
}

fn hook_switches(layers: &[Layer]) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let key = "hooksConfig.enabled";
    if let Some(layer) = deciding_layer(layers, key).filter(|layer| layer.get(key) == false) {
        found.push(layer.obstacle(key, "turns all hooks off"));
    }
    // A hook with no name goes by its command.
    let is_ours = |name: &Value| name.as_str().and_then(Launch::of_hook_line).is_some();
    for layer in layers
        .iter()
        .filter(|layer| layer.items("hooksConfig.disabled").iter().any(is_ours))
    {
        found.push(layer.obstacle("hooksConfig.disabled", "turns Parlor's hooks off"));
    }
    found
}

/// A server must pass the lists of every layer.
fn server_lists(layer: &Layer) -> Option<Obstacle> {
    let names_parlor = |key| layer.items(key).iter().any(|name| name == SERVER);
    if names_parlor("mcp.excluded") {
        return Some(layer.obstacle("mcp.excluded", "keeps Parlor's MCP server out"));
    }
    if layer.items("mcp.allowed").is_empty() || names_parlor("mcp.allowed") {
        return None;
    }
    let obstacle = layer.obstacle("mcp.allowed", "leaves Parlor's MCP server out");
    Some(Obstacle {
        fix: format!("add \"{SERVER}\" to it"),
        ..obstacle
    })
}

/// Gemini CLI tries each of its servers to answer this, as it does when a session starts.
fn unconnected_server(layers: &[Layer], folder: &Path) -> Option<Obstacle> {
    let answer = match ask(
        Command::new("gemini")
            .args(["mcp", "list"])
            .current_dir(folder),
        "",
    ) {
        Ok(answer) => answer,
        Err(error) => return Some(Obstacle::unanswered(&Gemini, error)),
    };
    let mut lines = answer.stderr.lines().chain(answer.stdout.lines());
    let Some(line) = lines.find(|line| line.split_whitespace().nth(1) == Some("parlor:")) else {
        let cause = format!(
            "`gemini mcp list` does not list Parlor's MCP server: {}",
            answer.complaint()
        );
        return Some(Obstacle::blocks(cause, "correct what it names"));
    };
    // That list takes an empty `mcp.allowed` to block all servers, and a session takes it to allow all.
    let has_empty_list = layers.iter().any(|layer| {
        layer
            .get("mcp.allowed")
            .as_array()
            .is_some_and(Vec::is_empty)
    });
    if line.ends_with("- Connected") || (has_empty_list && line.ends_with("- Blocked")) {
        return None;
    }
    Some(Obstacle::blocks(
        format_args!("Gemini CLI does not connect to Parlor's MCP server: {line}"),
        "see `gemini mcp list --debug`",
    ))
}
