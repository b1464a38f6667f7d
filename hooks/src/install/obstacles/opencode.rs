//! What keeps OpenCode from using Parlor.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use parlor_api::repository::Repository;
use serde_json::Value;

use super::{Layer, Obstacle, deciding, fits, switch, unloadable};
use crate::{
    Harness,
    identity::variable,
    install::{Wiring, ask::ask, json::value_of, version_of},
};

const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// The tools without which an agent cannot take part, by OpenCode's names for them.
const MAIN_TOOLS: [&str; 2] = ["parlor_post", "parlor_claim"];

pub fn obstacles(wiring: &Wiring, folder: &Path) -> Vec<Obstacle> {
    let files = files(wiring, folder);
    let mut found: Vec<Obstacle> = files
        .iter()
        .filter_map(|file| unloadable(Harness::OpenCode, file))
        .collect();
    let mut layers: Vec<Layer> = files.iter().map(|file| Layer::read(file)).collect();
    let inline = "OPENCODE_CONFIG_CONTENT";
    layers.extend(variable(inline).map(|text| Layer {
        name: inline.to_owned(),
        settings: value_of(&text),
    }));
    for (key, off) in [
        ("mcp.parlor.enabled", false),
        ("mcp.servers.parlor.disabled", true),
    ] {
        if let Some(layer) = deciding(&layers, key).filter(|layer| layer.get(key) == off) {
            found.push(layer.blames(key, "turns Parlor's MCP server off"));
        }
    }
    found.extend(denied_tools(&layers));
    found.extend(switch(
        "OPENCODE_PURE",
        "turns off the plugin that delivers messages",
    ));
    if found.is_empty() {
        found.extend(refusal(wiring));
    }
    found
}

/// In rising order of rank.
fn files(wiring: &Wiring, folder: &Path) -> Vec<PathBuf> {
    let mut files = vec![wiring.file("config.json")];
    files.extend(FILE_NAMES.map(|name| wiring.file(name)));
    files.extend(variable("OPENCODE_CONFIG").map(PathBuf::from));
    let top = Repository::around(folder).map_or("/".into(), |repository| repository.root);
    let project: Vec<&Path> = folder
        .ancestors()
        .take_while(|above| above.starts_with(&top))
        .collect();
    for inside in ["", ".opencode"] {
        for above in project.iter().rev() {
            files.extend(FILE_NAMES.map(|name| above.join(inside).join(name)));
        }
    }
    files.retain(|file| file.exists());
    files
}

/// A pattern of tools' names, and whether they are denied.
struct Rule<'a> {
    layer: &'a Layer,
    key: &'static str,
    pattern: &'a str,
    denies: bool,
}

/// Of the rules that fit a tool, the last decides, and those under `permission` come after those under `tools`.
fn denied_tools(layers: &[Layer]) -> Option<Obstacle> {
    let rules: Vec<Rule> = ["tools", "permission"]
        .into_iter()
        .flat_map(|key| layers.iter().flat_map(move |layer| rules(layer, key)))
        .collect();
    let deciding = |tool| rules.iter().rfind(|rule| fits(rule.pattern, tool));
    let rule = MAIN_TOOLS
        .into_iter()
        .filter_map(deciding)
        .find(|rule| rule.denies)?;
    let obstacle = rule.layer.blames(
        rule.key,
        &format!("denies Parlor's tools, by the pattern {:?}", rule.pattern),
    );
    Some(Obstacle {
        fix: r#"add "parlor_*": "allow" at the end of `permission`"#.to_owned(),
        ..obstacle
    })
}

fn rules<'a>(layer: &'a Layer, key: &'static str) -> Vec<Rule<'a>> {
    let rule = |pattern, effect: &Value| Rule {
        layer,
        key,
        pattern,
        denies: effect == "deny" || effect == false,
    };
    match layer.get(key) {
        Value::Object(patterns) => patterns
            .iter()
            .map(|(pattern, effect)| rule(pattern.as_str(), effect))
            .collect(),
        effect @ Value::String(_) => vec![rule("*", effect)],
        _ => Vec::new(),
    }
}

/// It is asked outside any project, whose plugins it would otherwise install or run.
fn refusal(wiring: &Wiring) -> Option<Obstacle> {
    let is_first_version = version_of("opencode")?.starts_with("1.");
    // Without `--standalone`, OpenCode 2 would leave a server running.
    let option = if is_first_version {
        "--pure"
    } else {
        "--standalone"
    };
    let answer = match ask(
        Command::new("opencode")
            .args(["debug", "config", option])
            .current_dir("/"),
        "",
    ) {
        Ok(answer) => answer,
        Err(error) => return Some(Obstacle::unanswered(Harness::OpenCode, error)),
    };
    if !answer.succeeded {
        let cause = format!(
            "OpenCode does not load its settings: {}",
            answer.complaint()
        );
        return Some(Obstacle::blocks(cause, "correct what it names"));
    }
    let has_server = match value_of(&answer.stdout) {
        Value::Array(sources) => sources
            .iter()
            .any(|source| source["info"]["mcp"]["servers"]["parlor"].is_object()),
        Value::Object(merged) => merged
            .get("mcp")
            .is_some_and(|servers| servers["parlor"].is_object()),
        _ => {
            return Some(Obstacle::unanswered(
                Harness::OpenCode,
                "`opencode debug config` printed no JSON",
            ));
        }
    };
    let cause = format!(
        "OpenCode does not load Parlor's MCP server from {}",
        wiring.main_file().display()
    );
    (!has_server).then(|| Obstacle::blocks(cause, "see `opencode debug config --print-logs`"))
}
