//! What keeps Gemini CLI from using Parlor.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use parlor_api::repository::Repository;
use serde_json::Value;

use super::{Layer, Obstacle, SERVER, Severity, deciding, unloadable};
use crate::{
    Harness,
    identity::variable,
    install::{Launch, Wiring, ask::ask, on_path},
};

const SYSTEM_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};
const EFFECT_OF_DISTRUST: &str = "so it runs no hook and no MCP server there";

pub fn obstacles(wiring: &Wiring, folder: &Path) -> Vec<Obstacle> {
    let system =
        variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or(SYSTEM_FILE.into(), PathBuf::from);
    let defaults = variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").map_or_else(
        || system.with_file_name("system-defaults.json"),
        PathBuf::from,
    );
    let trust_file = variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .map_or_else(|| wiring.file("trustedFolders.json"), PathBuf::from);
    let user = wiring.main_file();
    let project = folder.join(".gemini/settings.json");
    let mut found: Vec<Obstacle> = [&defaults, &project, &system, &trust_file]
        .into_iter()
        .filter_map(|file| unloadable(Harness::Gemini, file))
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
    if Layer::read(&wiring.file("mcp-server-enablement.json")).get("parlor.enabled") == false {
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

fn distrust(layers: &[Layer], rules: &Layer, folder: &Path) -> Option<Obstacle> {
    let obstacle = |severity, cause, fix: &str| Obstacle {
        check: "folder trust",
        severity,
        cause,
        fix: fix.to_owned(),
    };
    for (name, value) in [
        ("GEMINI_RESTRICTED_MODE", "true"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "false"),
    ] {
        if variable(name).as_deref() == Some(value) {
            let cause =
                format!("with {name}={value} Gemini CLI trusts no folder, {EFFECT_OF_DISTRUST}");
            return Some(obstacle(Severity::Blocks, cause, "unset that variable"));
        }
    }
    let key = "security.folderTrust.enabled";
    let is_trust_off = deciding(layers, key).is_some_and(|layer| layer.get(key) == false);
    if is_trust_off || variable("GEMINI_CLI_TRUST_WORKSPACE").as_deref() == Some("true") {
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
    Some(obstacle(
        severity,
        cause,
        "start Gemini CLI where you work, and trust the folder when it asks, or with /permissions",
    ))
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
        if cfg!(target_os = "macos") {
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
    if let Some(layer) = deciding(layers, key).filter(|layer| layer.get(key) == false) {
        found.push(layer.blames(key, "turns all hooks off"));
    }
    // A hook with no name goes by its command.
    let is_ours = |name: &Value| name.as_str().and_then(Launch::of_hook_line).is_some();
    for layer in layers
        .iter()
        .filter(|layer| layer.items("hooksConfig.disabled").iter().any(is_ours))
    {
        found.push(layer.blames("hooksConfig.disabled", "turns Parlor's hooks off"));
    }
    found
}

/// A server must pass the lists of every layer.
fn server_lists(layer: &Layer) -> Option<Obstacle> {
    let names_parlor = |key| layer.items(key).iter().any(|name| name == SERVER);
    if names_parlor("mcp.excluded") {
        return Some(layer.blames("mcp.excluded", "keeps Parlor's MCP server out"));
    }
    if layer.items("mcp.allowed").is_empty() || names_parlor("mcp.allowed") {
        return None;
    }
    let obstacle = layer.blames("mcp.allowed", "leaves Parlor's MCP server out");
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
        Err(error) => return Some(Obstacle::unanswered(Harness::Gemini, error)),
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
