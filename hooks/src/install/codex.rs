//! Codex runs only hooks that its user has trusted. It keeps a hash of each, under the hook's place in its list.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use parlor_api::{Code, Explain, Result, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Edit, Launch, Wiring, ask::PATIENCE, json::Json, part::OWN_FILE, toml::Toml, write_all,
};
use crate::Harness;

/// None of these reads or writes a file, or changes trust or membership.
const PLAIN_COMMANDS: [&str; 15] = [
    "list", "roster", "read", "show", "post", "ask", "inbox", "ack", "ping", "board", "claim",
    "renew", "release", "handoff", "decline",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Hook {
    key: String,
    #[serde(default)]
    command: String,
    current_hash: String,
    trust_status: String,
    pub enabled: Option<bool>,
}

impl Hook {
    pub fn is_trusted(&self) -> bool {
        self.trust_status == "trusted"
    }
}

pub(super) fn rules(node: &str) -> String {
    let rule = |pattern: Value| format!("prefix_rule(pattern={pattern}, decision=\"allow\")\n");
    let plain = rule(json!(["parlor", "room", PLAIN_COMMANDS]));
    format!(
        "# {OWN_FILE}.\n{plain}{}",
        rule(json!(["parlor", "--node", node, "room", PLAIN_COMMANDS]))
    )
}

/// What `codex app-server` says about one folder. Each is null if it gave no such answer.
pub(super) struct View {
    /// Its hooks, with the warnings and errors from loading them.
    pub listing: Value,
    pub config: Value,
    /// What an administrator demands.
    pub requirements: Value,
}

impl View {
    pub fn ask(folder: &Path) -> Result<Self> {
        let questions = [
            ("hooks/list", json!({ "cwds": [folder.to_string_lossy()] })),
            ("config/read", json!({ "cwd": folder.to_string_lossy() })),
            ("configRequirements/read", Value::Null),
        ];
        let replies =
            ask_app_server(&questions).explain(Code::Failed, "cannot ask Codex about its hooks")?;
        if let Some(error) = replies[0].get("error") {
            fail!(Failed, "cannot ask Codex about its hooks: {error}");
        }
        Ok(Self {
            listing: replies[0]["result"]["data"][0].clone(),
            config: replies[1]["result"]["config"].clone(),
            requirements: replies[2]["result"]["requirements"].clone(),
        })
    }

    /// Parlor's hooks in the user's own settings. A project's are never among them.
    pub fn own_hooks(&self, wiring: &Wiring) -> Vec<Hook> {
        let own_file = wiring.file("hooks.json").canonicalize().ok();
        let is_ours = |hook: &Hook| {
            let file = hook
                .key
                .rsplitn(4, ':')
                .last()
                .and_then(|file| std::fs::canonicalize(file).ok());
            file == own_file && Launch::of_hook_line(&hook.command).is_some()
        };
        let hooks = self.listing["hooks"].as_array().into_iter().flatten();
        hooks
            .filter_map(|hook| Hook::deserialize(hook).ok())
            .filter(is_ours)
            .collect()
    }
}

/// Marks Parlor's hooks as trusted, and returns how many there are.
pub fn trust(wiring: &Wiring) -> Result<usize> {
    let hooks = View::ask(Path::new("/"))?.own_hooks(wiring);
    if hooks.is_empty() {
        fail!(
            NotFound,
            "Codex loads no hook of Parlor's from {}. `parlor agent setup codex` adds them, or says why.",
            wiring.file("hooks.json").display()
        );
    }
    let mut config = Edit::open(&wiring.file("config.toml"))?;
    config.change("trust", |text| {
        let mut toml = Toml::parse(text)?;
        for hook in &hooks {
            toml.merge(
                &["hooks", "state", &hook.key],
                &json!({ "trusted_hash": hook.current_hash }),
            )?;
        }
        Ok(toml.text())
    })?;
    if !config.subjects.is_empty() {
        write_all(&[config], || Ok(()))?;
    }
    Ok(hooks.len())
}

/// Returns a whole reply for each method and its parameters.
fn ask_app_server(questions: &[(&str, Value)]) -> Result<Vec<Value>, Box<dyn std::error::Error>> {
    let mut codex = Command::new("codex");
    codex
        .arg("app-server")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = codex
        .spawn()
        .map_err(|error| format!("`codex` does not start: {error}"))?;
    let (mut input, output) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .ok_or("it has no pipes")?;
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || {
        let messages = BufReader::new(output).lines().map_while(Result::ok);
        let messages = messages.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages
            .filter(|message| message["method"].is_null())
            .try_for_each(|reply| sender.send(reply))
    });
    let mut ask = |lines: String| -> Result<Value, Box<dyn std::error::Error>> {
        input.write_all(lines.as_bytes())?;
        Ok(replies
            .recv_timeout(PATIENCE)
            .map_err(|_| "`codex app-server` does not answer")?)
    };
    let request = |id: usize, method: &str, params: &Value| json!({ "id": id, "method": method, "params": params });
    let mut converse = || {
        let client =
            json!({ "clientInfo": { "name": "parlor", "version": env!("CARGO_PKG_VERSION") } });
        ask(format!("{}\n", request(0, "initialize", &client)))?;
        let mut unsent = format!("{}\n", json!({ "method": "initialized" }));
        let mut answers = Vec::new();
        for (id, (method, params)) in (1..).zip(questions) {
            unsent += &format!("{}\n", request(id, method, params));
            answers.push(ask(std::mem::take(&mut unsent))?);
        }
        Ok(answers)
    };
    let answers = converse();
    // It ends with its input, which also closes its output.
    drop(input);
    if replies.recv_timeout(Duration::from_secs(2)) != Err(mpsc::RecvTimeoutError::Disconnected) {
        _ = server.kill();
    }
    _ = server.wait();
    answers
}

/// Drops the trust in our hooks, and moves that in each later hook to the place that it is about to have.
pub(super) fn withdraw_trust(wiring: &Wiring, config: &mut Edit) -> Result<()> {
    let path = wiring.file("hooks.json");
    let hooks = Edit::open(&path)?;
    // Codex names the file by its folder's real path.
    let real = wiring
        .file("")
        .canonicalize()
        .map_or(path, |folder| folder.join("hooks.json"));
    config.change("the trust in those hooks", |text| {
        let (json, mut toml) = (Json::parse(hooks.text())?, Toml::parse(text)?);
        for (event, _) in Harness::Codex.events() {
            let key =
                |(group, hook)| format!("{}:{}:{group}:{hook}", real.display(), snake_case(event));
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
    for (group, hooks) in groups
        .as_array()
        .into_iter()
        .flatten()
        .map(|group| &group["hooks"])
        .enumerate()
    {
        let (before, mut kept) = (moves.len(), 0);
        for (number, hook) in hooks.as_array().into_iter().flatten().enumerate() {
            let stays = hook["command"]
                .as_str()
                .and_then(Launch::of_hook_line)
                .is_none();
            moves.push(((group, number), stays.then_some((groups_kept, kept))));
            kept += usize::from(stays);
        }
        groups_kept += usize::from(kept > 0 || moves.len() == before);
    }
    moves
}

fn snake_case(event: &str) -> String {
    let spaced: String = event
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]))
        .collect();
    spaced.trim_start_matches('_').to_lowercase()
}
