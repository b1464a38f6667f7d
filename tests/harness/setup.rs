use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use super::*;

pub const HARNESSES: [&str; 4] = ["claude", "codex", "opencode", "gemini"];

/// With no real harness on `PATH`, whatever this machine has.
pub fn command(home: &Home, words: &[&str]) -> Command {
    let mut command = home.parlor(words);
    command
        .arg("--json")
        .env("PATH", Path::new(PARLOR).parent().unwrap());
    command
}

pub fn run(home: &Home, words: &[&str]) -> Outcome {
    Outcome::of(&mut command(home, words))
}

pub fn save(home: &Home, name: &str, text: &str) -> PathBuf {
    let path = home.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

/// Every file but the nodes' own.
pub fn settings(home: &Home) -> BTreeMap<PathBuf, String> {
    let files = files_under(home.path())
        .into_iter()
        .filter(|path| !path.starts_with(home.path().join("parlor")));
    files
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn printing_writes_nothing_and_setup_is_idempotent_and_undone_by_remove() {
    let home = Home::new();
    for harness in HARNESSES {
        let printed = run(&home, &["agent", "plugin", harness, "--node", "mine"]).data();
        let skill = run(&home, &["agent", "skill", harness]).data();
        run(&home, &["agent", "setup", harness]).refused(1, "nothing was changed");
        assert!(settings(&home).is_empty());

        run(
            &home,
            &["agent", "setup", harness, "--node", "mine", "--yes"],
        )
        .data();
        let installed = settings(&home);
        assert_eq!(
            installed[Path::new(skill["path"].as_str().unwrap())],
            skill["content"]
        );
        let files = printed["files"].as_array().unwrap();
        assert!(
            files
                .iter()
                .all(|file| installed.contains_key(Path::new(file["path"].as_str().unwrap())))
        );
        let again = run(&home, &["agent", "setup", harness]).data();
        assert_eq!(
            (&again["changed"], &again["node"], settings(&home)),
            (&json!([]), &json!("mine"), installed)
        );

        run(&home, &["agent", "remove", harness]).data();
        assert_eq!(settings(&home), BTreeMap::new());
    }
}

#[test]
fn remove_names_the_hooks_that_it_took_out() {
    let home = Home::new();
    run(&home, &["agent", "setup", "claude", "--yes"]).data();
    let removed = Outcome::of(home.parlor(&["agent", "remove", "claude"]).env("PATH", ""));
    assert!(
        removed.stdout.contains("agent hook claude --node claude`"),
        "{removed:?}"
    );
}

#[test]
fn users_settings_stay_as_they_were_saved() {
    let home = Home::new();
    let json = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t\
                { \"hooks\": [{ \"command\": \"say hi\" }] }, /* too */\r\n\t\t],\r\n\t},\r\n\t\"a\": \"é\",\r\n}\r\n";
    // Each harness gets as much of that as it can load.
    let commented = json
        .replace(", /* too */", " /* too */")
        .replace("],", "]")
        .replace("\"é\",", "\"é\"");
    let plain = commented
        .replace("// mine", "\"mine\": 0,")
        .replace(" /* too */", "");
    save(&home, ".config/opencode/opencode.jsonc", json);
    save(
        &home,
        ".gemini/settings.json",
        commented.trim_start_matches('\u{feff}'),
    );
    save(&home, ".claude.json", &plain);
    save(
        &home,
        ".codex/hooks.json",
        plain.trim_start_matches('\u{feff}'),
    );
    save(
        &home,
        ".codex/config.toml",
        "\u{feff}# mine\r\nmodel = 'x' # too\r\n\r\n[mcp_servers.other]\r\ncommand = 'y'\r\n",
    );
    let target = save(&home, "dotfiles/claude.json", &plain);
    let link = home.path().join(".claude/settings.json");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&target, &link).unwrap();
    let before = settings(&home);

    for (harness, node) in HARNESSES
        .into_iter()
        .flat_map(|harness| [(harness, "first"), (harness, "second")])
    {
        run(&home, &["agent", "setup", harness, "--node", node, "--yes"]).data();
    }
    for (path, saved) in &before {
        let text = fs::read_to_string(path).unwrap();
        assert_eq!(text.chars().next(), saved.chars().next());
        assert!(!text.replace("\r\n", "").contains('\n'), "{text}");
        assert!(
            text.contains("second")
                && !text.contains("first")
                && text.find("mine") < text.find("second"),
            "{text}"
        );
    }
    assert!(
        link.is_symlink() && fs::metadata(&target).unwrap().permissions().mode() & 0o777 == 0o640
    );
    HARNESSES
        .into_iter()
        .for_each(|harness| _ = run(&home, &["agent", "remove", harness]).data());
    assert_eq!(settings(&home), before);
}

#[test]
fn file_that_cannot_be_parsed_or_is_not_ours_stops_the_whole_change() {
    for (harness, name, text, cause) in [
        ("claude", ".claude.json", "{\n\"a\": 1\n\"b\": 2}", "line 2"),
        (
            "claude",
            ".claude/settings.json",
            r#"{"hooks": []}"#,
            "`hooks` is not an object",
        ),
        ("codex", ".codex/config.toml", "model = ", "line 1"),
        (
            "gemini",
            ".gemini/skills/parlor/SKILL.md",
            "My own notes",
            "Parlor did not write it",
        ),
    ] {
        let home = Home::new();
        save(&home, name, text);
        let refusal = run(&home, &["agent", "setup", harness, "--yes"]);
        refusal.refused(6, cause);
        refusal.refused(6, name);
        assert_eq!(files_under(home.path()).len(), 1);
    }
}

#[test]
fn removing_moves_codexs_trust_along_with_the_users_later_hook() {
    let home = Home::new();
    run(&home, &["agent", "setup", "codex", "--yes"]).data();
    let path = home
        .path()
        .join(".codex/hooks.json")
        .canonicalize()
        .unwrap();
    let mut hooks: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
    hooks["hooks"]["PostToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "hooks": [{ "command": "say hi" }] }));
    fs::write(&path, hooks.to_string()).unwrap();
    let trust = |group, hash| {
        format!(
            "[hooks.state.\"{}:post_tool_use:{group}:0\"]\ntrusted_hash = '{hash}'\n",
            path.display()
        )
    };
    let config = save(
        &home,
        ".codex/config.toml",
        &(trust(0, "ours") + &trust(1, "theirs")),
    );
    run(&home, &["agent", "remove", "codex"]).data();
    assert_eq!(fs::read_to_string(config).unwrap(), trust(0, "theirs"));
}

#[test]
fn setup_with_a_room_joins_binds_and_trusts_this_machines_nodes_but_no_stranger() {
    let [person, stranger] = team(["default", "stranger"]);
    let home = &person.home;
    let shop = person.home.path().join("my 'shop'");
    save(home, "my 'shop'/.git/HEAD", "ref: refs/heads/main\n");
    run(
        home,
        &["agent", "setup", "claude", "--room", "typo", "--yes"],
    )
    .refused(6, "Its rooms: \"work\"");
    assert!(!home.path().join(".claude").exists());
    let done = Outcome::of(
        command(home, &["agent", "setup", "claude", "--room", ROOM, "--yes"]).current_dir(&shop),
    )
    .data();
    holds(&done["advice"], 1, &stranger.fingerprint);

    person.post("from the person", &["--to", "claude", "--wait", "60"]);
    let installed: Value = serde_json::from_str(
        &fs::read_to_string(home.path().join(".claude/settings.json")).unwrap(),
    )
    .unwrap();
    let line = installed["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let hook = |folder: &Path| {
        feed(
            home.program("/bin/sh")
                .env_clear()
                .args(["-c", line])
                .current_dir(folder),
            json!({ "session_id": "s" }),
        )
    };
    assert_eq!(hook(home.path()), Value::Null);
    holds(&hook(&shop), 1, "from the person");
    for (folder, notes) in [(home.path(), 1), (&shop, 0)] {
        let checks =
            Outcome::of(command(home, &["agent", "doctor"]).current_dir(folder)).envelope();
        holds(&checks, notes, "does not reach agents in this folder");
    }
    let mut by_agent = command(home, &["agent", "setup", "codex", "--yes"]);
    Outcome::of(by_agent.env("CLAUDE_CODE_SESSION_ID", "s")).refused(6, "only the operator");
}

#[test]
fn doctor_names_each_fault_with_its_fix() {
    let [a] = room(["a"]);
    let b = Node::new("claude");
    let faults = || {
        let outcome = run(&b.home, &["agent", "doctor"]);
        let checks = outcome.envelope()["data"]["checks"].take();
        let failed = checks
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["status"] == "fail");
        let failed: String = failed
            .map(|check| format!("{}: {}\n", check["check"], check["fix"]))
            .collect();
        assert_eq!(outcome.code, Some((!failed.is_empty()).into()));
        failed.replace('"', "")
    };
    let finds = |fault: &str| until(fault, || faults().contains(fault));
    finds("wiring: parlor agent setup HARNESS");
    run(&b.home, &["agent", "setup", "claude", "--yes"]).data();
    finds("membership: parlor --node claude room join");
    b.join(&a, "member");
    finds(&format!("trust add ALIAS {}", a.fingerprint));
    b.trust(&a);
    finds(&format!("trust add ALIAS {}", b.fingerprint));
    a.trust(&b);
    until("all is well", || faults().is_empty());
    a.stop();
    finds("reachability: have its owner run");
    fs::remove_file(b.home.path().join(".claude.json")).unwrap();
    finds("wiring: parlor agent setup claude");
}

/// Runs the commands of the manual's own example, each on the machine that it names.
#[test]
fn six_nodes_on_three_machines_take_at_most_fifteen_commands() {
    let manual = include_str!("../../docs/harnesses.md");
    let steps: Vec<(&str, &str)> = manual
        .lines()
        .filter_map(|line| line.split_once("$ "))
        .filter(|(machine, _)| !machine.contains(' '))
        .collect();
    assert!((1..=15).contains(&steps.len()));
    let machines: BTreeMap<_, _> = ["desk", "laptop", "server"]
        .map(|name| (name, Home::new()))
        .into();
    let shared = tempfile::tempdir().unwrap();
    for (machine, line) in steps {
        let mut shell = machines[machine].program("/bin/sh");
        shell
            .args(["-c", line])
            .current_dir(shared.path())
            .env("PATH", Path::new(PARLOR).parent().unwrap());
        let outcome = Outcome::of(&mut shell);
        assert_eq!(outcome.code, Some(0), "{line}: {outcome:?}");
    }
    for (machine, harness) in [
        ("desk", "claude"),
        ("laptop", "codex"),
        ("server", "gemini"),
    ] {
        for node in ["default", harness] {
            until("all six trust each other", || {
                let roster = run(
                    &machines[machine],
                    &["--node", node, "room", "roster", "shop"],
                )
                .data();
                roster["members"].as_array().unwrap().len() == 6 && roster["gaps"] == json!([])
            });
        }
    }
}

#[test]
fn no_harness_is_connected_as_the_persons_node() {
    let [person] = room(["default"]);
    for words in [
        &["agent", "setup", "claude", "--yes"][..],
        &["agent", "plugin", "claude"],
    ] {
        person.run(words).refused(2, "the operator's own");
    }
    assert!(!person.home.path().join(".claude").exists());
    assert!(person.hook("s").contains("the operator's own"));
}

#[test]
fn setup_does_not_ask_for_the_trust_that_it_adds_itself() {
    let [person] = room(["default"]);
    let told = Outcome::of(
        &mut person
            .home
            .parlor(&["agent", "setup", "claude", "--room", ROOM, "--yes"]),
    );
    assert!(
        told.stderr.contains("now trusts") && !told.stderr.contains("must also"),
        "{told:?}"
    );
}
