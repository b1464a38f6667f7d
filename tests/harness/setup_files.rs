//! What setup and removal do to the files and the nodes that are there.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
};

use super::{
    setup::{HARNESSES, command, run, save, settings},
    *,
};

fn read(home: &Home, name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(home.path().join(name)).unwrap()).unwrap()
}

fn is_protected(home: &Home, node: &str) -> Option<bool> {
    let listed = run(home, &["node", "list"]).data();
    listed["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|found| found["name"] == node)?["protected"]
        .as_bool()
}

#[test]
fn setup_puts_no_plain_node_beside_a_protected_one_unasked() {
    let [person] = room(["default"]);
    let home = &person.home;
    let file = save(home, "passphrase", "open sesame\n");
    person.ok(&["node", "passphrase", "--new-file", "passphrase"]);

    run(home, &["agent", "setup", "claude", "--room", ROOM, "--yes"]).refused(1, "--no-passphrase");
    assert_eq!(is_protected(home, "claude"), None);
    assert!(!home.path().join(".claude").exists());

    let mut with_file = command(home, &["agent", "setup", "claude", "--room", ROOM, "--yes"]);
    Outcome::of(with_file.env("PARLOR_PASSPHRASE_FILE", file)).data();
    assert_eq!(is_protected(home, "claude"), Some(true));

    let typed = Outcome::fed(
        &mut command(home, &["agent", "setup", "codex"]),
        "y\nanother one\n",
    )
    .data();
    assert_eq!(is_protected(home, "codex"), Some(true));
    holds(&typed["advice"], 1, "node attach");
    run(home, &["--node", "codex", "node", "status"]).data();

    let plain = run(
        home,
        &["agent", "setup", "gemini", "--yes", "--no-passphrase"],
    )
    .data();
    assert_eq!(is_protected(home, "gemini"), Some(false));
    holds(&plain["advice"], 1, "has no passphrase");
}

#[test]
fn write_that_fails_leaves_every_file_as_it_was_and_no_node() {
    let home = Home::new();
    save(
        &home,
        ".claude/settings.json",
        "{\n  \"model\": \"small\"\n}\n",
    );
    // The skill is written after the settings and the state.
    symlink("nowhere", home.path().join(".claude/skills")).unwrap();
    let before = settings(&home);
    run(&home, &["agent", "setup", "claude", "--yes"])
        .refused(6, "nothing was changed: cannot write");
    assert_eq!(settings(&home), before);
    assert_eq!(is_protected(&home, "claude"), None);
}

#[test]
fn hard_linked_file_stays_linked() {
    let home = Home::new();
    let original = save(&home, "dotfiles/state.json", "{}\n");
    fs::hard_link(&original, home.path().join(".claude.json")).unwrap();
    run(&home, &["agent", "setup", "claude", "--yes"]).data();
    assert!(read(&home, "dotfiles/state.json")["mcpServers"]["parlor"].is_object());
    run(&home, &["agent", "remove", "claude"]).data();
    assert_eq!(fs::read_to_string(&original).unwrap(), "{}\n");
    assert_eq!(fs::metadata(&original).unwrap().nlink(), 2);
}

#[test]
fn remove_leaves_the_users_own_keys_and_files() {
    let empty_lists = json!({ "permissions": { "allow": [], "deny": [] }, "hooks": {}, "mcpServers": {}, "mcp": {} });
    let own_items = json!({ "permissions": { "allow": ["mcp__parlor"] }, "hooks": { "Stop": [] }, "plugin": [] });
    let cut_text = "{\n  \"history\": \"cut at \\ud83d\"\n}".to_owned();
    let pretty = |value: Value| format!("{value:#}");
    for text in [
        pretty(json!({})),
        pretty(empty_lists),
        pretty(own_items),
        cut_text,
    ] {
        let home = Home::new();
        for name in [
            ".claude.json",
            ".claude/settings.json",
            ".codex/hooks.json",
            ".gemini/settings.json",
            ".config/opencode/opencode.json",
            ".config/opencode/tui.json",
        ] {
            save(&home, name, &format!("{text}\n"));
        }
        save(&home, ".codex/config.toml", "");
        let before = settings(&home);
        for harness in HARNESSES {
            run(&home, &["agent", "setup", harness, "--yes"]).data();
            run(
                &home,
                &["agent", "setup", harness, "--yes", "--node", "other"],
            )
            .data();
            run(&home, &["agent", "remove", harness]).data();
        }
        assert_eq!(settings(&home), before);
    }
}

#[test]
fn another_server_of_that_name_and_the_users_variables_for_ours_are_kept() {
    let home = Home::new();
    save(
        &home,
        ".claude.json",
        r#"{"mcpServers": {"parlor": {"command": "ice-cream"}}}"#,
    );
    save(
        &home,
        ".codex/config.toml",
        "[mcp_servers.parlor]\ncommand = 'ice-cream'\n",
    );
    let before = settings(&home);
    for harness in ["claude", "codex"] {
        run(&home, &["agent", "setup", harness, "--yes"]).refused(6, "another program");
        run(&home, &["agent", "remove", harness]).data();
    }
    assert_eq!(settings(&home), before);

    let variables = json!({ "PARLOR_LOG": "debug", "PARLOR_PASSPHRASE_FILE": "/gone" });
    let server = json!({ "command": "parlor", "args": ["agent", "mcp"], "env": variables });
    save(
        &home,
        ".claude.json",
        &json!({ "mcpServers": { "parlor": server } }).to_string(),
    );
    run(&home, &["agent", "setup", "claude", "--yes"]).data();
    let variables = &read(&home, ".claude.json")["mcpServers"]["parlor"]["env"];
    assert_eq!(variables["PARLOR_LOG"], "debug");
    assert_eq!(variables.get("PARLOR_PASSPHRASE_FILE"), None);
}

#[test]
fn claude_codes_older_state_file_gets_the_server_and_both_lose_it() {
    let home = Home::new();
    run(&home, &["agent", "setup", "claude", "--yes"]).data();
    save(&home, ".claude/.config.json", r#"{"numStartups": 2}"#);
    run(&home, &["agent", "doctor"]).refused(1, "failed");
    run(&home, &["agent", "setup", "claude", "--yes"]).data();
    assert!(read(&home, ".claude/.config.json")["mcpServers"]["parlor"].is_object());
    run(&home, &["agent", "remove", "claude"]).data();
    assert_eq!(
        read(&home, ".claude/.config.json"),
        json!({ "numStartups": 2 })
    );
    assert_eq!(settings(&home).len(), 1);
}

#[test]
fn geminis_allow_list_gets_parlor_unless_it_allows_all() {
    for (list, with_parlor) in [
        (json!(["other"]), json!(["other", "parlor"])),
        (json!([]), json!([])),
    ] {
        let home = Home::new();
        save(
            &home,
            ".gemini/settings.json",
            &json!({ "mcp": { "allowed": list } }).to_string(),
        );
        let allowed = || read(&home, ".gemini/settings.json")["mcp"]["allowed"].take();
        run(&home, &["agent", "setup", "gemini", "--yes"]).data();
        assert_eq!(allowed(), with_parlor);
        run(&home, &["agent", "remove", "gemini"]).data();
        assert_eq!(allowed(), list);
    }
}

/// Lays out a version as mise and asdf do.
fn install_version(home: &Home, version: &str) {
    let program = home
        .path()
        .join("tools/installs")
        .join(version)
        .join("parlor");
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    // A file that this process wrote could still be open in another test's child, and so could not be run.
    let copy = |from: &Path, to: &Path| {
        assert!(
            home.program("cp")
                .args([from, to])
                .status()
                .unwrap()
                .success()
        )
    };
    copy(Path::new(PARLOR), &program);
    let script = save(
        home,
        "script",
        &format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display()),
    );
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(home.path().join("tools/shims")).unwrap();
    copy(&script, &home.path().join("tools/shims/parlor"));
}

#[test]
fn hooks_survive_an_upgrade_behind_a_shim() {
    for on_path in ["tools/shims", "tools/installs/1.0"] {
        let home = Home::new();
        install_version(&home, "1.0");
        let folder = home.path().join(on_path);
        let mut setup = home.program(folder.join("parlor"));
        Outcome::of(
            setup
                .args(["agent", "setup", "claude", "--yes", "--json"])
                .env("PATH", folder),
        )
        .data();
        // Its daemon would be of the old version.
        run(&home, &["--node", "claude", "node", "detach"]).data();
        install_version(&home, "1.1");
        fs::remove_dir_all(home.path().join("tools/installs/1.0")).unwrap();

        let hook =
            read(&home, ".claude/settings.json")["hooks"]["UserPromptSubmit"][0]["hooks"][0].take();
        feed(
            home.program("/bin/sh")
                .args(["-c", hook["command"].as_str().unwrap()]),
            event("s", "Stop"),
        );
        let server = read(&home, ".claude.json")["mcpServers"]["parlor"].take();
        assert!(Path::new(server["command"].as_str().unwrap()).exists());
    }
}
