//! What keeps Codex from using Parlor.

use std::{path::Path, process::Command};

use serde_json::Value;

use super::{Layer, Obstacle, SERVER, Severity};
use crate::{
    Harness,
    install::{Wiring, ask::ask, codex::View, json::value_of},
};

/// The switch for hooks, under its name and its earlier one.
const HOOK_SWITCHES: [&str; 2] = ["features.hooks", "features.codex_hooks"];
const TRUST: &str = "parlor agent trust codex";

pub fn obstacles(wiring: &Wiring, folder: &Path) -> Vec<Obstacle> {
    let user = Layer {
        name: wiring.file("config.toml").display().to_string(),
        settings: wiring.codex_config(),
    };
    let view = match View::ask(folder) {
        Ok(view) => view,
        Err(error) => {
            let cause = format!("Codex skips hooks until they are trusted, and Parlor {error}");
            let unknown = untrusted(
                cause,
                format!("with `codex` on PATH run `{TRUST}`, or review them when Codex asks"),
            );
            return switches(&user, &user)
                .into_iter()
                .chain([unknown])
                .collect();
        }
    };
    let errors = view.listing["errors"].as_array().into_iter().flatten();
    let refused = |message| {
        Obstacle::blocks(
            format_args!("Codex does not load its settings: {message}"),
            "correct that file",
        )
    };
    let mut found: Vec<Obstacle> = errors
        .filter_map(|error| error["message"].as_str())
        .map(refused)
        .collect();
    let merged = Layer {
        name: "this project's or this machine's config.toml".to_owned(),
        settings: view.config.clone(),
    };
    found.extend(switches(&merged, &user));
    if view.requirements["allowManagedHooksOnly"] == true {
        found.push(Obstacle::blocks(
            "`allow_managed_hooks_only` in your administrator's requirements.toml turns off a user's hooks",
            "have your administrator allow them",
        ));
    }
    if found.is_empty() {
        found.extend(hooks(wiring, &view));
        found.extend(disabled_server(folder));
    }
    found
}

fn untrusted(cause: String, fix: String) -> Obstacle {
    Obstacle {
        check: "hook trust",
        severity: Severity::Pending,
        cause,
        fix,
    }
}

/// What is off in `merged`. The user's file is named where it says the same.
fn switches(merged: &Layer, user: &Layer) -> Vec<Obstacle> {
    let off = |key: &str, effect: &str| {
        let layer = if user.get(key) == false { user } else { merged };
        (merged.get(key) == false).then(|| layer.blames(key, effect))
    };
    let switch = HOOK_SWITCHES
        .into_iter()
        .find(|key| !merged.get(key).is_null());
    let hooks = switch.and_then(|key| off(key, "turns all hooks off"));
    let hooks = hooks.map(|hooks| Obstacle {
        fix: format!("set it to true, then: {TRUST}"),
        ..hooks
    });
    hooks
        .into_iter()
        .chain(off(
            "mcp_servers.parlor.enabled",
            "turns Parlor's MCP server off",
        ))
        .collect()
}

fn hooks(wiring: &Wiring, view: &View) -> Option<Obstacle> {
    let hooks = view.own_hooks(wiring);
    if hooks.len() < Harness::Codex.events().len() {
        let warnings: Vec<&str> = view.listing["warnings"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let file = wiring.file("hooks.json");
        let cause = format!(
            "Codex does not load Parlor's hooks from {}. {}",
            file.display(),
            warnings.join("; ")
        );
        return Some(Obstacle::blocks(
            cause.trim_end(),
            format_args!("correct that, then: {TRUST}"),
        ));
    }
    if hooks.iter().any(|hook| hook.enabled == Some(false)) {
        let cause =
            "`enabled = false` under `hooks.state` in config.toml turns off a hook of Parlor's";
        return Some(Obstacle::blocks(cause, "enable it with /hooks in Codex"));
    }
    if hooks.iter().all(|hook| hook.is_trusted()) {
        return None;
    }
    Some(untrusted(
        "Codex skips Parlor's hooks, since it does not trust them".to_owned(),
        TRUST.to_owned(),
    ))
}

fn disabled_server(folder: &Path) -> Option<Obstacle> {
    let mut codex = Command::new("codex");
    let server = match ask(
        codex
            .args(["mcp", "get", SERVER, "--json"])
            .current_dir(folder),
        "",
    ) {
        Ok(answer) if answer.succeeded => value_of(&answer.stdout),
        Ok(answer) => return Some(Obstacle::unanswered(Harness::Codex, answer.complaint())),
        Err(error) => return Some(Obstacle::unanswered(Harness::Codex, error)),
    };
    let reason = server["disabled_reason"].as_str().unwrap_or("its settings");
    let cause = format!("Codex turns Parlor's MCP server off, because of {reason}");
    (server["enabled"] == false).then(|| Obstacle::blocks(cause, "allow the server `parlor` there"))
}
