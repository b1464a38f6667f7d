//! The guard beside the real hook managers, which `.ci/hook-managers` installs.

use super::{hooks::snapshot, *};

/// A command of the project's own that leaves a mark, to show that the manager still runs it.
const OWN_CHECK: &str = "touch ran";

/// Runs one of the managers.
#[track_caller]
fn manage(node: &Node, folder: &Path, program: &str, words: &[&str]) {
    let programs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../hook-managers/bin");
    let mut command = node
        .home
        .program(programs.canonicalize().unwrap().join(program));
    let outcome = Outcome::of(command.args(words).current_dir(folder));
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
}

fn commit_all(node: &Node, folder: &Path) {
    git(node, folder, &["add", "."]);
    git(node, folder, &["commit", "--no-verify", "-m", "hooks"]);
}

fn add_worktree(node: &Node, folder: &Path, name: &str) -> PathBuf {
    let path = node.home.path().join(name);
    git(node, folder, &["worktree", "add", path.to_str().unwrap()]);
    path
}

#[track_caller]
fn runs_both_checks(node: &Node, folder: &Path) {
    _ = fs::remove_file(folder.join("ran"));
    is_guarded(node, folder);
    fs::remove_file(folder.join("ran")).expect("the project's own check has run");
    assert_eq!(doctors_findings(node, folder), [""; 0]);
}

#[track_caller]
fn is_clean(node: &Node, folder: &Path) {
    assert_eq!(
        Outcome::of(&mut git_command(node, folder, &["status", "--porcelain"])).stdout,
        ""
    );
}

#[test]
#[ignore = "needs .ci/hook-managers"]
fn with_husky_the_guard_outlasts_new_stubs_and_holds_in_every_worktree() {
    let (a, clone) = clone_with_a_claim();
    manage(&a, &clone, "husky", &[]);
    fs::write(clone.join(".husky/pre-commit"), OWN_CHECK).unwrap();
    commit_all(&a, &clone);
    let earlier = add_worktree(&a, &clone, "earlier");
    let before = snapshot(&clone.join(".husky"));

    install(&a, &clone);
    manage(&a, &clone, "husky", &[]);
    runs_both_checks(&a, &clone);
    for worktree in [&earlier, &add_worktree(&a, &clone, "later")] {
        is_guarded(&a, worktree);
        is_clean(&a, worktree);
    }
    remove(&a, &clone);
    assert_eq!(snapshot(&clone.join(".husky")), before);
    assert!(!earlier.join(".husky/_").exists());

    install(&a, &clone);
    commit_all(&a, &clone);
    let last = add_worktree(&a, &clone, "last");
    manage(&a, &last, "husky", &[]);
    runs_both_checks(&a, &last);
}

#[test]
#[ignore = "needs .ci/hook-managers"]
fn with_lefthook_the_guard_outlasts_new_hooks_and_holds_in_every_worktree() {
    let (a, clone) = clone_with_a_claim();
    let configuration = format!("pre-commit:\n  jobs:\n    - run: {OWN_CHECK}\n");
    fs::write(clone.join("lefthook.yml"), configuration).unwrap();
    commit_all(&a, &clone);
    manage(&a, &clone, "lefthook", &["install"]);
    let earlier = add_worktree(&a, &clone, "earlier");
    let own_local = "# Mine.\nno_tty: true\n";
    fs::write(earlier.join("lefthook-local.yml"), own_local).unwrap();
    let hooks = clone.join(".git/hooks");
    let info = clone.join(".git/info/exclude");
    let before = (snapshot(&hooks), fs::read(&info).unwrap());

    install(&a, &clone);
    manage(&a, &clone, "lefthook", &["install", "--force"]);
    for worktree in [&clone, &earlier, &add_worktree(&a, &clone, "later")] {
        runs_both_checks(&a, worktree);
    }
    is_clean(&a, &clone);
    remove(&a, &clone);
    assert_eq!((snapshot(&hooks), fs::read(&info).unwrap()), before);
    assert_eq!(
        fs::read_to_string(earlier.join("lefthook-local.yml")).unwrap(),
        own_local
    );
    is_clean(&a, &clone);
}

fn configure_pre_commit(node: &Node, folder: &Path) {
    let hook = serde_json::json!({
        "id": "own", "name": "own", "language": "system", "entry": OWN_CHECK, "pass_filenames": false,
    });
    let configuration = serde_json::json!({ "repos": [{ "repo": "local", "hooks": [hook] }] });
    fs::write(
        folder.join(".pre-commit-config.yaml"),
        configuration.to_string(),
    )
    .unwrap();
    commit_all(node, folder);
}

#[test]
#[ignore = "needs .ci/hook-managers"]
fn with_pre_commit_the_guard_outlasts_new_hooks_and_holds_in_every_worktree() {
    let (a, clone) = clone_with_a_claim();
    configure_pre_commit(&a, &clone);
    manage(&a, &clone, "pre-commit", &["install"]);
    let before = snapshot(&clone.join(".git/hooks"));

    install(&a, &clone);
    manage(&a, &clone, "pre-commit", &["install"]);
    for worktree in [&clone, &add_worktree(&a, &clone, "later")] {
        runs_both_checks(&a, worktree);
    }
    remove(&a, &clone);
    assert_eq!(snapshot(&clone.join(".git/hooks")), before);
}

#[test]
#[ignore = "needs .ci/hook-managers"]
fn a_manager_that_is_installed_after_the_guard_keeps_it() {
    for manager in ["husky", "lefthook", "pre-commit"] {
        let (a, clone) = clone_with_a_claim();
        match manager {
            "husky" => script(&clone.join(".husky/pre-commit"), OWN_CHECK),
            "lefthook" => {
                let configuration = format!("[[pre-commit.jobs]]\nrun = \"{OWN_CHECK}\"\n");
                fs::write(clone.join("lefthook.toml"), configuration).unwrap();
            }
            _ => configure_pre_commit(&a, &clone),
        }
        install(&a, &clone);
        manage(
            &a,
            &clone,
            manager,
            if manager == "husky" {
                &[]
            } else {
                &["install"]
            },
        );
        runs_both_checks(&a, &clone);
        remove(&a, &clone);
        assert_eq!(
            files_holding(&clone.join(".git/hooks"), "Parlor"),
            [] as [PathBuf; 0]
        );
    }
}
