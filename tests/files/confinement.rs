//! What an agent can send and where it can fetch to, by the command line and by MCP alike.

use std::{os::unix::fs::symlink, path::Path};

use serde_json::json;

use super::*;
use crate::harness::mcp_client::Mcp;

const SESSION: &str = "s";
const PRIVATE_KEY: &str = concat!(
    "-----BEGIN OPENSSH PRIVATE KEY-----\n",
    "bWFkZSB1cCBmb3IgYSB0ZXN0LCBhbmQgbm90IGEga2V5IGF0IGFsbA\n"
);

/// A session that works in a repository, `shop`.
struct Agent {
    node: Node,
    shop: PathBuf,
}

impl Agent {
    fn new() -> Self {
        let [node] = room(["a"]);
        let agent = Self {
            shop: node.path("shop"),
            node,
        };
        agent.write(&[
            (".gitignore", "*.log\n.env\nbuilt/\n"),
            (".github/ci.yml", "tracked"),
            (".npmrc", "tracked secret"),
            ("api/main.py", "code"),
            ("api/kept.log", "ignored but tracked"),
        ]);
        for words in [
            "init -b main",
            "add --force .",
            "commit -m first",
            "worktree add ../tree",
        ] {
            agent.git(words);
        }
        let event = json!({ "session_id": SESSION, "hook_event_name": "UserPromptSubmit", "cwd": agent.shop });
        Outcome::of_hook(
            &mut agent.node.command(&["agent", "hook", "claude"]),
            &event,
        )
        .context();
        agent
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.shop.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    fn git(&self, words: &str) {
        let mut git = self.node.home.program("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ]);
        let outcome = Outcome::of(git.args(words.split(' ')).current_dir(&self.shop));
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
    }

    fn run_in(&self, folder: &Path, words: &[&str]) -> Outcome {
        let mut command = self.node.command(words);
        Outcome::of(
            command
                .arg("--json")
                .env("CLAUDE_CODE_SESSION_ID", SESSION)
                .current_dir(folder),
        )
    }

    fn send(&self, path: &str) -> Outcome {
        self.run_in(&self.shop, &["room", "send", ROOM, path])
    }

    fn get(&self, offer: &str, options: &[&str]) -> Outcome {
        self.run_in(
            &self.shop,
            &[&["room", "get", ROOM, offer], options].concat(),
        )
    }

    fn mcp(&self) -> Mcp {
        let mut server = self.node.command(&["agent", "mcp"]);
        Mcp::start(
            server
                .env("CLAUDE_CODE_SESSION_ID", SESSION)
                .current_dir(&self.shop),
        )
    }

    /// The files of an offered folder, as the operator gets them.
    fn contents(&self, sent: &Value) -> Vec<String> {
        names_under(&path_of(&self.node.get(sent["id"].as_str().unwrap(), &[])))
    }
}

fn tool(server: &mut Mcp, name: &str, arguments: Value) -> String {
    let result = server.request(
        "tools/call",
        json!({ "name": name, "arguments": arguments }),
    );
    result["content"][0]["text"].as_str().unwrap().to_owned()
}

fn path_of(got: &Outcome) -> PathBuf {
    got.data()["path"].as_str().unwrap().into()
}

fn names_under(top: &Path) -> Vec<String> {
    let relative = |file: PathBuf| file.strip_prefix(top).unwrap().display().to_string();
    let mut names: Vec<String> = files_under(top).into_iter().map(relative).collect();
    names.sort();
    names
}

#[test]
fn an_agent_sends_only_from_its_workspace_wherever_its_shell_is() {
    let agent = Agent::new();
    agent.write(&[("../private/plan", "text"), ("build.log", "ignored")]);
    symlink("../private", agent.shop.join("door")).unwrap();
    let mut server = agent.mcp();
    for path in [
        "../private/plan",
        "../private/missing",
        "door/plan",
        "..",
        "../parlor/nodes/a/key",
    ] {
        agent.send(path).refused(6, "outside your workspace");
        let said = tool(
            &mut server,
            "send_file",
            json!({ "room": ROOM, "path": path }),
        );
        assert!(said.contains("outside your workspace"), "{path}: {said}");
    }
    let after_cd = agent.run_in(&agent.node.path("private"), &["room", "send", ROOM, "plan"]);
    after_cd.refused(6, "outside your workspace");
    assert!(agent.node.offers().is_empty());

    for path in [
        "build.log",
        ".gitignore",
        ".github/ci.yml",
        "../tree/api/main.py",
    ] {
        agent.send(path).data();
    }
}

#[test]
fn a_repository_of_dotfiles_does_not_let_a_cd_move_the_workspace() {
    let agent = Agent::new();
    agent.write(&[("../private/plan", "text")]);
    agent.git("init ..");
    let private = agent.node.path("private");
    let event =
        json!({ "session_id": SESSION, "hook_event_name": "UserPromptSubmit", "cwd": private });
    let mut hook = agent.node.command(&["agent", "hook", "claude"]);
    assert_eq!(Outcome::of_hook(&mut hook, &event).code, Some(0));
    agent
        .run_in(&private, &["room", "send", ROOM, "plan"])
        .refused(6, "outside your workspace");
}

#[test]
fn an_agent_never_sends_git_credentials_or_backups() {
    let agent = Agent::new();
    agent.write(&[
        (".env", "x"),
        ("api/deploy", PRIVATE_KEY),
        (".notes", "x"),
        (".github/new", "x"),
    ]);
    symlink(".env", agent.shop.join("settings")).unwrap();
    agent.node.ok(&["node", "backup", "shop/data"]);
    let mut server = agent.mcp();
    for (path, cause) in [
        (".git", "git's own"),
        (".git/config", "git's own"),
        ("../tree/.git", "git's own"),
        (".env", "holds credentials"),
        ("settings", "holds credentials"),
        (".npmrc", "holds credentials"),
        ("api/deploy", "holds credentials"),
        ("data", "is a backup"),
        (".notes", "hidden and not tracked"),
        (".github/new", "hidden and not tracked"),
    ] {
        agent.send(path).refused(6, cause);
        let said = tool(
            &mut server,
            "send_file",
            json!({ "room": ROOM, "path": path }),
        );
        assert!(said.contains(cause), "{path}: {said}");
    }
    agent
        .run_in(&agent.shop, &["room", "send", ROOM, ".", "--all"])
        .refused(6, "only the operator");
    assert!(agent.node.offers().is_empty());

    fs::remove_file(agent.shop.join("settings")).unwrap();
    let sent = agent.send(".").data();
    assert_eq!(
        agent.contents(&sent),
        [
            ".github/ci.yml",
            ".gitignore",
            "api/kept.log",
            "api/main.py"
        ]
    );
    assert_eq!(sent["left_out"], 7);
}

#[test]
fn an_agent_never_sends_a_git_folder_under_another_name() {
    let agent = Agent::new();
    agent.git("clone --bare . api/mirror");
    for path in ["api/mirror", "api/mirror/config"] {
        agent.send(path).refused(6, "git's own");
    }
    let sent = agent.send("api").data();
    assert_eq!(agent.contents(&sent), ["kept.log", "main.py"]);
}

#[test]
fn an_agent_never_sends_the_credentials_of_common_tools() {
    let agent = Agent::new();
    let secrets = [
        ".env-production",
        ".env_local",
        ".secrets",
        ".yarnrc.yml",
        "client_secret_1.json",
        "credentials",
        "terraform.tfvars",
        "token.json",
    ];
    agent.write(&secrets.map(|name| (name, "x")));
    agent.write(&[("api/credentials/client_secret.py", "code")]);
    agent.git("add .");
    for name in secrets {
        agent.send(name).refused(6, "holds credentials");
    }
    agent.send("api/credentials/client_secret.py").data();
}

#[test]
fn a_folder_goes_without_git_and_ignored_files_unless_the_operator_asks() {
    let agent = Agent::new();
    agent.write(&[
        ("api/.env", "x"),
        ("api/scratch", "x"),
        ("built/app", "x"),
        ("built/.env", "x"),
    ]);
    agent.write(&[(".git/info/exclude", "\u{feff}scratch\r\n")]);
    let operator = &agent.node;

    let api = operator.send("shop/api", &[]).data();
    assert_eq!(agent.contents(&api), ["kept.log", "main.py"]);
    assert_eq!(api["left_out"], 2);
    assert_eq!(
        agent.contents(&operator.send("shop/built", &[]).data()),
        ["app"]
    );
    assert!(
        operator
            .text(&["room", "send", ROOM, "shop"])
            .contains("4 of its entries. With --all")
    );

    let all = agent.contents(&operator.send("shop", &["--all"]).data());
    for name in [".git/config", "api/.env", "built/app"] {
        assert!(all.iter().any(|found| found == name), "{name}");
    }
}

#[test]
fn what_an_agent_fetches_lands_in_its_own_download_folder() {
    let agent = Agent::new();
    agent.node.offer("report", "text", &[]);
    let before = names_under(&agent.shop);
    let path = path_of(&agent.get("report", &[]));
    assert!(
        path.starts_with(agent.node.path("parlor/downloads")),
        "{path:?}"
    );
    assert!(tool(&mut agent.mcp(), "get_file", json!({ "offer": "report" })).contains("report-2"));
    assert_eq!(names_under(&agent.shop), before);

    assert_eq!(
        path_of(&agent.get("report", &["--dir", "docs"])),
        agent.shop.join("docs/report")
    );
    agent.send(path.to_str().unwrap()).data();
    agent.node.hook("other");
    let mut other = agent
        .node
        .command(&["room", "send", ROOM, path.to_str().unwrap()]);
    Outcome::of(other.env("CLAUDE_CODE_SESSION_ID", "other")).refused(6, "keys and stores");
}

#[test]
fn an_agent_fetches_nothing_outside_or_under_a_name_that_programs_obey() {
    let agent = Agent::new();
    for name in ["report", "CLAUDE.md", ".mcp.json"] {
        agent.node.offer(name, "obey me", &[]);
    }
    symlink(".git/hooks", agent.shop.join("hooks")).unwrap();
    for out in ["../escaped", "../.ssh/config"] {
        agent
            .get("report", &["--out", out])
            .refused(6, "outside your workspace");
    }
    for out in [
        ".github/new",
        "hooks/pre-commit",
        "a/.b/c",
        "api/Agents.MD",
        "opencode.json",
    ] {
        agent
            .get("report", &["--out", out])
            .refused(6, "a hidden name, or one that a harness takes");
    }
    for name in ["CLAUDE.md", ".mcp.json"] {
        agent
            .get(name, &["--dir", "."])
            .refused(6, "a hidden name, or one that a harness takes");
    }
    assert!(files_holding(&agent.shop, "obey me").is_empty());
    let said = tool(
        &mut agent.mcp(),
        "get_file",
        json!({ "offer": "CLAUDE.md", "name": "theirs.md" }),
    );
    assert!(
        said.contains("Fetched") && said.contains("theirs.md"),
        "{said}"
    );

    agent.write(&[
        ("../kit/a/.claude/settings.json", "x"),
        ("../kit/a/GEMINI.md", "x"),
        ("../kit/b", "x"),
    ]);
    agent.node.send("kit", &[]).data();
    let got = agent.get("kit", &["--dir", "."]);
    assert_eq!(
        names_under(&path_of(&got)),
        ["a/_.claude/settings.json", "a/_GEMINI.md", "b"]
    );
    assert_eq!(got.data()["renamed"], 2);
}

#[test]
fn an_unbound_room_is_never_the_default_target_of_a_file() {
    let agent = Agent::new();
    let mut server = agent.mcp();
    let mut send = || tool(&mut server, "send_file", json!({ "path": "api/main.py" }));
    assert!(send().contains("no room is bound"));
    Outcome::of(
        agent
            .node
            .command(&["room", "bind", ROOM, "--json"])
            .current_dir(&agent.shop),
    )
    .data();
    assert!(send().contains("Offered"));
}

#[test]
fn git_runs_no_program_that_a_repository_names() {
    let agent = Agent::new();
    let mark = agent.node.path("ran");
    let mut settings = fs::read_to_string(agent.shop.join(".git/config")).unwrap();
    settings += &format!("[core]\nfsmonitor = touch {}\n", mark.display());
    agent.write(&[(".git/config", &settings)]);
    agent.send(".gitignore").data();
    assert!(!mark.exists());

    // A partial clone that lacks a commit asks its remote for it, by the program that is set for that.
    settings += "[remote \"origin\"]\nurl = .\npromisor = true\n";
    settings += &format!("uploadpack = touch {}\n", mark.display());
    agent.write(&[
        (".git/config", &settings),
        (".git/refs/heads/main", &"1".repeat(40)),
    ]);
    agent.run_in(&agent.shop, &["room", "claim", ROOM, "--path", "api"]);
    assert!(!mark.exists());
}

#[test]
fn an_agents_question_cannot_be_read_from_outside_its_workspace() {
    let agent = Agent::new();
    agent.write(&[("../private/plan", "text")]);
    let ask = [
        "agent",
        "ask",
        "self/helper",
        "--room",
        ROOM,
        "--question",
        "@../private/plan",
    ];
    agent
        .run_in(&agent.shop, &ask)
        .refused(6, "outside your workspace");
}
