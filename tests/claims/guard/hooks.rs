//! The guard beside the user's own hooks.

use std::{collections::BTreeMap, os::unix::fs::symlink};

use super::*;

/// Each file under `folder`, with its mode and content.
pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let describe = |file: PathBuf| {
        let mode = file.symlink_metadata().unwrap().permissions().mode();
        (
            file.clone(),
            (
                mode,
                String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned(),
            ),
        )
    };
    files_under(folder).into_iter().map(describe).collect()
}

#[test]
fn a_users_hook_keeps_its_name_and_comes_back_as_it_was() {
    let (a, clone) = clone_with_a_claim();
    let hooks = clone.join(".git/hooks");
    let hook = hooks.join("pre-commit");
    let shell = "#!/bin/sh\necho \"called as $0\"\n";
    script(&hooks.join("dispatch"), shell);
    let kinds: [(&dyn Fn(), bool); 5] = [
        (&|| script(&hook, shell), true),
        (
            &|| script(&hook, "#!/usr/bin/perl\nprint \"called as $0\\n\";\n"),
            true,
        ),
        (&|| symlink("dispatch", &hook).unwrap(), true),
        (&|| fs::write(&hook, shell).unwrap(), false),
        (&|| (), false),
    ];
    for (make, runs) in kinds {
        _ = fs::remove_file(&hook);
        make();
        let before = snapshot(&hooks);
        let settings = fs::read(clone.join(".git/config")).unwrap();
        install(&a, &clone);
        install(&a, &clone);
        is_guarded(&a, &clone);
        let said = commit(&a, &clone, "README").stderr;
        assert_eq!(
            said.contains("called as .git/hooks/pre-commit\n"),
            runs,
            "{said}"
        );
        remove(&a, &clone);
        assert_eq!(snapshot(&hooks), before);
        assert_eq!(fs::read(clone.join(".git/config")).unwrap(), settings);
    }
}

#[test]
fn a_shared_hooks_folder_is_restored_when_its_last_repository_is_done() {
    let (a, clone) = clone_with_a_claim();
    let other = repository(&a, "web");
    let hooks = a.home.path().join("hooks");
    script(&hooks.join("pre-commit"), "#!/bin/sh\ntrue\n");
    git(
        &a,
        &clone,
        &[
            "config",
            "--global",
            "core.hooksPath",
            hooks.to_str().unwrap(),
        ],
    );
    let before = snapshot(&hooks);
    install(&a, &clone);
    install(&a, &other);
    remove(&a, &other);
    is_guarded(&a, &clone);
    remove(&a, &clone);
    assert_eq!(snapshot(&hooks), before);
}

#[test]
fn doctor_finds_a_guard_that_no_longer_runs() {
    let (a, clone) = clone_with_a_claim();
    install(&a, &clone);
    assert_eq!(doctors_findings(&a, &clone), [""; 0]);
    script(&clone.join(".git/hooks/pre-commit"), "#!/bin/sh\ntrue\n");
    assert!(
        doctors_findings(&a, &clone)
            .concat()
            .contains("no hook runs it")
    );
    install(&a, &clone);
    assert_eq!(doctors_findings(&a, &clone), [""; 0]);

    let settings = fs::read_to_string(clone.join(".git/config")).unwrap();
    fs::write(
        clone.join(".git/config"),
        settings.replace(PARLOR, "/gone/parlor"),
    )
    .unwrap();
    assert!(
        doctors_findings(&a, &clone)
            .concat()
            .contains("which is gone")
    );
}
