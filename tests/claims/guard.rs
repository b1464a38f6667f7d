use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

fn install(node: &Node, folder: &Path) {
    Outcome::of(node.command(&["guard", "install", ROOM, "--json"]).current_dir(folder)).data();
}

fn commit_with(node: &Node, folder: &Path, file: &str, variables: &[(&str, &str)]) -> Outcome {
    fs::write(folder.join(file), parlor_crypto::random::<u64>().to_string()).unwrap();
    git(node, folder, &["reset"]);
    git(node, folder, &["add", file]);
    Outcome::of(git_command(node, folder, &["commit", "-m", "change"]).envs(variables.iter().copied()))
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
    let (clone, other) = (clone(&b, &origin), repository(&b, "web"));
    let hooks = b.home.path().join("hooks");
    script(&hooks.join("pre-commit"), "#!/bin/sh\necho earlier hook >&2\nexit 0\n");
    git(&b, &clone, &["config", "--global", "core.hooksPath", hooks.to_str().unwrap()]);
    (0..2).for_each(|_| install(&b, &clone));
    act_in(&a, &origin, "claim", &["--work", "x", "--path", "src"]).data();

    let stopped = commit(&b, &clone, "src/main.rs");
    stopped.refused(1, r#""src/main.rs": under "x", held by a/"terminal""#);
    stopped.refused(1, "PARLOR_GUARD=off git commit");
    assert_eq!(stopped.stderr.matches("are claimed").count(), 1);
    commit_with(&b, &clone, "src/main.rs", &[("CLAUDE_CODE_SESSION_ID", "unbound")]).refused(1, "held by a");
    for passed in [
        commit(&b, &clone, "README"),
        commit(&b, &other, "src/main.rs"),
        commit_with(&b, &clone, "src/main.rs", &[("PARLOR_GUARD", "off")]),
    ] {
        assert_eq!((passed.code, passed.stderr.as_str()), (Some(0), "earlier hook\n"));
    }
    git(&b, &clone, &["mv", "src/main.rs", "moved.rs"]);
    Outcome::of(&mut git_command(&b, &clone, &["commit", "-m", "move"])).refused(1, "src/main.rs");
    Outcome::of(b.command(&["guard", "remove", ROOM, "--json"]).current_dir(&clone)).data();
    assert_eq!(commit(&b, &clone, "src/main.rs").code, Some(0));
}

#[test]
fn guard_passes_claims_from_this_worktree_by_any_node_and_no_other_worktrees() {
    let [person] = room(["person"]);
    let agent = person.home.node("agent");
    agent.join(&person, "member");
    let (main, tree) = (repository(&person, "api"), person.home.path().join("tree"));
    git(&person, &main, &["worktree", "add", "../tree"]);
    install(&person, &main);
    act_in(&agent, &tree, "claim", &["--path", "src"]).data();
    assert_eq!(commit(&person, &tree, "src/main.rs").code, Some(0));
    commit(&person, &main, "src/main.rs").refused(1, "held by parlor1");
}

#[test]
fn guard_warns_and_passes_without_its_daemon_and_keeps_a_hook_in_another_language() {
    let [a] = room(["a"]);
    let root = repository(&a, "api");
    script(&root.join(".git/hooks/pre-commit"), "#!/usr/bin/awk -f\nBEGIN { print \"earlier hook\" }\n");
    install(&a, &root);
    let warns = || {
        let passed = commit(&a, &root, "src/main.rs");
        assert_eq!(passed.code, Some(0), "{passed:?}");
        assert!(
            passed.stderr.contains("did not check") && passed.stderr.contains("earlier hook"),
            "{passed:?}"
        );
    };
    let frozen = a.freeze();
    warns();
    drop(frozen);
    a.stop();
    warns();
    Outcome::of(&mut a.command(&["guard", "install", ROOM])).refused(6, "inside a git repository");
}
