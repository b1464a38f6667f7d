//! One real harness on a machine of its own, connected by `agent setup` and nothing else.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use self::Program::*;
use crate::{
    dialects::Answer,
    isolation::installed,
    model::{Model, Request},
    support::*,
};

/// Reached only when a test fails.
const PATIENCE: Duration = Duration::from_secs(120);
const API_KEY: &str = "not-a-key";

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Claude,
    Codex,
    OpenCode,
    OpenCode2,
    Gemini,
}

pub struct Agent {
    pub program: Program,
    pub node: Node,
    pub model: Model,
}

/// A harness that runs one prompt and exits.
pub struct Turn(Child);

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Claude => "claude",
            Codex => "codex",
            OpenCode | OpenCode2 => "opencode",
            Gemini => "gemini",
        }
    }
}

impl Agent {
    /// Joins `founder`'s room as `name`, bound to a repository. The two trust each other.
    pub fn set_up(program: Program, name: &str, founder: &Node) -> Self {
        let agent = Self {
            program,
            node: Home::new().node(name),
            model: Model::start(),
        };
        fs::create_dir(agent.folder()).unwrap();
        assert!(
            agent
                .command("git")
                .args(["init", "-q", "-b", "main"])
                .status()
                .unwrap()
                .success()
        );
        agent.point_at_the_model();
        agent
            .parlor(&[
                "agent",
                "setup",
                program.name(),
                "--ticket",
                &founder.ticket(&[]),
                "--yes",
            ])
            .data();
        trust_all(&[founder, &agent.node]);
        agent
    }

    pub fn folder(&self) -> PathBuf {
        self.node.home.path().join("shop")
    }

    /// The settings of a user who has run the harness before, with the mock as the model's address.
    fn point_at_the_model(&self) {
        let url = &self.model.url;
        let folder = self.folder();
        let save = |name: &str, content: &dyn ToString| {
            let path = self.node.home.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content.to_string()).unwrap();
        };
        // Codex runs commands in a login shell, which starts from the system's `PATH`.
        save(
            ".profile",
            &format!(
                "PATH='{}':$PATH",
                Path::new(PARLOR).parent().unwrap().display()
            ),
        );
        match self.program {
            Claude => save(
                ".claude.json",
                &json!({
                    "hasCompletedOnboarding": true,
                    "customApiKeyResponses": { "approved": [API_KEY] },
                    "projects": { folder.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
                }),
            ),
            Codex => save(
                ".codex/config.toml",
                &format!(
                    "model = 'mock'\nmodel_provider = 'mock'\n\n[model_providers.mock]\nname = 'mock'\n\
                 base_url = '{url}/v1'\nenv_key = 'OPENAI_API_KEY'\nwire_api = 'responses'\n"
                ),
            ),
            OpenCode | OpenCode2 => {
                let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": API_KEY });
                let mock = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "mock": {} } });
                save(
                    ".config/opencode/opencode.json",
                    &json!({ "model": "mock/mock", "provider": { "mock": mock } }),
                );
            }
            Gemini => {
                save(
                    ".gemini/trustedFolders.json",
                    &json!({ folder.to_str().unwrap(): "TRUST_FOLDER" }),
                );
                save(
                    ".gemini/settings.json",
                    &json!({
                        "security": { "auth": { "selectedType": "gemini-api-key" } },
                        "privacy": { "usageStatisticsEnabled": false },
                        "model": { "name": "gemini-2.5-flash" },
                    }),
                );
            }
        }
    }

    /// `program` in the repository, with the harness on `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let newer = (self.program == OpenCode2).then(|| installed("opencode2/bin"));
        let ours = Path::new(PARLOR).parent().unwrap().to_owned();
        let path =
            newer
                .into_iter()
                .chain([installed("bin"), ours, "/usr/bin".into(), "/bin".into()]);
        let mut command = self.node.home.program(program);
        command
            .current_dir(self.folder())
            .env("PWD", self.folder())
            .env("PATH", std::env::join_paths(path).unwrap());
        command.envs([
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
        ]);
        let url = self.model.url.as_str();
        command.envs(match self.program {
            Claude => vec![
                ("ANTHROPIC_BASE_URL", url),
                ("ANTHROPIC_API_KEY", API_KEY),
                ("DISABLE_AUTOUPDATER", "1"),
                ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
            ],
            Codex => vec![("OPENAI_API_KEY", API_KEY)],
            OpenCode | OpenCode2 => vec![
                ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("npm_config_offline", "true"),
            ],
            Gemini => vec![("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", API_KEY)],
        });
        command
    }

    /// A command of the operator's, for the harness's node.
    pub fn parlor(&self, words: &[&str]) -> Outcome {
        Outcome::of(
            self.command(PARLOR)
                .args(["--json", "--node", &self.node.name])
                .args(words),
        )
    }

    /// A new session, with the harness's default permissions and sandbox.
    pub fn prompt(&self, text: &str) -> Turn {
        self.run(match self.program {
            Claude | Gemini => vec!["-p", text],
            Codex => vec!["exec", text],
            OpenCode | OpenCode2 => vec!["run", text],
        })
    }

    /// The last session again, with leave to run commands where that has to be asked for.
    pub fn resume(&self, text: &str) -> Turn {
        self.run(match self.program {
            Claude => vec!["--continue", "-p", text, "--allowedTools", "Bash"],
            Gemini => vec!["--resume", "latest", "-p", text, "--yolo"],
            Codex => vec!["exec", "resume", "--last", text],
            OpenCode | OpenCode2 => vec!["run", "--continue", text],
        })
    }

    fn run(&self, words: Vec<&str>) -> Turn {
        let log = File::create(self.log()).unwrap();
        let mut harness = self.command(self.program.name());
        Turn(
            harness
                .args(words)
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    fn log(&self) -> PathBuf {
        self.node.home.path().join("harness.log")
    }

    /// The next step of the turn.
    #[track_caller]
    pub fn asks(&self) -> Request {
        self.model
            .request_within(PATIENCE)
            .expect("a request to the model")
    }

    /// The turn's first step, unless the harness refuses to start.
    pub fn asks_unless_it_exits(&self, turn: &mut Turn) -> Option<Request> {
        eventually("the harness asks or exits", || {
            match self.model.request_within(Duration::ZERO) {
                Some(request) => Some(Some(request)),
                None => turn.0.try_wait().unwrap().map(|_| None),
            }
        })
    }

    /// Answers with a call of one of Parlor's MCP tools, and returns the step after it.
    #[track_caller]
    pub fn calls(&self, mut request: Request, tool: &str, arguments: Value) -> Request {
        // A harness may start its turn while it is still connecting to the server.
        let started = Instant::now();
        while !request.body.to_string().contains("send_file") {
            assert!(
                started.elapsed() < PATIENCE,
                "Parlor's tools were never offered"
            );
            request = self.runs(request, "sleep 1");
        }
        let code = json!({ "code": format!("return await tools.parlor.{tool}({arguments})") });
        let (namespace, name, arguments) = match self.program {
            Claude => (None, format!("mcp__parlor__{tool}"), arguments),
            Codex => (Some("mcp__parlor"), tool.to_owned(), arguments),
            OpenCode => (None, format!("parlor_{tool}"), arguments),
            OpenCode2 => (None, "execute".to_owned(), code),
            Gemini => (None, format!("mcp_parlor_{tool}"), arguments),
        };
        request.answer(Answer::Call {
            namespace,
            name: &name,
            arguments,
        });
        self.asks()
    }

    /// Answers with a shell command, and returns the step after it.
    #[track_caller]
    pub fn runs(&self, request: Request, line: &str) -> Request {
        let (name, arguments) = match self.program {
            Claude => ("Bash", json!({ "command": line })),
            Codex => ("exec_command", json!({ "cmd": line })),
            OpenCode => ("bash", json!({ "command": line, "description": "Run it" })),
            OpenCode2 => ("shell", json!({ "command": line })),
            Gemini => ("run_shell_command", json!({ "command": line })),
        };
        request.answer(Answer::Call {
            namespace: None,
            name,
            arguments,
        });
        self.asks()
    }

    /// The agent's live sessions, as `asker` is told.
    pub fn pinged_by(&self, asker: &Node) -> Vec<Value> {
        let pong = asker.ok(&["room", "ping", ROOM, &self.node.name, "--timeout", "60"]);
        pong["sessions"].as_array().unwrap().clone()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- {}\n{}",
                self.program.name(),
                fs::read_to_string(self.log()).unwrap_or_default()
            );
        }
    }
}

impl Turn {
    /// Gives the turn's last answer, and waits for the harness to exit.
    #[track_caller]
    pub fn ends_with(mut self, request: Request) {
        request.say("Done.");
        assert!(eventually("the harness exits", || self.0.try_wait().unwrap()).success());
    }
}
