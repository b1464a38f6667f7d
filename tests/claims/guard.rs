mod hooks;
mod managers;

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

fn install(node: &Node, folder: &Path) {
    Outcome::of(
        node.command(&["guard", "install", ROOM, "--json"])
            .current_dir(folder),
    )
    .data();
}

fn remove(node: &Node, folder: &Path) {
    Outcome::of(
        node.command(&["guard", "remove", ROOM, "--json"])
            .current_dir(folder),
    )
    .data();
}

/// What `agent doctor` finds wrong with the guard.
fn doctors_findings(node: &Node, folder: &Path) -> Vec<String> {
    let report = Outcome::of(
        node.command(&["agent", "doctor", "--json"])
            .current_dir(folder),
    )
    .envelope();
    let checks = report["data"]["checks"].as_array().unwrap();
    let own: Vec<&Value> = checks
        .iter()
        .filter(|check| check["check"] == "guard")
        .collect();
    assert!(!own.is_empty(), "{report}");
    let failed = own.into_iter().filter(|check| check["status"] == "fail");
    failed
        .map(|check| check["detail"].as_str().unwrap().to_owned())
        .collect()
}

/// A node, and a clone in which `src` is claimed from another checkout.
fn clone_with_a_claim() -> (Node, PathBuf) {
    let [a] = room(["a"]);
    let origin = repository(&a, "api");
    act_in(&a, &origin, "claim", &["--path", "src"]).data();
    let clone = clone(&a, &origin);
    (a, clone)
}

#[track_caller]
fn is_guarded(node: &Node, folder: &Path) {
    let stopped = commit(node, folder, "src/main.rs");
    // Some hook managers print what a check says on their standard output.
    let said = format!("{}{}", stopped.stdout, stopped.stderr);
    assert!(
        stopped.code == Some(1) && said.matches("are claimed").count() == 1,
        "{stopped:?}"
    );
    git(node, folder, &["checkout", "HEAD", "--", "src"]);
    let passed = commit(node, folder, "README");
    assert_eq!(passed.code, Some(0), "{passed:?}");
}

fn commit_with(node: &Node, folder: &Path, file: &str, variables: &[(&str, &str)]) -> Outcome {
    fs::write(
        folder.join(file),
        parlor_crypto::random::<u64>().to_string(),
    )
    .unwrap();
    git(node, folder, &["reset"]);
    git(node, folder, &["add", file]);
    Outcome::of(
        git_command(node, folder, &["commit", "-m", "change"]).envs(variables.iter().copied()),
    )
}

fn commit(node: &Node, folder: &Path, file: &str) -> Outcome {
    commit_with(node, folder, file, &[])
}

fn script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn guard_names_the_holder_and_the_override_and_leaves_other_repositories_alone() {
    let [a, b] = voting(["a", "b"]);
    let origin = repository(&a, "api");
    let clone = clone(&b, &origin);
    let other = repository(&b, "web");
    let hooks = b.home.path().join("hooks");
    script(
        &hooks.join("pre-commit"),
        "#!/bin/sh\necho earlier hook >&2\nexit 0\n",
    );
    git(
        &b,
        &clone,
        &[
            "config",
            "--global",
            "core.hooksPath",
            hooks.to_str().unwrap(),
        ],
    );
    (0..2).for_each(|_| install(&b, &clone));
    act_in(&a, &origin, "claim", &["--work", "x", "--path", "src"]).data();

    let stopped = commit(&b, &clone, "src/main.rs");
    stopped.refused(1, r#""src/main.rs": under "x", held by a/"terminal""#);
    stopped.refused(1, "PARLOR_GUARD=off git commit");
    assert_eq!(stopped.stderr.matches("are claimed").count(), 1);
    commit_with(
        &b,
        &clone,
        "src/main.rs",
        &[("CLAUDE_CODE_SESSION_ID", "unbound")],
    )
    .refused(1, "held by a");
    for passed in [
        commit(&b, &clone, "README"),
        commit(&b, &other, "src/main.rs"),
        commit_with(&b, &clone, "src/main.rs", &[("PARLOR_GUARD", "off")]),
    ] {
        assert_eq!(
            (passed.code, passed.stderr.as_str()),
            (Some(0), "earlier hook\n")
        );
    }
    git(&b, &clone, &["mv", "src/main.rs", "moved.rs"]);
    Outcome::of(&mut git_command(&b, &clone, &["commit", "-m", "move"])).refused(1, "src/main.rs");
    remove(&b, &clone);
    assert_eq!(commit(&b, &clone, "src/main.rs").code, Some(0));
}

#[test]
fn guard_keeps_the_operators_node_when_an_agent_installs_it_again() {
    let (person, clone) = clone_with_a_claim();
    install(&person, &clone);
    let agent = person.home.node("agent");
    agent.join(&person, "member");
    agent.hook("s");
    let mut again = agent.command(&["guard", "install", ROOM, "--json"]);
    Outcome::of(again.env("CLAUDE_CODE_SESSION_ID", "s").current_dir(&clone)).data();
    agent.ok(&["room", "leave", ROOM]);
    is_guarded(&person, &clone);
}

#[test]
fn guard_passes_claims_from_this_worktree_by_any_node_and_no_other_worktrees() {
    let [person] = room(["person"]);
    let agent = person.home.node("agent");
    agent.join(&person, "member");
    let main = repository(&person, "api");
    let tree = person.home.path().join("tree");
    git(&person, &main, &["worktree", "add", "../tree"]);
    install(&person, &main);
    act_in(&agent, &tree, "claim", &["--path", "src"]).data();
    assert_eq!(commit(&person, &tree, "src/main.rs").code, Some(0));
    commit(&person, &main, "src/main.rs").refused(1, "held by parlor1");
}

#[test]
fn guard_stops_a_second_session_in_the_same_checkout_and_tells_it_of_no_override() {
    let [person, agents] = {
        let [person] = room(["default"]);
        let agents = person.home.node("agents");
        agents.join(&person, "member");
        trust_all(&[&person, &agents]);
        [person, agents]
    };
    let root = repository(&person, "api");
    install(&person, &root);
    let session = |id| [("CLAUDE_CODE_SESSION_ID", id)];
    let fire = |id: &str, name: &str| {
        let event = serde_json::json!({ "session_id": id, "hook_event_name": name, "cwd": root });
        Outcome::of_hook(&mut agents.command(&["agent", "hook", "claude"]), &event);
    };
    fire("one", "UserPromptSubmit");
    fire("two", "UserPromptSubmit");
    let mut claim = agents.command(&words("claim", &["--path", "src", "--json"]));
    Outcome::of(claim.envs(session("one")).current_dir(&root)).data();

    // The last has no node of its own, so the operator's answers for it.
    for second in ["two", "unbound"] {
        let stopped = commit_with(&person, &root, "src/main.rs", &session(second));
        stopped.refused(1, "are claimed");
        assert!(!stopped.stderr.contains("PARLOR_GUARD") && !stopped.stderr.contains("no-verify"));
    }
    assert_eq!(
        commit_with(&person, &root, "src/main.rs", &session("one")).code,
        Some(0)
    );
    assert_eq!(commit(&person, &root, "src/main.rs").code, Some(0));
    fire("one", "SessionEnd");
    until("the ended session is no longer in the way", || {
        commit_with(&person, &root, "src/main.rs", &session("two")).code == Some(0)
    });
}

#[test]
fn guard_starts_its_daemon_and_without_a_majority_uses_the_last_known_claims() {
    let [a, b] = voting(["a", "b"]);
    let origin = repository(&a, "api");
    let clone = clone(&b, &origin);
    install(&b, &clone);
    act_in(&a, &origin, "claim", &["--path", "src"]).data();
    assert_eq!(board(&b).len(), 1);
    a.stop();
    b.kill();
    is_guarded(&b, &clone);
    assert!(b.client().is_running().unwrap());
}

#[test]
fn guard_refuses_while_its_node_is_locked_and_can_still_be_removed() {
    let [a] = room(["a"]);
    let root = repository(&a, "api");
    install(&a, &root);
    Outcome::fed(
        &mut a.command(&["node", "passphrase", "--json"]),
        "open sesame\n",
    )
    .data();
    a.stop();

    let stopped = commit(&a, &root, "README");
    stopped.refused(1, "is locked");
    stopped.refused(1, "PARLOR_GUARD=off");
    let agents = commit_with(&a, &root, "README", &[("CLAUDE_CODE_SESSION_ID", "s")]);
    agents.refused(1, "is locked");
    assert!(!agents.stderr.contains("PARLOR_GUARD"), "{agents:?}");

    Outcome::of(a.command(&["guard", "remove", "--json"]).current_dir(&root)).data();
    assert_eq!(commit(&a, &root, "README").code, Some(0));
    Outcome::of(&mut a.command(&["guard", "install", ROOM])).refused(6, "inside a git repository");
}

#[test]
fn guard_outlasts_a_shallow_fetch() {
    let (a, clone) = clone_with_a_claim();
    install(&a, &clone);
    let origin = a.home.path().join("api");
    commit(&a, &origin, "NEWS");
    git(&a, &clone, &["pull", "--ff-only"]);
    git(
        &a,
        &clone,
        &[
            "fetch",
            "--depth",
            "1",
            &format!("file://{}", origin.display()),
        ],
    );
    assert!(clone.join(".git/shallow").exists());
    a.kill();
    is_guarded(&a, &clone);

    git(&a, &clone, &["reflog", "expire", "--expire=now", "--all"]);
    git(&a, &clone, &["gc", "--prune=now"]);
    a.kill();
    is_guarded(&a, &clone);
}
