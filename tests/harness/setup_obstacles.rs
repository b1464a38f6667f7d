//! Settings with which a harness ignores Parlor, judged with no harness on `PATH`. `tests/real_harnesses` has
//! each real harness confirm them.

use super::{
    ignored::CASES,
    setup::{command, run, save, settings},
    *,
};

/// The checks of a harness that failed.
fn failures(doctor: &Outcome) -> Value {
    let checks = doctor.envelope()["data"]["checks"].take();
    let is_failure = |check: &&Value| check["status"] == "fail" && check["check"] != "membership";
    checks
        .as_array()
        .unwrap()
        .iter()
        .filter(is_failure)
        .cloned()
        .collect()
}

#[test]
fn setup_and_doctor_fail_and_name_the_cause() {
    for case in CASES.iter().filter(|case| !case.only_the_harness_knows) {
        let home = Home::new();
        let project = save(&home, "shop/.git/HEAD", "ref: refs/heads/main\n")
            .ancestors()
            .nth(2)
            .unwrap()
            .to_owned();
        save(
            &home,
            ".gemini/trustedFolders.json",
            &json!({ project.to_str().unwrap(): "TRUST_FOLDER" }).to_string(),
        );
        let in_project = |words: &[&str]| Outcome::of(command(&home, words).current_dir(&project));
        in_project(&["agent", "setup", case.harness, "--yes"]).data();
        case.apply(home.path());

        let doctor = in_project(&["agent", "doctor"]);
        assert!(
            failures(&doctor).to_string().contains(case.cause),
            "{}: {doctor:?}",
            case.cause
        );
        let setup = in_project(&["agent", "setup", case.harness, "--yes"]);
        assert!(
            setup.code != Some(0) && setup.stdout.contains(case.cause),
            "{}: {setup:?}",
            case.cause
        );
    }
}

#[test]
fn file_that_the_harness_would_not_load_is_not_changed() {
    let home = Home::new();
    save(
        &home,
        ".claude/settings.json",
        "{\n  // mine\n  \"model\": \"small\"\n}\n",
    );
    let before = settings(&home);
    run(&home, &["agent", "setup", "claude", "--yes"])
        .refused(6, "Comments are not allowed on line 2");
    assert_eq!(settings(&home), before);
}

#[test]
fn folder_that_gemini_has_yet_to_trust_is_named_by_setup_and_fails_doctor() {
    let home = Home::new();
    holds(
        &run(&home, &["agent", "setup", "gemini", "--yes"]).data()["advice"],
        1,
        "does not trust the folder",
    );
    holds(
        &failures(&run(&home, &["agent", "doctor"])),
        1,
        "does not trust the folder",
    );
    let rule = json!({ home.path().join("shop").to_str().unwrap(): "TRUST_PARENT" });
    save(&home, ".gemini/trustedFolders.json", &rule.to_string());
    assert_eq!(failures(&run(&home, &["agent", "doctor"])), json!([]));
}
