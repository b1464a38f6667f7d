//! Codex.
//!
//! It runs only hooks that its user has trusted, and keeps a hash of each under the hook's place in its list.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use parlor_api::{Code, Explain, Result, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, Headless, HookTrust, Report, adapter::HOOK_SECONDS, headless::sum};
use crate::{
    install::{
        Edit, Edits, Json, Launch, Obstacle, Part, Settings, Severity,
        ask::ask,
        json::value_of,
        json_rpc::Server,
        obstacle::{Layer, SERVER},
        part::{APPROVED_SERVER_SUBJECT, Content, OWN_FILE},
        settings::folder_in,
        toml::Toml,
        write_all,
    },
    mcp::time_limit::from_milliseconds,
};

const CONFIG_FILE: &str = "config.toml";
/// The most that Codex allows the hook at the end of a session.
const SESSION_END_SECONDS: u64 = 3;
/// None of these reads or writes a file, or changes trust or membership.
const PLAIN_COMMANDS: [&str; 15] = [
    "list", "roster", "read", "show", "post", "ask", "inbox", "ack", "ping", "board", "claim",
    "renew", "release", "handoff", "decline",
];
/// The switch for hooks, under its name and its earlier one.
const HOOK_SWITCHES: [&str; 2] = ["features.hooks", "features.codex_hooks"];
const TRUST: &str = "parlor agent trust codex";

pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn proved_versions(&self) -> &'static [&'static str] {
        &["0.177.4"]
    }

    fn session_variable(&self) -> &'static str {
        "CODEX_SESSION_ID"
    }

    fn why_not_woken(&self) -> &'static str {
        "Codex would also run the turn in a session that was closed or cleared"
    }

    fn session_key(&self) -> Option<&'static str> {
        Some("sessionId")
    }

    fn tool_timeout(&self, settings: &Settings) -> Option<Duration> {
        let seconds = user_config(settings)
            .get("mcp_servers.parlor.tool_timeout_sec")
            .as_f64()?;
        from_milliseconds(seconds * 1000.0)
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_in("CODEX_HOME").unwrap_or(home.join(".codex"))
    }

    fn main_file(&self, settings: &Settings) -> PathBuf {
        settings.file("hooks.json")
    }

    fn parts(&self, settings: &Settings, launch: &Launch) -> Vec<Part> {
        let mut entry = launch.server_entry();
        entry["default_tools_approval_mode"] = json!("approve");
        let server = Content::TomlServer(&["mcp_servers", SERVER], entry);
        vec![
            settings.hooks(launch),
            Part::new(APPROVED_SERVER_SUBJECT, settings.file(CONFIG_FILE), server),
        ]
    }

    fn hook_timeout(&self, event: &str) -> u64 {
        if event == "SessionEnd" {
            SESSION_END_SECONDS
        } else {
            HOOK_SECONDS
        }
    }

    fn hook_trust(&self) -> Option<&'static dyn HookTrust> {
        Some(&Self)
    }

    fn sandbox_rule(&self, settings: &Settings, node: &str) -> Option<Part> {
        let allow =
            |pattern: Value| format!("prefix_rule(pattern={pattern}, decision=\"allow\")\n");
        let as_session = allow(json!(["parlor", "room", PLAIN_COMMANDS]));
        let as_node = allow(json!(["parlor", "--node", node, "room", PLAIN_COMMANDS]));
        Some(Part::new(
            "a rule that runs plain message and claim commands outside the sandbox",
            settings.file("rules/parlor.rules"),
            Content::File(format!("# {OWN_FILE}.\n{as_session}{as_node}")),
        ))
    }

    fn obstacles(&self, settings: &Settings, folder: &Path) -> Vec<Obstacle> {
        let user = user_config(settings);
        let view = match View::ask(folder) {
            Ok(view) => view,
            Err(error) => {
                let mut found = switches(&user, &user);
                found.push(untrusted(
                    format!("Codex skips hooks until they are trusted, and Parlor {error}"),
                    format!("with `codex` on PATH run `{TRUST}`, or review them when Codex asks"),
                ));
                return found;
            }
        };
        let mut found = config_obstacles(&view, &user);
        if found.is_empty() {
            found.extend(hook_obstacle(settings, &view));
            found.extend(disabled_server(folder));
        }
        found
    }

    /// Its sessions otherwise share a server, and with it the environment of the first.
    fn pane_arguments(&self) -> &'static [&'static str] {
        &["--no-daemon"]
    }

    fn headless(&self) -> Option<&'static dyn Headless> {
        Some(&Self)
    }
}

impl Headless for Codex {
    fn arguments(&self, model: Option<&str>, session: Option<&str>) -> Vec<String> {
        let mut arguments =
            Vec::from(["exec", "--json", "--skip-git-repo-check"].map(String::from));
        arguments.extend(model.map(|model| format!("--model={model}")));
        if let Some(id) = session {
            arguments.extend(["resume", id].map(String::from));
        }
        arguments.push("-".to_owned());
        arguments
    }

    fn read<'a>(&self, event: &'a Value) -> Report<'a> {
        let mut report = Report {
            session: event["thread_id"].as_str(),
            ..Report::default()
        };
        match event["type"].as_str() {
            Some("item.completed") => match event["item"]["type"].as_str() {
                Some("agent_message") => report.text = event["item"]["text"].as_str(),
                Some("reasoning" | "error") => {}
                tool => report.tool = tool,
            },
            Some("turn.completed") => {
                report.input_tokens = sum(&event["usage"], &["input_tokens"]);
                report.output_tokens = sum(&event["usage"], &["output_tokens"]);
            }
            Some("turn.failed") => report.error = event["error"]["message"].as_str(),
            _ => {}
        }
        report
    }
}

impl HookTrust for Codex {
    fn grant(&self, settings: &Settings) -> Result<usize> {
        let hooks = View::ask(Path::new("/"))?.own_hooks(settings);
        if hooks.is_empty() {
            fail!(
                NotFound,
                "Codex loads no hook of Parlor's from {}. `parlor agent setup codex` adds them, or says why.",
                settings.main_file().display()
            );
        }
        let mut edits = Edits::default();
        edits
            .of(&settings.file(CONFIG_FILE))?
            .change("trust", |text| {
                let mut toml = Toml::parse(text)?;
                for hook in &hooks {
                    let trust = json!({ "trusted_hash": hook.current_hash });
                    toml.merge(&["hooks", "state", &hook.key], &trust)?;
                }
                Ok(toml.text())
            })?;
        write_all(&edits.into_changed(), || Ok(hooks.len()))
    }

    /// The trust in each later hook of the user's moves to the place that the hook is about to have.
    fn withdraw(&self, settings: &Settings, edits: &mut Edits) -> Result<()> {
        let hooks = Edit::open(&settings.main_file())?;
        // Codex names the file by its folder's real path.
        let file = match settings.file("").canonicalize() {
            Ok(folder) => folder.join("hooks.json"),
            Err(_) => settings.main_file(),
        };
        let config = edits.of(&settings.file(CONFIG_FILE))?;
        config.change("the trust in those hooks", |text| {
            let json = Json::parse(hooks.text())?;
            let mut toml = Toml::parse(text)?;
            for (event, _) in self.events() {
                let groups = json.get(&["hooks", event]).unwrap_or_default();
                let key_start = format!("{}:{}", file.display(), snake_case(event));
                move_trust(&mut toml, &key_start, &groups)?;
            }
            Ok(toml.text())
        })
    }
}

/// A group's number, and a hook's within it.
type Place = (usize, usize);

/// Moves the trust in the hooks of one event, whose keys in `hooks.state` all begin with `key_start`.
fn move_trust(config: &mut Toml, key_start: &str, groups: &Value) -> Result<(), String> {
    let key = |(group, hook): Place| format!("{key_start}:{group}:{hook}");
    for (old, new) in places_after_removal(groups) {
        if new == Some(old) {
            continue;
        }
        let trust = config.remove(&["hooks", "state", &key(old)]);
        if let (Some(trust), Some(new)) = (trust, new) {
            config.insert(&["hooks", "state"], &key(new), trust)?;
        }
    }
    Ok(())
}

/// Each hook's place now, and its place once ours are gone.
fn places_after_removal(groups: &Value) -> Vec<(Place, Option<Place>)> {
    let mut places = Vec::new();
    let mut groups_kept = 0;
    for (group_number, group) in items(groups).iter().enumerate() {
        let hooks = items(&group["hooks"]);
        let mut hooks_kept = 0;
        for (hook_number, hook) in hooks.iter().enumerate() {
            let old = (group_number, hook_number);
            if hook["command"]
                .as_str()
                .and_then(Launch::of_hook_line)
                .is_some()
            {
                places.push((old, None));
            } else {
                places.push((old, Some((groups_kept, hooks_kept))));
                hooks_kept += 1;
            }
        }
        // A group goes only if it held nothing but hooks of ours.
        if hooks_kept > 0 || hooks.is_empty() {
            groups_kept += 1;
        }
    }
    places
}

/// Nothing if it is no list.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// A hook as Codex lists it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    key: String,
    #[serde(default)]
    command: String,
    current_hash: String,
    trust_status: String,
    enabled: Option<bool>,
}

impl Hook {
    fn is_trusted(&self) -> bool {
        self.trust_status == "trusted"
    }
}

/// What `codex app-server` says about one folder. Each is null if it gave no such answer.
struct View {
    /// Its hooks, with the warnings and errors from loading them.
    listing: Value,
    config: Value,
    /// What an administrator demands.
    requirements: Value,
}

impl View {
    fn ask(folder: &Path) -> Result<Self> {
        let doing = "cannot ask Codex about its hooks";
        let mut server = Server::start(Command::new("codex").arg("app-server").current_dir("/"))
            .explain(
                Code::Failed,
                format_args!("{doing}: `codex` does not start"),
            )?;
        Self::ask_server(&mut server, &folder.to_string_lossy()).explain(Code::Failed, doing)
    }

    fn ask_server(server: &mut Server, folder: &str) -> io::Result<Self> {
        let client = json!({ "name": "parlor", "version": env!("CARGO_PKG_VERSION") });
        server.request("initialize", json!({ "clientInfo": client }))?;
        server.notify("initialized")?;
        let hooks = server.request("hooks/list", json!({ "cwds": [folder] }))?;
        if let Some(error) = hooks.get("error") {
            return Err(io::Error::other(error.to_string()));
        }
        let config = server.request("config/read", json!({ "cwd": folder }))?;
        let requirements = server.request("configRequirements/read", Value::Null)?;
        Ok(Self {
            listing: hooks["result"]["data"][0].clone(),
            config: config["result"]["config"].clone(),
            requirements: requirements["result"]["requirements"].clone(),
        })
    }

    /// Parlor's hooks in the user's own settings. A project's are never among them.
    fn own_hooks(&self, settings: &Settings) -> Vec<Hook> {
        let own_file = settings.main_file().canonicalize().ok();
        let is_ours = |hook: &Hook| {
            // A key is `FILE:EVENT:GROUP:HOOK`.
            let file = hook.key.rsplitn(4, ':').last().unwrap_or_default();
            fs::canonicalize(file).ok() == own_file && Launch::of_hook_line(&hook.command).is_some()
        };
        let hooks = items(&self.listing["hooks"]).iter();
        hooks
            .filter_map(|hook| Hook::deserialize(hook).ok())
            .filter(is_ours)
            .collect()
    }
}

/// It has no settings if the file cannot be read.
fn user_config(settings: &Settings) -> Layer {
    let path = settings.file(CONFIG_FILE);
    let toml = Edit::open(&path)
        .ok()
        .and_then(|file| Toml::parse(file.text()).ok());
    Layer {
        name: path.display().to_string(),
        settings: toml.map(|toml| toml.value(&[])).unwrap_or_default(),
    }
}

/// What is wrong in the configuration as Codex has loaded it.
fn config_obstacles(view: &View, user: &Layer) -> Vec<Obstacle> {
    let mut found = Vec::new();
    for error in items(&view.listing["errors"]) {
        if let Some(message) = error["message"].as_str() {
            let cause = format!("Codex does not load its settings: {message}");
            found.push(Obstacle::blocks(cause, "correct that file"));
        }
    }
    let merged = Layer {
        name: "this project's or this machine's config.toml".to_owned(),
        settings: view.config.clone(),
    };
    found.extend(switches(&merged, user));
    if view.requirements["allowManagedHooksOnly"] == true {
        found.push(Obstacle::blocks(
            "`allow_managed_hooks_only` in your administrator's requirements.toml turns off a user's hooks",
            "have your administrator allow them",
        ));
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
        (merged.get(key) == false).then(|| layer.obstacle(key, effect))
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

fn hook_obstacle(settings: &Settings, view: &View) -> Option<Obstacle> {
    let hooks = view.own_hooks(settings);
    if hooks.len() < Codex.events().len() {
        let warnings: Vec<&str> = items(&view.listing["warnings"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let file = settings.main_file();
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
        Ok(answer) => return Some(Obstacle::unanswered(&Codex, answer.complaint())),
        Err(error) => return Some(Obstacle::unanswered(&Codex, error)),
    };
    let reason = server["disabled_reason"].as_str().unwrap_or("its settings");
    let cause = format!("Codex turns Parlor's MCP server off, because of {reason}");
    (server["enabled"] == false).then(|| Obstacle::blocks(cause, "allow the server `parlor` there"))
}
