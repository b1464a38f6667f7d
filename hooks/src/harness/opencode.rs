//! OpenCode 1 and 2. They have no hooks, so a plugin of ours sends the usual events.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use parlor_api::repository::Repository;
use serde_json::{Value, json};

use super::{Adapter, Headless, Report, Wake, headless::sum};
use crate::{
    identity::variable,
    install::{
        Dialect, Json, Launch, Obstacle, Part, Settings,
        ask::ask,
        json::value_of,
        obstacle::{Layer, SERVER, deciding_layer, matches_pattern, unloadable, variable_switch},
        part::{Content, SERVER_SUBJECT},
        settings::{folder_in, read_json},
        version_of,
    },
    mcp::time_limit::from_milliseconds,
};

const DELIVERY_PLUGIN: &str = include_str!("../../opencode/parlor.js");
const WAKE_PLUGIN: &str = include_str!("../../opencode/parlor-wake.js");
/// The line of each plugin that setup fills in.
const LAUNCH_PLACEHOLDER: &str = r#"{ program: "parlor", node: "opencode", env: {} }"#;
const SERVER_KEYS: &[&str] = &["mcp", SERVER];
const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// The tools without which an agent cannot take part, by OpenCode's names for them.
const MAIN_TOOLS: [&str; 2] = ["parlor_post", "parlor_claim"];

pub struct OpenCode;

impl Adapter for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn proved_versions(&self) -> &'static [&'static str] {
        &["1.19.5", "2.2.5"]
    }

    fn session_variable(&self) -> &'static str {
        "OPENCODE_SESSION_ID"
    }

    fn subagents_have_own_sessions(&self) -> bool {
        true
    }

    fn wake(&self) -> Wake {
        Wake::Plugin
    }

    fn why_not_woken(&self) -> &'static str {
        "only the session on screen in OpenCode 1's terminal interface is woken"
    }

    fn session_key(&self) -> Option<&'static str> {
        Some("ai.opencode/sessionID")
    }

    fn tool_timeout(&self, settings: &Settings) -> Option<Duration> {
        let user = read_json(&settings.main_file());
        let for_parlor = user["mcp"][SERVER]["timeout"].as_f64();
        let for_all_servers = user["experimental"]["mcp_timeout"].as_f64();
        from_milliseconds(for_parlor.or(for_all_servers)?)
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_in("XDG_CONFIG_HOME")
            .unwrap_or(home.join(".config"))
            .join("opencode")
    }

    fn main_file(&self, settings: &Settings) -> PathBuf {
        json_or_jsonc(settings, "opencode")
    }

    fn dialect(&self) -> Dialect {
        Dialect::WIDEST
    }

    fn parts(&self, settings: &Settings, launch: &Launch) -> Vec<Part> {
        let mut command = vec![launch.program.as_str()];
        command.extend(launch.server_arguments());
        let entry = json!({ "type": "local", "command": command, "environment": launch.server_variables() });
        vec![
            Part::new(
                "the plugin that delivers messages",
                settings.file("plugins/parlor.js"),
                plugin(DELIVERY_PLUGIN, launch),
            ),
            Part::new(
                SERVER_SUBJECT,
                settings.main_file(),
                Content::JsonServer(SERVER_KEYS, entry),
            ),
            Part::new(
                "the plugin that wakes the session on screen",
                settings.file("parlor-wake.js"),
                plugin(WAKE_PLUGIN, launch),
            ),
            Part::new(
                "that plugin's name",
                json_or_jsonc(settings, "tui"),
                Content::JsonItem(&["plugin"], json!("./parlor-wake.js")),
            ),
        ]
    }

    fn installed(&self, main_file: &Json) -> Option<Launch> {
        let server = main_file.get(SERVER_KEYS)?;
        Launch::of_server(&server["command"], &server["environment"])
    }

    fn obstacles(&self, settings: &Settings, folder: &Path) -> Vec<Obstacle> {
        find_obstacles(settings, folder)
    }

    fn headless(&self) -> Option<&'static dyn Headless> {
        Some(&Self)
    }
}

impl Headless for OpenCode {
    fn arguments(&self, model: Option<&str>, session: Option<&str>) -> Vec<String> {
        let mut arguments = Vec::from(["run", "--format", "json"].map(String::from));
        arguments.extend(model.map(|model| format!("--model={model}")));
        arguments.extend(session.map(|id| format!("--session={id}")));
        arguments
    }

    fn read<'a>(&self, event: &'a Value) -> Report<'a> {
        let mut report = Report {
            session: event["sessionID"].as_str(),
            ..Report::default()
        };
        match event["type"].as_str() {
            Some("text") => report.text = event["part"]["text"].as_str(),
            Some("tool_use") => report.tool = event["part"]["tool"].as_str(),
            Some("step_finish") => {
                let tokens = &event["part"]["tokens"];
                let cached = sum(&tokens["cache"], &["read", "write"]);
                report.input_tokens = sum(tokens, &["input"]) + cached;
                report.output_tokens = sum(tokens, &["output", "reasoning"]);
            }
            Some("error") => {
                let error = &event["error"];
                report.error = error["data"]["message"].as_str().or(error["name"].as_str());
            }
            _ => {}
        }
        report
    }
}

/// Of the two names that OpenCode reads: the one with Parlor in it, or else the one in use.
fn json_or_jsonc(settings: &Settings, stem: &str) -> PathBuf {
    let json = settings.file(&format!("{stem}.json"));
    let jsonc = json.with_extension("jsonc");
    let has_parlor = fs::read_to_string(&json).is_ok_and(|text| text.contains("parlor"));
    if jsonc.exists() && !has_parlor {
        jsonc
    } else {
        json
    }
}

/// A plugin's source, with how it is to start Parlor filled in.
fn plugin(source: &str, launch: &Launch) -> Content {
    let filled = json!({ "program": launch.program, "node": launch.node, "env": launch.env });
    Content::File(source.replacen(LAUNCH_PLACEHOLDER, &filled.to_string(), 1))
}

fn find_obstacles(settings: &Settings, folder: &Path) -> Vec<Obstacle> {
    let files = files(settings, folder);
    let mut found: Vec<Obstacle> = files
        .iter()
        .filter_map(|file| unloadable(settings.harness, file))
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
        if let Some(layer) = deciding_layer(&layers, key).filter(|layer| layer.get(key) == off) {
            found.push(layer.obstacle(key, "turns Parlor's MCP server off"));
        }
    }
    found.extend(denied_tools(&layers));
    found.extend(variable_switch(
        "OPENCODE_PURE",
        "turns off the plugin that delivers messages",
    ));
    if found.is_empty() {
        found.extend(refusal(settings));
    }
    found
}

/// In rising order of rank.
fn files(settings: &Settings, folder: &Path) -> Vec<PathBuf> {
    let mut files = vec![settings.file("config.json")];
    files.extend(FILE_NAMES.map(|name| settings.file(name)));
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
    let deciding = |tool| {
        rules
            .iter()
            .rfind(|rule| matches_pattern(rule.pattern, tool))
    };
    let rule = MAIN_TOOLS
        .into_iter()
        .filter_map(deciding)
        .find(|rule| rule.denies)?;
    let obstacle = rule.layer.obstacle(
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
fn refusal(settings: &Settings) -> Option<Obstacle> {
    let is_first_version = version_of("opencode")?.starts_with("1.");
    // Without `--standalone`, OpenCode 2 would leave a server running.
    let option = if is_first_version {
        "--pure"
    } else {
        "--standalone"
    };
    // It exits with a lock held in its state folder, for which the next session would wait a minute.
    let answer = tempfile::tempdir().and_then(|state| {
        let mut opencode = Command::new("opencode");
        opencode.args(["debug", "config", option]).current_dir("/");
        ask(opencode.env("XDG_STATE_HOME", state.path()), "")
    });
    let answer = match answer {
        Ok(answer) => answer,
        Err(error) => return Some(Obstacle::unanswered(&OpenCode, error)),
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
                &OpenCode,
                "`opencode debug config` printed no JSON",
            ));
        }
    };
    let cause = format!(
        "OpenCode does not load Parlor's MCP server from {}",
        settings.main_file().display()
    );
    (!has_server).then(|| Obstacle::blocks(cause, "see `opencode debug config --print-logs`"))
}
