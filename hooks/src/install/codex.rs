//! Codex runs only hooks that its user has trusted. It keeps a hash of each, under the hook's place in its list.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use parlor_node::{Code, Explain, Result, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Edit, Launch, Wiring, json::Json, part::OWN_FILE, toml::Toml};
use crate::Harness;

const PATIENCE: Duration = Duration::from_secs(30);
/// None of these reads or writes a file, or changes trust or membership.
const PLAIN_COMMANDS: [&str; 15] = [
    "list", "roster", "read", "show", "post", "ask", "inbox", "ack", "ping", "board", "claim", "renew",
    "release", "handoff", "decline",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    key: String,
    #[serde(default)]
    command: String,
    current_hash: String,
    trust_status: String,
}

impl Hook {
    pub fn is_trusted(&self) -> bool {
        self.trust_status == "trusted"
    }
}

pub(super) fn rules(node: &str) -> String {
    let rule = |pattern: Value| format!("prefix_rule(pattern={pattern}, decision=\"allow\")\n");
    let plain = rule(json!(["parlor", "room", PLAIN_COMMANDS]));
    format!("# {OWN_FILE}.\n{plain}{}", rule(json!(["parlor", "--node", node, "room", PLAIN_COMMANDS])))
}

/// Parlor's hooks in the user's own settings, as Codex sees them. A project's are never among them.
pub fn hooks(wiring: &Wiring) -> Result<Vec<Hook>> {
    let listed = ask_for_hooks().explain(
        Code::Failed,
        "cannot ask Codex about its hooks. With `codex` on PATH run `parlor agent trust codex`, or review them when Codex asks",
    )?;
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    let own_file = wiring.file("hooks.json").canonicalize().ok();
    let is_ours = |hook: &Hook| {
        let file = hook.key.rsplitn(4, ':').last().and_then(|file| std::fs::canonicalize(file).ok());
        file == own_file && Launch::of_hook_line(&hook.command).is_some()
    };
    let hooks: Vec<Hook> = hooks.filter_map(|hook| Hook::deserialize(hook).ok()).filter(is_ours).collect();
    if hooks.is_empty() {
        fail!(
            NotFound,
            "Codex finds no hook of Parlor's in {}. Run `parlor agent setup codex`. Codex warns: {}",
            wiring.file("hooks.json").display(),
            listed["data"][0]["warnings"]
        );
    }
    Ok(hooks)
}

/// Marks them as trusted, and returns how many there are.
pub fn trust(wiring: &Wiring) -> Result<usize> {
    let hooks = hooks(wiring)?;
    let mut config = Edit::open(&wiring.file("config.toml"))?;
    config.change("trust", |text| {
        let mut toml = Toml::parse(text)?;
        for hook in &hooks {
            toml.merge(&["hooks", "state", &hook.key], &json!({ "trusted_hash": hook.current_hash }))?;
        }
        Ok(toml.text())
    })?;
    if !config.subjects.is_empty() {
        config.check().and_then(|()| config.write())?;
    }
    Ok(hooks.len())
}

fn ask_for_hooks() -> Result<Value, Box<dyn std::error::Error>> {
    let mut codex = Command::new("codex");
    codex
        .arg("app-server")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = codex.spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("it has no pipes")?;
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || {
        let messages = BufReader::new(output).lines().map_while(Result::ok);
        let messages = messages.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages.filter(|message| message["method"].is_null()).try_for_each(|reply| sender.send(reply))
    });
    let mut ask = |lines: String| -> Result<Value, Box<dyn std::error::Error>> {
        input.write_all(lines.as_bytes())?;
        let mut reply = replies.recv_timeout(PATIENCE).map_err(|_| "`codex app-server` does not answer")?;
        reply.get_mut("result").map(Value::take).ok_or_else(|| reply["error"].to_string().into())
    };
    let client = json!({ "clientInfo": { "name": "parlor", "version": env!("CARGO_PKG_VERSION") } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": { "cwds": ["/"] } });
    let listed = ask(format!("{}\n", json!({ "id": 1, "method": "initialize", "params": client })))
        .and_then(|_| ask(format!("{}\n{list}\n", json!({ "method": "initialized" }))));
    // It ends with its input, which also closes its output.
    drop(input);
    if replies.recv_timeout(Duration::from_secs(2)) != Err(mpsc::RecvTimeoutError::Disconnected) {
        _ = server.kill();
    }
    _ = server.wait();
    listed
}

/// Drops the trust in our hooks, and moves that in each later hook to the place that it is about to have.
pub(super) fn withdraw_trust(wiring: &Wiring, config: &mut Edit) -> Result<()> {
    let path = wiring.file("hooks.json");
    let hooks = Edit::open(&path)?;
    // Codex names the file by its folder's real path.
    let real = wiring.file("").canonicalize().map_or(path, |folder| folder.join("hooks.json"));
    config.change("the trust in those hooks", |text| {
        let (json, mut toml) = (Json::parse(hooks.text())?, Toml::parse(text)?);
        for (event, _) in Harness::Codex.events() {
            let key = |(group, hook)| format!("{}:{}:{group}:{hook}", real.display(), snake_case(event));
            for (old, new) in moves(&json.get(&["hooks", event]).unwrap_or_default()) {
                if new != Some(old)
                    && let Some((trust, new)) = toml.remove(&["hooks", "state", &key(old)]).zip(new)
                {
                    toml.insert(&["hooks", "state"], &key(new), trust)?;
                }
            }
        }
        Ok(toml.text())
    })
}

/// A group's number, and a hook's within it.
type Place = (usize, usize);

/// Each hook's place now, and once ours are gone.
fn moves(groups: &Value) -> Vec<(Place, Option<Place>)> {
    let (mut moves, mut groups_kept) = (Vec::new(), 0);
    for (group, hooks) in groups.as_array().into_iter().flatten().map(|group| &group["hooks"]).enumerate() {
        let (before, mut kept) = (moves.len(), 0);
        for (number, hook) in hooks.as_array().into_iter().flatten().enumerate() {
            let stays = hook["command"].as_str().and_then(Launch::of_hook_line).is_none();
            moves.push(((group, number), stays.then_some((groups_kept, kept))));
            kept += usize::from(stays);
        }
        groups_kept += usize::from(kept > 0 || moves.len() == before);
    }
    moves
}

fn snake_case(event: &str) -> String {
    let spaced: String =
        event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c])).collect();
    spaced.trim_start_matches('_').to_lowercase()
}
