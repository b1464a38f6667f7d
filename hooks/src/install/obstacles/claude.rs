//! What keeps Claude Code from using Parlor.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{Layer, Obstacle, SERVER, fits, project_root, switch};
use crate::{
    Harness,
    install::{Wiring, ask::ask, json::value_of, on_path},
};

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
/// A hook that cannot be loaded under one of these makes Claude Code drop the whole file.
const GUARDING_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];
/// Each type of hook, and a field that it must have.
const HOOK_TYPES: [(&str, &str); 5] = [
    ("command", "command"),
    ("prompt", "prompt"),
    ("agent", "prompt"),
    ("http", "url"),
    ("mcp_tool", "tool"),
];

pub fn obstacles(wiring: &Wiring, folder: &Path) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let user = Layer::read(&wiring.main_file());
    let mut managed = managed_files();
    let answer = on_path("claude").map(|_| ask_for_settings());
    match &answer {
        Some(Ok(answer)) => {
            found.extend(refusal(answer, &user));
            // An organisation's policy may also come from a server.
            if let Some(policy) = source(answer, "policySettings").filter(|_| managed.is_empty()) {
                managed.push(Layer {
                    name: "your organisation's policy".to_owned(),
                    settings: policy.clone(),
                });
            }
        }
        Some(Err(cause)) => {
            found.extend(malformed_hook(&user));
            found.push(Obstacle::unanswered(Harness::Claude, cause));
        }
        None => found.extend(malformed_hook(&user)),
    }
    found.extend(managed.iter().flat_map(restrictions));
    let layers: Vec<Layer> = [user]
        .into_iter()
        .chain(project_files(wiring, folder))
        .chain(managed)
        .collect();
    found.extend(layers.iter().flat_map(switches));
    found.extend(allow_list(&layers));
    found.extend(disabled_for_project(wiring, folder));
    found.extend(only_managed_servers());
    for name in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        found.extend(switch(name, "turns off hooks and MCP servers"));
    }
    if found.is_empty() && answer.is_some() {
        found.extend(unknown_server());
    }
    found
}

/// It runs outside any project, so that no project's settings take effect before the user trusts them.
fn claude(words: &str) -> Command {
    let mut claude = Command::new("claude");
    claude
        .args(words.split_whitespace())
        .current_dir("/")
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    claude
}

/// This runs no hook, calls no model and saves no session.
fn ask_for_settings() -> Result<Value, String> {
    let mut claude = claude(
        "--print --bare --setting-sources user --no-session-persistence --verbose \
         --input-format stream-json --output-format stream-json",
    );
    let request = json!({ "type": "control_request", "request_id": "1", "request": { "subtype": "get_settings" } });
    let answer = ask(&mut claude, &format!("{request}\n")).map_err(|error| error.to_string())?;
    let mut responses = answer
        .stdout
        .lines()
        .map(|line| value_of(line)["response"]["response"].clone());
    responses
        .find(|response| response["sources"].is_array())
        .ok_or_else(|| answer.complaint())
}

fn source<'a>(answer: &'a Value, name: &str) -> Option<&'a Value> {
    let source = answer["sources"]
        .as_array()?
        .iter()
        .find(|source| source["source"] == name)?;
    Some(&source["settings"])
}

/// Claude Code's own words for why it did not load the user's file.
fn refusal(answer: &Value, user: &Layer) -> Option<Obstacle> {
    if source(answer, "userSettings").is_some() {
        return None;
    }
    let words = |error: &Value| {
        Some(format!(
            "`{}`: {}",
            error["path"].as_str()?,
            error["message"].as_str()?
        ))
    };
    let errors: Vec<String> = answer["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(words)
        .collect();
    Some(dropped(user, &errors.join("; ")))
}

fn dropped(user: &Layer, why: &str) -> Obstacle {
    Obstacle::blocks(
        format_args!("Claude Code loads nothing from {}. {why}", user.name),
        "correct that file",
    )
}

fn malformed_hook(user: &Layer) -> Option<Obstacle> {
    let event = GUARDING_EVENTS.into_iter().find(|event| {
        let groups = user.settings["hooks"].get(event);
        groups.is_some_and(|groups| !is_list_of(groups, is_group))
    })?;
    let form = r#"[{"matcher": "Bash", "hooks": [{"type": "command", "command": "..."}]}]"#;
    Some(dropped(
        user,
        &format!("`hooks.{event}` must have the form {form}"),
    ))
}

fn is_list_of(value: &Value, is_item: fn(&Value) -> bool) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.iter().all(is_item))
}

fn is_group(group: &Value) -> bool {
    group.get("matcher").is_none_or(Value::is_string) && is_list_of(&group["hooks"], is_hook)
}

fn is_hook(hook: &Value) -> bool {
    let is_complete = HOOK_TYPES
        .iter()
        .any(|(kind, field)| hook["type"] == *kind && hook[field].is_string());
    is_complete && hook.get("timeout").is_none_or(Value::is_number)
}

fn project_files(wiring: &Wiring, folder: &Path) -> Vec<Layer> {
    let shared = folder.join(".claude/settings.json");
    let local = |folder: &Path| folder.join(".claude/settings.local.json");
    let mut files = vec![shared, local(folder), local(&project_root(folder))];
    files.dedup();
    files
        .iter()
        .filter(|file| **file != wiring.main_file())
        .map(|file| Layer::read(file))
        .collect()
}

fn managed_files() -> Vec<Layer> {
    let folder = Path::new(MANAGED_FOLDER);
    let added = fs::read_dir(folder.join("managed-settings.d"))
        .into_iter()
        .flatten()
        .flatten();
    let added = added
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|end| end == "json"));
    let files: Vec<PathBuf> = [folder.join("managed-settings.json")]
        .into_iter()
        .chain(added)
        .collect();
    files
        .iter()
        .filter(|file| file.exists())
        .map(|file| Layer::read(file))
        .collect()
}

/// What only an administrator can set.
fn restrictions(managed: &Layer) -> Vec<Obstacle> {
    let mut found = Vec::new();
    if managed.get("allowManagedHooksOnly") == true {
        found.push(managed.blames("allowManagedHooksOnly", "turns off a user's hooks"));
    }
    let key = "strictPluginOnlyCustomization";
    if managed.get(key) == true
        || managed
            .items(key)
            .iter()
            .any(|kind| kind == "hooks" || kind == "mcp")
    {
        found.push(managed.blames(key, "allows hooks or MCP servers only from plugins"));
    }
    found
}

/// What holds in whichever layer it is set.
fn switches(layer: &Layer) -> Vec<Obstacle> {
    let mut found = Vec::new();
    if layer.get("disableAllHooks") == true {
        found.push(layer.blames("disableAllHooks", "turns all hooks off"));
    }
    if layer
        .items("deniedMcpServers")
        .iter()
        .any(|entry| entry["serverName"] == SERVER)
    {
        found.push(layer.blames("deniedMcpServers", "keeps Parlor's MCP server out"));
    }
    let mut denied = layer
        .items("permissions.deny")
        .iter()
        .filter_map(Value::as_str);
    if denied
        .any(|rule| rule == "mcp__parlor" || (rule.ends_with('*') && fits(rule, "mcp__parlor__")))
    {
        found.push(layer.blames("permissions.deny", "denies all of Parlor's tools"));
    }
    found
}

/// The lists of all layers add up.
fn allow_list(layers: &[Layer]) -> Option<Obstacle> {
    let key = "allowedMcpServers";
    let names_parlor = |entry: &Value| {
        let command = entry["serverCommand"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        entry["serverName"] == SERVER || command.windows(2).any(|words| words == ["agent", "mcp"])
    };
    if layers
        .iter()
        .flat_map(|layer| layer.items(key))
        .any(names_parlor)
    {
        return None;
    }
    let obstacle = layers
        .iter()
        .find(|layer| layer.get(key).is_array())?
        .blames(key, "leaves Parlor's MCP server out");
    Some(Obstacle {
        fix: format!("add {} to it", json!({ "serverName": SERVER })),
        ..obstacle
    })
}

fn disabled_for_project(wiring: &Wiring, folder: &Path) -> Option<Obstacle> {
    let state = Layer::read(&wiring.claude_state());
    let root = project_root(folder);
    let disabled = state.settings["projects"][root.to_str()?]["disabledMcpServers"].as_array()?;
    disabled.contains(&json!(SERVER)).then(|| {
        let cause = format!(
            "`disabledMcpServers` in {} turns Parlor's MCP server off in {}",
            state.name,
            root.display()
        );
        Obstacle::blocks(cause, "enable it with /mcp in Claude Code")
    })
}

fn only_managed_servers() -> Option<Obstacle> {
    let file = Path::new(MANAGED_FOLDER).join("managed-mcp.json");
    let cause = format!(
        "Claude Code starts only the MCP servers in {}",
        file.display()
    );
    let is_left_out = file.exists() && Layer::read(&file).get("mcpServers.parlor").is_null();
    is_left_out.then(|| Obstacle::blocks(cause, "have your administrator add Parlor's"))
}

fn unknown_server() -> Option<Obstacle> {
    match ask(&mut claude("mcp get parlor"), "") {
        Ok(answer) if answer.succeeded => None,
        Ok(answer) => Some(Obstacle::blocks(
            format_args!(
                "Claude Code does not load Parlor's MCP server: {}",
                answer.complaint()
            ),
            "see `claude mcp list` and `claude doctor`",
        )),
        Err(error) => Some(Obstacle::unanswered(Harness::Claude, error)),
    }
}
