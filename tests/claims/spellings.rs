//! Spellings of one thing are one claim.

use std::fs;

use super::{paths::claim_path, *};

fn folder(node: &Node, name: &str) -> PathBuf {
    let folder = node.home.path().join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The board has just `count` claims.
#[track_caller]
fn has_claims(node: &Node, count: usize) {
    assert_eq!(board(node).len(), count);
}

#[test]
fn work_is_one_claim_in_any_case_unicode_form_or_as_an_address_even_for_a_member_that_cannot_read_it()
 {
    let [a, b] = room(["a", "b"]);
    let issue = claim(&a, "gh:acme/api#12", &[]).data();
    claim(&a, "Caf\u{e9}", &[]).data();
    for spelling in [
        "gh:Acme/API#12",
        "https://github.com/acme/api/issues/12",
        "#12",
        "cafe\u{301}",
    ] {
        claim(&b, spelling, &[]).refused(1, "is held by");
    }
    for other in ["gh:acme/web#12", "gh:acme/api#120", "cafe"] {
        claim(&b, other, &[]).data();
    }

    let again = claim(&a, "https://github.com/Acme/api/pull/12/files", &[]).data();
    assert_eq!(
        (&again["already"], token(&again)),
        (&true.into(), token(&issue))
    );
    has_claims(&a, 5);
    act(&a, "renew", &["ACME/api#12"]).data();
    act(&a, "release", &["https://github.com/acme/api/issues/12"]).data();
    claim(&b, "gh:Acme/API#12", &[]).data();
}

#[test]
fn path_is_one_claim_in_any_case_or_unicode_form() {
    let [a, b] = room(["a", "b"]);
    let origin = repository(&a, "api");
    let clone = clone(&b, &origin);
    claim_path(&a, &origin, "Docs/R\u{e9}sum\u{e9}.md").data();
    for spelling in ["docs/re\u{301}sume\u{301}.md", "DOCS"] {
        claim_path(&b, &clone, spelling).refused(1, "is held by");
    }
    assert_eq!(
        claim_path(&a, &origin, "docs/r\u{e9}sum\u{e9}.MD").data()["already"],
        true
    );
    has_claims(&a, 1);
    act_in(&a, &origin, "release", &["DOCS/R\u{c9}SUM\u{c9}.MD"]).data();
    claim_path(&b, &clone, "DOCS").data();
}

#[test]
fn submodule_is_one_claim_checked_out_or_not_and_in_a_clone_of_its_own() {
    let [a, b] = team(["a", "b"]);
    let origin = repository(&a, "api");
    let library = repository(&a, "library");
    let add = [
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.to_str().unwrap(),
        "vendor/lib",
    ];
    git(&a, &origin, &add);
    git(&a, &origin, &["commit", "-m", "vendor"]);
    let without = clone(&b, &origin);

    claim_path(&a, &origin.join("vendor/lib"), "src/main.rs").data();
    claim_path(&b, &without, "vendor/lib/src/main.rs").refused(1, "is held by a");
    claim_path(&b, &without, "vendor").refused(1, "is held by a");
    claim_path(&b, &library, "src").refused(1, "is held by a");
    claim_path(&b, &without, "src/main.rs").data();
    claim_path(&b, &without, "vendor/lib/docs").data();
    claim_path(&a, &origin, "vendor/lib/docs/a.md").refused(1, "is held by b");

    let add = [
        "room",
        "task",
        "add",
        ROOM,
        "--title",
        "t",
        "--path",
        "vendor/lib/docs",
        "--json",
    ];
    let task = Outcome::of(a.command(&add).current_dir(&origin)).data();
    a.task("claim", &[task["task"]["id"].as_str().unwrap()])
        .refused(1, "is held by b");
}

#[test]
fn nested_repository_is_within_the_folder_around_it_but_a_worktree_is_not() {
    let [a] = room(["a"]);
    let outer = repository(&a, "api");
    repository(&a, "api/vendor/lib");
    git(&a, &outer, &["worktree", "add", "vendor/tree"]);
    let other = |path| act_in(&a, &outer, "claim", &["--path", path, "--session", "other"]);
    claim_path(&a, &outer, "vendor").data();
    other("vendor/lib/src/main.rs").refused(1, "is held by");
    other("vendor/tree/src/main.rs").data();
}

#[test]
fn file_outside_a_repository_is_one_claim_from_any_folder_and_after_git_init() {
    let [a] = room(["a"]);
    let plain = folder(&a, "api");
    let inside = folder(&a, "api/src");
    let elsewhere = folder(&a, "elsewhere/src");
    let other = |folder, path| act_in(&a, folder, "claim", &["--path", path, "--session", "other"]);
    claim_path(&a, &inside, "main.rs").data();
    other(&plain, "src/main.rs").refused(1, "is held by");
    claim_path(&a, &elsewhere, "main.rs").data();
    other(&plain, "../elsewhere/src/main.rs").refused(1, "is held by");

    repository(&a, "api");
    other(&plain, "src/main.rs").refused(1, "is held by");
    other(&repository(&a, "web"), "src/main.rs").data();
}

#[test]
fn path_claimed_before_the_first_commit_is_held_after_it_also_in_a_clone() {
    let [a, b] = team(["a", "b"]);
    let fresh = folder(&a, "api");
    git(&a, &fresh, &["init", "-b", "main"]);
    claim_path(&a, &fresh, "src/main.rs").data();
    let clone = clone(&b, &repository(&a, "api"));
    claim_path(&b, &clone, "src").refused(1, "is held by a");
    claim_path(&b, &clone, "src/lib.rs").data();
    act_in(&a, &fresh, "release", &["src/main.rs"]).data();
    claim_path(&b, &clone, "src").data();
}

#[test]
fn pattern_is_refused_and_a_name_that_only_looks_like_one_is_not() {
    let [a] = room(["a"]);
    let origin = repository(&a, "api");
    for pattern in [
        "src/{a,b}.rs",
        "{src/a,b}",
        "src/?.rs",
        "src/[a-z].rs",
        "src/[mn]ain.rs",
        "**/a",
        "~/a",
    ] {
        claim_path(&a, &origin, pattern).refused(2, "is a pattern");
    }
    fs::create_dir(origin.join("what?")).unwrap();
    for name in [
        "app/[id]/page.tsx",
        "app/[...slug].tsx",
        "{{name}}/a.py",
        "what?/new.md",
    ] {
        claim_path(&a, &origin, name).data();
    }
}

#[test]
fn guard_stops_a_file_that_is_claimed_in_another_spelling() {
    let [a, b] = voting(["a", "b"]);
    let origin = repository(&a, "api");
    let clone = clone(&b, &origin);
    claim_path(&a, &origin, "SRC/Main.rs").data();
    has_claims(&b, 1);
    fs::write(clone.join("src/main.rs"), "changed").unwrap();
    git(&b, &clone, &["add", "."]);
    let checked = Outcome::of(b.command(&["guard", "check", ROOM]).current_dir(&clone));
    checked.refused(1, "src/main.rs");
}
