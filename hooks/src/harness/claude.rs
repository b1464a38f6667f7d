//! Claude Code.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use parlor_api::sessions::{Inbox, Moment};
use parlor_platform::system::IS_MACOS;
use serde_json::{Value, json};

use super::{Adapter, Headless, Report, USUAL_PROMPT_EVENT, Wake, headless::sum};
use crate::{
    identity::variable,
    install::{
        Dialect, Launch, Obstacle, Part, Settings,
        ask::ask,
        json::value_of,
        obstacle::{Layer, SERVER, matches_pattern, project_root, variable_switch},
        on_path,
        part::{Content, SERVER_SUBJECT},
        settings::{folder_in, read_json},
    },
    mcp::time_limit::from_milliseconds,
};

const SERVER_KEYS: &[&str] = &["mcpServers", SERVER];
/// It allows a tool's call more than this.
const TOOL_TIMEOUT: Duration = Duration::from_secs(300);
const MANAGED_FOLDER: &str = if IS_MACOS {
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

pub struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn proved_versions(&self) -> &'static [&'static str] {
        &["2.1.358"]
    }

    fn session_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    fn events(&self) -> &'static [(&'static str, Moment)] {
        &[
            ("SessionStart", Moment::Open),
            (USUAL_PROMPT_EVENT, Moment::Prompt),
            ("PostToolBatch", Moment::Tool),
            ("Stop", Moment::End),
            ("SessionEnd", Moment::Close),
        ]
    }

    fn other_events(&self) -> &'static [(&'static str, Moment)] {
        &[
            ("PostToolUse", Moment::Tool),
            ("PostToolUseFailure", Moment::Tool),
        ]
    }

    fn wake(&self) -> Wake {
        Wake::Inbox
    }

    fn why_not_woken(&self) -> &'static str {
        "the session offers no inbox"
    }

    fn inbox(&self) -> Option<Inbox> {
        Some(Inbox {
            socket: variable("CLAUDE_CODE_MESSAGING_SOCKET")?.into(),
            token: variable("CLAUDE_CODE_MESSAGING_TOKEN")?,
        })
    }

    fn tool_timeout(&self, _: &Settings) -> Option<Duration> {
        let chosen = variable("MCP_TOOL_TIMEOUT").and_then(|text| text.parse().ok());
        chosen.and_then(from_milliseconds).or(Some(TOOL_TIMEOUT))
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude"))
    }

    fn dialect(&self) -> Dialect {
        Dialect {
            byte_order_mark: true,
            ..Dialect::STANDARD
        }
    }

    fn parts(&self, settings: &Settings, launch: &Launch) -> Vec<Part> {
        let permission = Content::JsonItem(&["permissions", "allow"], json!("mcp__parlor"));
        let mut server = launch.server_entry();
        server["type"] = json!("stdio");
        vec![
            settings.hooks(launch),
            Part::new(
                "permission to use its tools without asking",
                settings.main_file(),
                permission,
            ),
            server_part(state_file(settings), server),
        ]
    }

    fn former_parts(&self, settings: &Settings) -> Vec<Part> {
        let usual = usual_state_file(settings);
        if usual == state_file(settings) {
            return Vec::new();
        }
        vec![server_part(usual, Value::Null)]
    }

    fn obstacles(&self, settings: &Settings, folder: &Path) -> Vec<Obstacle> {
        let answer = on_path("claude").map(|_| ask_for_settings());
        let user = Layer::read(&settings.main_file());
        let mut found = user_file_obstacles(&user, answer.as_ref());
        let managed = managed_layers(answer.as_ref());
        found.extend(managed.iter().flat_map(restrictions));

        let mut layers = vec![user];
        layers.extend(project_files(settings, folder));
        layers.extend(managed);
        found.extend(layers.iter().flat_map(switches));
        found.extend(allow_list(&layers));
        found.extend(disabled_for_project(settings, folder));
        found.extend(only_managed_servers());
        for name in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
            found.extend(variable_switch(name, "turns off hooks and MCP servers"));
        }
        if found.is_empty() && answer.is_some() {
            found.extend(unknown_server());
        }
        found
    }

    fn sandbox_advice(&self, settings: &Settings) -> Option<&'static str> {
        let sandbox = &read_json(&settings.main_file())["sandbox"];
        let is_exempt = sandbox["excludedCommands"].to_string().contains("parlor");
        let blocks_commands = sandbox["enabled"] == true && !is_exempt;
        blocks_commands.then_some("add `parlor *` to `sandbox.excludedCommands` to let them out")
    }

    fn headless(&self) -> Option<&'static dyn Headless> {
        Some(&Self)
    }
}

impl Headless for Claude {
    fn arguments(&self, model: Option<&str>, session: Option<&str>) -> Vec<String> {
        let fixed = ["--print", "--verbose", "--output-format", "stream-json"];
        let mut arguments = Vec::from(fixed.map(String::from));
        arguments.extend(model.map(|model| format!("--model={model}")));
        arguments.extend(session.map(|id| format!("--resume={id}")));
        arguments
    }

    fn read<'a>(&self, event: &'a Value) -> Report<'a> {
        let mut report = Report {
            session: event["session_id"].as_str(),
            ..Report::default()
        };
        match event["type"].as_str() {
            Some("assistant") => {
                let blocks = || event["message"]["content"].as_array().into_iter().flatten();
                report.text = blocks().find_map(|block| block["text"].as_str());
                report.tool = blocks().find_map(|block| block["name"].as_str());
            }
            Some("result") => {
                let input = [
                    "input_tokens",
                    "cache_creation_input_tokens",
                    "cache_read_input_tokens",
                ];
                report.input_tokens = sum(&event["usage"], &input);
                report.output_tokens = sum(&event["usage"], &["output_tokens"]);
                if event["is_error"] == true {
                    let causes = [&event["result"], &event["errors"][0], &event["subtype"]];
                    report.error = causes.into_iter().find_map(Value::as_str);
                }
            }
            _ => {}
        }
        report
    }
}

/// Where it looks for MCP servers. It prefers the file of its early versions, if that is there.
fn state_file(settings: &Settings) -> PathBuf {
    let older = settings.file(".config.json");
    if older.exists() {
        older
    } else {
        usual_state_file(settings)
    }
}

/// Beside its folder, unless that was moved.
fn usual_state_file(settings: &Settings) -> PathBuf {
    let folder = folder_in("CLAUDE_CONFIG_DIR").unwrap_or(settings.home.clone());
    folder.join(".claude.json")
}

fn server_part(file: PathBuf, entry: Value) -> Part {
    Part::new(
        SERVER_SUBJECT,
        file,
        Content::JsonServer(SERVER_KEYS, entry),
    )
}

/// What Claude Code said of its settings, or else why it did not.
type Answer = Result<Value, String>;

/// Claude Code's own verdict on the user's file counts if there is one, and otherwise ours.
fn user_file_obstacles(user: &Layer, answer: Option<&Answer>) -> Vec<Obstacle> {
    if let Some(Ok(answer)) = answer {
        return Vec::from_iter(refusal(answer, user));
    }
    let mut found = Vec::from_iter(malformed_hook(user));
    if let Some(Err(cause)) = answer {
        found.push(Obstacle::unanswered(&Claude, cause));
    }
    found
}

/// An organisation's policy is in files, or else comes from a server, which only the answer shows.
fn managed_layers(answer: Option<&Answer>) -> Vec<Layer> {
    let mut layers = managed_files();
    if layers.is_empty()
        && let Some(Ok(answer)) = answer
        && let Some(policy) = source(answer, "policySettings")
    {
        layers.push(Layer {
            name: "your organisation's policy".to_owned(),
            settings: policy.clone(),
        });
    }
    layers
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
fn ask_for_settings() -> Answer {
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

fn project_files(settings: &Settings, folder: &Path) -> Vec<Layer> {
    let shared = folder.join(".claude/settings.json");
    let local = |folder: &Path| folder.join(".claude/settings.local.json");
    let mut files = vec![shared, local(folder), local(&project_root(folder))];
    files.dedup();
    files
        .iter()
        .filter(|file| **file != settings.main_file())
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
        found.push(managed.obstacle("allowManagedHooksOnly", "turns off a user's hooks"));
    }
    let key = "strictPluginOnlyCustomization";
    if managed.get(key) == true
        || managed
            .items(key)
            .iter()
            .any(|kind| kind == "hooks" || kind == "mcp")
    {
        found.push(managed.obstacle(key, "allows hooks or MCP servers only from plugins"));
    }
    found
}

/// What holds in whichever layer it is set.
fn switches(layer: &Layer) -> Vec<Obstacle> {
    let mut found = Vec::new();
    if layer.get("disableAllHooks") == true {
        found.push(layer.obstacle("disableAllHooks", "turns all hooks off"));
    }
    if layer
        .items("deniedMcpServers")
        .iter()
        .any(|entry| entry["serverName"] == SERVER)
    {
        found.push(layer.obstacle("deniedMcpServers", "keeps Parlor's MCP server out"));
    }
    let mut denied = layer
        .items("permissions.deny")
        .iter()
        .filter_map(Value::as_str);
    if denied.any(|rule| {
        rule == "mcp__parlor" || (rule.ends_with('*') && matches_pattern(rule, "mcp__parlor__"))
    }) {
        found.push(layer.obstacle("permissions.deny", "denies all of Parlor's tools"));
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
        .obstacle(key, "leaves Parlor's MCP server out");
    Some(Obstacle {
        fix: format!("add {} to it", json!({ "serverName": SERVER })),
        ..obstacle
    })
}

fn disabled_for_project(settings: &Settings, folder: &Path) -> Option<Obstacle> {
    let state = Layer::read(&state_file(settings));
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
        Err(error) => Some(Obstacle::unanswered(&Claude, error)),
    }
}
