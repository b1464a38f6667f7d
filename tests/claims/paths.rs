use super::*;

pub fn claim_path(node: &Node, folder: &Path, path: &str) -> Outcome {
    act_in(node, folder, "claim", &["--path", path])
}

#[test]
fn path_is_the_same_however_typed_in_every_clone_and_worktree_and_apart_in_another_repository() {
    let [a, b] = voting(["a", "b"]);
    let origin = repository(&a, "api");
    let clone = clone(&b, &origin);
    let other = repository(&b, "web");
    git(&b, &clone, &["worktree", "add", "../tree"]);
    let tree = b.home.path().join("tree");
    let link = b.home.path().join("link");
    std::os::unix::fs::symlink(clone.join("src"), &link).unwrap();

    assert_eq!(
        claim_path(&a, &origin.join("src"), "./net/").data()["work"],
        "src/net"
    );
    let absolute = clone.join("src/net/new.rs");
    for (folder, typed) in [
        (&clone, "src/net"),
        (&clone, "."),
        (&tree, "src//docs/../net/dial.rs"),
        (&link, "net"),
        (&other, absolute.to_str().unwrap()),
    ] {
        claim_path(&b, folder, typed).refused(1, "is held by a");
    }
    claim_path(&b, &clone, "src/network").data();
    claim_path(&b, &other, "src/net").data();
    act_in(&a, &origin, "release", &["src/net"]).data();
    claim_path(&b, &tree, "src/net").data();
}

#[test]
fn work_and_paths_are_granted_together_or_not_at_all() {
    let [a] = room(["a"]);
    claim(&a, "x", &["--path", "src", "--session", "s"]).data();
    claim(&a, "y", &["--path", "docs", "--path", "src/a"])
        .refused(1, r#""y" overlaps "x", which is held by"#);
    assert_eq!(board(&a).len(), 1);
    assert_eq!(
        act(&a, "claim", &["--path", "src/a", "--session", "s"]).data()["already"],
        true
    );
    claim(&a, "y", &["--path", "docs"]).data();
}

#[test]
fn path_that_would_guard_nothing_is_refused_with_the_way_round() {
    let [a] = room(["a"]);
    let origin = repository(&a, "api");
    claim_path(&a, &origin, "../elsewhere").refused(2, "outside the repository");
    claim_path(&a, &origin, "src/*.rs").refused(2, "Claim the folder");
    claim_path(&a, &origin, &"a/".repeat(100)).refused(6, "folders deep. Claim a folder above");

    let first = Outcome::of(&mut git_command(&a, &origin, &["rev-parse", "HEAD"])).stdout;
    git(&a, &origin, &["commit", "--allow-empty", "-m", "second"]);
    git(
        &a,
        a.home.path(),
        &[
            "clone",
            "--depth",
            "1",
            &format!("file://{}", origin.display()),
            "shallow",
        ],
    );
    let shallow = a.home.path().join("shallow");
    claim_path(&a, &shallow, "src").refused(6, "fetch --unshallow");
    git(&a, &shallow, &["config", "parlor.repository", first.trim()]);
    claim_path(&a, &shallow, "src").data();
    act_in(&a, &origin, "claim", &["--path", "src", "--session", "s"]).refused(1, "is held by");
}
